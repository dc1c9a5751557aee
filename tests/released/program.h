/* A program as a user of the release built it: its headers, and the shared library alone. So it
 * cannot use the harness, which has today's headers and the static library. */
#ifndef RELEASED_PROGRAM_H
#define RELEASED_PROGRAM_H

#include "include/gpuferry.h"
#include "include/gpuferry/vulkan.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define CHECK_OK(call) CHECK((call) == GFY_OK)
_Noreturn void fail(const char *text, const char *file, int line);

/* A copy that ends where an inaccessible page begins. A library that reads or writes it as a
 * longer struct crashes, even without a sanitizer. */
void *guard(const void *value, size_t bytes);
#define GUARDED(type, ...) ((type *)guard(&(type)__VA_ARGS__, sizeof(type)))

/* A 2D CUDA array of bytes, in the primary context of GPU 0. */
void *make_array(size_t width, size_t rows);

void use_copies(gfy_engine *engine, const char *scratch);
void use_captures(gfy_engine *engine, const char *recording, const char *scratch);

#endif
