/* Asks the processor which sets of loops it can run. */
#include "convert/x86_64/sets.h"

#include <stdatomic.h>
#include <stdbool.h>

#define LEAF_1_ECX_OSXSAVE (1U << 27)
#define LEAF_1_ECX_AVX (1U << 28)
#define LEAF_1_ECX_F16C (1U << 29)
#define LEAF_7_EBX_AVX2 (1U << 5)
/* F, DQ, CD, BW and VL: MSVC cannot be told to use fewer. */
#define LEAF_7_EBX_AVX512 (1U << 16 | 1U << 17 | 1U << 28 | 1U << 30 | 1U << 31)
/* The registers that the operating system must save when it switches threads. */
#define XCR0_AVX 0x06U
#define XCR0_AVX512 0xe6U

struct registers {
    unsigned eax, ebx, ecx, edx;
};

#ifdef _MSC_VER
#include <intrin.h>

static struct registers read_cpuid(unsigned leaf)
{
    int r[4];
    __cpuidex(r, (int)leaf, 0);
    return (struct registers){r[0], r[1], r[2], r[3]};
}

static unsigned read_xcr0(void)
{
    return (unsigned)_xgetbv(0);
}
#else
#include <cpuid.h>

static struct registers read_cpuid(unsigned leaf)
{
    struct registers r;
    __cpuid_count(leaf, 0, r.eax, r.ebx, r.ecx, r.edx);
    return r;
}

static unsigned read_xcr0(void)
{
    unsigned low;
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
}
#endif

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

static const struct loops *const *detect_sets(void)
{
    static const struct loops *const sets[] = {&avx512_loops, &avx2_loops, &portable_loops};
    if (read_cpuid(0).eax < 7 ||
        !has_all(read_cpuid(1).ecx, LEAF_1_ECX_OSXSAVE | LEAF_1_ECX_AVX | LEAF_1_ECX_F16C))
        return &sets[2];
    unsigned features = read_cpuid(7).ebx, saved = read_xcr0();
    if (!has_all(features, LEAF_7_EBX_AVX2) || !has_all(saved, XCR0_AVX))
        return &sets[2];
    return has_all(features, LEAF_7_EBX_AVX512) && has_all(saved, XCR0_AVX512) ? sets : &sets[1];
}

const struct loops *const *usable_loops(void)
{
    /* CPUID traps in a virtual machine, so the answer is kept. Threads that race store the same. */
    static _Atomic(const struct loops *const *) known;
    const struct loops *const *sets = atomic_load_explicit(&known, memory_order_relaxed);
    if (!sets) {
        sets = detect_sets();
        atomic_store_explicit(&known, sets, memory_order_relaxed);
    }
    return sets;
}
