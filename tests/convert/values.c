/* The results of conversions, from each set of loops that this processor can run. */
#include "convert/cases.h"
#include "convert/conversion.h"
#include "convert/strided.h"
#include "support/element.h"

#include <fenv.h>
#include <string.h>

#define MAX_VALUES 65536

/* With room to start at an odd address. */
static char source[8 * MAX_VALUES + 8], portable[8 * MAX_VALUES], vector[8 * MAX_VALUES + 8];

static void check_values(const char *dst, struct element to, const char *src, struct element from,
                         size_t count)
{
    for (size_t i = 0; i < count; i++, dst += to.bytes, src += from.bytes) {
        char expected[8];
        element_convert(expected, to, src, from);
        if (!element_equal(dst, expected, to))
            FAIL("%s %#llx became %s %#llx, not %#llx", element_name(from),
                 (unsigned long long)element_load(src, from), element_name(to),
                 (unsigned long long)element_load(dst, to),
                 (unsigned long long)element_load(expected, to));
    }
}

static void convert_with(const struct loops *loops, char *dst, struct element to, const char *src,
                         struct element from, size_t count)
{
    test_note("%s loops, %zu of %s to %s", loops->name, count, element_name(from),
              element_name(to));
    struct conversion conversion = conversion_plan(to, from, loops);
    if (conversion.stage_count)
        conversion_run(&conversion, dst, src, count, (struct prefetch){0}, MOVE_PLAIN);
    else
        memcpy(dst, src, count * from.bytes);
}

/* The portable loops must match the reference, and the others must match them even in NaNs. */
static void check_all_loops(struct element to, const char *src, struct element from, size_t count)
{
    convert_with(&portable_loops, portable, to, src, from, count);
    check_values(portable, to, src, from, count);
    for (const struct loops *const *loops = usable_loops(); *loops != &portable_loops; loops++) {
        char *dst = vector + test_random_below(8);
        memset(dst, 0x5a, count * to.bytes + 1);
        convert_with(*loops, dst, to, src, from, count);
        CHECK_BYTES(dst, portable, count * to.bytes);
        CHECK_EQUAL(dst[count * to.bytes], 0x5a);
    }
}

static const char *random_values(struct element from, size_t count)
{
    char *src = source + test_random_below(8);
    for (size_t i = 0; i < count; i++)
        element_random(src + i * from.bytes, from);
    return src;
}

static void known_values_convert_as_documented(void)
{
    static const struct {
        unsigned from, to;
        uint64_t bits, expected;
    } known[] = {
        {ELEMENT_FLOAT32, ELEMENT_FLOAT16, 0x3f801000, 0x3c00}, /* a tie, down to even */
        {ELEMENT_FLOAT32, ELEMENT_FLOAT16, 0x3f803000, 0x3c02}, /* a tie, up to even */
        {ELEMENT_FLOAT32, ELEMENT_FLOAT16, 0x477fefff, 0x7bff}, /* just under 65520 */
        {ELEMENT_FLOAT32, ELEMENT_FLOAT16, 0x477ff000, 0x7c00},
        {ELEMENT_FLOAT32, ELEMENT_FLOAT16, 0xb3000000, 0x8000}, /* half the least subnormal */
        {ELEMENT_FLOAT32, ELEMENT_FLOAT16, 0x33000001, 0x0001},
        {ELEMENT_FLOAT32, ELEMENT_BFLOAT16, 0x00018000, 0x0002},
        {ELEMENT_FLOAT32, ELEMENT_BFLOAT16, 0x7f800001, 0x7fc0}, /* NaN, not infinity */
        {ELEMENT_FLOAT32, ELEMENT_BFLOAT16, 0x7f7fffff, 0x7f80},
        /* Each of these would become a tie if it were rounded twice. */
        {ELEMENT_FLOAT64, ELEMENT_FLOAT16, 0x3ff0020000000001, 0x3c01},
        {ELEMENT_FLOAT64, ELEMENT_BFLOAT16, 0x3ff0100000000001, 0x3f81},
        {ELEMENT_FLOAT64, ELEMENT_BFLOAT16, 0x3790000000000001, 0x0001},
        {ELEMENT_INT32, ELEMENT_BFLOAT16, 0x40400001, 0x4e81},
        {ELEMENT_INT64, ELEMENT_BFLOAT16, 0x4040000000000001, 0x5e81},
        {ELEMENT_UINT64, ELEMENT_FLOAT32, 0x8000008000000001, 0x5f000001},

        {ELEMENT_FLOAT32, ELEMENT_INT8, 0xbff33333, 0xff}, /* -1.9 */
        {ELEMENT_FLOAT32, ELEMENT_UINT8, 0xbff33333, 0},
        {ELEMENT_FLOAT32, ELEMENT_UINT8, 0x43960000, 0xff},       /* 300 */
        {ELEMENT_FLOAT32, ELEMENT_INT32, 0x4f000000, 0x7fffffff}, /* 2^31 */
        {ELEMENT_FLOAT32, ELEMENT_INT32, 0x7fc00000, 0},
        {ELEMENT_FLOAT16, ELEMENT_INT64, 0xfc00, 0x8000000000000000},
        {ELEMENT_FLOAT64, ELEMENT_UINT64, 0x43f0000000000000, UINT64_MAX}, /* 2^64 */
        {ELEMENT_INT32, ELEMENT_UINT8, 300, 44},
        {ELEMENT_INT8, ELEMENT_UINT64, 0xff, UINT64_MAX},
        {ELEMENT_INT64, ELEMENT_BOOL, 0x100000000, 1},
        {ELEMENT_FLOAT32, ELEMENT_BOOL, 0x80000000, 0},
        {ELEMENT_FLOAT32, ELEMENT_BOOL, 0x7fc00000, 1},
        {ELEMENT_BOOL, ELEMENT_FLOAT16, 2, 0x3c00},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct element from = element_of(known[i].from, false), to = element_of(known[i].to, false);
        element_store(source, from, known[i].bits);
        check_all_loops(to, source, from, 1);
        CHECK_BYTES(portable, &known[i].expected, to.bytes);
    }
}

static void every_value_of_up_to_16_bits_converts_to_every_type(void)
{
    for (unsigned kind = ELEMENT_BOOL; kind < ELEMENT_KINDS; kind++) {
        struct element from = element_of(kind, false);
        if (from.bytes > 2)
            continue;
        size_t count = (size_t)1 << 8 * from.bytes;
        for (size_t i = 0; i < count; i++)
            element_store(source + i * from.bytes, from, i);
        for (unsigned to = ELEMENT_BOOL; to < ELEMENT_KINDS; to++)
            check_all_loops(element_of(to, false), source, from, count);
    }
}

/* Converts each tie between two finite values of a 16-bit float, and its two neighbours. */
static void check_ties(struct element to, struct element from, uint64_t infinity)
{
    for (uint64_t nudge = 0; nudge < 3; nudge++) {
        for (uint64_t i = 0; i < infinity - 1; i++) {
            double ends[2];
            for (uint64_t end = 0; end < 2; end++)
                element_convert(&ends[end], element_of(ELEMENT_FLOAT64, false),
                                &(uint16_t){(uint16_t)(i + end)}, to);
            char *value = source + i * from.bytes;
            element_convert(value, from, &(double){(ends[0] + ends[1]) / (i % 3 ? 2 : -2)},
                            element_of(ELEMENT_FLOAT64, false));
            element_store(value, from, element_load(value, from) + nudge - 1);
        }
        check_all_loops(to, source, from, infinity - 1);
    }
}

static void every_tie_of_a_16_bit_float_is_rounded_once(void)
{
    for (unsigned kind = ELEMENT_FLOAT32; kind <= ELEMENT_FLOAT64; kind++) {
        check_ties(element_of(ELEMENT_FLOAT16, false), element_of(kind, false), 0x7c00);
        check_ties(element_of(ELEMENT_BFLOAT16, false), element_of(kind, false), 0x7f80);
    }
}

static void hard_values_convert_between_all_types_and_byte_orders(void)
{
    for (unsigned f = 2 * ELEMENT_BOOL; f < 2 * ELEMENT_KINDS; f++) {
        struct element from = element_of(f / 2, f % 2);
        const char *src = random_values(from, 8000);
        for (unsigned t = 2 * ELEMENT_BOOL; t < 2 * ELEMENT_KINDS; t++) {
            struct element to = element_of(t / 2, t % 2);
            check_all_loops(to, src, from, f % 2 || t % 2 ? 600 : 8000);
            check_all_loops(to, src, from, 1 + test_random_below(3 * LOOP_STEP));
        }
    }
}

/* Otherwise the cases above could pass without running any vector loop. */
static void the_fastest_loops_that_the_processor_has_are_chosen(void)
{
    const char *expected = "portable";
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        expected = __builtin_cpu_supports("avx512vl") ? "AVX-512" : "AVX2";
#elif defined(__aarch64__)
    expected = "NEON";
#endif
    CHECK_STRING(usable_loops()[0]->name, expected);
}

#if defined(__x86_64__)
#include <immintrin.h>

static void flush_subnormals(void)
{
    _mm_setcsr(_mm_getcsr() | 0x8040);
}
#elif defined(__aarch64__)
static void flush_subnormals(void)
{
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" ::"r"(control | 1 << 24));
}
#else
static void flush_subnormals(void)
{
    test_skip("no way to flush subnormals on this processor");
}
#endif

static void the_threads_float_mode_is_ignored_and_kept(void)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const size_t count = 1000;
    flush_subnormals();
    for (unsigned f = ELEMENT_BOOL; f < ELEMENT_KINDS; f++) {
        struct element from = element_of(f, false);
        const char *src = random_values(from, count);
        for (unsigned t = ELEMENT_BOOL; t < ELEMENT_KINDS; t++) {
            struct element to = element_of(t, false);
            struct layout layout = {1,
                                    {count},
                                    {(uintptr_t)vector, to, {to.bytes}},
                                    {(uintptr_t)src, from, {from.bytes}}};
            fesetround(modes[test_random_below(COUNT_OF(modes))]);
            feclearexcept(FE_ALL_EXCEPT);
            strided_move(&layout, 0, count, MOVE_CACHED);
            CHECK_EQUAL(fetestexcept(FE_ALL_EXCEPT), 0);
            check_values(vector, to, src, from, count);
        }
    }
    volatile float least_normal = 0x1p-126F;
    volatile float half = least_normal / 2;
    CHECK_EQUAL(element_load(&(float){half}, element_of(ELEMENT_FLOAT32, false)), 0);
}

const struct test_case value_cases[] = {
    TEST(known_values_convert_as_documented),
    TEST(every_value_of_up_to_16_bits_converts_to_every_type),
    TEST(every_tie_of_a_16_bit_float_is_rounded_once),
    TEST(hard_values_convert_between_all_types_and_byte_orders),
    TEST(the_fastest_loops_that_the_processor_has_are_chosen),
    TEST_WITH(the_threads_float_mode_is_ignored_and_kept, .isolated = true),
    TEST_END,
};
