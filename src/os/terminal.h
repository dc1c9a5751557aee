/* The terminal and C streams, for programs. The library prints only its log. */
#ifndef OS_TERMINAL_H
#define OS_TERMINAL_H

#include <stddef.h>
#include <stdio.h>

/* The width of the terminal that a stream writes to, or 0 if it writes elsewhere. */
size_t os_terminal_columns(FILE *stream);

/* Call it first in main. From then on the arguments and all output are UTF-8. */
void os_terminal_begin(int *argc, char ***argv);
/* fopen for a UTF-8 path. The mode is "rb", "wb", "wbx" or "ab". */
FILE *os_stream_open(const char *path, const char *mode);

#endif
