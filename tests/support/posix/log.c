/* Diverts standard error to a file that has no name. */
#include "support/log.h"

#include "support/harness.h"
#include "support/system.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

char log_text[16384];
static FILE *file;
static int saved_stderr;

void log_begin(const char *level)
{
    system_set_variable("GPUFERRY_LOG", level);
    saved_stderr = dup(STDERR_FILENO);
    file = tmpfile();
    CHECK(file && dup2(fileno(file), STDERR_FILENO) >= 0);
}

const char *log_so_far(void)
{
    ssize_t bytes = pread(fileno(file), log_text, sizeof log_text - 1, 0);
    log_text[bytes > 0 ? bytes : 0] = '\0';
    return log_text;
}

size_t log_end(void)
{
    system_set_variable("GPUFERRY_LOG", NULL);
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
    size_t lines = 0;
    for (const char *at = log_so_far(); (at = strchr(at, '\n')); at++)
        lines++;
    fclose(file);
    return lines;
}
