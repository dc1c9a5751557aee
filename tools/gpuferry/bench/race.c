/* Runs contenders in turns and keeps their medians and means. */
#include "bench/results.h"

#include <math.h>
#include <stdlib.h>

/* Short rounds go on until the time is spent: their medians are the noisiest. */
#define MIN_ROUNDS 5
#define MIN_QUICK_ROUNDS 3
#define MAX_ROUNDS 301
#define RACE_NS (250 * OS_MILLISECOND)

struct samples {
    size_t count;
    double *time_ns, *call_ns, *cpu_ns;
};

struct plan {
    bool warm_up;
    size_t min_rounds, max_rounds;
};

static int compare_samples(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

double bench_quantile(double *samples, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    qsort(samples, count, sizeof *samples, compare_samples);
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    size_t above = size_min(below + 1, count - 1);
    return samples[below] + (place - (double)below) * (samples[above] - samples[below]);
}

static double mean(const double *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += samples[i];
    return count ? sum / (double)count : NAN;
}

static gfy_status run_turn(struct bench *bench, const struct bench_contender *contender,
                           struct samples *samples)
{
    bench->seed++;
    if (contender->prepare)
        TRY(contender->prepare(bench, contender->state));
    /* Reading the CPU time is a system call, so it stays outside the other clock's readings. */
    uint64_t cpu_before = os_clock_cpu_ns();
    uint64_t before = os_clock_ns();
    TRY(contender->start(bench, contender->state));
    uint64_t returned = os_clock_ns();
    TRY(contender->finish ? contender->finish(bench, contender->state)
                          : bench_wait(bench, bench->stream));
    samples->time_ns[samples->count] = (double)(os_clock_ns() - before);
    samples->cpu_ns[samples->count] = (double)(os_clock_cpu_ns() - cpu_before);
    samples->call_ns[samples->count] = (double)(returned - before);
    TRY(gfy_wait(bench->engine, bench->stream));
    return contender->verify ? contender->verify(bench, contender->state) : GFY_OK;
}

/* Each round begins with another contender, and every other one runs backwards, so that none
 * always finds the caches and the workers as one particular rival left them. */
static gfy_status run_round(struct bench *bench, const struct bench_contender *contenders,
                            struct samples *samples, size_t count, size_t round, bool counted)
{
    for (size_t turn = 0; turn < count; turn++) {
        size_t index = (round + (round % 2 ? count - turn : turn)) % count;
        const struct bench_contender *contender = &contenders[index];
        if (contender->baseline && bench->settings.no_baseline)
            continue;
        if (contender->max_repeats && samples[index].count >= contender->max_repeats)
            continue;
        gfy_status status = run_turn(bench, contender, &samples[index]);
        if (status != GFY_OK) {
            report_blame(bench->report, contender->name);
            return status;
        }
        samples[index].count += counted;
    }
    return GFY_OK;
}

static gfy_status run_rounds(struct bench *bench, struct bench_contender *contenders,
                             struct samples *samples, size_t count, struct plan plan)
{
    if (plan.warm_up)
        TRY(run_round(bench, contenders, samples, count, 0, false));
    uint64_t began = os_clock_ns();
    double allowed_ns = (double)bench_duration_ns(bench, RACE_NS);
    for (size_t round = 0; round < plan.max_rounds; round++) {
        double done = fmin((double)round / (double)plan.min_rounds,
                           (double)(os_clock_ns() - began) / allowed_ns);
        if (done >= 1)
            break;
        bench_progress(bench, done);
        TRY(run_round(bench, contenders, samples, count, round, true));
    }
    for (size_t i = 0; i < count; i++) {
        contenders[i].time_ns = bench_quantile(samples[i].time_ns, samples[i].count, 0.5);
        contenders[i].call_ns = bench_quantile(samples[i].call_ns, samples[i].count, 0.5);
        contenders[i].cpu_ns = bench_quantile(samples[i].cpu_ns, samples[i].count, 0.5);
        contenders[i].rate = (double)contenders[i].bytes / contenders[i].time_ns;
        contenders[i].mean_time_ns = mean(samples[i].time_ns, samples[i].count);
        contenders[i].mean_rate = (double)contenders[i].bytes / contenders[i].mean_time_ns;
    }
    return GFY_OK;
}

static gfy_status race(struct bench *bench, struct bench_contender *contenders, size_t count,
                       struct plan plan)
{
    if (bench->settings.repeats)
        plan.min_rounds = plan.max_rounds = bench->settings.repeats;
    struct samples *samples = calloc(count, sizeof *samples);
    double *figures = calloc(3 * count * plan.max_rounds, sizeof *figures);
    for (size_t i = 0; samples && figures && i < count; i++) {
        samples[i].time_ns = figures + 3 * i * plan.max_rounds;
        samples[i].call_ns = samples[i].time_ns + plan.max_rounds;
        samples[i].cpu_ns = samples[i].call_ns + plan.max_rounds;
    }
    gfy_status status = GFY_OK;
    if (samples && figures)
        status = run_rounds(bench, contenders, samples, count, plan);
    else
        status = error_no_memory("a race's samples");
    free(figures);
    free(samples);
    return status;
}

gfy_status bench_race(struct bench *bench, struct bench_contender *contenders, size_t count)
{
    struct plan plan = {true, bench->settings.quick ? MIN_QUICK_ROUNDS : MIN_ROUNDS, MAX_ROUNDS};
    if (bench->cuda.emulated)
        plan = (struct plan){false, 1, 1};
    return race(bench, contenders, count, plan);
}

gfy_status bench_race_rounds(struct bench *bench, struct bench_contender *contenders, size_t count,
                             unsigned rounds)
{
    if (bench->cuda.emulated)
        rounds = 1;
    return race(bench, contenders, count, (struct plan){false, rounds, rounds});
}
