/* Beside a kernel that holds every multiprocessor, the copy engine alone must do. */
#include "copy/cases.h"

#define BESIDE_A_KERNEL(function)                                                                  \
    TEST_WITH(function, .needs_waits = true, .once = true, .timeout_s = 120)

/* The library's defaults on a real GPU, and a 64th of every size on the emulated one. */
static size_t scaled(size_t bytes)
{
    return test_on_real_gpu() ? bytes : bytes / 64;
}

struct scene {
    gfy_engine *engine;
    struct buffer host, device;
    CUstream kernels, streams[32];
    struct gate start, resident;
    size_t stream_count;
};

/* All copies are queued behind a gate, so a call that waited for room would hang. */
static struct scene begin(size_t bytes, size_t stream_count, bool upward)
{
    /* Added lanes need the default cap, since fragments do not shrink in step with it. */
    struct scene scene = {engine_open_with(stream_count > 1 ? 0 : scaled(256 * MIB), 0),
                          buffer_filled(BUFFER_PAGEABLE, bytes, upward ? 1 : 2),
                          buffer_filled(BUFFER_DEVICE, bytes, upward ? 2 : 1),
                          gpu_stream(),
                          .start = gate_make(),
                          .stream_count = stream_count};
    for (size_t i = 0; i < stream_count; i++)
        scene.streams[i] = gpu_stream();
    scene.resident = gate_fill_gpu(scene.kernels);
    for (size_t i = 0; i < stream_count; i++)
        CU(cuStreamWaitValue32, scene.streams[i], scene.start.device_word, 1,
           CU_STREAM_WAIT_VALUE_GEQ);
    return scene;
}

static void copy(const struct scene *scene, size_t stream, size_t offset, size_t bytes, bool upward)
{
    uint8_t *host = scene->host.data + offset;
    uint8_t *device = scene->device.data + offset;
    CHECK_OK(gfy_copy(scene->engine, upward ? device : host, upward ? host : device, bytes,
                      scene->streams[stream]));
}

static void finish(struct scene *scene)
{
    gate_open(scene->start);
    for (size_t i = 0; i < scene->stream_count; i++) {
        CU(cuStreamSynchronize, scene->streams[i]);
        CU(cuStreamDestroy, scene->streams[i]);
    }
    CHECK_CUDA(gpu_driver()->cuStreamQuery(scene->kernels), CUDA_ERROR_NOT_READY);
    gate_open(scene->resident);
    CHECK_EQUAL(engine_route_bytes(scene->engine, GFY_ROUTE_PUMP), 0);
    CHECK_OK(gfy_close(scene->engine));
    CHECK_BUFFER(&scene->host, 1);
    CHECK_BUFFER(&scene->device, 1);
    CU(cuStreamDestroy, scene->kernels);
    buffer_free(&scene->host);
    buffer_free(&scene->device);
}

/* The copies go round a buffer of `room` of them. */
static void check_copies(size_t count, size_t bytes, size_t room, size_t streams)
{
    for (int upward = 0; upward < 2; upward++) {
        test_note("%zu copies of %zu bytes, upward %d", count, bytes, upward);
        struct scene scene = begin(room * bytes, streams, upward);
        for (size_t i = 0; i < count; i++)
            copy(&scene, i % streams, i % room * bytes, bytes, upward);
        finish(&scene);
    }
}

static void a_thousand_queued_copies_need_no_multiprocessor(void)
{
    check_copies(1000, 1000, 1000, 1);
    check_copies(1000, scaled(4 * MIB), 50, 1);
}

static void twelve_queued_gibibytes_need_no_multiprocessor(void)
{
    check_copies(test_scale(12, 12, 3), scaled(GIB), 1, 1);
    check_copies(test_scale(768, 768, 200), scaled(16 * MIB), 16, 1);
}

static void copies_on_32_streams_need_no_multiprocessor(void)
{
    check_copies(32, scaled(64 * MIB), 32, 32);
}

static void a_wide_box_and_a_batch_of_large_pieces_need_no_multiprocessor(void)
{
    gfy_piece pieces[40];
    size_t each = 512 * KIB + 5;
    for (int upward = 0; upward < 2; upward++) {
        struct scene scene = begin((COUNT_OF(pieces) + 1) * each, 1, upward);
        uint8_t *to = (upward ? scene.device : scene.host).data;
        uint8_t *from = (upward ? scene.host : scene.device).data;
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            pieces[i] = (gfy_piece){to + (i + 1) * each, from + (i + 1) * each, each};
        CHECK_OK(gfy_copy_batch(scene.engine, pieces, COUNT_OF(pieces), scene.streams[0]));
        for (size_t half = 0; half < 512; half += 256)
            CHECK_OK(gfy_copy_3d(scene.engine, to + half, (gfy_pitch){512, 0}, from + half,
                                 (gfy_pitch){512, 0}, (gfy_extent){256, 1025, 1},
                                 scene.streams[0]));
        finish(&scene);
    }
}

const struct test_case resident_cases[] = {
    BESIDE_A_KERNEL(a_thousand_queued_copies_need_no_multiprocessor),
    BESIDE_A_KERNEL(twelve_queued_gibibytes_need_no_multiprocessor),
    BESIDE_A_KERNEL(copies_on_32_streams_need_no_multiprocessor),
    BESIDE_A_KERNEL(a_wide_box_and_a_batch_of_large_pieces_need_no_multiprocessor),
    TEST_END,
};
