/* What every entry point shares: one lock, the calling thread's state, and the counts. */
#ifndef EMULATOR_CALL_H
#define EMULATOR_CALL_H

#include "base/number.h"
#include "emulator/gpu/control.h"
#include "os/compiler.h"

#define EMULATED_CUDA_VERSION 13000
#define MAX_PUSHED_CONTEXTS 64

/* Returns the result unless the condition holds. */
#define REQUIRE(condition, result)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return (result);                                                                       \
    } while (0)
#define REQUIRE_VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)
/* Returns the call's result if it failed. */
#define PASS(call)                                                                                 \
    do {                                                                                           \
        CUresult passed = (call);                                                                  \
        REQUIRE(passed == CUDA_SUCCESS, passed);                                                   \
    } while (0)

enum call_rules {
    ANY_TIME = 1,   /* works before cuInit, and after fork */
    IN_CONTEXT = 2, /* needs a working current context, and that context's lock */
    UNSAFE = 4,     /* forbidden, by the capture modes, while a graph is being captured */
    NO_REMEDY = 8   /* left out of planned failures, unless they name it */
};

struct call {
    const char *name;
    unsigned rules;
    uint64_t times;
};

/* The calling thread. */
struct caller {
    uint64_t id;
    struct context *contexts[MAX_PUSHED_CONTEXTS];
    unsigned depth;
    CUstreamCaptureMode capture_mode;
    bool per_thread; /* in this call, the NULL stream is the thread's own */
    bool spins;      /* in this call, state_await keeps the core */
    bool in_host_function;
};

extern OS_THREAD_LOCAL struct caller caller;
extern struct emulator_counts counts;

/* The emulator's lock guards all of its state, and is held in every function unless that says
 * otherwise. It is never held for long. The lock that the driver holds while it waits is another:
 * see context_drain. */
void state_lock(void);
void state_unlock(void);
/* Lets go of the lock until the next state_announce, or less. */
void state_await(void);
void state_announce(void);

/* Brackets an entry point, which runs only if call_enter succeeds. */
CUresult call_enter(struct call *call, bool per_thread);
CUresult call_leave(CUresult result);

void call_plan_failure(struct emulator_failure failure);
const char *call_failed(void);
/* What is wrong with GPUFERRY_EMULATED, or NULL. */
const char *call_start_problem(void);
uint64_t call_times(const char *name);
/* Hides an entry point from cuGetProcAddress. Needs no lock. */
void call_withhold(const char *name);

static inline void *pointer_to(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-named-parameter): declarators */
#define CALL(name, suffix, since, rules, arity, parameters) CUresult emulated_##name parameters;
#define STREAM_CALL(name, suffix, per_thread, since, rules, arity, parameters)                     \
    CUresult emulated_##name parameters;
#define LATER_CALL(name, suffix, since, rules, arity, parameters)                                  \
    CUresult emulated_##name##suffix parameters;
#define LATER_STREAM_CALL(name, suffix, per_thread, since, rules, arity, parameters)               \
    CUresult emulated_##name##suffix parameters;
#include "emulator/gpu/entries.inc"
#undef CALL
#undef STREAM_CALL
#undef LATER_CALL
#undef LATER_STREAM_CALL
/* NOLINTEND(bugprone-macro-parentheses, readability-named-parameter) */

#endif
