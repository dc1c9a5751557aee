/* Decodes UTF-16 with the platform's converter. */
#ifndef OS_TEXT_H
#define OS_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#define OS_TEXT_MAX_UNITS 2048

/* Converts 1 to OS_TEXT_MAX_UNITS code units to UTF-8, which takes up to three bytes a unit. An
 * unpaired surrogate becomes U+FFFD, and so may each half of a pair. Returns the length of the
 * UTF-8, or 0 if the converter cannot be opened. */
size_t os_text_from_utf16(char *utf16, size_t units, bool big_endian, char *utf8);

#endif
