/* What a benchmark is, and what the frame gives it. Including this is enough to write one.
 *
 * The folder bench/NAME defines `const struct bench_kind NAME_bench`, and is found by the build.
 * A section takes buffers (buffer.h), races contenders (race.h, span.h) and reports (report.h).
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "base/number.h"
#include "bench/buffer.h"
#include "bench/race.h"
#include "bench/report.h"
#include "bench/span.h"
#include "cuda/driver.h"
#include "gpuferry.h"
#include "options.h"
#include "os/clock.h"

#define BENCH_MAX_SIZES 32

/* What --only chooses among. When it returns, the frame waits for the GPU and frees its buffers. */
struct bench_section {
    const char *name;
    gfy_status (*run)(struct bench *bench);
};

struct bench_kind {
    const char *summary;                  /* one line of the help */
    const char *operand;                  /* "PATH" if it needs one, else NULL */
    const struct bench_section *sections; /* at most 32, then {0} */
    const struct option_rule *options;    /* its own, or NULL */
    const char *on_request;               /* a long section that needs --only or --all, or NULL */
};

/* The command line. Zero is the default of every field. */
struct bench_settings {
    const char *operand;
    bool quick;
    bool no_baseline;
    bool lend;
    uint64_t gpu;
    uint64_t workers;
    uint64_t staging_bytes;
    uint64_t repeats;
    uint64_t largest_bytes;
    size_t sizes[BENCH_MAX_SIZES]; /* for the sections that run over sizes, in rising order */
    size_t size_count;
};

/* The GPU's primary context is current on the thread that runs the sections. */
struct bench {
    struct bench_settings settings;
    struct cuda_driver cuda;
    int gpu;
    CUdevice device;
    CUcontext context;
    CUstream stream, other_stream; /* non-blocking */
    gfy_options options;           /* those that opened the engine */
    gfy_engine *engine;
    const gfy_gpu_info *info;
    double open_ns; /* the process's first gfy_open, with CUDA already up */
    uint64_t seed;  /* a new one for each turn of each contender */
    struct bench_report *report;

    /* The frame's own. */
    CUmodule workloads;
    CUdeviceptr mismatches;
    struct bench_holding *holdings;
};

/* Starts the driver and the engine. Close even if that failed. */
gfy_status bench_open(struct bench *bench);
gfy_status bench_close(struct bench *bench);
/* Replaces the engine with a new one, which sees the process's present limits. */
gfy_status bench_reopen_engine(struct bench *bench);

/* A size, cut down for --quick, --largest or the emulated GPU. */
size_t bench_size(const struct bench *bench, size_t bytes);
/* A time for a kernel or a pause to last, cut down for --quick or the emulated GPU. */
uint64_t bench_duration_ns(const struct bench *bench, uint64_t duration_ns);

/* Launches a kernel of kernels/workloads.h on as many threads as the GPU can hold at once. */
gfy_status bench_launch(struct bench *bench, const char *kernel, void *task, CUstream stream);
/* Occupies every multiprocessor for that long. */
gfy_status bench_launch_delay(struct bench *bench, uint64_t duration_ns, CUstream stream);
/* Waits for a stream as an application would: in the driver, or with --lend in gfy_wait. */
gfy_status bench_wait(struct bench *bench, CUstream stream);
/* Takes back the buffers that a failure may have left lent to a stream, and keeps its message. */
void bench_settle(struct bench *bench, CUstream stream);

#endif
