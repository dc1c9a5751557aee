/* Captures to host memory, which need no driver. */
#include "capture/fixture.h"

static void the_host_needs_no_driver(void)
{
    gfy_capture *capture = fixture_open("pattern,fps=0", 0, GFY_CAPTURE_EVERY);
    const gfy_capture_info *info = fixture_describe(capture);
    CHECK_EQUAL(info->route, GFY_CAPTURE_HOST);
    CHECK_STRING(info->route_name, "host");
    CHECK_CONTAINS(info->reason, "host memory");
    fixture_consume(capture, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void slots_in_gpu_memory_fall_back_to_the_host(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=100,memory=rdma", 0, GFY_CAPTURE_EVERY);
    CHECK_EQUAL(fixture_describe(capture)->route, GFY_CAPTURE_HOST);
    fixture_feed(capture, 3);
    fixture_consume(capture, 3);
    CHECK_OK(gfy_capture_close(capture));
}

static const struct test_case cases[] = {
    TEST_WITH(the_host_needs_no_driver, .environment = "GPUFERRY_DRIVER=/no/such/driver"),
    TEST(slots_in_gpu_memory_fall_back_to_the_host),
    TEST_END,
};
TEST_MAIN(cases, ring_cases, control_cases, raw_cases, feed_cases, record_cases, system_cases)
