/* The kernel dialect on the host. The emulator provides the functions that are only declared. */
#ifndef KERNELS_DIALECT_TWIN_H
#define KERNELS_DIALECT_TWIN_H

#include "os/compiler.h"

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

/* What the emulator finds by name. Every kernel takes one struct, by value. */
struct kernel_twin {
    const char *name;
    size_t task_bytes;
    void (*run)(const void *task);
    bool whole_blocks;
};

#define KERNEL(name, task_type) KERNEL_TWIN(name, task_type, false)
/* A kernel that needs every thread of its blocks. They may wait for each other only at barriers. */
#define KERNEL_BLOCK(name, task_type) KERNEL_TWIN(name, task_type, true)
/* A KERNEL that needs half as many registers again, and so takes blocks of up to 128 threads. */
#define KERNEL_HEAVY KERNEL

#define KERNEL_TWIN(name, task_type, whole_blocks)                                                 \
    static void name(task_type task);                                                              \
    static void name##_run(const void *task)                                                       \
    {                                                                                              \
        name(*(const task_type *)task);                                                            \
    }                                                                                              \
    const struct kernel_twin name##_twin = {#name, sizeof(task_type), name##_run, whole_blocks};   \
    static void name(task_type task)

/* One variable for all the threads of a block. It begins with whatever was left there. */
#define KERNEL_SHARED static OS_THREAD_LOCAL
/* Before a loop of constant length, so that its arrays stay in registers. */
#define KERNEL_UNROLL

/* These do not change while a thread runs, so the compiler may take them out of loops. */
#ifdef _MSC_VER
#define KERNEL_CONSTANT
#else
#define KERNEL_CONSTANT __attribute__((const))
#endif
KERNEL_CONSTANT uint32_t kernel_block(void);
KERNEL_CONSTANT uint32_t kernel_blocks(void);
KERNEL_CONSTANT uint32_t kernel_thread(void);
KERNEL_CONSTANT uint32_t kernel_threads(void);

/* Waits for the block's other threads, except those that have ended. */
void kernel_barrier(void);
/* A pointer through which to use `bytes` at a device address, with the same alignment. Where the
 * GPU could not reach them, the context faults and the call does not return. */
void *kernel_memory(uint64_t address, uint64_t bytes);
/* One turn of a polling loop. Does not return once the context has failed. */
void kernel_pause(void);
/* Faults the context. Does not return. */
void kernel_trap(void);
uint64_t kernel_clock_ns(void);

/* Orders this thread's accesses as the host and other blocks see them. The twin's flag operations
 * are ordered already. */
static inline void kernel_fence(void)
{
}

/* The same for other blocks alone, which takes no trip over the link. */
static inline void kernel_fence_on_gpu(void)
{
}

/* NOLINTBEGIN(readability-non-const-parameter): it does not see through the casts */
static inline uint32_t kernel_load_flag(uint32_t *flag)
{
    return atomic_load((_Atomic uint32_t *)flag);
}

static inline void kernel_store_flag(uint32_t *flag, uint32_t value)
{
    atomic_store((_Atomic uint32_t *)flag, value);
}

/* These two return the old value, and serve device memory only. */
static inline uint32_t kernel_add(uint32_t *word, uint32_t amount)
{
    return atomic_fetch_add((_Atomic uint32_t *)word, amount);
}

static inline uint32_t kernel_exchange(uint32_t *word, uint32_t value)
{
    return atomic_exchange((_Atomic uint32_t *)word, value);
}
/* NOLINTEND(readability-non-const-parameter) */

/* A load that no cache answers, for host memory that changes while the kernel runs. */
static inline kernel_vector kernel_load_fresh(const kernel_vector *address)
{
    return *address;
}

/* As kernel_memory, for one access of 1, 2, 4 or 8 bytes, which the GPU needs aligned. */
static inline void *kernel_aligned_memory(uint64_t address, uint32_t bytes)
{
    if (address % bytes)
        kernel_trap();
    return kernel_memory(address, bytes);
}

/* These two make such an access unless `wanted` is 0. `bytes` is a constant. */
static inline uint64_t kernel_load_if(uint32_t wanted, uint64_t address, uint32_t bytes)
{
    uint64_t value = 0;
    if (wanted)
        memcpy(&value, kernel_aligned_memory(address, bytes), bytes);
    return value;
}

static inline void kernel_store_if(uint32_t wanted, uint64_t address, uint32_t bytes,
                                   uint64_t value)
{
    if (wanted)
        memcpy(kernel_aligned_memory(address, bytes), &value, bytes);
}

static inline float kernel_half_to_float(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    uint32_t bits = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
    float value = magnitude < 0x400 ? (float)magnitude * 0x1p-24F : kernel_as_float(bits);
    return half >> 15 ? -value : value;
}

/* Rounds to nearest even. */
static inline uint16_t kernel_float_to_half(float value)
{
    uint32_t magnitude = kernel_float_bits(value) & 0x7fffffff;
    uint32_t sign = kernel_float_bits(value) >> 16 & 0x8000;
    if (magnitude >= 0x47800000)
        return (uint16_t)(magnitude > 0x7f800000 ? 0x7fff : sign | 0x7c00);
    /* The last bit of a float near 0.5 is worth as much as that of a subnormal half. */
    if (magnitude < 0x38800000)
        return (uint16_t)(sign | kernel_float_bits(kernel_as_float(magnitude) + 0.5F));
    return (uint16_t)(sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13);
}

#endif
