/* Formats the log's lines. */
#include "base/log.h"

#include "base/error.h"
#include "base/number.h"
#include "base/word.h"
#include "os/clock.h"
#include "os/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

_Atomic int log_threshold;

static const char *const level_names[] = {"off", "warn", "info", "debug"};

void log_configure(void)
{
    const char *value = os_process_variable("GPUFERRY_LOG");
    char copy[32];
    snprintf(copy, sizeof copy, "%s", value ? value : "off");
    const char *word = word_trim(copy);
    for (size_t level = 0; level < COUNT_OF(level_names); level++) {
        if (word_same(word, level_names[level])) {
            log_threshold = (int)level;
            return;
        }
    }
    /* Whoever set it wants a log, and a slip here should not stop their program. */
    log_threshold = LOG_WARN;
    if (!word_same(word, "warning"))
        log_write(LOG_WARN, "GPUFERRY_LOG is \"%s\", and is taken as warn. Use warn, info or debug",
                  word);
}

void log_write(enum log_level level, const char *format, ...)
{
    char text[ERROR_MESSAGE_BYTES + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A path may hold a line break or a terminal's escape code. */
    for (char *letter = text; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = '?';
    fprintf(stderr, "gpuferry[%llu] %.6f %s: %s\n", (unsigned long long)os_process_id(),
            (double)os_clock_ns() / OS_SECOND, level_names[level], text);
}

#ifdef GPUFERRY_ASSERTIONS
void log_failed_assertion(const char *condition, const char *file, int line)
{
    fprintf(stderr, "gpuferry: %s:%d: assertion failed: %s\n", file, line, condition);
    abort();
}
#endif
