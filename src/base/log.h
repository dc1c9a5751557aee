/* The log that GPUFERRY_LOG asks for, and assertions. Both write to standard error. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "os/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

enum log_level {
    LOG_OFF,
    LOG_WARN, /* fallbacks, late failures and stalled transfers */
    LOG_INFO, /* what was opened, and why it has that size */
    LOG_DEBUG /* every transfer */
};

extern _Atomic int log_threshold;

/* Reads GPUFERRY_LOG. Called whenever an engine or a capture is opened. */
void log_configure(void);
void log_write(enum log_level level, const char *format, ...) OS_PRINTF(2, 3);

static inline bool log_enabled(enum log_level level)
{
    return atomic_load_explicit(&log_threshold, memory_order_relaxed) >= (int)level;
}

/* Writes one line. The arguments are evaluated only if the level is on. */
#define LOG(level, ...) (log_enabled(level) ? log_write((level), __VA_ARGS__) : (void)0)

#ifdef GPUFERRY_ASSERTIONS
_Noreturn void log_failed_assertion(const char *condition, const char *file, int line);
#define ASSERT(condition)                                                                          \
    ((condition) ? (void)0 : log_failed_assertion(#condition, __FILE__, __LINE__))
#else
/* Compiled but never run, so that a release neither aborts nor warns of unused variables. */
#define ASSERT(condition) ((void)(0 && (condition)))
#endif

#endif
