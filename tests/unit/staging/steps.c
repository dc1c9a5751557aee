/* A lane with no GPU and no workers, so that a test plays both in the order that it chooses. */
#include "os/clock.h"
#include "staging/lane.h"
#include "unit/cases.h"

#include <string.h>

#define PIECE_BYTES 16
#define WINDOW 8
#define STRANDS 4

static struct lane lane;
static struct pump_counters counters;
static struct track track;
static struct job job;
static char ring[WINDOW][PIECE_BYTES];
static unsigned strands_run;
static void (*during_first_strand)(void);

static gfy_status run_strand(struct job *running, const struct portion *portion)
{
    (void)running;
    CHECK_EQUAL(portion->piece * STRANDS + portion->strand, strands_run++);
    if (strands_run == 1 && during_first_strand)
        during_first_strand();
    return GFY_OK;
}

static gfy_status queue_nothing(struct job *queued, struct queue *queue, uint32_t first,
                                uint32_t count, struct slot slot)
{
    (void)queued, (void)queue, (void)first, (void)count, (void)slot;
    return GFY_OK;
}

static const struct job_type upload = {.fill = run_strand, .queue = queue_nothing};
static const struct job_type download = {.drain = run_strand, .queue = queue_nothing};

static void move_pieces(uint32_t pieces)
{
    lane_mark(&lane, job.base + 1 + pieces);
}

static void begin(const struct job_type *type)
{
    counters = (struct pump_counters){0};
    lane = (struct lane){.ring.host = ring[0], .ring_bytes = sizeof ring, .counters = &counters};
    job = (struct job){.type = type,
                       .pieces = 4 * WINDOW,
                       .piece_bytes = PIECE_BYTES,
                       .strands = STRANDS,
                       .workers = 1,
                       .most_workers = 2,
                       .track = &track,
                       .references = 1};
    strands_run = 0;
    during_first_strand = NULL;
    memset(ring, 1, sizeof ring);
    CHECK_OK(pool_create(1, -1, false, &job.pool));
    lane_init(&lane);
    CHECK_OK(lane_publish(&lane, &job));
    move_pieces(0);
}

static void end(void)
{
    lane_abandon(&lane);
    CHECK_EQUAL(job.references, 1);
    pool_destroy(job.pool);
}

static size_t run_all(void)
{
    size_t count = 0;
    while (lane_help(&lane, &track))
        count++;
    return count;
}

static void the_gpu_hears_of_a_step_only_when_all_its_strands_are_done(void)
{
    begin(&upload);
    for (uint32_t strand = 1; strand <= WINDOW * STRANDS; strand++) {
        CHECK(lane_help(&lane, &track));
        CHECK_EQUAL(counters.cpu, job.base + strand / STRANDS);
    }
    CHECK_EQUAL(run_all(), 0);
    move_pieces(1);
    CHECK_EQUAL(run_all(), STRANDS);
    end();
}

static void overtake(void)
{
    CHECK_EQUAL(run_all(), WINDOW * STRANDS - 1);
    CHECK_EQUAL(counters.cpu, job.base);
}

static void a_slow_strand_holds_back_its_step_and_all_later_ones(void)
{
    begin(&upload);
    during_first_strand = overtake;
    CHECK(lane_help(&lane, &track));
    CHECK_EQUAL(counters.cpu, job.base + WINDOW);
    end();
}

static _Atomic bool lingering, lingered;

static void linger(void)
{
    lingering = true;
    os_clock_sleep_ns(20 * OS_MILLISECOND);
    lingered = true;
}

static void help(void *unused)
{
    (void)unused;
    CHECK(lane_help(&lane, &track));
}

static void disowning_waits_for_the_strand_that_another_thread_is_in(void)
{
    begin(&download);
    move_pieces(WINDOW);
    during_first_strand = linger;
    os_thread *worker = os_thread_start("worker", help, NULL);
    CHECK(worker);
    AWAIT(lingering);
    lane_disown(&lane, &track, job.number);
    CHECK(lingered);
    CHECK_EQUAL(run_all(), WINDOW - 1);
    CHECK_EQUAL(strands_run, STRANDS);
    os_thread_join(worker);
    end();
}

static void a_cut_finishes_the_step_that_has_begun_and_zeroes_the_next(void)
{
    static const char zeroes[PIECE_BYTES];
    begin(&upload);
    CHECK(lane_help(&lane, &track));
    lane_cut(&lane, &job, 2);
    CHECK_EQUAL(strands_run, STRANDS);
    CHECK_EQUAL(counters.cpu, job.base + 1);
    CHECK_EQUAL(run_all(), 1);
    CHECK_EQUAL(strands_run, STRANDS);
    CHECK_EQUAL(counters.cpu, job.base + 2);
    CHECK_BYTES(ring[1], zeroes, PIECE_BYTES);
    CHECK_EQUAL(ring[0][0] + ring[2][0], 2);
    end();
}

static void a_job_calls_in_more_workers_only_when_it_falls_behind(void)
{
    const struct job_type *types[] = {&upload, &download};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        begin(types[i]);
        run_all();
        for (uint32_t moved = WINDOW / 4; moved <= WINDOW; moved += WINDOW / 4) {
            move_pieces(moved);
            CHECK_EQUAL(run_all(), WINDOW / 4 * STRANDS);
        }
        CHECK_EQUAL(job.demand, job.workers);
        move_pieces(WINDOW + 3 * WINDOW / 4);
        run_all();
        CHECK_EQUAL(job.demand, job.most_workers);
        end();
    }
}

const struct test_case step_cases[] = {
    TEST(the_gpu_hears_of_a_step_only_when_all_its_strands_are_done),
    TEST(a_slow_strand_holds_back_its_step_and_all_later_ones),
    TEST(disowning_waits_for_the_strand_that_another_thread_is_in),
    TEST(a_cut_finishes_the_step_that_has_begun_and_zeroes_the_next),
    TEST(a_job_calls_in_more_workers_only_when_it_falls_behind),
    TEST_END,
};
