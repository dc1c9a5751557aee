/* Fills and checks memory quickly: on many threads, or on the GPU. */
#include "bench/bench.h"
#include "kernels/workloads.h"
#include "os/cpus.h"
#include "os/thread.h"

#include <string.h>

#define MAX_THREADS 32
/* A smaller share takes less time than starting a thread for it. */
#define MIN_SHARE_BYTES (2 * MIB)
#define WORD_BYTES sizeof(uint64_t)

struct share {
    uint64_t (*work)(const void *state, size_t first, size_t end);
    const void *state;
    size_t first, end;
    uint64_t result;
    os_thread *thread;
};

struct host_task {
    struct bench_buffer buffer;
    uint64_t seed;
};

static void run_share(void *argument)
{
    struct share *share = argument;
    share->result = share->work(share->state, share->first, share->end);
}

uint64_t bench_spread(size_t count, size_t item_bytes,
                      uint64_t (*work)(const void *state, size_t first, size_t end),
                      const void *state)
{
    size_t threads = size_min(count * item_bytes / MIN_SHARE_BYTES, MAX_THREADS);
    if (threads < 2)
        return work(state, 0, count);
    threads = size_min(threads, os_cpus_usable(-1));
    struct share shares[MAX_THREADS];
    for (size_t i = 0; i < threads; i++) {
        shares[i] = (struct share){.work = work,
                                   .state = state,
                                   .first = count * i / threads,
                                   .end = count * (i + 1) / threads};
        shares[i].thread = i ? os_thread_start("bench", run_share, &shares[i]) : NULL;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < threads; i++) {
        if (shares[i].thread)
            os_thread_join(shares[i].thread);
        else
            run_share(&shares[i]);
        sum += shares[i].result;
    }
    return sum;
}

static uint64_t count_wrong_singly(const char *address, size_t bytes, uint64_t seed, size_t offset)
{
    uint64_t wrong = 0;
    for (size_t i = 0; i < bytes; i++)
        wrong += (uint8_t)address[i] != WORKLOAD_BYTE(seed, offset + i);
    return wrong;
}

uint64_t bench_count_wrong(const char *address, size_t bytes, uint64_t seed, size_t offset)
{
    size_t head = size_min((WORD_BYTES - offset % WORD_BYTES) % WORD_BYTES, bytes);
    size_t words = (bytes - head) / WORD_BYTES;
    size_t tail = head + words * WORD_BYTES;
    size_t first_word = (offset + head) / WORD_BYTES;
    uint64_t difference = 0;
    for (size_t n = 0; n < words; n++) {
        uint64_t word = 0;
        memcpy(&word, address + head + n * WORD_BYTES, WORD_BYTES);
        difference |= word ^ WORKLOAD_WORD(seed, first_word + n);
    }
    if (difference)
        return count_wrong_singly(address, bytes, seed, offset);
    return count_wrong_singly(address, head, seed, offset) +
           count_wrong_singly(address + tail, bytes - tail, seed, offset + tail);
}

static uint64_t fill_words(const void *state, size_t first, size_t end)
{
    const struct host_task task = *(const struct host_task *)state;
    for (size_t n = first; n < end; n++) {
        uint64_t word = WORKLOAD_WORD(task.seed, n);
        memcpy(task.buffer.address + n * WORD_BYTES, &word, WORD_BYTES);
    }
    return 0;
}

static uint64_t check_bytes(const void *state, size_t first, size_t end)
{
    const struct host_task *task = state;
    return bench_count_wrong(task->buffer.address + first, end - first, task->seed, first);
}

gfy_status bench_fill(struct bench *bench, struct bench_buffer buffer, uint64_t seed)
{
    if (buffer.memory == BENCH_DEVICE) {
        struct workload_bytes_task task = {cuda_address(buffer.address), buffer.bytes, seed, 0};
        TRY(bench_launch(bench, "workload_fill", &task, bench->stream));
        return CUDA_CALL(&bench->cuda, cuStreamSynchronize, bench->stream);
    }
    size_t words = buffer.bytes / WORD_BYTES;
    bench_spread(words, WORD_BYTES, fill_words, &(struct host_task){buffer, seed});
    for (size_t i = words * WORD_BYTES; i < buffer.bytes; i++)
        buffer.address[i] = (char)WORKLOAD_BYTE(seed, i);
    return GFY_OK;
}

gfy_status bench_judge(uint64_t wrong_bytes, size_t of_bytes)
{
    if (!wrong_bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "%llu of %zu bytes arrived wrong",
                     (unsigned long long)wrong_bytes, of_bytes);
}

gfy_status bench_check(struct bench *bench, struct bench_buffer buffer, uint64_t seed)
{
    if (buffer.memory != BENCH_DEVICE)
        return bench_judge(
            bench_spread(buffer.bytes, 1, check_bytes, &(struct host_task){buffer, seed}),
            buffer.bytes);
    const struct cuda_driver *cuda = &bench->cuda;
    struct workload_bytes_task task = {cuda_address(buffer.address), buffer.bytes, seed,
                                       bench->mismatches};
    uint32_t wrong = UINT32_MAX;
    TRY(CUDA_CALL(cuda, cuMemsetD8Async, bench->mismatches, 0, sizeof wrong, bench->stream));
    TRY(bench_launch(bench, "workload_check", &task, bench->stream));
    TRY(CUDA_CALL(cuda, cuMemcpyDtoHAsync, &wrong, bench->mismatches, sizeof wrong, bench->stream));
    TRY(CUDA_CALL(cuda, cuStreamSynchronize, bench->stream));
    return bench_judge(wrong, buffer.bytes);
}
