/* The library's kernels. The pump is the GPU's side of a whole job in one queue entry. It is the
 * only one that waits, and so is the last resort. */
#include "kernels/pump.h"

#include "kernels/pump_moves.h"

/* A part begins at a whole line of the link. */
#define LINE_VECTORS 8

/* The pump's link to the workers. */
struct link {
    struct pump_counters *counters;
    struct pump_state *state;
    uint32_t base;
};

/* Reads of one host address go over the link one after another, so only one block polls there. */
KERNEL_FUNCTION uint32_t steps_done(const struct link *link, uint32_t wanted)
{
    struct pump_state *state = link->state;
    if (kernel_load_flag(&state->steps_seen) < wanted && !kernel_exchange(&state->polling, 1)) {
        uint32_t steps = kernel_load_flag(&link->counters->cpu) - link->base;
        if ((int32_t)steps > (int32_t)kernel_load_flag(&state->steps_seen)) {
            kernel_fence();
            kernel_store_flag(&state->steps_seen, steps);
            kernel_fence_on_gpu();
        }
        kernel_exchange(&state->polling, 0);
    }
    return kernel_load_flag(&state->steps_seen);
}

/* It never gives up by the clock, since a disk or a stopped process may take any time. The host can
 * always end it, by raising the workers' counter. */
KERNEL_FUNCTION void await_steps(const struct link *link, uint32_t steps)
{
    while (steps_done(link, steps) < steps)
        kernel_pause();
    kernel_fence_on_gpu();
}

/* The fence after the store keeps a later mark from overtaking this one. */
KERNEL_FUNCTION void mark(const struct link *link, uint32_t value, bool another_follows)
{
    kernel_store_flag(&link->counters->gpu, value);
    if (another_follows)
        kernel_fence();
}

/* Only a running kernel holds the lock, so a stalled stream holds up nobody. This wait and the one
 * in `publish` end when await_steps does. */
KERNEL_FUNCTION void lock_lane(const struct link *link)
{
    while (kernel_exchange(&link->state->lock, 1))
        kernel_pause();
    kernel_fence();
    /* Jobs come to a shared lane in any order, so the last one's count means nothing. */
    kernel_store_flag(&link->counters->cpu, link->base);
}

/* Fragments go by ticket, since not all blocks may be resident. Any one of them can finish the job.
 */
KERNEL_FUNCTION uint32_t claim(const struct link *link, const struct pump_task *task)
{
    uint32_t fragment = task->slots.first + kernel_add(&link->state->claimed, 1);
    if (fragment == task->slots.first && task->announce) {
        kernel_fence();
        mark(link, link->base + 1, true);
    }
    if (fragment < task->slots.end && fragment + 1 + task->lead > task->slots.window)
        await_steps(link, fragment + 1 + task->lead - task->slots.window);
    return fragment;
}

KERNEL_FUNCTION void publish(const struct link *link, const struct pump_task *task,
                             uint32_t fragment)
{
    kernel_fence();
    while (kernel_load_flag(&link->state->published) != fragment - task->slots.first)
        kernel_pause();
    mark(link, link->base + 2 + fragment, true);
    kernel_store_flag(&link->state->published, fragment - task->slots.first + 1);
}

/* The last block to leave frees the lane, so that no late block meets the next job's state. */
KERNEL_FUNCTION void leave(const struct link *link, const struct pump_task *task)
{
    kernel_fence_on_gpu();
    if (kernel_add(&link->state->blocks_done, 1) != kernel_blocks() - 1)
        return;
    if (task->final_steps)
        await_steps(link, task->final_steps);
    kernel_store_flag(&link->state->claimed, 0);
    kernel_store_flag(&link->state->published, 0);
    kernel_store_flag(&link->state->blocks_done, 0);
    kernel_store_flag(&link->state->steps_seen, 0);
    kernel_fence();
    mark(link, task->end, task->shared);
    if (task->shared)
        kernel_exchange(&link->state->lock, 0);
}

/* Moves one of a fragment's `parts`. */
KERNEL_FUNCTION void move_part(const struct slots_task *task, uint32_t fragment, uint32_t part)
{
    uint64_t address = task->ring + (uint64_t)(fragment % task->window) * task->fragment_bytes;
    kernel_vector *slot = (kernel_vector *)kernel_memory(address, task->fragment_bytes);
    if (task->kind == PUMP_LIST) {
        uint64_t header = task->headers + (uint64_t)(fragment % task->window) * task->header_bytes;
        run_list((kernel_vector *)kernel_memory(header, task->header_bytes),
                 task->header_bytes / VECTOR_BYTES, part, task->parts);
        return;
    }
    struct place place = place_of(&task->box, task->bytes);
    uint32_t vectors = task->fragment_bytes / VECTOR_BYTES;
    uint32_t first =
        (uint32_t)((uint64_t)vectors * part / task->parts) / LINE_VECTORS * LINE_VECTORS;
    uint32_t last = part + 1 == task->parts
                        ? vectors
                        : (uint32_t)((uint64_t)vectors * (part + 1) / task->parts) / LINE_VECTORS *
                              LINE_VECTORS;
    uint64_t origin = (uint64_t)fragment * task->fragment_bytes;
    uint64_t start = origin + (uint64_t)first * VECTOR_BYTES;
    uint64_t end = origin + (uint64_t)last * VECTOR_BYTES;
    end = end < task->bytes ? end : task->bytes;
    if (start >= end)
        return;
    if (task->kind == PUMP_TO_BOX)
        slot_to_box(&place, start, end, slot + first);
    else
        box_to_slot(&place, start, end, slot + first);
}

KERNEL(move_slots, struct slots_task)
{
    for (uint32_t i = kernel_block(); i < (task.end - task.first) * task.parts;
         i += kernel_blocks()) {
        move_part(&task, task.first + i / task.parts, i % task.parts);
        kernel_barrier(); /* before the next header replaces this one in shared memory */
    }
}

KERNEL(pump, struct pump_task)
{
    KERNEL_SHARED uint32_t claimed;
    struct link link = {
        (struct pump_counters *)kernel_memory(task.counters, sizeof(struct pump_counters)),
        (struct pump_state *)kernel_memory(task.state, sizeof(struct pump_state)), task.base};
    bool leader = kernel_thread() == 0;
    if (leader && task.shared)
        lock_lane(&link);
    for (uint32_t fragment = UINT32_MAX;;) {
        /* The leader's work stands between two barriers, so that its warp is whole at each. */
        kernel_barrier();
        if (leader) {
            if (fragment < task.watched)
                publish(&link, &task, fragment);
            kernel_store_flag(&claimed, claim(&link, &task));
        }
        kernel_barrier();
        fragment = kernel_load_flag(&claimed);
        if (fragment >= task.slots.end)
            break;
        move_part(&task.slots, fragment, 0);
    }
    if (leader)
        leave(&link, &task);
}

KERNEL(move_box, struct move_box_task)
{
    struct place dst = place_of(&task.dst, task.bytes);
    struct place src = place_of(&task.src, task.bytes);
    uint64_t stride = (uint64_t)kernel_blocks() * kernel_threads() * VECTOR_BYTES;
    uint64_t offset =
        ((uint64_t)kernel_block() * kernel_threads() + kernel_thread()) * VECTOR_BYTES;
    for (; offset < task.bytes; offset += stride)
        scatter(&dst, offset, task.bytes, gather(&src, offset, task.bytes));
}
