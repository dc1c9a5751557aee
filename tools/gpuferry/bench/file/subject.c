/* Opens a file for the benchmark, moves its bytes with no GPU, and checks them. */
#include "bench/file/sections.h"
#include "os/thread.h"

#include <string.h>

/* As docs/files.md says of the library. */
#define REQUEST_BYTES MIB
#define MIN_THREADS 4
#define MAX_THREADS 256

gfy_status file_check_plain(const struct file_subject *subject, const char *verb, os_error error)
{
    if (!error)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot %s %s: %s", verb, subject->path,
                     os_error_describe(error).text);
}

gfy_status file_open_both(struct bench *bench, struct file_subject *subject, unsigned flags)
{
    TRY(gfy_file_open(bench->engine, subject->path, flags, &subject->file));
    unsigned access = OS_FILE_READ | (flags & GFY_FILE_WRITE ? OS_FILE_WRITE : 0U);
    return file_check_plain(subject, "open", os_file_open(subject->path, access, &subject->plain));
}

gfy_status file_close_both(struct file_subject *subject, gfy_status status)
{
    struct error first = {0};
    error_keep(&first, status);
    error_keep(&first, gfy_file_close(subject->file));
    error_keep(&first, file_check_plain(subject, "close", os_file_close(subject->plain)));
    return error_raise(&first);
}

gfy_status file_allocate(struct bench *bench, struct file_subject *subject)
{
    TRY(bench_allocate(bench, BENCH_PINNED, subject->bytes, &subject->reference));
    TRY(bench_allocate(bench, BENCH_PINNED, subject->bytes, &subject->host));
    return bench_allocate(bench, BENCH_DEVICE, subject->bytes, &subject->device);
}

struct plain_move {
    const struct file_subject *subject;
    char *memory;
    bool writing, direct;
    _Atomic size_t claimed;
    _Atomic os_error error;
    _Atomic bool ended;
};

/* Gives false once there is no more to do. */
static bool move_one(struct plain_move *move)
{
    size_t offset = atomic_fetch_add(&move->claimed, REQUEST_BYTES);
    if (offset >= move->subject->bytes || move->error)
        return false;
    size_t bytes = size_min(REQUEST_BYTES, move->subject->bytes - offset);
    size_t done = 0;
    os_file *file = move->subject->plain;
    char *memory = move->memory + offset;
    os_error error = move->writing ? os_file_write(file, memory, bytes, offset, move->direct, &done)
                                   : os_file_read(file, memory, bytes, offset, move->direct, &done);
    if (error)
        move->error = error;
    if (done < bytes)
        move->ended = true;
    return true;
}

static void move_all(void *argument)
{
    while (move_one(argument))
        continue;
}

gfy_status file_move_plainly(struct bench *bench, const struct file_subject *subject, char *memory,
                             bool writing, bool direct)
{
    struct plain_move move = {.subject = subject, .writing = writing, .direct = direct};
    move.memory = memory;
    os_thread *threads[MAX_THREADS] = {0};
    size_t count = size_clamp(bench->info->workers, MIN_THREADS, MAX_THREADS);
    for (size_t i = 1; i < count; i++)
        threads[i] = os_thread_start("gpuferry-plain", move_all, &move);
    while (move_one(&move))
        if (!direct)
            bench_progress(bench,
                           (double)size_min(move.claimed, subject->bytes) / (double)subject->bytes);
    for (size_t i = 1; i < count; i++)
        if (threads[i])
            os_thread_join(threads[i]);
    TRY(file_check_plain(subject, writing ? "write" : "read", move.error));
    if (move.ended)
        return error_set(GFY_ERROR_IO, "%s shrank while it was measured", subject->path);
    return GFY_OK;
}

gfy_status file_spoil_device(struct bench *bench, void *state)
{
    return bench_fill(bench, ((const struct file_subject *)state)->device, bench->seed);
}

gfy_status file_read_by_gpuferry(struct bench *bench, void *state)
{
    const struct file_subject *subject = state;
    return gfy_read(subject->file, subject->device.address, subject->bytes, 0, bench->stream);
}

static uint64_t count_differing(const void *state, size_t first, size_t end)
{
    const struct file_subject *subject = state;
    const char *found = subject->host.address;
    const char *expected = subject->reference.address;
    uint64_t wrong = 0;
    if (memcmp(found + first, expected + first, end - first) != 0)
        for (size_t i = first; i < end; i++)
            wrong += found[i] != expected[i];
    return wrong;
}

gfy_status file_check_host(struct bench *bench, void *state)
{
    (void)bench;
    const struct file_subject *subject = state;
    return bench_judge(bench_spread(subject->bytes, 1, count_differing, subject), subject->bytes);
}

gfy_status file_check_device_at(struct bench *bench, const struct file_subject *subject,
                                const char *address)
{
    TRY(CUDA_CALL(&bench->cuda, cuMemcpyDtoHAsync, subject->host.address, cuda_address(address),
                  subject->bytes, bench->stream));
    TRY(CUDA_CALL(&bench->cuda, cuStreamSynchronize, bench->stream));
    return file_check_host(bench, (void *)subject);
}

gfy_status file_check_device(struct bench *bench, void *state)
{
    const struct file_subject *subject = state;
    return file_check_device_at(bench, subject, subject->device.address);
}
