/* Defines the stand-ins, and hands them out through cuGetProcAddress. */
#include "hooks.h"

#include "base/number.h"
#include "calls.h"
#include "ferry.h"
#include "loader.h"
#include "report.h"

#include <stdatomic.h>
#include <string.h>

/* The newest cuda.h that the signatures here were checked against. */
#define NEWEST_KNOWN_VERSION 13000
#define PER_THREAD_SINCE_VERSION 7000

static os_function follow_exported(struct hook *hook)
{
    os_function next = hook->after_exported;
    if (!next) {
        hook->after_exported = next = loader_function(loader_load_successor(hook->symbol));
        report_found(HOOK_LINKED);
    }
    return next;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these macros take declarators and parameter lists */
#define UNPACK(...) __VA_ARGS__

/* Defines a hook and its stand-ins, which all call body(call, next, arguments...). */
#define DEFINE_HOOK(symbol_, per_thread, body, parameters, arguments)                              \
    static struct hook symbol_##_hook;                                                             \
    GFY_VISIBLE CUresult symbol_ parameters;                                                       \
    CUresult symbol_ parameters                                                                    \
    {                                                                                              \
        os_function next = follow_exported(&symbol_##_hook);                                       \
        if (!next)                                                                                 \
            return CUDA_ERROR_NOT_INITIALIZED;                                                     \
        return body((struct call){&symbol_##_hook, per_thread}, next, UNPACK arguments);           \
    }                                                                                              \
    static CUresult symbol_##_first parameters                                                     \
    {                                                                                              \
        return body((struct call){&symbol_##_hook, per_thread}, symbol_##_hook.after_fetched[0],   \
                    UNPACK arguments);                                                             \
    }                                                                                              \
    static CUresult symbol_##_second parameters                                                    \
    {                                                                                              \
        return body((struct call){&symbol_##_hook, per_thread}, symbol_##_hook.after_fetched[1],   \
                    UNPACK arguments);                                                             \
    }                                                                                              \
    static struct hook symbol_##_hook = {                                                          \
        .symbol = #symbol_,                                                                        \
        .exported = (os_function)symbol_,                                                          \
        .fetched = {(os_function)symbol_##_first, (os_function)symbol_##_second}};

#define X(name, revision, suffix, since, parameters, arguments, offer)                             \
    static CUresult name##revision##_body(struct call call, os_function next, UNPACK parameters)   \
    {                                                                                              \
        return (offer) ? CUDA_SUCCESS : ((CUresult(*) parameters)next)arguments;                   \
    }                                                                                              \
    DEFINE_HOOK(name##revision, false, name##revision##_body, parameters, arguments)               \
    DEFINE_HOOK(name##revision##suffix, true, name##revision##_body, parameters, arguments)
#include "entries.inc"
#undef X
/* NOLINTEND(bugprone-macro-parentheses) */

/* The arguments of cuGetProcAddress, and the driver's function that answers them. */
struct question {
    os_function finder;
    bool has_status; /* the second revision */
    const char *name;
    int version;
    uint64_t flags;
    CUdriverProcAddressQueryResult *status;
};

static CUresult answer(struct question question, void **address);

static CUresult find_v1(struct call call, os_function next, const char *name, void **address,
                        int version, uint64_t flags)
{
    (void)call;
    return answer((struct question){next, false, name, version, flags, NULL}, address);
}

static CUresult find_v2(struct call call, os_function next, const char *name, void **address,
                        int version, uint64_t flags, CUdriverProcAddressQueryResult *status)
{
    (void)call;
    return answer((struct question){next, true, name, version, flags, status}, address);
}

DEFINE_HOOK(cuGetProcAddress, false, find_v1,
            (const char *name, void **address, int version, uint64_t flags),
            (name, address, version, flags))
DEFINE_HOOK(cuGetProcAddress_v2, false, find_v2,
            (const char *name, void **address, int version, uint64_t flags,
             CUdriverProcAddressQueryResult *status),
            (name, address, version, flags, status))

static const struct revision {
    const char *name;
    int since;
    struct hook *legacy;
    struct hook *per_thread; /* NULL if the call has no stream */
} revisions[] = {
#define X(name, revision, suffix, since, ...)                                                      \
    {#name, since, &name##revision##_hook, &name##revision##suffix##_hook},
#include "entries.inc"
#undef X
    {"cuGetProcAddress", 11030, &cuGetProcAddress_hook, NULL},
    {"cuGetProcAddress", 12000, &cuGetProcAddress_v2_hook, NULL},
};

struct hook *hooks_at(size_t index)
{
    if (index < COUNT_OF(revisions))
        return revisions[index].legacy;
    index -= COUNT_OF(revisions);
    return index < COUNT_OF(revisions) ? revisions[index].per_thread : NULL;
}

struct hook *hooks_find(const char *symbol)
{
    struct hook *hook = NULL;
    for (size_t i = 0; (hook = hooks_at(i)) != NULL; i++)
        if (strcmp(symbol, hook->symbol) == 0)
            break;
    return hook;
}

void *hooks_wrap(struct hook *hook, void *address, enum hook_source source)
{
    os_function next = loader_function(address);
    if (!next || next == hook->exported)
        return address;
    for (size_t i = 0; i < HOOK_FETCHED_COPIES; i++) {
        if (next == hook->fetched[i])
            return address;
        os_function known = NULL;
        if (atomic_compare_exchange_strong(&hook->after_fetched[i], &known, next) ||
            known == next) {
            report_found(source);
            return loader_address(hook->fetched[i]);
        }
    }
    report_unhooked(hook->symbol, "more libraries offer it than can be followed");
    return address;
}

static CUresult ask(const struct question *question, void **address)
{
    typedef CUresult first(const char *, void **, int, uint64_t);
    typedef CUresult second(const char *, void **, int, uint64_t, CUdriverProcAddressQueryResult *);
    if (!question->has_status)
        return ((first *)question->finder)(question->name, address, question->version,
                                           question->flags);
    return ((second *)question->finder)(question->name, address, question->version, question->flags,
                                        question->status);
}

static bool is_answer_for(int version, struct question question, const void *address)
{
    void *found = NULL;
    question.version = version;
    question.status = NULL;
    return ask(&question, &found) == CUDA_SUCCESS && found == address;
}

/* A driver that is asked for a version later than its own may give an earlier revision. */
static const struct revision *revision_given(const struct question *question, const void *address)
{
    const struct revision *newest = NULL;
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        if (question->version < revisions[i].since ||
            strcmp(question->name, revisions[i].name) != 0)
            continue;
        if (newest && is_answer_for(newest->since, *question, address))
            break;
        newest = &revisions[i];
    }
    return newest;
}

static struct hook *hook_asked_for(const struct question *question, const void *address)
{
    const struct revision *newest = revision_given(question, address);
    if (!newest)
        return NULL;
    if (!newest->per_thread || question->flags <= CU_GET_PROC_ADDRESS_LEGACY_STREAM)
        return newest->legacy;
    if (question->flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM &&
        question->version >= PER_THREAD_SINCE_VERSION)
        return newest->per_thread;
    report_unhooked(question->name, "it was asked for with unknown flags");
    return NULL;
}

/* A later CUDA may have changed the call's parameters, and then gives another address. */
static bool is_known_revision(struct question question, const void *address)
{
    if (question.version <= NEWEST_KNOWN_VERSION ||
        is_answer_for(NEWEST_KNOWN_VERSION, question, address))
        return true;
    report_unhooked(question.name, "this CUDA has a newer revision of it");
    return false;
}

static CUresult answer(struct question question, void **address)
{
    CUresult result = ask(&question, address);
    if (result != CUDA_SUCCESS || !question.name || !address || !*address || ferry_inside)
        return result;
    struct hook *hook = hook_asked_for(&question, *address);
    if (hook && is_known_revision(question, *address))
        *address = hooks_wrap(hook, *address, HOOK_GET_PROC_ADDRESS);
    return result;
}
