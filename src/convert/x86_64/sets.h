/* The sets of loops for x86-64. Each is compiled with its own instructions enabled. */
#ifndef CONVERT_X86_64_SETS_H
#define CONVERT_X86_64_SETS_H

#include "convert/loops.h"

extern const struct loops avx2_loops, avx512_loops;

#endif
