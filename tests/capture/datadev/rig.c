/* Starts the model, opens captures on it, and checks their frames. */
#include "capture/datadev/rig.h"

#include "os/clock.h"

#include <stdio.h>

struct rig rig;

void rig_plug_exactly(struct model_plan plan)
{
    if (!rig.engine) {
        rig.engine = engine_open();
        model_adapt_engine(rig.engine);
        gpu_prepare();
        rig.stream = gpu_stream();
    }
    rig.options = (gfy_capture_options)GFY_CAPTURE_OPTIONS_INIT;
    rig.options.slots = RIG_SLOTS;
    plan.cuda = gpu_driver();
    CHECK_OK(model_start(&plan));
}

void rig_plug(struct model_plan plan)
{
    plan.newer_driver = true;
    plan.core = plan.core ? plan.core : 5;
    rig_plug_exactly(plan);
}

gfy_status rig_try_open(const char *options, gfy_capture **capture)
{
    char source[256];
    snprintf(source, sizeof source, CARD "%s", options);
    return gfy_capture_open(rig.engine, source, &rig.options, capture);
}

void rig_open(const char *options)
{
    CHECK_OK(rig_try_open(options, &rig.capture));
    CHECK_OK(gfy_capture_describe(rig.capture, &rig.info));
    test_note("%s on the %s route", options, rig.info->route_name);
}

void rig_close(void)
{
    CHECK_OK(gfy_capture_close(rig.capture));
    rig.capture = NULL;
}

void rig_unplug(void)
{
    rig_close();
    CHECK_OK(model_stop());
}

void rig_on_each_route(const char *options, void (*scenario)(void))
{
    for (unsigned i = 0; i < 4; i++) {
        bool host = i / 2;
        bool refused = i % 2;
        rig_plug((struct model_plan){.driver_lacks_gpu = host, .will_not_register = refused});
        rig_open(options);
        gfy_capture_route by_host = refused ? GFY_CAPTURE_STAGED : GFY_CAPTURE_PINNED;
        CHECK_EQUAL(rig.info->route, host ? by_host : GFY_CAPTURE_DIRECT);
        scenario();
        rig_unplug();
    }
}

void rig_offer(struct model_frame frame)
{
    CHECK(model_offer(frame));
}

const gfy_frame *rig_next(void)
{
    const gfy_frame *frame;
    CHECK_OK(gfy_capture_next(rig.capture, &frame, FOREVER, rig.stream));
    return frame;
}

void rig_check(const gfy_frame *frame, size_t bytes, uint64_t seed)
{
    CHECK_EQUAL(frame->bytes, bytes);
    if (frame->host)
        CHECK_PATTERN(frame->host, bytes, seed);
    if (rig.info->route == GFY_CAPTURE_HOST)
        return;
    gpu_check(frame->address, bytes, seed, rig.stream);
    CU(cuStreamSynchronize, rig.stream);
    CHECK_EQUAL(gpu_mismatches(), 0);
}

void rig_release(const gfy_frame *frame)
{
    CHECK_OK(gfy_capture_release(rig.capture, frame, rig.stream));
}

void rig_consume(size_t bytes, uint64_t seed)
{
    const gfy_frame *frame = rig_next();
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    rig_check(frame, bytes, seed);
    rig_release(frame);
}

void rig_pass(size_t bytes, uint64_t seed)
{
    rig_offer((struct model_frame){.bytes = bytes, .seed = seed});
    rig_consume(bytes, seed);
}

gfy_status rig_try_next(int timeout_ms)
{
    const gfy_frame *frame;
    gfy_status status = gfy_capture_next(rig.capture, &frame, timeout_ms, rig.stream);
    if (status == GFY_OK)
        rig_release(frame);
    return status;
}

static void cancel_soon(void *capture)
{
    os_clock_sleep_ns(5 * OS_MILLISECOND);
    CHECK_OK(gfy_capture_cancel(capture));
}

os_thread *rig_cancel_soon(void)
{
    return os_thread_start("cancel", cancel_soon, rig.capture);
}
