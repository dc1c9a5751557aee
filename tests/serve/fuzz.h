/* Gives the decoder any bytes, and aborts if what it accepts breaks a promise. */
#ifndef SERVE_FUZZ_H
#define SERVE_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* libFuzzer's entry. It tries the bytes both as a message and as an address. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#endif
