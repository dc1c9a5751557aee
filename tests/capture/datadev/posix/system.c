/* The source datadev among descriptors, signals and files. */
#include "capture/datadev/rig.h"

#include "command.h"
#include "os/clock.h"
#include "os/thread.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern const struct command capture_command;

static void poll_for_frames(void)
{
    intptr_t descriptor;
    CHECK_OK(gfy_capture_descriptor(rig.capture, &descriptor));
    for (uint64_t i = 0; i < 3 * RIG_SLOTS; i++) {
        const gfy_frame *frame;
        gfy_status status;
        rig_offer((struct model_frame){.bytes = KIB, .seed = i});
        do {
            CHECK_EQUAL(poll(&(struct pollfd){.fd = (int)descriptor, .events = POLLIN}, 1, -1), 1);
            status = gfy_capture_next(rig.capture, &frame, 0, rig.stream);
        } while (status == GFY_ERROR_TIMEOUT);
        CHECK_OK(status);
        rig_check(frame, KIB, i);
        rig_release(frame);
    }
}

static void an_event_loop_gets_every_frame(void)
{
    rig_on_each_route(",bytes=4K", poll_for_frames);
}

/* The recorder's copy is held in one stream while the frame is released in another. */
static void a_slot_is_not_refilled_before_it_is_recorded(void)
{
    gfy_recorder *recorder;
    const gfy_frame *frames[RIG_SLOTS];
    rig_plug((struct model_plan){0});
    rig_open(",bytes=4K");
    CHECK_OK(gfy_recorder_open(rig.capture, scratch_path("card").text, 0, &recorder));
    for (size_t i = 0; i <= RIG_SLOTS; i++)
        rig_offer((struct model_frame){.bytes = KIB, .seed = i});
    for (size_t i = 0; i < RIG_SLOTS; i++)
        frames[i] = rig_next();
    CUstream held = gpu_stream();
    struct gate gate = gate_close(held);
    CHECK_OK(gfy_record(recorder, frames[0], held));
    for (size_t i = 0; i < RIG_SLOTS; i++)
        rig_release(frames[i]);
    CHECK_STATUS(rig_try_next(20), GFY_ERROR_TIMEOUT);
    CHECK_EQUAL(model_count().begun, RIG_SLOTS);
    gate_open(gate);
    rig_consume(KIB, RIG_SLOTS);
    CHECK_OK(gfy_recorder_close(recorder));
    size_t bytes;
    char *recorded = scratch_read("card.raw", &bytes);
    CHECK_EQUAL(bytes, KIB);
    CHECK_PATTERN(recorded, KIB, 0);
    free(recorded);
    CU(cuStreamDestroy, held);
    rig_unplug();
}

static void interrupt_in_mid_frame(void *unused)
{
    (void)unused;
    AWAIT(model_peek(AT_LIMIT) == 4 * KIB && model_peek(AT_STEERING));
    for (size_t i = 0; i < 20; i++)
        rig_offer((struct model_frame){.bytes = KIB});
    rig_offer((struct model_frame){.bytes = KIB, .lingers_ns = 40 * OS_MILLISECOND});
    AWAIT(model_count().begun == 21);
    kill(getpid(), SIGINT);
}

static void ctrl_c_stops_the_card_in_order(void)
{
    char name[] = "capture";
    char source[] = CARD ",bytes=4K";
    char direct[] = "--direct";
    rig_plug_exactly((struct model_plan){0});
    CHECK(freopen(scratch_path("out").text, "w", stdout));
    os_thread *thread = os_thread_start("interrupt", interrupt_in_mid_frame, NULL);
    CHECK_EQUAL(capture_command.run(3, (char *[]){name, source, direct, NULL}), COMMAND_GOOD);
    os_thread_join(thread);
    gpu_use(0);
    CHECK_EQUAL(model_count().unpins, 1);
    rig_unplug();
}

static void the_system_opens_nothing_but_a_card(void)
{
    char source[600];
    scratch_write("plain", "x", 1);
    snprintf(source, sizeof source, "datadev:%s", scratch_path("plain").text);
    CHECK_ERROR(gfy_capture_open_host(source, NULL, &rig.capture), GFY_ERROR_IO, "not a datadev");
    snprintf(source, sizeof source, "datadev:%s", scratch_path("missing").text);
    CHECK_ERROR(gfy_capture_open_host(source, NULL, &rig.capture), GFY_ERROR_IO, "no card at");
}

const struct test_case platform_cases[] = {
    TEST(an_event_loop_gets_every_frame),
    TEST(a_slot_is_not_refilled_before_it_is_recorded),
    TEST_WITH(ctrl_c_stops_the_card_in_order, .isolated = true),
    TEST_WITH(the_system_opens_nothing_but_a_card, .once = true),
    TEST_END,
};
