/* A lane with no GPU and no workers, so that a test plays both in the order that it chooses. */
#include "os/clock.h"
#include "staging/lane.h"
#include "unit/cases.h"

#include <string.h>

#define FRAGMENT_BYTES 16
#define WINDOW 8
#define STRIPES 4

static struct lane lane;
static struct pump_counters counters;
static struct stream_state state;
static struct job job;
static char ring[WINDOW][FRAGMENT_BYTES];
static unsigned stripes_run;
static void (*during_first_stripe)(void);

static void run_stripe(const struct job *running, const struct step *step)
{
    (void)running;
    CHECK_EQUAL(step->fragment * STRIPES + step->stripe, stripes_run++);
    if (stripes_run == 1 && during_first_stripe)
        during_first_stripe();
}

static gfy_status queue_nothing(const struct job *queued, struct submission *submission,
                                uint32_t first, uint32_t count, struct slot slot)
{
    (void)queued, (void)submission, (void)first, (void)count, (void)slot;
    return GFY_OK;
}

static const struct job_type upload = {.fill = run_stripe, .queue = queue_nothing};
static const struct job_type download = {.drain = run_stripe, .queue = queue_nothing};

static void move_fragments(uint32_t fragments)
{
    lane_mark(&lane, job.run.base + 1 + fragments);
}

static void begin(const struct job_type *type)
{
    counters = (struct pump_counters){0};
    lane = (struct lane){.ring.host = ring[0], .ring_bytes = sizeof ring};
    job = (struct job){.type = type,
                       .fragments = 4 * WINDOW,
                       .fragment_bytes = FRAGMENT_BYTES,
                       .stripes = STRIPES,
                       .workers = 1,
                       .max_workers = 2,
                       .run = {&job, &state, .workers = 1, .max_workers = 2},
                       .references = 1};
    stripes_run = 0;
    during_first_stripe = NULL;
    memset(ring, 1, sizeof ring);
    CHECK_OK(pool_create(1, -1, false, &job.run.pool));
    lane_init(&lane, LANE_PRIVATE, (struct slot){.host = (char *)&counters});
    CHECK_OK(lane_publish(&lane, &job.run));
    move_fragments(0);
}

static void end(void)
{
    lane_abandon(&lane);
    CHECK_EQUAL(job.references, 1);
    pool_destroy(job.run.pool);
}

static size_t run_all(void)
{
    size_t count = 0;
    while (lane_help(&lane, &state))
        count++;
    return count;
}

static void the_gpu_hears_of_a_step_only_when_all_its_stripes_are_done(void)
{
    begin(&upload);
    for (uint32_t stripe = 1; stripe <= WINDOW * STRIPES; stripe++) {
        CHECK(lane_help(&lane, &state));
        CHECK_EQUAL(counters.cpu, job.run.base + stripe / STRIPES);
    }
    CHECK_EQUAL(run_all(), 0);
    move_fragments(1);
    CHECK_EQUAL(run_all(), STRIPES);
    end();
}

static void overtake(void)
{
    CHECK_EQUAL(run_all(), WINDOW * STRIPES - 1);
    CHECK_EQUAL(counters.cpu, job.run.base);
}

static void a_slow_stripe_holds_back_its_step_and_all_later_ones(void)
{
    begin(&upload);
    during_first_stripe = overtake;
    CHECK(lane_help(&lane, &state));
    CHECK_EQUAL(counters.cpu, job.run.base + WINDOW);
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
    CHECK(lane_help(&lane, &state));
}

static void cancelling_waits_for_the_stripe_that_another_thread_is_in(void)
{
    begin(&download);
    move_fragments(WINDOW);
    during_first_stripe = linger;
    os_thread *worker = os_thread_start("worker", help, NULL);
    CHECK(worker);
    AWAIT(lingering);
    lane_cancel(&lane, &state, job.run.number);
    CHECK(lingered);
    CHECK_EQUAL(run_all(), WINDOW - 1);
    CHECK_EQUAL(stripes_run, STRIPES);
    os_thread_join(worker);
    end();
}

static void a_cut_finishes_the_step_that_has_begun_and_zeroes_the_next(void)
{
    static const char zeroes[FRAGMENT_BYTES];
    begin(&upload);
    CHECK(lane_help(&lane, &state));
    lane_cut(&lane, &job.run, 2);
    CHECK_EQUAL(stripes_run, STRIPES);
    CHECK_EQUAL(counters.cpu, job.run.base + 1);
    CHECK_EQUAL(run_all(), 1);
    CHECK_EQUAL(stripes_run, STRIPES);
    CHECK_EQUAL(counters.cpu, job.run.base + 2);
    CHECK_BYTES(ring[1], zeroes, FRAGMENT_BYTES);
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
            move_fragments(moved);
            CHECK_EQUAL(run_all(), WINDOW / 4 * STRIPES);
        }
        CHECK_EQUAL(job.run.demand, job.workers);
        move_fragments(WINDOW + 3 * WINDOW / 4);
        run_all();
        CHECK_EQUAL(job.run.demand, job.max_workers);
        end();
    }
}

const struct test_case step_cases[] = {
    TEST(the_gpu_hears_of_a_step_only_when_all_its_stripes_are_done),
    TEST(a_slow_stripe_holds_back_its_step_and_all_later_ones),
    TEST(cancelling_waits_for_the_stripe_that_another_thread_is_in),
    TEST(a_cut_finishes_the_step_that_has_begun_and_zeroes_the_next),
    TEST(a_job_calls_in_more_workers_only_when_it_falls_behind),
    TEST_END,
};
