/* The benchmarks say that every byte was verified, so their checks must be able to fail. */
#include "bench/copy/affinity.h"
#include "bench/copy/neighbour.h"
#include "bench/copy/round_trip.h"
#include "bench/copy/series.h"
#include "bench/results.h"
#include "bench/shapes/shape.h"
#include "os/thread.h"
#include "support/harness.h"

#include <stdlib.h>

#define ODD_BYTES (5 * MIB + 3)

static struct bench open_bench(void)
{
    struct bench bench = {.settings.staging_bytes = 4 * MIB,
                          .report = calloc(1, sizeof *bench.report)};
    CHECK(bench.report);
    CHECK_OK(bench_open(&bench));
    return bench;
}

static void close_bench(struct bench *bench)
{
    CHECK_OK(bench_close(bench));
    free(bench->report);
}

static void flip(struct bench *bench, char *address)
{
    char byte = 0;
    CHECK_OK(CUDA_CALL(&bench->cuda, cuMemcpy, cuda_address(&byte), cuda_address(address), 1));
    byte ^= 1;
    CHECK_OK(CUDA_CALL(&bench->cuda, cuMemcpy, cuda_address(address), cuda_address(&byte), 1));
    CHECK_OK(cuda_check(&bench->cuda, bench->cuda.cuCtxSynchronize(), "cuCtxSynchronize"));
}

static void one_wrong_bit_in_a_buffer_is_found(void)
{
    struct bench bench = open_bench();
    for (enum bench_memory memory = BENCH_PAGEABLE; memory <= BENCH_DEVICE; memory++) {
        const size_t places[] = {0, test_random_below(ODD_BYTES), ODD_BYTES - 1};
        struct bench_buffer buffer;
        CHECK_OK(bench_allocate(&bench, memory, ODD_BYTES, &buffer));
        CHECK_OK(bench_fill(&bench, buffer, 1));
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            flip(&bench, buffer.address + places[i]);
            CHECK_ERROR(bench_check(&bench, buffer, 1), GFY_ERROR_IO, "1 of 5242883 bytes");
            flip(&bench, buffer.address + places[i]);
        }
        CHECK_OK(bench_check(&bench, buffer, 1));
    }
    close_bench(&bench);
}

static void one_wrong_bit_in_a_row_or_its_padding_is_found(void)
{
    struct bench bench = open_bench();
    for (int batch = 0; batch < 2; batch++) {
        struct shape_plan plan = {.from = {BENCH_PAGEABLE, .row_pitch = 13},
                                  .to = {BENCH_DEVICE, .row_pitch = 11},
                                  .extent = {9, 3, 2},
                                  .batch = batch};
        struct shape shape;
        CHECK_OK(shape_create(&bench, &plan, &shape));
        CHECK_OK(shape_fill(&bench, &shape));
        CHECK_OK(shape_by_driver(&bench, &shape));
        CHECK_OK(shape_check(&bench, &shape));
        for (size_t place = 0; place < shape.dst.buffer.bytes; place++) {
            flip(&bench, shape.dst.buffer.address + place);
            CHECK_ERROR(shape_check(&bench, &shape), GFY_ERROR_IO, "1 of 66 bytes");
            flip(&bench, shape.dst.buffer.address + place);
        }
        shape_destroy(&bench, &shape);
    }
    close_bench(&bench);
}

static gfy_status do_nothing(struct bench *bench, void *state)
{
    (void)bench;
    (void)state;
    return GFY_OK;
}

static void a_contender_cannot_live_on_its_rivals_copy(void)
{
    struct bench bench = open_bench();
    struct bench_span span;
    CHECK_OK(bench_allocate(&bench, BENCH_PAGEABLE, KIB, &span.src));
    CHECK_OK(bench_allocate(&bench, BENCH_DEVICE, KIB, &span.dst));
    struct bench_contender racers[] = {
        bench_span_contender("honest", bench_span_by_gpuferry, &span),
        bench_span_contender("idler", do_nothing, &span)};
    CHECK_ERROR(bench_race(&bench, racers, COUNT_OF(racers)), GFY_ERROR_IO, "idler");
    close_bench(&bench);
}

static gfy_status copy_all_but_the_third(struct bench *bench, void *state)
{
    static unsigned calls;
    return ++calls == 3 ? GFY_OK : bench_span_by_gpuferry(bench, state);
}

static void one_copy_missing_from_a_series_is_found(void)
{
    struct bench bench = open_bench();
    struct copy_series series = {.copy_bytes = KIB, .copies = 5, .copy = bench_span_by_gpuferry};
    CHECK_OK(bench_allocate(&bench, BENCH_PAGEABLE, 8 * KIB, &series.span.src));
    CHECK_OK(bench_allocate(&bench, BENCH_DEVICE, 8 * KIB, &series.span.dst));
    struct bench_contender racer = copy_series_contender("series", &series);
    CHECK_OK(bench_race_rounds(&bench, &racer, 1, 1));
    series.copy = copy_all_but_the_third;
    CHECK_ERROR(bench_race_rounds(&bench, &racer, 1, 1), GFY_ERROR_IO, "of 5120 bytes");
    close_bench(&bench);
}

static void a_round_trip_too_few_or_too_many_is_found(void)
{
    struct bench bench = open_bench();
    struct round_trip trip;
    CHECK_OK(bench_allocate(&bench, BENCH_DEVICE, MIB, &trip.device));
    CHECK_OK(bench_allocate(&bench, BENCH_PAGEABLE, MIB + ROUND_TRIP_SHIFT_BYTES, &trip.host));
    CHECK_OK(bench_fill(&bench, trip.host, bench.seed));
    for (int i = 0; i < 3; i++)
        CHECK_OK(round_trip_queue(&bench, &trip, bench_span_by_gpuferry));
    CHECK_OK(gfy_wait(bench.engine, bench.stream));
    CHECK_OK(round_trip_check(&bench, &trip, 3));
    CHECK_ERROR(round_trip_check(&bench, &trip, 2), GFY_ERROR_IO, "arrived wrong");
    CHECK_ERROR(round_trip_check(&bench, &trip, 4), GFY_ERROR_IO, "arrived wrong");
    close_bench(&bench);
}

static gfy_status stall_once(struct bench *bench, void *state)
{
    (void)bench;
    uint64_t *stall_ns = state;
    os_clock_sleep_ns(*stall_ns);
    *stall_ns = 0;
    return GFY_OK;
}

static void the_mean_counts_a_stall_in_one_turn(void)
{
    struct bench bench = open_bench();
    uint64_t stall_ns = 100 * OS_MILLISECOND;
    struct bench_contender racer = {.name = "staller", .state = &stall_ns, .start = stall_once};
    bench.settings.repeats = 5;
    CHECK_OK(bench_race_rounds(&bench, &racer, 1, 5));
    CHECK(racer.mean_time_ns > 19 * OS_MILLISECOND);
    close_bench(&bench);
}

struct bystander {
    _Atomic uint32_t asked;
    struct affinity seen;
};

static void read_affinity_when_asked(void *argument)
{
    struct bystander *bystander = argument;
    while (!bystander->asked)
        os_clock_sleep_ns(OS_MILLISECOND);
    affinity_of_process(&bystander->seen);
}

static void a_mask_binds_threads_that_are_already_running(void)
{
    static struct bystander bystander;
    struct affinity whole;
    affinity_of_process(&whole);
    struct affinity one = whole;
    CHECK(affinity_narrow(&one, 1));
    os_thread *thread = os_thread_start("bystander", read_affinity_when_asked, &bystander);
    CHECK(thread);
    CHECK_OK(affinity_apply(&one));
    bystander.asked = 1;
    os_thread_join(thread);
    CHECK_OK(affinity_apply(&whole));
    CHECK(!affinity_narrow(&bystander.seen, 2));
}

static void a_neighbour_spins_until_it_is_stopped_or_its_time_is_up(void)
{
    struct neighbour *neighbour = NULL;
    CHECK_OK(neighbour_start(os_clock_ns() + 60 * OS_SECOND, &neighbour));
    os_clock_sleep_ns(20 * OS_MILLISECOND);
    CHECK(neighbour_stop(neighbour));
    /* On a busy machine it may take a while to get a turn in which to end. */
    bool spinning = true;
    for (uint64_t wait_ns = 20 * OS_MILLISECOND; spinning && wait_ns < 10 * OS_SECOND;
         wait_ns *= 2) {
        CHECK_OK(neighbour_start(os_clock_ns() + OS_MILLISECOND, &neighbour));
        os_clock_sleep_ns(wait_ns);
        spinning = neighbour_stop(neighbour);
    }
    CHECK(!spinning);
}

static void a_target_is_judged_only_on_what_it_speaks_of(void)
{
    static const struct {
        struct bench_goal goal;
        enum report_verdict verdict;
    } targets[] = {{{0.95, BENCH_RATIO, .at_least = 0.93}, REPORT_MET},
                   {{0.92, BENCH_RATIO, .at_least = 0.93}, REPORT_MISSED},
                   {{0, BENCH_BYTES, .at_most = 0}, REPORT_MET},
                   {{1, BENCH_BYTES, .at_most = 0}, REPORT_MISSED},
                   {{2, BENCH_RATIO, .at_least = 1, .cut = true}, REPORT_NOT_JUDGED}};
    static struct bench_report report;
    struct bench bench = {.report = &report};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        bench_target(&bench, targets[i].goal, "target %zu", i);
        CHECK_EQUAL(report.targets[i].verdict, targets[i].verdict);
    }
}

static const struct test_case cases[] = {
    TEST(one_wrong_bit_in_a_buffer_is_found),
    TEST(one_wrong_bit_in_a_row_or_its_padding_is_found),
    TEST(a_contender_cannot_live_on_its_rivals_copy),
    TEST(one_copy_missing_from_a_series_is_found),
    TEST(a_round_trip_too_few_or_too_many_is_found),
    TEST(the_mean_counts_a_stall_in_one_turn),
    TEST(a_mask_binds_threads_that_are_already_running),
    TEST(a_neighbour_spins_until_it_is_stopped_or_its_time_is_up),
    TEST(a_target_is_judged_only_on_what_it_speaks_of),
    TEST_END,
};
TEST_MAIN(cases)
