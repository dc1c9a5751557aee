/* Sizes as people type them. The test `emulator` holds this to the library's amount_parse_bytes. */
#ifndef EMULATOR_SIZE_H
#define EMULATOR_SIZE_H

#include <stdbool.h>
#include <stdint.h>

/* Reads 4096, 0x1000, 4k, 1.5gib, 2gb or 1e6. The text is in lower case, and has no spaces. */
bool size_read(const char *text, uint64_t *bytes);

#endif
