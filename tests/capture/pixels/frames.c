/* Captures that convert their frames. */
#include "capture/pixels.h"
#include "capture/place_cuda.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MONO12P "fed,width=64,height=48,format=Mono12p"
#define MONO12P_BYTES (64 * 48 * 3 / 2)

static gfy_capture_options converting(const char *to)
{
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = 2;
    options.convert = to;
    return options;
}

static gfy_capture *open_on_gpu(const char *source, gfy_capture_options options)
{
    gfy_capture *capture;
    CHECK_OK(place_open(source, &options, &capture));
    return capture;
}

/* The CPU converts between guard bytes, from a copy with nothing round it. */
static void check_converted(const gfy_frame *frame, const gfy_capture_options *options,
                            const gfy_image *image, size_t bytes, uint64_t seed)
{
    struct pixels_request request = {frame->image.format, .yuv = format_find(image->format)->yuv};
    for (size_t c = 0; c < 3; c++) {
        request.mean[c] = options->mean[c];
        request.scale[c] = options->scale[c] != 0 ? options->scale[c] : 1;
    }
    struct pixels_task task;
    CHECK_OK(pixels_plan(&request, image, bytes, &(gfy_image){0}, &task));
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    CHECK_EQUAL(frame->bytes, task.dst_bytes);
    struct buffer expected = buffer_make(BUFFER_PAGEABLE, frame->bytes, 0);
    uint8_t *source = malloc(bytes), *found = malloc(frame->bytes);
    CHECK(source && found);
    pattern_fill(source, bytes, seed);
    pixels_convert(&task, expected.data, source);
    CU(cuMemcpyDtoHAsync, found, cuda_address(frame->address), frame->bytes, place_stream());
    CU(cuStreamSynchronize, place_stream());
    CHECK_BUFFER_BYTES(&expected, found);
    buffer_free(&expected);
    free(source);
    free(found);
}

static gfy_image random_image(const struct format *format, size_t *bytes)
{
    gfy_image image = {.format = format_code(format),
                       .width = 2 + (uint32_t)test_random_below(test_scale(700, 70, 20)),
                       .height = 2 + (uint32_t)test_random_below(test_scale(70, 12, 6))};
    if (test_random_below(2))
        image.width = (uint32_t)size_round_up(image.width, 8);
    image.width += format->family == FORMAT_YUV_PAIRS && image.width % 2;
    size_t padded = image.width * format->stored_bits / 8 + 1 + test_random_below(9);
    *bytes = format_lay_out(&image, test_random_below(2) ? padded : 0);
    return image;
}

static void the_gpu_gives_the_cpu_s_bits_for_every_format(void)
{
    static const char *const targets[] = {"gray8",  "gray16", "rgb8",   "bgr8",    "rgbf16",
                                          "rgbf32", "bgrf16", "bgrf32", "grayf16", "grayf32"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        gfy_capture_options options = converting(targets[i]);
        for (size_t c = 0; strchr(targets[i], 'f') && c < 3; c++) {
            options.mean[c] = 100.3F + (float)c;
            options.scale[c] = 1 / (57.1F + (float)c);
        }
        gfy_capture *capture = open_on_gpu("fed,width=1024,height=256,format=GREY", options);
        for (const struct format *format = format_table; format->names; format++) {
            if (format->family == FORMAT_COMPRESSED || format->family == FORMAT_FLOAT)
                continue;
            size_t bytes, offset = test_random_below(8);
            gfy_image image = random_image(format, &bytes);
            test_note("%s, %ux%u, to %s", format_title(image.format).text, image.width,
                      image.height, targets[i]);
            char *buffer = fixture_take(capture);
            gfy_commit commit = fixture_fill(buffer + offset, bytes, image.format);
            commit.buffer = buffer;
            commit.offset = offset;
            commit.image = &image;
            CHECK_OK(gfy_feed_commit(capture, &commit));
            const gfy_frame *frame = fixture_next(capture);
            check_converted(frame, &options, &image, bytes, image.format);
            fixture_release(capture, frame);
        }
        CHECK_OK(gfy_capture_close(capture));
    }
}

static void large_frames_are_converted_while_others_are_held(void)
{
    gfy_capture_options options = converting("rgbf16");
    options.slots = 4;
    gfy_capture *capture =
        open_on_gpu("pattern,width=1024,height=300,format=BayerRG8,fps=1000,frames=4", options);
    const gfy_capture_info *info = fixture_describe(capture);
    CHECK_EQUAL(info->converted.plane_count, 3);
    CHECK_EQUAL(info->converted.planes[2].offset, 2 * 1024 * 300 * 2);
    const gfy_frame *frames[4];
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = fixture_next(capture);
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        CHECK(!frames[i]->host);
        CHECK_BYTES(&frames[i]->image, &info->converted, sizeof(gfy_image));
        check_converted(frames[i], &options, &info->image, info->slot_bytes, i);
        fixture_release(capture, frames[i]);
    }
    CHECK_ERROR(gfy_capture_release(capture, frames[0], NULL), GFY_ERROR_ARGUMENT, "already");
    CHECK_OK(gfy_capture_close(capture));
}

static void fill_slot(gfy_capture *capture, void *buffer, uint64_t seed)
{
    gfy_commit commit = {
        .size = sizeof commit, .buffer = buffer, .bytes = MONO12P_BYTES, .sequence = seed};
    if (fixture_describe(capture)->route == GFY_CAPTURE_DIRECT)
        gpu_fill(buffer, MONO12P_BYTES, seed, gpu_fixture_stream());
    else
        pattern_fill(buffer, MONO12P_BYTES, seed);
    CU(cuStreamSynchronize, gpu_fixture_stream());
    CHECK_OK(gfy_feed_commit(capture, &commit));
}

/* The frame is released on an idle stream, while its conversion is still held up in another. */
static void a_slot_is_kept_until_its_conversion_has_run(void)
{
    static const char *const sources[] = {MONO12P, MONO12P ",memory=rdma"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gfy_capture_options options = converting("gray16");
        gfy_capture *capture = open_on_gpu(sources[i], options);
        CUstream idle = gpu_stream();
        void *buffer = fixture_take(capture);
        fixture_take(capture);
        fill_slot(capture, buffer, 7);
        struct gate gate = gate_close(place_stream());
        const gfy_frame *frame = fixture_next(capture);
        gfy_frame described = *frame;
        CHECK_OK(gfy_capture_release(capture, frame, idle));
        CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, 30), GFY_ERROR_TIMEOUT);
        gate_open(gate);
        fixture_take(capture);
        check_converted(&described, &options, &fixture_describe(capture)->image, MONO12P_BYTES, 7);
        CHECK_OK(gfy_capture_close(capture));
        CU(cuStreamDestroy, idle);
    }
}

static void a_frame_that_cannot_be_converted_is_damaged_and_empty(void)
{
    const uint32_t grey = GFY_FOURCC('G', 'R', 'E', 'Y');
    const gfy_image images[] = {
        {grey, 64, 48, 1, {{0, 64, 64}}},   /* its plane is too short */
        {grey, 64, 48, 1, {{0, 8, 3072}}},  /* or too narrow */
        {grey, 64, 48, 1, {{0, 0, 3072}}},  /* or has no pitch */
        {grey, 96, 48, 1, {{0, 96, 4608}}}, /* more pixels than there is room for */
        {GFY_FOURCC('N', 'V', '1', '2'), 8, 8, 1, {{0, 8, 64}}}, /* a plane is missing */
        {GFY_FOURCC('Y', 'U', 'Y', 'V'), 7, 8, 0, {{0}}},
        {GFY_FOURCC('M', 'J', 'P', 'G'), 8, 8, 0, {{0}}},
        {grey, 640, 480, 0, {{0}}}}; /* the frame is too short */
    gfy_capture *capture = open_on_gpu(MONO12P, converting("rgb8"));
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        gfy_commit commit = fixture_fill(fixture_take(capture), MONO12P_BYTES, i);
        commit.image = &images[i];
        CHECK_OK(gfy_feed_commit(capture, &commit));
        const gfy_frame *frame = fixture_next(capture);
        test_note("image %zu", i);
        CHECK(frame->status != GFY_FRAME_GOOD && !frame->bytes && !frame->image.width);
        fixture_release(capture, frame);
    }
    CHECK_EQUAL(fixture_count(capture).damaged, COUNT_OF(images));
    CHECK_OK(gfy_capture_close(capture));
}

static void a_recording_holds_the_frames_as_they_arrived(void)
{
    static const char *const sources[] = {MONO12P, MONO12P ",memory=rdma"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gfy_capture *capture = open_on_gpu(sources[i], converting("rgbf32"));
        gfy_recorder *recorder;
        CHECK_OK(gfy_recorder_open(capture, scratch_path("packed").text, GFY_RECORD_OVERWRITE,
                                   &recorder));
        fill_slot(capture, fixture_take(capture), 5);
        const gfy_frame *frame = fixture_next(capture);
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        fixture_release(capture, frame);
        CHECK_OK(gfy_recorder_close(recorder));
        CHECK_OK(gfy_capture_close(capture));

        capture = fixture_open(scratch_replay("packed").text, 0, GFY_CAPTURE_EVERY);
        CHECK_EQUAL(fixture_describe(capture)->image.format, 0x010c0047);
        CHECK_EQUAL(fixture_describe(capture)->slot_bytes, MONO12P_BYTES);
        fixture_consume(capture, 5);
        CHECK_OK(gfy_capture_close(capture));
    }
}

static void check_refused(const char *source, gfy_capture_options options, gfy_status status,
                          const char *words)
{
    gfy_capture *capture;
    CHECK_ERROR(place_open(source, &options, &capture), status, words);
    CHECK_ERROR(gfy_capture_open_host(source, &options, &capture), status, words);
}

static void what_cannot_be_converted_is_refused_by_name(void)
{
    check_refused(MONO12P, converting("NV12"), GFY_ERROR_ARGUMENT, "converted to 'NV12'");
    check_refused(MONO12P, converting(""), GFY_ERROR_ARGUMENT, "Choose gray8");
    check_refused(MONO12P, converting("BayerRG16"), GFY_ERROR_ARGUMENT, "Mono12p is not a mosaic");
    check_refused("pattern,format=BayerGB12p", converting("BayerRG16"), GFY_ERROR_ARGUMENT,
                  "order");
    check_refused("pattern,bytes=100", converting("gray8"), GFY_ERROR_ARGUMENT, "no width");
    check_refused("fed,bytes=99,width=4,height=4,format=MJPG", converting("rgb8"),
                  GFY_ERROR_UNSUPPORTED, "MJPG");
    check_refused("pattern,width=5,format=YUYV,show=picture", converting(NULL), GFY_ERROR_ARGUMENT,
                  "cannot be 5");
    check_refused("fed,width=5,height=4,format=UYVY", converting("rgb8"), GFY_ERROR_ARGUMENT,
                  "pairs");
    check_refused("pattern,height=1,format=RGGB", converting("rgb8"), GFY_ERROR_ARGUMENT, "2x2");
    check_refused("pattern,bytes=100,show=picture", converting(NULL), GFY_ERROR_ARGUMENT,
                  "a picture needs");
    gfy_capture_options options = converting("gray16");
    options.yuv = "pal";
    check_refused(MONO12P, options, GFY_ERROR_ARGUMENT, "'pal'");
    options.yuv = NULL;
    options.scale[1] = 2;
    check_refused(MONO12P, options, GFY_ERROR_ARGUMENT, "to floats");
    options.convert = "rgbf32";
    options.mean[2] = NAN;
    check_refused(MONO12P, options, GFY_ERROR_ARGUMENT, "finite");
}

static void a_gpu_without_kernels_refuses_to_convert(void)
{
    gfy_capture *capture;
    gfy_capture_options options = converting("gray16");
    CHECK_ERROR(place_open(MONO12P, &options, &capture), GFY_ERROR_UNSUPPORTED, "needs kernels");
}

static void converted_frames_memory_is_freed_whichever_closes_first(void)
{
    gpu_prepare();
    uint64_t before = gpu_counts().device_bytes;
    for (int engine_first = 0; engine_first < 2; engine_first++) {
        gfy_engine *engine = engine_open();
        gfy_capture *capture;
        gfy_capture_options options = converting("rgb8");
        CHECK_OK(gfy_capture_open(engine, MONO12P, &options, &capture));
        CHECK_OK(gfy_close(engine_first ? engine : NULL));
        CHECK_OK(gfy_capture_close(capture));
        CHECK_OK(gfy_close(engine_first ? NULL : engine));
        CHECK_EQUAL(gpu_counts().device_bytes, before);
    }
}

extern const struct test_case format_cases[];

static const struct test_case cases[] = {
    TEST(the_gpu_gives_the_cpu_s_bits_for_every_format),
    TEST(large_frames_are_converted_while_others_are_held),
    TEST(a_slot_is_kept_until_its_conversion_has_run),
    TEST(a_frame_that_cannot_be_converted_is_damaged_and_empty),
    TEST(a_recording_holds_the_frames_as_they_arrived),
    TEST(what_cannot_be_converted_is_refused_by_name),
    TEST_WITH(a_gpu_without_kernels_refuses_to_convert, .machine = "kernels=no"),
    TEST_WITH(converted_frames_memory_is_freed_whichever_closes_first, .emulated_only = true,
              .isolated = true),
    TEST_END,
};
TEST_MAIN(format_cases, cases)
