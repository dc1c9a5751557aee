/* What GPUFERRY_LOG says of engines and transfers. */
#include "support/log.h"

#include "engine/engine.h"
#include "os/clock.h"
#include "support/mirror.h"

#include <string.h>

#define BYTES (3 * MIB)

static size_t log_a_round_trip(const char *level)
{
    struct mirror host = mirror_make(BUFFER_PAGEABLE, BYTES);
    struct mirror pinned = mirror_make(BUFFER_PINNED, BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, BYTES);
    log_begin(level);
    struct rig rig = rig_with(engine_open_with(0, 1));
    mirror_copy_all(rig, &device, &host);
    mirror_copy_all(rig, &pinned, &device);
    rig_close(rig);
    size_t lines = log_end();
    CHECK_MIRROR(&pinned);
    mirror_free(&host);
    mirror_free(&pinned);
    mirror_free(&device);
    return lines;
}

static void nothing_is_said_unasked_or_of_a_copy_that_goes_well(void)
{
    CHECK_EQUAL(log_a_round_trip(NULL), 0);
    CHECK_EQUAL(log_a_round_trip("warn"), 0);
}

static void info_says_what_was_opened_and_debug_names_each_route(void)
{
    size_t lines = log_a_round_trip(" Info ");
    CHECK_CONTAINS(log_text, "large copies take the route chain: the driver has stream waits");
    CHECK_CONTAINS(log_text, "are pinned, of this context's share");
    CHECK_EQUAL(log_a_round_trip("debug"), lines + 2);
    CHECK_CONTAINS(log_text, "3145728 bytes from pageable memory");
    CHECK_CONTAINS(log_text, "take the route chain: the GPU cannot reach one end");
    CHECK_CONTAINS(log_text, "take the route direct: the GPU reaches both ends");
}

static void a_mistyped_level_is_named_and_stops_nothing(void)
{
    CHECK_EQUAL(log_a_round_trip("loud"), 1);
    CHECK_CONTAINS(log_text, "GPUFERRY_LOG is \"loud\"");
}

static void a_fallback_is_a_warning(void)
{
    log_a_round_trip("warn");
    CHECK_CONTAINS(log_text, "warn: GPU 0");
    CHECK_CONTAINS(log_text, "the driver has no stream waits");
}

static void a_late_failure_is_a_warning(void)
{
    char byte;
    gfy_file *file;
    log_begin("warn");
    struct rig rig = rig_open();
    CHECK_OK(gfy_file_open(rig.engine, "/proc/self/exe", GFY_FILE_READ, &file));
    CHECK_OK(gfy_read(file, &byte, 1, 1000 * GIB, rig.stream));
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO);
    rig_close(rig);
    CHECK_EQUAL(log_end(), 1);
    CHECK_CONTAINS(log_text, "failed after its call had returned: cannot read /proc/self/exe");
}

/* The engine opens with the log off, so that it has no watchdog and the test can set the clock. */
static void a_stall_is_reported_once_after_ten_seconds(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 1000);
    struct mirror device = mirror_make(BUFFER_DEVICE, 1000);
    log_begin("warn");
    CHECK_OK(gfy_close(engine_open()));
    watchdog_look(rig.engine, OS_SECOND);
    struct gate gate = gate_close(rig.stream);
    mirror_copy_all(rig, &device, &host);
    watchdog_look(rig.engine, 100 * OS_SECOND);
    watchdog_look(rig.engine, 109 * OS_SECOND);
    size_t early_bytes = strlen(log_so_far());
    watchdog_look(rig.engine, 110 * OS_SECOND);
    watchdog_look(rig.engine, 200 * OS_SECOND);
    gate_open(gate);
    rig_wait(rig);
    watchdog_look(rig.engine, 300 * OS_SECOND);
    watchdog_look(rig.engine, 400 * OS_SECOND);
    CHECK_EQUAL(log_end(), 1);
    CHECK_EQUAL(early_bytes, 0);
    CHECK_CONTAINS(log_text,
                   "stood still for 10 s (1000 bytes to stage). It waits for earlier work");
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void the_watchdog_finds_a_stall_by_itself(void)
{
    log_begin("warn");
    struct rig rig = rig_open();
    char bytes[2] = "a";
    struct gate gate = gate_close(rig.stream);
    CHECK_OK(gfy_copy(rig.engine, &bytes[1], &bytes[0], 1, rig.stream));
    AWAIT(strstr(log_so_far(), "stood still"));
    gate_open(gate);
    rig_close(rig);
    CHECK_EQUAL(log_end(), 1);
}

const struct test_case log_cases[] = {
    TEST(nothing_is_said_unasked_or_of_a_copy_that_goes_well),
    TEST(info_says_what_was_opened_and_debug_names_each_route),
    TEST(a_mistyped_level_is_named_and_stops_nothing),
    TEST_WITH(a_fallback_is_a_warning, .machine = "stream-waits=no"),
    TEST(a_late_failure_is_a_warning),
    TEST_WITH(a_stall_is_reported_once_after_ten_seconds, .isolated = true),
    TEST_WITH(the_watchdog_finds_a_stall_by_itself, .emulated_only = true),
    TEST_END,
};
