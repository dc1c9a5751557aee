/* Runs a kernel's host twin, and gives it memory, time and faults.
 * Nothing here is called with the lock. */
#include "emulator/gpu/grid.h"
#include "emulator/gpu/runner.h"
#include "kernels/dialect.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdlib.h>
#include <string.h>

#define WATCHDOG_NS (2 * OS_SECOND)
#define YIELDS_BEFORE_SLEEP 4
/* No system maps anything below this, so even a GPU that reaches pageable memory faults there. */
#define LOWEST_HOST_ADDRESS (64 * KIB)
#define RECENT_REGIONS 8

/* What the kernel may still hold pointers into, kept until it ends. */
struct loan {
    struct loan *next;
    struct region *region;
    kernel_vector scratch[];
};

struct running_kernel {
    struct turn *turn;
    uint64_t start_ns, idle_since_ns;
    unsigned pauses;
    struct loan *loans;
};

static OS_THREAD_LOCAL struct running_kernel *running;

_Noreturn static void stop(CUresult fault)
{
    running->turn->fault = fault;
    grid_stop();
}

void kernel_run(struct turn *turn)
{
    struct running_kernel kernel = {.turn = turn, .start_ns = os_clock_ns()};
    race_hide();
    running = &kernel;
    race_show();
    if (!grid_run(&turn->work->task))
        turn->fault = CUDA_ERROR_LAUNCH_FAILED;
    state_lock();
    running = NULL;
    for (struct loan *loan; (loan = kernel.loans);) {
        kernel.loans = loan->next;
        region_release(loan->region);
        free(loan);
    }
    state_unlock();
}

uint64_t kernel_clock_ns(void)
{
    return os_clock_ns();
}

void kernel_trap(void)
{
    stop(CUDA_ERROR_LAUNCH_FAILED);
}

void kernel_pause(void)
{
    state_lock();
    if (!running->turn->waiting)
        runner_note_waiting(running->turn);
    CUresult failing = running->turn->context->failing;
    state_unlock();
    uint64_t now_ns = os_clock_ns();
    if (failing)
        stop(failing);
    if (machine.has_watchdog && now_ns - running->start_ns > WATCHDOG_NS)
        stop(CUDA_ERROR_LAUNCH_TIMEOUT);
    if (running->pauses++ == 0)
        running->idle_since_ns = now_ns;
    if (running->pauses <= YIELDS_BEFORE_SLEEP)
        os_thread_yield();
    else
        os_clock_sleep_ns(runner_back_off_ns(now_ns - running->idle_since_ns));
}

static struct loan *borrow(struct region *region, size_t scratch_bytes)
{
    struct loan *loan = running->loans;
    for (int i = 0; loan && !scratch_bytes && i < RECENT_REGIONS; i++, loan = loan->next)
        if (loan->region == region)
            return loan;
    loan = malloc(sizeof *loan + scratch_bytes);
    if (loan) {
        loan->next = running->loans;
        loan->region = region_retain(region);
        running->loans = loan;
    }
    return loan;
}

/* Unlike a copy, a kernel may run from one registration into its neighbour. */
static bool can_reach(const struct region *region, uint64_t address, uint64_t bytes)
{
    while (region_access(region, running->turn->context)) {
        if (region_holds(region, address, bytes))
            return true;
        uint64_t end = region->start + region->bytes;
        const struct region *next = region_find(end);
        if (!next || next->contents != region_contents(region, end))
            break;
        bytes -= end - address;
        address = end;
        region = next;
    }
    return false;
}

/* A path that loses writes is played by a copy, with room for whole vectors around it. */
static char *copy_to_lose(struct region *region, uint64_t address, uint64_t bytes)
{
    struct loan *loan = borrow(region, bytes + 2 * sizeof(kernel_vector));
    if (!loan)
        return NULL;
    char *copy = (char *)loan->scratch + address % sizeof(kernel_vector);
    return memcpy(copy, region_contents(region, address), bytes);
}

static char *resolve(uint64_t address, uint64_t bytes, bool *crosses)
{
    struct region *region = region_find(address);
    bool on_host = !region || region->kind == REGION_REGISTERED;
    if (machine.reaches_pageable && on_host)
        return address >= LOWEST_HOST_ADDRESS &&
                       (region || machine_reaches_pages(pointer_to(address), bytes))
                   ? pointer_to(address)
                   : NULL;
    if (!region || !can_reach(region, address, bytes))
        return NULL;
    *crosses = region_is_remote(region, running->turn->context->gpu);
    counts.peer_bytes += *crosses ? bytes : 0;
    if (*crosses && machine.peer_writes == PEER_WRITES_LOST)
        return copy_to_lose(region, address, bytes);
    return borrow(region, 0) ? region_contents(region, address) : NULL;
}

void *kernel_memory(uint64_t address, uint64_t bytes)
{
    if (!bytes)
        return pointer_to(address);
    bool crosses = false;
    state_lock();
    CUresult failing = running->turn->context->failing;
    char *contents = resolve(address, bytes, &crosses);
    running->pauses = 0;
    state_unlock();
    if (failing || !contents)
        stop(failing ? failing : CUDA_ERROR_ILLEGAL_ADDRESS);
    if (crosses && machine.peer_writes == PEER_WRITES_HANG)
        for (;;)
            kernel_pause();
    return contents;
}
