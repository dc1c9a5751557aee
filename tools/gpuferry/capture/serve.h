/* gpuferry capture --serve: its options, its waits, and its part of the report. */
#ifndef CAPTURE_SERVE_H
#define CAPTURE_SERVE_H

#include "gpuferry.h"
#include "json.h"
#include "options.h"

#include <signal.h>

struct serve_request {
    const char *address;
    const char *key_file;
    uint64_t receivers;
    uint64_t timeout_ns;
    size_t share, pace; /* 0 if not given, else 1 + the place among their names */
};

struct serving {
    gfy_server *server;
    char address[80];
    gfy_server_counts counts;
};

gfy_status serve_read_share(const char *value, void *target);
gfy_status serve_read_pace(const char *value, void *target);
gfy_status serve_read_receivers(const char *value, void *target);

/* clang-format off */
#define SERVE_OPTION_RULES(request)                                                                \
    {"serve", "HOST:PORT", "serve the frames, once a receiver is there; with :PORT,\n"            \
     "to this machine alone. Needs no GPU", option_text, &(request)->address},                     \
    {"share", "HOW", "all (default): every receiver gets every frame; or one",                     \
     serve_read_share, &(request)->share},                                                         \
    {"pace", "HOW", "wait for a slow receiver, or drop its frames\n"                               \
     "(default: wait if the source has no rate of its own)", serve_read_pace, &(request)->pace},   \
    {"receivers", "N", "begin once so many are there (default: 1)",                                \
     serve_read_receivers, &(request)->receivers},                                                 \
    {"silence", "TIME", "give up on a receiver, and it on us, after that (default: 5 s)",          \
     option_duration, &(request)->timeout_ns},                                                     \
    {"key-file", "FILE", "the key that server and receivers share",                                \
     option_text, &(request)->key_file}
/* clang-format on */

#define SERVE_REQUEST_INIT                                                                         \
    {                                                                                              \
        .receivers = UINT64_MAX                                                                    \
    }

bool serve_is_receiver(const char *source);
/* Whether the source should open stopped, for serve_begin to start. */
bool serve_holds_back(const struct serve_request *request, const char *source);
/* Refuses options that cannot apply. */
gfy_status serve_check(const struct serve_request *request, const char *source);
/* The source's name, with --key-file added for a receiver. Valid until the next call. */
const char *serve_name_source(const struct serve_request *request, const char *source);

/* These do nothing without --serve. */
gfy_status serve_open(struct serving *serving, const struct serve_request *request,
                      gfy_capture *capture);
/* Waits for the first receivers, and starts the source. `timeout_ns` is 0 for no limit, here and
 * below. */
gfy_status serve_begin(struct serving *serving, const struct serve_request *request,
                       gfy_capture *capture, uint64_t timeout_ns,
                       const volatile sig_atomic_t *interrupted);
/* Whether frames wait for a receiver, so that the source may be silent for good reason. */
bool serve_is_waiting(struct serving *serving);
/* Waits for the last frames to leave, and closes the server. */
gfy_status serve_finish(struct serving *serving, uint64_t timeout_ns,
                        const volatile sig_atomic_t *interrupted);

void serve_print_start(const struct serving *serving, FILE *file);
void serve_print_summary(const struct serving *serving, FILE *file);
void serve_write_summary(const struct serving *serving, struct json *json);

#endif
