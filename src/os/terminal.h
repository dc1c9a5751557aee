/* The terminal, C streams, and the encoding of text. The library prints only its log. */
#ifndef OS_TERMINAL_H
#define OS_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* The width of the terminal that a stream writes to, or 0 if it writes elsewhere. */
size_t os_terminal_columns(FILE *stream);

/* Call it first in main. From then on the arguments and all output are UTF-8. */
void os_terminal_begin(int *argc, char ***argv);
/* fopen for a UTF-8 path. The mode is "rb", "wb", "wbx" or "ab". */
FILE *os_stream_open(const char *path, const char *mode);
/* Gives standard output a stream of its own, and sends `stdout` to standard error. NULL, with
 * errno, on failure. */
FILE *os_stream_take_output(void);
/* From now on, writing to a pipe that has no reader fails, and does not end the process. */
void os_stream_outlive_readers(void);

#define OS_TEXT_MAX_UNITS 2048

/* Converts 1 to OS_TEXT_MAX_UNITS code units to UTF-8, which takes up to three bytes a unit. An
 * unpaired surrogate becomes U+FFFD, and so may each half of a pair. Returns the length of the
 * UTF-8, or 0 if the converter cannot be opened. */
size_t os_text_from_utf16(char *utf16, size_t units, bool big_endian, char *utf8);

#endif
