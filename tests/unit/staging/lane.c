/* A lane's counters, set to where only weeks of copying would bring them. */
#include "engine/engine.h"
#include "os/clock.h"
#include "support/program.h"
#include "unit/cases.h"

static void set_counts(struct lane *lane, uint32_t count)
{
    lane->base = lane->end = lane->counters->cpu = count;
    lane_mark(lane, count);
}

/* The workers last saw the count 0, and sleep while it goes round. */
static void a_job_is_run_at_a_count_where_the_lane_was_once_stuck(void)
{
    struct rig rig = rig_open();
    struct mirror dst = mirror_make(BUFFER_PAGEABLE, KIB);
    struct mirror src = mirror_make(BUFFER_PAGEABLE, KIB);
    os_clock_sleep_ns(5 * OS_MILLISECOND);
    set_counts(rig.engine->contexts.home->lanes, UINT32_MAX);
    mirror_copy_all(rig, &dst, &src);
    rig_wait(rig);
    CHECK_MIRROR(&dst);
    mirror_free(&dst);
    mirror_free(&src);
    rig_close(rig);
}

static void check_program_across(uint32_t boundary)
{
    CUcontext handle = gpu_use(0);
    gfy_engine *engine = engine_open_with(MIB, 2);
    struct lane *lanes = engine->contexts.home->lanes;
    for (size_t i = 0; i < CONTEXT_MAX_LANES; i++)
        set_counts(&lanes[i], boundary - 1 - (uint32_t)test_random_below(20));
    program_run((struct program_plan){engine, &handle, 1, 2, 24, 150});
    CHECK((int32_t)(lanes[0].end - boundary) > 0);
    CHECK_OK(gfy_close(engine));
}

static void copies_go_on_where_the_counters_wrap_or_change_sign(void)
{
    check_program_across(0);
    check_program_across((uint32_t)INT32_MAX + 1);
}

const struct test_case lane_cases[] = {
    TEST(a_job_is_run_at_a_count_where_the_lane_was_once_stuck),
    TEST(copies_go_on_where_the_counters_wrap_or_change_sign),
    TEST_WITH(copies_go_on_where_the_counters_wrap_or_change_sign, .machine = "stream-waits=no"),
    TEST_END,
};
