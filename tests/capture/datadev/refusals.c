/* Cards that cannot be used, and names that make no sense. */
#include "capture/datadev/rig.h"

#include "capture/sources/datadev/datadev.h"

#include <errno.h>

static void an_unusable_card_is_refused_by_name(void)
{
    const struct {
        struct model_plan plan;
        const char *options;
        gfy_status status;
        const char *words;
    } cases[] = {{{0}, "7", GFY_ERROR_IO, "no card at /dev/datadev_07"},
                 {{.open_error = EACCES}, "", GFY_ERROR_IO, "no permission"},
                 {{.open_error = EPERM}, "", GFY_ERROR_IO, "passed in"},
                 {{.interface = 7}, "", GFY_ERROR_UNSUPPORTED, "interface version 7"},
                 {{.buffer_bytes = 5000}, "", GFY_ERROR_UNSUPPORTED, "cfgSize"},
                 {{.core = 6}, ",route=direct", GFY_ERROR_UNSUPPORTED, "version 6"},
                 {{.no_core = true}, ",bytes=5M", GFY_ERROR_UNSUPPORTED, "cfgRxCount"},
                 {{0}, ",route=direct,dest=1", GFY_ERROR_UNSUPPORTED, "option dest"},
                 {{0}, ",route=gpu", GFY_ERROR_ARGUMENT, "auto, direct, host"},
                 {{0}, ",bytes=1073741825", GFY_ERROR_ARGUMENT, "1 GiB"},
                 {{0}, ",send=1073741825", GFY_ERROR_ARGUMENT, "1 GiB"},
                 {{0}, ",bytes=9,width=4,height=4,format=GREY", GFY_ERROR_ARGUMENT, "does not fit"},
                 {{0}, ",dest=4096", GFY_ERROR_ARGUMENT, "0 to 4095"},
                 {{0}, ",dest=3-1", GFY_ERROR_ARGUMENT, "0 to 4095"},
                 {{0}, ",dest=-1", GFY_ERROR_ARGUMENT, "0 to 4095"},
                 {{0}, ",dest=1+", GFY_ERROR_ARGUMENT, "0 to 4095"},
                 {{0}, ",dest=1;2", GFY_ERROR_ARGUMENT, "0 to 4095"},
                 {{0}, ",dest=0-99999999999999999999", GFY_ERROR_ARGUMENT, "0 to 4095"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_plug(cases[i].plan);
        CHECK_ERROR(rig_try_open(cases[i].options, &rig.capture), cases[i].status, cases[i].words);
        rig_unplug();
    }
}

static void a_program_that_reads_the_host_path_keeps_its_stream(void)
{
    uint8_t first[512] = {1};
    rig_plug((struct model_plan){.steered_to_host = true});
    const struct os_device_calls *calls = os_device_calls();
    int other = calls->open(MODEL_PATH, "datadev");
    CHECK_EQUAL(calls->control(other, 0x1008, first), 0);
    CHECK_ERROR(rig_try_open("", &rig.capture), GFY_ERROR_BUSY, "claimed destination 0");
    CHECK_ERROR(rig_try_open(",route=host", &rig.capture), GFY_ERROR_BUSY, "claimed destination 0");
    CHECK_EQUAL(model_peek(AT_STEERING), 0);
    calls->close(other);
    rig_open(",bytes=1K");
    rig_pass(KIB, 1);
    rig_close();
    CHECK_EQUAL(model_peek(AT_STEERING), 0);
    rig_unplug();
}

static void count_card(void *count, const char *source, const char *description)
{
    CHECK_STRING(source, CARD);
    CHECK_CONTAINS(description, "GPU core 5");
    ++*(int *)count;
}

static void a_card_is_listed_and_has_short_names(void)
{
    const char *names[] = {"datadev:0", "DataDev: datadev_0", CARD};
    int count = 0;
    rig_plug((struct model_plan){0});
    datadev_source.list(count_card, &count);
    CHECK_EQUAL(count, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CHECK_OK(gfy_capture_open_host(names[i], NULL, &rig.capture));
        rig_close();
    }
    rig_unplug();
}

const struct test_case refusal_cases[] = {
    TEST_WITH(an_unusable_card_is_refused_by_name, .once = true),
    TEST_WITH(a_program_that_reads_the_host_path_keeps_its_stream, .once = true),
    TEST_WITH(a_card_is_listed_and_has_short_names, .once = true),
    TEST_END,
};
