/* The time from a commit until a kernel has read the frame, beside a plain copy and launch. */
#include "bench/capture/card.h"

#include "quantity.h"

#define MAX_SAMPLES 3000
#define WARMING_SAMPLES 10
#define SLOTS 4
#define MEDIAN_GOAL_NS 10000
#define TAIL_GOAL_NS 30000
/* Long enough for the consumer to fall asleep between frames. */
#define IDLE_PERIOD_NS (500 * OS_MICROSECOND)

struct timing {
    struct card card;
    const char *name;
    bool cut;
    struct bench_buffer device;
    size_t samples;
    double plain_ns[MAX_SAMPLES], ours_ns[MAX_SAMPLES];
};

static gfy_status time_plain(struct bench *bench, struct timing *timing, size_t turn,
                             double *time_ns)
{
    /* The card's own frames, so that both ways read the same memory. */
    size_t seed = turn % (2 * SLOTS);
    size_t bytes = timing->card.frame_bytes;
    uint64_t start_ns = os_clock_ns();
    TRY(CUDA_CALL(&bench->cuda, cuMemcpyHtoDAsync, cuda_address(timing->device.address),
                  timing->card.buffers[seed / 2] + seed % 2 * bytes, bytes, bench->stream));
    TRY(card_check(bench, timing->device.address, bytes, seed));
    TRY(bench_wait(bench, bench->stream));
    *time_ns = (double)(os_clock_ns() - start_ns);
    return GFY_OK;
}

static void add_quantile(struct bench *bench, struct timing *timing, int percent, double goal_ns)
{
    double plain_ns = bench_quantile(timing->plain_ns, timing->samples, percent / 100.0);
    double ours_ns = bench_quantile(timing->ours_ns, timing->samples, percent / 100.0);
    bench_cell(bench, percent == 50 ? "plain p50" : "plain p99", plain_ns, BENCH_NANOSECONDS);
    bench_cell(bench, percent == 50 ? "gpuferry p50" : "gpuferry p99", ours_ns, BENCH_NANOSECONDS);
    bench_target(bench,
                 (struct bench_goal){ours_ns - plain_ns, BENCH_NANOSECONDS, .at_most = goal_ns,
                                     .cut = timing->cut},
                 "commit to kernel, %s: p%d above a plain copy and launch", timing->name, percent);
}

static gfy_status measure_waking(struct bench *bench, struct timing *timing)
{
    struct card *card = &timing->card;
    bench_row(bench, "%s, waking the consumer", timing->name);
    card->frames = timing->samples / 3;
    card->period_ns = IDLE_PERIOD_NS;
    TRY(card_run(card, timing->ours_ns));
    size_t count = card->frames - card->lost;
    bench_cell(bench, "gpuferry p50", bench_quantile(timing->ours_ns, count, 0.5),
               BENCH_NANOSECONDS);
    bench_cell(bench, "gpuferry p99", bench_quantile(timing->ours_ns, count, 0.99),
               BENCH_NANOSECONDS);
    return GFY_OK;
}

static gfy_status measure(struct bench *bench, void *state)
{
    struct timing *timing = state;
    bench_row(bench, "%s", timing->name);
    for (size_t turn = 0; turn < WARMING_SAMPLES + timing->samples; turn++) {
        size_t sample = turn < WARMING_SAMPLES ? 0 : turn - WARMING_SAMPLES;
        TRY(time_plain(bench, timing, turn, &timing->plain_ns[sample]));
        TRY(card_time_frame(&timing->card, &timing->ours_ns[sample]));
        bench_progress(bench, (double)sample / (double)timing->samples);
    }
    add_quantile(bench, timing, 50, MEDIAN_GOAL_NS);
    add_quantile(bench, timing, 99, TAIL_GOAL_NS);
    return measure_waking(bench, timing);
}

gfy_status capture_latency(struct bench *bench)
{
    static const size_t sizes[] = {4 * KIB, 4 * MIB};
    bench_table(bench, "capture_latency", "From a frame's commit until a kernel has read it");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t bytes = bench_size(bench, sizes[i]);
        struct quantity name = quantity_bytes(bytes);
        struct timing timing = {.card = {bench, bytes, SLOTS, false},
                                .name = name.text,
                                .cut = bytes < sizes[i],
                                .samples = bench->settings.quick ? MAX_SAMPLES / 3 : MAX_SAMPLES};
        if (bench->cuda.emulated)
            timing.samples = 9;
        TRY(bench_allocate(bench, BENCH_DEVICE, bytes, &timing.device));
        TRY(card_use(&timing.card, measure, &timing));
    }
    return GFY_OK;
}
