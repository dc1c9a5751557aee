/* Gives the parsers any bytes, and aborts if what they accept breaks a promise. */
#ifndef CAPTURE_FUZZ_H
#define CAPTURE_FUZZ_H

#include "capture/record/index.h"

/* Text in memory, as the context of fuzz_fetch. */
struct fuzz_text {
    const void *bytes;
    size_t length;
};

table_fetch fuzz_fetch;

/* libFuzzer's entry. It tries the bytes both as a source's name and as an index. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#endif
