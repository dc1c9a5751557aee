/* A slow and plain conversion of one element, to check the library's loops and kernels against. It
 * uses only integers, and shares no code with them. */
#ifndef SUPPORT_ELEMENT_H
#define SUPPORT_ELEMENT_H

#include "kernels/layout.h"

#include <stdbool.h>

/* Any kind but ELEMENT_RAW. A kind of one byte is never swapped. */
struct element element_of(unsigned kind, bool swapped);
const char *element_name(struct element element);

/* An element of up to 8 bytes as a number, whatever its byte order and alignment. */
uint64_t element_load(const void *src, struct element element);
void element_store(void *dst, struct element element, uint64_t bits);

/* Between equal kinds, ELEMENT_RAW too, it keeps every bit. */
void element_convert(void *dst, struct element to, const void *src, struct element from);
/* Whether the bits are equal, or both are NaN. */
bool element_equal(const void *a, const void *b, struct element element);

/* Draws a value from test_random. Most are at or beside a tie or a limit of some other kind. */
void element_random(void *dst, struct element element);

#endif
