/* Collects what the library logs. For POSIX only. */
#ifndef SUPPORT_LOG_H
#define SUPPORT_LOG_H

#include <stddef.h>

extern char log_text[16384];

/* Sets GPUFERRY_LOG, which the next engine or capture to open reads, and diverts standard error. */
void log_begin(const char *level);
/* Undoes both, leaves what was logged in `log_text`, and returns its number of lines. */
size_t log_end(void);
/* What has been logged so far, while the log goes on. */
const char *log_so_far(void);

#endif
