/* The time from a small frame's commit until a kernel has read it: served, and in one capture. */
#include "bench/serve/rig.h"

#define FRAME_BYTES (4 * KIB)
#define MAX_SAMPLES 2000
#define GOAL_NS 30000
/* Long enough for every thread to fall asleep between frames. */
#define IDLE_PERIOD_NS OS_MILLISECOND

struct timing {
    struct rig rig;
    size_t samples;
    double awake_ns; /* the median */
};

/* A consumer that is awake asks again and again. */
static gfy_status time_frame(struct bench *bench, struct rig *rig, bool awake, double *time_ns)
{
    uint64_t sent_ns = 0;
    uint64_t deadline_ns = os_clock_ns() + RIG_TIMEOUT_MS * OS_MILLISECOND;
    gfy_status status;
    TRY(rig_send(rig));
    do
        status = rig_receive(rig, awake ? 0 : RIG_TIMEOUT_MS, &sent_ns);
    while (status == GFY_ERROR_TIMEOUT && os_clock_ns() < deadline_ns);
    TRY(status);
    TRY(bench_wait(bench, bench->stream));
    *time_ns = (double)(os_clock_ns() - sent_ns);
    return GFY_OK;
}

static gfy_status measure(struct bench *bench, void *state)
{
    struct timing *timing = state;
    double times_ns[MAX_SAMPLES];
    size_t count = timing->samples;
    for (size_t i = 0; i < count; i++)
        TRY(time_frame(bench, &timing->rig, true, &times_ns[i]));
    timing->awake_ns = bench_quantile(times_ns, count, 0.5);
    bench_cell(bench, "awake p50", timing->awake_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "awake p99", bench_quantile(times_ns, count, 0.99), BENCH_NANOSECONDS);
    count /= 8;
    for (size_t i = 0; i < count; i++) {
        os_clock_sleep_ns(IDLE_PERIOD_NS);
        TRY(time_frame(bench, &timing->rig, false, &times_ns[i]));
    }
    bench_cell(bench, "asleep p50", bench_quantile(times_ns, count, 0.5), BENCH_NANOSECONDS);
    return GFY_OK;
}

gfy_status serve_latency(struct bench *bench)
{
    static const char *const names[] = {"a local capture", "over shared memory", "over TCP"};
    struct timing timings[] = {{.rig = {bench, FRAME_BYTES, NULL}},
                               {.rig = {bench, FRAME_BYTES, RIG_SHARED_MEMORY}},
                               {.rig = {bench, FRAME_BYTES, RIG_TCP}}};
    bench_table(bench, "serve_latency", "From a 4 KiB frame's commit until a kernel has read it");
    for (size_t i = 0; i < COUNT_OF(timings); i++) {
        bench_row(bench, "%s", names[i]);
        timings[i].samples = bench->cuda.emulated ? 16 : MAX_SAMPLES;
        TRY(rig_use(&timings[i].rig, measure, &timings[i]));
    }
    bench_target(bench,
                 (struct bench_goal){timings[1].awake_ns - timings[0].awake_ns, BENCH_NANOSECONDS,
                                     .at_most = GOAL_NS},
                 "a 4 KiB frame over shared memory, awake: p50 above a local capture");
    return GFY_OK;
}
