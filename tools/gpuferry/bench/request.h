/* The command line of `gpuferry bench`. */
#ifndef BENCH_REQUEST_H
#define BENCH_REQUEST_H

#include "bench/bench.h"

struct bench_request {
    const char *name;
    const struct bench_kind *kind;
    uint32_t sections; /* a bit for each one to run */
    struct bench_settings settings;
    bool all;
    bool json;
    bool targets;
    const char *svg_path;
};

/* Returns OPTIONS_PARSED, or else the exit status, having printed the help or the mistake. */
int bench_request_parse(int argc, char **argv, struct bench_request *request);

#endif
