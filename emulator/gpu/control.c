/* The two exports that a real driver lacks. They are called without the lock. */
#include "emulator/gpu/context.h"
#include "emulator/gpu/system.h"

SYSTEM_EXPORT const struct emulator_control *emulator_control(void);
SYSTEM_EXPORT const char *emulator_start_problem(void);

static void fail(struct emulator_failure failure)
{
    state_lock();
    call_plan_failure(failure);
    state_unlock();
}

static const char *failed_call(void)
{
    state_lock();
    const char *name = call_failed();
    state_unlock();
    return name;
}

static void count(struct emulator_counts *copy)
{
    state_lock();
    *copy = counts;
    state_unlock();
}

static uint64_t calls_of(const char *name)
{
    state_lock();
    uint64_t times = call_times(name);
    state_unlock();
    return times;
}

static void fault_with(CUcontext handle, CUresult result)
{
    state_lock();
    struct context *context = handle ? context_of(handle) : context_current();
    if (context && context->alive) {
        context_fail(context, result);
        while (context->failing && !context->fault)
            state_await();
    }
    state_unlock();
}

static void fault(CUcontext handle)
{
    fault_with(handle, CUDA_ERROR_ILLEGAL_ADDRESS);
}

const struct emulator_control *emulator_control(void)
{
    static const struct emulator_control control = {fail,  failed_call, count,        calls_of,
                                                    fault, fault_with,  call_withhold};
    return &control;
}

const char *emulator_start_problem(void)
{
    state_lock();
    const char *problem = call_start_problem();
    state_unlock();
    return problem;
}
