/* One read of the whole file, from the page cache and from the disk, beside the usual ways. */
#include "bench/file/sections.h"
#include "bench/file/system.h"
#include "os/pages.h"
#include "quantity.h"

#include <math.h>

#define CACHE_SAMPLES 16

struct reading {
    struct file_subject subject; /* first, so that it is a subject to the shared steps */
    struct bench_buffer pageable;
};

static gfy_status upload(struct bench *bench, const struct file_subject *subject, const char *from)
{
    return CUDA_CALL(&bench->cuda, cuMemcpyHtoDAsync, cuda_address(subject->device.address), from,
                     subject->bytes, bench->stream);
}

static gfy_status copy_pinned(struct bench *bench, void *state)
{
    const struct file_subject *subject = state;
    return upload(bench, subject, subject->reference.address);
}

static gfy_status read_then_copy(struct bench *bench, void *state)
{
    const struct reading *reading = state;
    const struct file_subject *subject = state;
    size_t done;
    TRY(file_check_plain(
        subject, "read",
        os_file_read(subject->plain, reading->pageable.address, subject->bytes, 0, false, &done)));
    return upload(bench, subject, reading->pageable.address);
}

/* The driver has taken a pageable source by the time that it returns. */
static gfy_status map_then_copy(struct bench *bench, void *state)
{
    const struct file_subject *subject = state;
    char *mapped;
    TRY(file_check_plain(subject, "map", file_system_map(subject->path, subject->bytes, &mapped)));
    gfy_status status = upload(bench, subject, mapped);
    os_pages_unmap(mapped, subject->bytes);
    return status;
}

static gfy_status read_plainly(struct bench *bench, void *state)
{
    const struct file_subject *subject = state;
    return file_move_plainly(bench, subject, subject->host.address, false, true);
}

/* Only clean pages can be dropped, and a file that was just made has none. */
static void evict(const struct file_subject *subject)
{
    os_file_sync(subject->plain);
    os_file_evict(subject->plain);
}

static gfy_status evict_and_spoil(struct bench *bench, void *state)
{
    const struct file_subject *subject = state;
    evict(subject);
    TRY(bench_fill(bench, subject->host, bench->seed));
    return file_spoil_device(bench, state);
}

static bool is_mostly_cached(const struct file_subject *subject)
{
    struct os_cache_view view;
    size_t stride = size_max(subject->bytes / CACHE_SAMPLES, 1);
    int votes = 0;
    os_cache_view_open(&view, subject->plain, 0, subject->bytes);
    for (size_t at = 0; at + stride <= subject->bytes; at += stride)
        votes += os_cache_view_holds(&view, at, stride) ? 1 : -1;
    os_cache_view_close(&view);
    return votes > 0;
}

/* The first racer is gpuferry, and the second is the limit that it is measured against. */
static gfy_status race(struct bench *bench, const struct file_subject *subject, bool cached,
                       double *ratio)
{
    struct reading reading = {.subject = *subject};
    TRY(bench_allocate(bench, BENCH_PAGEABLE, subject->bytes, &reading.pageable));
    TRY(bench_fill(bench, reading.pageable, ++bench->seed));
    struct bench_contender racers[] = {
        {.name = "gpuferry", .start = file_read_by_gpuferry},
        {.name = cached ? "pinned" : "no GPU", .start = cached ? copy_pinned : read_plainly},
        {.name = "read, copy", .start = read_then_copy, .baseline = true},
        {.name = "mmap, copy", .start = map_then_copy, .baseline = true}};
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        racers[i].bytes = subject->bytes;
        racers[i].state = &reading;
        racers[i].prepare = cached ? file_spoil_device : evict_and_spoil;
        racers[i].verify = racers[i].start == read_plainly ? file_check_host : file_check_device;
        racers[i].max_repeats = racers[i].baseline ? (cached ? FILE_DISK_ROUNDS : 1) : 0;
    }
    bench_row(bench, "%s", quantity_bytes(subject->bytes).text);
    TRY(cached ? bench_race(bench, racers, COUNT_OF(racers))
               : bench_race_rounds(bench, racers, COUNT_OF(racers), FILE_DISK_ROUNDS));
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        bench_cell(bench, racers[i].name, racers[i].rate, BENCH_RATE);
    *ratio = racers[0].rate / racers[1].rate;
    bench_cell(bench, cached ? "vs pinned" : "vs no GPU", *ratio, BENCH_RATIO);
    bench_cell(bench, "call", racers[0].call_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "CPU", racers[0].cpu_ns, BENCH_NANOSECONDS);
    return GFY_OK;
}

/* Where the library cannot see the cache, it must be told to use it. */
static gfy_status race_through_cache(struct bench *bench, struct file_subject subject,
                                     double *ratio)
{
    struct error first = {0};
    TRY(gfy_file_open(bench->engine, subject.path, GFY_FILE_READ | GFY_FILE_CACHED, &subject.file));
    error_keep(&first, race(bench, &subject, true, ratio));
    error_keep(&first, gfy_file_close(subject.file));
    return error_raise(&first);
}

gfy_status file_cached(struct bench *bench, struct file_subject *subject)
{
    struct bench_goal goal = {NAN, BENCH_RATIO, .at_least = 0.8,
                              .cut = subject->bytes < FILE_LARGE_BYTES};
    TRY(os_cache_is_visible ? race(bench, subject, true, &goal.measured)
                            : race_through_cache(bench, *subject, &goal.measured));
    if (os_cache_is_visible && !is_mostly_cached(subject)) {
        bench_note(bench, "The file did not stay in the page cache. Try --largest.");
        goal.cut = true;
    }
    bench_target(bench, goal, "%s cached, rate over pinned", quantity_bytes(subject->bytes).text);
    return GFY_OK;
}

gfy_status file_uncached(struct bench *bench, struct file_subject *subject)
{
    struct bench_goal goal = {NAN, BENCH_RATIO, .at_least = 0.9,
                              .cut = subject->bytes < FILE_LARGE_BYTES};
    evict(subject);
    if (is_mostly_cached(subject)) {
        bench_note(bench, "Left out: the file cannot be dropped from the page cache. It is in "
                          "memory, or another program has it mapped.");
    } else {
        TRY(race(bench, subject, false, &goal.measured));
        bench_note(bench, "no GPU: the same requests on as many threads, into host memory.");
    }
    bench_target(bench, goal, "%s uncached, rate over no GPU", quantity_bytes(subject->bytes).text);
    return GFY_OK;
}
