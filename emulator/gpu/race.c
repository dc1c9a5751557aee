/* Annotations for ThreadSanitizer. */
#include "emulator/gpu/race.h"

#include "emulator/gpu/system.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_TSAN
#endif
#endif

#if defined(UNDER_TSAN) || defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>

/* The run-time library has these, but no header for them. */
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
void AnnotateBenignRaceSized(const char *file, int line, const volatile void *start, size_t bytes,
                             const char *description);
#define HERE __FILE__, __LINE__

/* Ignoring writes ignores reads too. */
void race_hide(void)
{
    AnnotateIgnoreWritesBegin(HERE);
    AnnotateIgnoreSyncBegin(HERE);
}

void race_show(void)
{
    AnnotateIgnoreSyncEnd(HERE);
    AnnotateIgnoreWritesEnd(HERE);
}

void race_release(void *token)
{
    AnnotateIgnoreSyncEnd(HERE);
    __tsan_release(token);
    AnnotateIgnoreSyncBegin(HERE);
}

void race_acquire(void *token)
{
    AnnotateIgnoreSyncEnd(HERE);
    __tsan_acquire(token);
    AnnotateIgnoreSyncBegin(HERE);
}

void race_prepare_thread(void)
{
    void *start;
    size_t bytes;
    system_own_memory(&start, &bytes);
    AnnotateBenignRaceSized(HERE, start, bytes, "actors take turns on one thread's stack");
    system_own_variables(&start, &bytes);
    AnnotateBenignRaceSized(HERE, start, bytes, "and on its variables, kernels' shared memory too");
}

void race_act(struct race_actor *actor, void (*run)(void *), void *argument)
{
    void *own = __tsan_get_current_fiber();
    if (!actor->fiber) {
        actor->fiber = __tsan_create_fiber(0);
        __tsan_set_fiber_name(actor->fiber, "emulated stream");
    }
    __tsan_switch_to_fiber(actor->fiber, __tsan_switch_to_fiber_no_sync);
    run(argument);
    __tsan_switch_to_fiber(own, __tsan_switch_to_fiber_no_sync);
}

void race_retire(struct race_actor *actor)
{
    if (actor->fiber)
        __tsan_destroy_fiber(actor->fiber);
}

void race_run_apart(void (*run)(void *), void *argument)
{
    void *own = __tsan_get_current_fiber();
    void *apart = __tsan_create_fiber(0);
    __tsan_set_fiber_name(apart, "emulated kernel");
    __tsan_switch_to_fiber(apart, 0);
    run(argument);
    __tsan_switch_to_fiber(own, 0);
    __tsan_destroy_fiber(apart);
}

#else

void race_hide(void)
{
}

void race_show(void)
{
}

void race_release(void *token)
{
    (void)token;
}

void race_acquire(void *token)
{
    (void)token;
}

void race_prepare_thread(void)
{
}

void race_act(struct race_actor *actor, void (*run)(void *), void *argument)
{
    (void)actor;
    run(argument);
}

void race_retire(struct race_actor *actor)
{
    (void)actor;
}

void race_run_apart(void (*run)(void *), void *argument)
{
    run(argument);
}

#endif
