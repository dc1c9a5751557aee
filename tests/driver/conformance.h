/* The conformance suite holds the emulated GPU to what the real driver does. A case goes on after a
 * difference and fails at its end, so that one run on a GPU shows them all. */
#ifndef DRIVER_CONFORMANCE_H
#define DRIVER_CONFORMANCE_H

#include "os/thread.h"
#include "support/buffer.h"

#define CONFORMANCE(name)                                                                          \
    static void name##_steps(void);                                                                \
    static void name(void)                                                                         \
    {                                                                                              \
        conformance_run(name##_steps);                                                             \
    }                                                                                              \
    static void name##_steps(void)

#define EXPECT(actual, expected) EXPECT_OF("", actual, expected)
/* In a loop, `subject` says which turn it is. */
#define EXPECT_OF(subject, actual, expected)                                                       \
    conformance_expect(TEST_HERE, subject, #actual, (int64_t)(actual), (int64_t)(expected))
#define DRIVER(name, ...) (gpu_driver()->name(__VA_ARGS__))

void conformance_run(void (*steps)(void));
void conformance_expect(struct test_place place, const char *subject, const char *text,
                        int64_t actual, int64_t expected);

/* A call on another thread, in this one's context. */
struct errand {
    CUresult (*call)(void *argument);
    void *argument;
    CUcontext context;
    os_thread *thread;
    atomic_bool begun, done;
    CUresult result;
};

void errand_start(struct errand *errand, CUresult (*call)(void *), void *argument);
/* Whether it is still in its call. One that is not `expected` to be is given long to return. */
bool errand_is_stuck(struct errand *errand, bool expected);
CUresult errand_finish(struct errand *errand);
/* Whether the call waits for the gate, which this then opens. */
bool waits_for_gate(CUresult (*call)(void *), void *argument, struct gate gate, bool expected);

CUstream blocking_stream(void);
CUevent new_event(void);
CUarray new_array(size_t width, size_t height, size_t depth); /* of floats */
/* A host function that adds one to an atomic_int. */
void count_up(void *counter);

extern const struct test_case block_cases[], call_cases[], capture_cases[], copy_cases[],
    graph_cases[], life_cases[], memory_cases[], queue_cases[], stream_cases[];

#endif
