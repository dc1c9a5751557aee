/* The chores that convert captured frames, and take them from the tests' GenTL producer. */
#include "stress/chores.h"

#include "capture/gentl/load.h"
#include "capture/pixels.h"

#include <stdio.h>
#include <stdlib.h>

/* More than the slots, so that each is reused while the GPU may still be behind. */
#define FRAMES 12
#define SLOTS 3

/* A capture of frames that hold the pattern of their numbers, and what the GPU made of them. */
struct camera {
    gfy_capture *capture;
    const gfy_capture_info *info;
    struct pixels_task task;
    uint8_t *found;
};

static struct camera open_camera(struct rig rig, const char *source)
{
    static const char *const targets[] = {"gray8", "gray16", "rgb8", "bgrf16", "rgbf32"};
    gfy_capture_options options = {.size = sizeof options,
                                   .slots = SLOTS,
                                   .stopped = true,
                                   .convert = targets[test_random_below(COUNT_OF(targets))]};
    struct camera camera = {0};
    CHECK_OK(gfy_capture_open(rig.engine, source, &options, &camera.capture));
    CHECK_OK(gfy_capture_describe(camera.capture, &camera.info));
    struct pixels_request request = {camera.info->converted.format, .scale = {1, 1, 1}};
    CHECK_OK(pixels_plan(&request, &camera.info->image, camera.info->slot_bytes, &(gfy_image){0},
                         &camera.task));
    camera.found = malloc(FRAMES * camera.task.dst_bytes);
    CHECK(camera.found);
    return camera;
}

/* Does not wait for the GPU. */
static void keep_frame(struct rig rig, struct camera *camera, const gfy_frame *frame, size_t number)
{
    size_t bytes = camera->task.dst_bytes;
    CHECK(frame->sequence == number && frame->status == GFY_FRAME_GOOD && frame->bytes == bytes);
    CHECK_OK(
        gfy_copy(rig.engine, camera->found + number * bytes, frame->address, bytes, rig.stream));
    CHECK_OK(gfy_capture_release(camera->capture, frame, rig.stream));
}

static void check_and_close(struct rig rig, struct camera *camera)
{
    size_t bytes = camera->task.dst_bytes;
    uint8_t *arrived = malloc(camera->info->slot_bytes);
    uint8_t *expected = malloc(bytes);
    CHECK(arrived && expected);
    rig_wait(rig);
    for (size_t number = 0; number < FRAMES; number++) {
        pattern_fill(arrived, camera->info->slot_bytes, number);
        pixels_convert(&camera->task, expected, arrived);
        CHECK_BYTES(camera->found + number * bytes, expected, bytes);
    }
    CHECK_OK(gfy_capture_close(camera->capture));
    free(arrived);
    free(expected);
    free(camera->found);
}

/* On a real GPU, most frames are large enough to cross in a stream of their own. */
void convert_frames(struct rig rig, const CUcontext contexts[2])
{
    static const char *const formats[] = {"Mono12p", "BayerRG8", "BayerGB10Packed", "YUYV", "NV12"};
    (void)contexts;
    char source[64];
    size_t side = test_scale(512, 32, 8);
    snprintf(source, sizeof source, "pattern,%zux%zu,%s,fps=0",
             2 * (size_t)(1 + test_random_below(side)), side + (size_t)test_random_below(side),
             formats[test_random_below(COUNT_OF(formats))]);
    struct camera camera = open_camera(rig, source);
    CHECK_OK(gfy_capture_start(&camera.capture, 1));
    for (size_t number = 0; number < FRAMES; number++) {
        const gfy_frame *frame = NULL;
        CHECK_OK(gfy_capture_next(camera.capture, &frame, FOREVER, rig.stream));
        keep_frame(rig, &camera, frame, number);
    }
    check_and_close(rig, &camera);
}

/* In sets with a pattern's frames, and with a stop on the way. */
void match_gentl_frames(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    char source[600];
    rig_load();
    snprintf(source, sizeof source, "gentl:%s,port=own,%dx%d,Mono8,timeout=100s",
             rig_path("test.cti").text, PLAN_WIDTH, PLAN_HEIGHT);
    struct camera cameras[] = {open_camera(rig, source), open_camera(rig, "pattern,16x4,fps=0")};
    gfy_capture *pair[] = {cameras[0].capture, cameras[1].capture};
    gfy_stream streams[] = {rig.stream, rig.stream};
    plan->next_id = 0;
    for (size_t number = 0; number < FRAMES; number++) {
        const gfy_frame *frames[2];
        CHECK_OK(gfy_capture_start(pair, 2));
        plan->registers[REGISTER_ACQUIRING] = 1;
        CHECK_OK(gfy_port_write(pair[0], 4 * (uint64_t)REGISTER_TRIGGER, &(uint32_t){1}, 4));
        CHECK_OK(gfy_capture_next_set(pair, 2, frames, GFY_MATCH_SEQUENCE, 0, FOREVER, streams));
        if (!test_random_below(4))
            CHECK_OK(gfy_capture_stop(pair, 2));
        for (size_t i = 0; i < 2; i++)
            keep_frame(rig, &cameras[i], frames[i], number);
    }
    for (size_t i = 0; i < 2; i++)
        check_and_close(rig, &cameras[i]);
    CHECK_EQUAL(plan->open, 0);
}
