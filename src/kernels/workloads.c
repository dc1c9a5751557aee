/* Kernels that stand for an application's own. */
#include "kernels/workloads.h"

#include "kernels/dialect.h"

KERNEL_FUNCTION uint64_t grid_thread(void)
{
    return (uint64_t)kernel_block() * kernel_threads() + kernel_thread();
}

KERNEL_FUNCTION uint64_t grid_threads(void)
{
    return (uint64_t)kernel_blocks() * kernel_threads();
}

/* How many of a range's words can be used whole. */
KERNEL_FUNCTION uint64_t whole_words(const struct workload_bytes_task *task)
{
    return task->address % 8 ? 0 : task->bytes / 8;
}

KERNEL_FUNCTION void spin(uint64_t duration_ns)
{
    uint64_t start = kernel_clock_ns();
    while (kernel_clock_ns() - start < duration_ns)
        kernel_pause();
}

KERNEL_FUNCTION void await_word(uint32_t *word, uint32_t least, uint64_t timeout_ns)
{
    uint64_t start = kernel_clock_ns();
    while (kernel_load_flag(word) < least) {
        if (kernel_clock_ns() - start > timeout_ns)
            kernel_trap();
        kernel_pause();
    }
}

KERNEL_FUNCTION void await_gate(struct workload_gate_task gate)
{
    await_word((uint32_t *)kernel_memory(gate.word, sizeof(uint32_t)), 1, gate.timeout_ns);
}

KERNEL(workload_delay, struct workload_delay_task)
{
    spin(task.duration_ns);
}

KERNEL(workload_gate, struct workload_gate_task)
{
    if (kernel_thread() == 0)
        await_gate(task);
}

/* Only one block polls the gate, since hundreds that read one host word would starve the link. */
KERNEL(workload_occupy, struct workload_occupy_task)
{
    uint32_t *arrivals = (uint32_t *)kernel_memory(task.arrivals, 2 * sizeof *arrivals);
    uint32_t *released = arrivals + 1;
    if (kernel_thread() == 0 && kernel_add(arrivals, 1) + 1 == task.last_arrival) {
        kernel_store_flag((uint32_t *)kernel_memory(task.running, sizeof(uint32_t)), 1);
        kernel_fence();
        await_gate(task.gate);
        kernel_store_flag(released, task.last_arrival);
    } else if (kernel_thread() == 0) {
        await_word(released, task.last_arrival, task.gate.timeout_ns);
    }
    kernel_barrier();
}

KERNEL(workload_fill, struct workload_bytes_task)
{
    uint8_t *bytes = (uint8_t *)kernel_memory(task.address, task.bytes);
    uint64_t words = whole_words(&task);
    for (uint64_t n = grid_thread(); n < words; n += grid_threads())
        ((uint64_t *)bytes)[n] = WORKLOAD_WORD(task.seed, n);
    for (uint64_t i = words * 8 + grid_thread(); i < task.bytes; i += grid_threads())
        bytes[i] = WORKLOAD_BYTE(task.seed, i);
}

KERNEL(workload_check, struct workload_bytes_task)
{
    const uint8_t *bytes = (const uint8_t *)kernel_memory(task.address, task.bytes);
    uint64_t words = whole_words(&task);
    uint32_t wrong = 0;
    for (uint64_t n = grid_thread(); n < words; n += grid_threads()) {
        uint64_t difference = ((const uint64_t *)bytes)[n] ^ WORKLOAD_WORD(task.seed, n);
        for (; difference; difference >>= 8)
            wrong += (uint8_t)difference != 0;
    }
    for (uint64_t i = words * 8 + grid_thread(); i < task.bytes; i += grid_threads())
        wrong += bytes[i] != WORKLOAD_BYTE(task.seed, i);
    if (!wrong)
        return;
    /* The count must not wrap to zero when whole multiples of 4 GiB are wrong. */
    uint32_t *mismatches = (uint32_t *)kernel_memory(task.mismatches, sizeof *mismatches);
    if (kernel_add(mismatches, wrong) + wrong == 0)
        kernel_add(mismatches, 1);
}

KERNEL(workload_mix, struct workload_bytes_task)
{
    uint8_t *bytes = (uint8_t *)kernel_memory(task.address, task.bytes);
    for (uint64_t i = grid_thread(); i < task.bytes; i += grid_threads())
        bytes[i] = (uint8_t)(3 * bytes[i] + WORKLOAD_BYTE(task.seed, i));
}

KERNEL_BLOCK(workload_transpose, struct workload_transpose_task)
{
    KERNEL_SHARED uint32_t tile[WORKLOAD_TILE][WORKLOAD_TILE + 1];
    uint64_t bytes = (uint64_t)task.rows * task.columns * sizeof(uint32_t);
    uint32_t tiles_across = (task.columns + WORKLOAD_TILE - 1) / WORKLOAD_TILE;
    uint64_t top = (uint64_t)(kernel_block() / tiles_across) * WORKLOAD_TILE;
    uint64_t left = (uint64_t)(kernel_block() % tiles_across) * WORKLOAD_TILE;
    uint32_t x = kernel_thread() % WORKLOAD_TILE;
    uint32_t first_y = kernel_thread() / WORKLOAD_TILE;
    uint32_t step = kernel_threads() / WORKLOAD_TILE;

    const uint32_t *src = (const uint32_t *)kernel_memory(task.src, bytes);
    for (uint32_t y = first_y; y < WORKLOAD_TILE; y += step)
        if (top + y < task.rows && left + x < task.columns)
            tile[y][x] = src[(top + y) * task.columns + left + x];
    /* A warp with no row to write may leave before the barrier. */
    if (left + first_y >= task.columns)
        return;
    kernel_barrier();
    uint32_t *dst = (uint32_t *)kernel_memory(task.dst, bytes);
    for (uint32_t y = first_y; y < WORKLOAD_TILE; y += step)
        if (left + y < task.columns && top + x < task.rows)
            dst[(left + y) * task.rows + top + x] = tile[x][y];
}
