/* Makes the exported symbols from entries.inc, and finds them by name and version. */
#include "emulator/gpu/call.h"
#include "emulator/gpu/system.h"

#include <stdatomic.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and parameter lists */

/* The emulator must take what the library believes the driver to take. */
#define X(name, parameters)                                                                        \
    _Static_assert(_Generic(emulated_##name, CUresult(*) parameters : 1, default : 0), #name);
#include "cuda/entries.inc"
#undef X

/* These name a list of types, and pass the names on. */
#define TAKE_0(A) A
#define TAKE_1(A) A p1
#define TAKE_2(A, ...) A p2, TAKE_1(__VA_ARGS__)
#define TAKE_3(A, ...) A p3, TAKE_2(__VA_ARGS__)
#define TAKE_4(A, ...) A p4, TAKE_3(__VA_ARGS__)
#define TAKE_5(A, ...) A p5, TAKE_4(__VA_ARGS__)
#define TAKE_6(A, ...) A p6, TAKE_5(__VA_ARGS__)
#define TAKE_7(A, ...) A p7, TAKE_6(__VA_ARGS__)
#define TAKE_11(A, B, C, D, E, ...) A p11, B p10, C p9, D p8, E p7, TAKE_6(__VA_ARGS__)
#define GIVE_0
#define GIVE_1 p1
#define GIVE_2 p2, GIVE_1
#define GIVE_3 p3, GIVE_2
#define GIVE_4 p4, GIVE_3
#define GIVE_5 p5, GIVE_4
#define GIVE_6 p6, GIVE_5
#define GIVE_7 p7, GIVE_6
#define GIVE_11 p11, p10, p9, p8, p7, GIVE_6

#define EXPORT(symbol, call, function, per_thread, arity, parameters)                              \
    SYSTEM_EXPORT CUresult symbol(TAKE_##arity parameters);                                        \
    CUresult symbol(TAKE_##arity parameters)                                                       \
    {                                                                                              \
        CUresult result = call_enter(&call, per_thread);                                           \
        return call_leave(result == CUDA_SUCCESS ? function(GIVE_##arity) : result);               \
    }

#define DEFINE(name, symbol, function, rules, arity, parameters)                                   \
    static struct call symbol##_call = {#name, rules, 0};                                          \
    EXPORT(symbol, symbol##_call, function, false, arity, parameters)

#define CALL(name, suffix, since, rules, arity, parameters)                                        \
    DEFINE(name, name##suffix, emulated_##name, rules, arity, parameters)
#define LATER_CALL(name, suffix, since, rules, arity, parameters)                                  \
    DEFINE(name, name##suffix, emulated_##name##suffix, rules, arity, parameters)
#define STREAM_CALL(name, suffix, own, since, rules, arity, parameters)                            \
    CALL(name, suffix, since, rules, arity, parameters)                                            \
    EXPORT(name##suffix##own, name##suffix##_call, emulated_##name, true, arity, parameters)
#define LATER_STREAM_CALL(name, suffix, own, since, rules, arity, parameters)                      \
    LATER_CALL(name, suffix, since, rules, arity, parameters)                                      \
    EXPORT(name##suffix##own, name##suffix##_call, emulated_##name##suffix, true, arity, parameters)
#include "emulator/gpu/entries.inc"
#undef CALL
#undef LATER_CALL
#undef STREAM_CALL
#undef LATER_STREAM_CALL

/* NOLINTEND(bugprone-macro-parentheses) */

SYSTEM_EXPORT CUresult cuGetProcAddress(const char *name, void **address, int version,
                                        uint64_t flags);
SYSTEM_EXPORT CUresult cuGetProcAddress_v2(const char *name, void **address, int version,
                                           uint64_t flags, CUdriverProcAddressQueryResult *status);

/* Looking a function up is not counted, and never planned to fail. */
static struct call look_up_call = {"cuGetProcAddress", ANY_TIME, 0};

/* The forms of one call stand oldest first. */
static const struct symbol {
    const struct call *call;
    int since;
    os_function legacy, per_thread;
} symbols[] = {
    {&look_up_call, 11030, (os_function)cuGetProcAddress, (os_function)cuGetProcAddress},
    {&look_up_call, 12000, (os_function)cuGetProcAddress_v2, (os_function)cuGetProcAddress_v2},
#define STREAM_CALL(name, suffix, own, since, rules, arity, parameters)                            \
    {&name##suffix##_call, since, (os_function)name##suffix, (os_function)name##suffix##own},
#define CALL(name, suffix, since, rules, arity, parameters)                                        \
    STREAM_CALL(name, suffix, , since, rules, arity, parameters)
#define LATER_CALL CALL
#define LATER_STREAM_CALL STREAM_CALL
#include "emulator/gpu/entries.inc"
};

uint64_t call_times(const char *name)
{
    uint64_t times = 0;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (strcmp(symbols[i].call->name, name) == 0)
            times += symbols[i].call->times;
    return times;
}

static const char *_Atomic withheld;

void call_withhold(const char *name)
{
    withheld = name;
}

static bool is_withheld(const char *name)
{
    const char *hidden = atomic_load_explicit(&withheld, memory_order_relaxed);
    return hidden && strcmp(hidden, name) == 0;
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    REQUIRE_VALID(name && address && version <= EMULATED_CUDA_VERSION);
    REQUIRE_VALID(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUdriverProcAddressQueryResult lack = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    os_function found = NULL;
    for (const struct symbol *symbol = symbols; symbol < symbols + COUNT_OF(symbols); symbol++) {
        if (strcmp(symbol->call->name, name) != 0 || is_withheld(name))
            continue;
        lack = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (symbol->since <= version)
            found = per_thread ? symbol->per_thread : symbol->legacy;
    }
    memcpy(address, &found, sizeof found);
    if (status)
        *status = found ? CU_GET_PROC_ADDRESS_SUCCESS : lack;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, uint64_t flags)
{
    PASS(cuGetProcAddress_v2(name, address, version, flags, NULL));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
