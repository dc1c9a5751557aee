/* Reads option structs, which begin with their size and only grow. */
#ifndef ENGINE_OPTIONS_H
#define ENGINE_OPTIONS_H

#include "gpuferry/engine.h"

/* A struct's size in the release in which this field was its last. */
#define BYTES_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* `min_bytes` is the struct's size in its first release, and `start` names its initialiser
 * macro. */
gfy_status options_check_size(size_t size, size_t min_bytes, const char *start);

/* Copies the caller's options, if any, over a struct of `known_bytes`, and zeroes the rest. Refuses
 * a bad size, and a later release's field that is set. */
gfy_status options_copy(void *copy, size_t known_bytes, const void *given, size_t min_bytes,
                        const char *start);

/* Checks the engine's options and fills in the defaults that need no driver. */
gfy_status options_read(const gfy_options *given, gfy_options *chosen);

#endif
