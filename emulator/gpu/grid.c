/* Runs blocks one after another. In a whole block each thread is a fiber, which runs until it
 * reaches a barrier or ends, and then switches straight to the next. So one round is one barrier.
 * Blocks and threads both go from the last to the first, since nothing promises an order. */
#include "emulator/gpu/grid.h"

#include "emulator/gpu/fibers.h"
#include "emulator/gpu/race.h"
#include "kernels/dialect.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

struct grid {
    const struct task *task;
    uint32_t block, thread, threads;
    jmp_buf way_out; /* where there are no fibers */

    struct fibers *fibers;
    uint32_t threads_ended; /* of this block */
    bool has_ended[MAX_BLOCK_THREADS];
};

static OS_THREAD_LOCAL struct grid *grid;

uint32_t kernel_block(void)
{
    return grid->block;
}

uint32_t kernel_blocks(void)
{
    return grid->task->blocks;
}

uint32_t kernel_thread(void)
{
    return grid->thread;
}

uint32_t kernel_threads(void)
{
    return grid->threads;
}

void grid_stop(void)
{
    if (!grid->fibers)
        longjmp(grid->way_out, 1);
    fibers_switch(grid->fibers, grid->thread, grid->threads);
    abort();
}

static void begin_next_block(struct grid *own)
{
    own->block--;
    own->thread = own->threads - 1;
    own->threads_ended = 0;
    memset(own->has_ended, false, own->threads);
}

static void choose_next_thread(struct grid *own)
{
    if (own->threads_ended < own->threads) {
        do
            own->thread = (own->thread ? own->thread : own->threads) - 1;
        while (own->has_ended[own->thread]);
    } else if (own->block) {
        begin_next_block(own);
    } else {
        grid_stop();
    }
}

void kernel_barrier(void)
{
    struct grid *own = grid;
    if (!own->fibers)
        return;
    uint32_t from = own->thread;
    choose_next_thread(own);
    if (own->thread != from)
        fibers_switch(own->fibers, from, own->thread);
}

/* Plays the same thread in every block. */
static void run_fiber(void)
{
    for (struct grid *own = grid;;) {
        own->task->twin->run(own->task->payload);
        own->has_ended[own->thread] = true;
        own->threads_ended++;
        kernel_barrier();
    }
}

static void run_whole_blocks(void *argument)
{
    struct grid *own = argument;
    begin_next_block(own);
    fibers_switch(own->fibers, own->threads, own->thread);
}

static void run_single_threads(struct grid *own)
{
    if (setjmp(own->way_out))
        return;
    while (own->block-- > 0)
        own->task->twin->run(own->task->payload);
}

bool grid_run(const struct task *task)
{
    struct grid own = {.task = task,
                       .block = task->blocks,
                       .threads = task->twin->whole_blocks ? task->block_threads : 1};
    if (own.threads > 1 && !(own.fibers = fibers_make(own.threads, run_fiber)))
        return false;
    grid = &own;
    if (own.fibers) {
        race_run_apart(run_whole_blocks, &own);
        fibers_free(own.fibers);
    } else {
        run_single_threads(&own);
    }
    grid = NULL;
    return true;
}
