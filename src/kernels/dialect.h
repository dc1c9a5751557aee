/* The few words in which a kernel is written once, for the GPU and for the emulator.
 *
 * For the GPU, clang compiles the source as CUDA. For the emulator it is plain C, and each block of
 * a KERNEL runs as a single thread. So it must be right for any block size, one included. A
 * KERNEL_BLOCK gets all the threads that it was launched with, and runs more slowly.
 */
#ifndef KERNELS_DIALECT_H
#define KERNELS_DIALECT_H

#include <stdbool.h>
#include <stdint.h>

/* The widest load or store of a GPU thread. */
#ifdef _MSC_VER
typedef struct __declspec(align(16)) {
#else
typedef struct __attribute__((aligned(16), may_alias)) {
#endif
    uint32_t x, y, z, w;
} kernel_vector;

#ifdef __CUDA_ARCH__
#define KERNEL_FUNCTION static inline __attribute__((device, always_inline))
#else
#define KERNEL_FUNCTION static inline
#endif

/* Defines a function that takes a value's bits for those of another type. */
#define KERNEL_BIT_CAST(name, to_type, from_type)                                                  \
    KERNEL_FUNCTION to_type name(from_type value)                                                  \
    {                                                                                              \
        union {                                                                                    \
            from_type from;                                                                        \
            to_type to;                                                                            \
        } both = {value};                                                                          \
        return both.to;                                                                            \
    }
KERNEL_BIT_CAST(kernel_as_float, float, uint32_t)
KERNEL_BIT_CAST(kernel_as_double, double, uint64_t)
KERNEL_BIT_CAST(kernel_float_bits, uint32_t, float)
KERNEL_BIT_CAST(kernel_double_bits, uint64_t, double)

#ifdef __CUDA_ARCH__
#include "kernels/dialect_gpu.h"
#else
#include "kernels/dialect_twin.h"
#endif

#endif
