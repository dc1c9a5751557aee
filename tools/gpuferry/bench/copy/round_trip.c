/* Copies up and down that shift the host's bytes, and the check of how far they got. */
#include "bench/copy/round_trip.h"

gfy_status round_trip_queue(struct bench *bench, const struct round_trip *trip, bench_step *copy)
{
    struct bench_span up = bench_span(BENCH_UP, trip->host, trip->device, trip->device.bytes);
    struct bench_span down = bench_span(BENCH_DOWN, trip->host, trip->device, trip->device.bytes);
    down.dst.address += ROUND_TRIP_SHIFT_BYTES;
    TRY(copy(bench, &up));
    return copy(bench, &down);
}

/* Each trip leaves the pattern's first bytes behind once more, and the whole pattern follows. */
gfy_status round_trip_check(const struct bench *bench, const struct round_trip *trip, size_t trips)
{
    const char *next = trip->host.address;
    const char *end = next + trip->host.bytes;
    uint64_t wrong = 0;
    for (size_t i = 0; i < trips; i++, next += ROUND_TRIP_SHIFT_BYTES)
        wrong += bench_count_wrong(next, ROUND_TRIP_SHIFT_BYTES, bench->seed, 0);
    wrong += bench_count_wrong(next, (size_t)(end - next), bench->seed, 0);
    return bench_judge(wrong, trip->host.bytes);
}
