/* Starts the driver, and admits or fails each call. */
#include "emulator/gpu/call.h"

#include "emulator/gpu/capture.h"
#include "emulator/gpu/machine.h"
#include "emulator/gpu/race.h"
#include "emulator/gpu/runner.h"
#include "emulator/gpu/system.h"
#include "os/thread.h"

#include <stdio.h>
#include <string.h>

OS_THREAD_LOCAL struct caller caller;
struct emulator_counts counts;

static os_mutex lock;
static os_condition news;
static _Atomic uint32_t announcements; /* for callers that spin */

static bool start_tried;
static CUresult start_result = CUDA_ERROR_NOT_INITIALIZED;
static char start_problem[512];
/* The child of a fork has none of the threads, and the lock may have been held by one of them. */
static bool forked;
static uint64_t callers;

static struct emulator_failure planned;
static char planned_name[64];
static const char *failed_name;

void state_lock(void)
{
    race_hide();
    if (!forked)
        os_mutex_lock(&lock);
}

void state_unlock(void)
{
    if (!forked)
        os_mutex_unlock(&lock);
    race_show();
}

static void spin_for_news(void)
{
    uint32_t seen = announcements;
    os_mutex_unlock(&lock);
    while (announcements == seen)
        os_thread_relax();
    os_mutex_lock(&lock);
}

void state_await(void)
{
    if (caller.spins)
        spin_for_news();
    else
        os_condition_wait(&news, &lock, OS_FOREVER);
}

void state_announce(void)
{
    announcements++;
    os_condition_broadcast(&news);
}

void call_plan_failure(struct emulator_failure failure)
{
    planned = failure;
    if (!planned.result)
        planned.result = CUDA_ERROR_OUT_OF_MEMORY;
    snprintf(planned_name, sizeof planned_name, "%s", failure.only ? failure.only : "");
    failed_name = NULL;
}

const char *call_failed(void)
{
    return failed_name;
}

const char *call_start_problem(void)
{
    return start_problem[0] ? start_problem : NULL;
}

static CUresult fail_as_planned(const struct call *call)
{
    bool counted =
        planned.only ? strcmp(planned_name, call->name) == 0 : !(call->rules & NO_REMEDY);
    if (!planned.nth || !counted || --planned.nth)
        return CUDA_SUCCESS;
    planned.nth = planned.lasting;
    if (!failed_name)
        failed_name = call->name;
    return planned.result;
}

CUresult call_enter(struct call *call, bool per_thread)
{
    state_lock();
    if (!caller.id)
        caller.id = ++callers;
    caller.per_thread = per_thread;
    call->times++;
    counts.calls++;
    PASS(fail_as_planned(call));
    if (call->rules & ANY_TIME)
        return CUDA_SUCCESS;
    REQUIRE(start_result == CUDA_SUCCESS && !forked, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE(!caller.in_host_function, CUDA_ERROR_NOT_PERMITTED);
    if (call->rules & IN_CONTEXT)
        PASS(context_enter(context_current()));
    return call->rules & UNSAFE ? capture_check_unsafe_call() : CUDA_SUCCESS;
}

CUresult call_leave(CUresult result)
{
    caller.spins = false;
    state_unlock();
    return result;
}

static void note_fork(void)
{
    forked = true;
}

static CUresult start(void)
{
    REQUIRE_VALID(machine_read(os_process_variable("GPUFERRY_EMULATED"), start_problem,
                               sizeof start_problem));
    REQUIRE(machine.gpus, CUDA_ERROR_NO_DEVICE);
    REQUIRE(system_watch(note_fork, stream_end_thread) && runner_start(),
            CUDA_ERROR_OPERATING_SYSTEM);
    if (machine.fail_call)
        call_plan_failure((struct emulator_failure){.nth = machine.fail_call});
    return CUDA_SUCCESS;
}

CUresult emulated_cuInit(unsigned flags)
{
    REQUIRE(!forked, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE_VALID(flags == 0);
    if (!start_tried)
        start_result = start();
    start_tried = true;
    return start_result;
}

CUresult emulated_cuDriverGetVersion(int *version)
{
    REQUIRE_VALID(version);
    *version = EMULATED_CUDA_VERSION;
    return CUDA_SUCCESS;
}
