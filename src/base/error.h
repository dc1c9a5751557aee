/* The one way to report a failure: a status, and this thread's message. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "gpuferry/status.h"
#include "os/compiler.h"

#define ERROR_MESSAGE_BYTES 1024

/* A failure kept for later, or for another thread. Zeroed means none. */
struct error {
    gfy_status status;
    char message[ERROR_MESSAGE_BYTES];
};

/* Sets this thread's message. An argument may be gfy_last_error(), to add to it. */
void error_format(const char *format, ...) OS_PRINTF(1, 2);

/* Sets the message and yields `status`. A macro, so that analysers see which status comes back. */
#define error_set(status, ...) (error_format(__VA_ARGS__), (status))

#define error_no_memory(what) error_set(GFY_ERROR_NO_MEMORY, "out of host memory for %s", (what))

/* Keeps `status` with this thread's message, unless it is GFY_OK or a failure is already kept. */
void error_keep(struct error *kept, gfy_status status);
/* Sets this thread's message from a kept failure, and returns that failure's status. */
gfy_status error_raise(const struct error *kept);

/* Returns from the calling function unless the expression yields GFY_OK. */
#define TRY(expression)                                                                            \
    do {                                                                                           \
        gfy_status tried = (expression);                                                           \
        if (tried != GFY_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#endif
