/* Status names, the version, and each thread's message. */
#include "base/error.h"
#include "os/thread.h"
#include "unit/cases.h"

#include <stdio.h>
#include <string.h>

static void every_status_has_a_name_of_its_own(void)
{
    CHECK_STRING(gfy_status_name(GFY_OK), "GFY_OK");
    CHECK_STRING(gfy_status_name(GFY_ERROR_IO), "GFY_ERROR_IO");
    for (gfy_status status = GFY_OK; status <= GFY_END; status++) {
        CHECK_CONTAINS(gfy_status_name(status), "GFY_");
        for (gfy_status other = GFY_OK; other < status; other++)
            CHECK(strcmp(gfy_status_name(status), gfy_status_name(other)) != 0);
    }
    CHECK_CONTAINS(gfy_status_name((gfy_status)1000), "unknown");
}

static void the_version_is_the_headers(void)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", GFY_VERSION_MAJOR, GFY_VERSION_MINOR,
             GFY_VERSION_PATCH);
    CHECK_STRING(gfy_version(), version);
}

static void a_message_can_quote_the_last_one(void)
{
    CHECK_STATUS(error_set(GFY_ERROR_IO, "%s is full", "100%s"), GFY_ERROR_IO);
    error_format("piece %d: %s", 7, gfy_last_error());
    CHECK_STRING(gfy_last_error(), "piece 7: 100%s is full");
}

static void a_long_message_is_cut_short(void)
{
    error_format("start%*s", 4 * ERROR_MESSAGE_BYTES, "end");
    CHECK_EQUAL(strlen(gfy_last_error()), ERROR_MESSAGE_BYTES - 1);
    CHECK_BYTES(gfy_last_error(), "start ", 6);
}

static void fail_elsewhere(void *kept)
{
    CHECK_STRING(gfy_last_error(), "");
    error_keep(kept, error_set(GFY_ERROR_IO, "theirs"));
}

static void a_message_stays_on_its_thread_until_it_is_raised(void)
{
    struct error kept = {0};
    error_format("ours");
    os_thread *thread = os_thread_start("test", fail_elsewhere, &kept);
    CHECK(thread);
    os_thread_join(thread);
    CHECK_STRING(gfy_last_error(), "ours");
    CHECK_ERROR(error_raise(&kept), GFY_ERROR_IO, "theirs");
}

static void only_the_first_failure_is_kept(void)
{
    struct error kept = {0};
    error_format("earlier");
    error_keep(&kept, GFY_OK);
    CHECK_ERROR(error_raise(&kept), GFY_OK, "earlier");
    error_keep(&kept, error_set(GFY_ERROR_DRIVER, "first"));
    error_keep(&kept, error_no_memory("the second"));
    error_keep(&kept, GFY_OK);
    CHECK_ERROR(error_raise(&kept), GFY_ERROR_DRIVER, "first");
}

const struct test_case error_cases[] = {
    TEST(every_status_has_a_name_of_its_own),
    TEST(the_version_is_the_headers),
    TEST(a_message_can_quote_the_last_one),
    TEST(a_long_message_is_cut_short),
    TEST(a_message_stays_on_its_thread_until_it_is_raised),
    TEST(only_the_first_failure_is_kept),
    TEST_END,
};
