/* Gives the thread IEEE 754's default arithmetic for a while: rounding to nearest even, subnormals,
 * and no traps. Programs change all three, and their threads inherit the change. */
#ifndef CONVERT_FLOAT_MODE_H
#define CONVERT_FLOAT_MODE_H

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>

#define MXCSR_DEFAULT 0x1f80U
#define MXCSR_FLAGS 0x3fU

typedef unsigned float_mode;

static inline float_mode float_mode_enter(void)
{
    float_mode saved = _mm_getcsr();
    if ((saved & ~MXCSR_FLAGS) != MXCSR_DEFAULT)
        _mm_setcsr(MXCSR_DEFAULT);
    return saved;
}

/* Also takes back the exception flags that were raised, which NumPy would report as warnings. */
static inline void float_mode_leave(float_mode saved)
{
    if (_mm_getcsr() != saved)
        _mm_setcsr(saved);
}

#elif defined(__aarch64__) && defined(__GNUC__)
#include <stdint.h>

typedef struct {
    uint64_t control, flags;
} float_mode;

static inline float_mode float_mode_enter(void)
{
    float_mode saved;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(saved.control), "=r"(saved.flags));
    if (saved.control)
        __asm__ volatile("msr fpcr, xzr" ::: "memory");
    return saved;
}

static inline void float_mode_leave(float_mode saved)
{
    if (saved.control)
        __asm__ volatile("msr fpcr, %0" ::"r"(saved.control) : "memory");
    __asm__ volatile("msr fpsr, %0" ::"r"(saved.flags) : "memory");
}

#else
#include <fenv.h>

typedef fenv_t float_mode;

static inline float_mode float_mode_enter(void)
{
    float_mode saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

static inline void float_mode_leave(float_mode saved)
{
    fesetenv(&saved);
}

#endif
#endif
