/* Memory for other cards, and the direct route. A kernel plays the card. */
#include "capture/place_cuda.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define DIRECT "fed,bytes=100000,memory=rdma"

static void rdma_memory_is_aligned_and_synchronous(void)
{
    void *addresses[3];
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        size_t bytes = 1 + i * 70000;
        CHECK_OK(gfy_alloc(place_engine(), GFY_MEMORY_RDMA, 0, bytes, &addresses[i]));
        CHECK_EQUAL((uintptr_t)addresses[i] % (64 * KIB), 0);
        unsigned synchronous = 0;
        CU(cuPointerGetAttributes, 1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_SYNC_MEMOPS},
           &(void *){&synchronous}, cuda_address(addresses[i]));
        CHECK(synchronous);
        CU(cuMemsetD8Async, cuda_address(addresses[i]), 0, size_round_up(bytes, 64 * KIB), NULL);
    }
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        CHECK_OK(gfy_free(place_engine(), addresses[i]));
}

static void a_range_is_exported_as_a_dma_buf(void)
{
    gfy_engine *engine = place_engine();
    char *address;
    int descriptor;
    CHECK_OK(gfy_alloc(engine, GFY_MEMORY_RDMA, 0, 200000, (void **)&address));
    CHECK_OK(gfy_rdma_export(engine, address + 64 * KIB, 5000, &descriptor));
    CHECK_EQUAL(lseek(descriptor, 0, SEEK_END), size_round_up(5000, (size_t)sysconf(_SC_PAGESIZE)));
    CHECK_OK(gfy_rdma_flush(engine, address + 77));
    CHECK(close(descriptor) == 0);

    CHECK_ERROR(gfy_rdma_export(engine, address + 1, 1, &descriptor), GFY_ERROR_ARGUMENT, "page");
    CHECK_EQUAL(descriptor, -1);
    CHECK_STATUS(gfy_rdma_export(engine, address, 0, &descriptor), GFY_ERROR_ARGUMENT);
    CHECK_STATUS(gfy_rdma_export(engine, address, GIB, &descriptor), GFY_ERROR_ARGUMENT);
    CHECK_STATUS(gfy_rdma_export(engine, address, 1, NULL), GFY_ERROR_ARGUMENT);
    CHECK_ERROR(gfy_rdma_flush(engine, &descriptor), GFY_ERROR_ARGUMENT, "not GPU memory");
    CHECK_STATUS(gfy_rdma_flush(engine, NULL), GFY_ERROR_ARGUMENT);
    CHECK_OK(gfy_free(engine, address));
}

static void a_driver_without_dma_bufs_says_what_it_needs(void)
{
    void *address;
    int descriptor;
    CHECK_OK(gfy_alloc(place_engine(), GFY_MEMORY_RDMA, 0, 1, &address));
    CHECK_ERROR(gfy_rdma_export(place_engine(), address, 1, &descriptor), GFY_ERROR_UNSUPPORTED,
                "open kernel modules");
}

static gfy_commit write_directly(gfy_capture *capture, uint64_t id)
{
    gfy_commit commit = {
        .size = sizeof commit, .offset = id % 3 * 64, .bytes = 90000, .sequence = id};
    commit.buffer = fixture_take(capture);
    gpu_fill((char *)commit.buffer + commit.offset, commit.bytes, id, gpu_fixture_stream());
    CU(cuStreamSynchronize, gpu_fixture_stream());
    return commit;
}

static void direct_frames_are_used_where_they_were_written(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 3, GFY_CAPTURE_EVERY);
    CHECK_STRING(fixture_describe(capture)->route_name, "direct");
    for (uint64_t id = 1; id < 10; id++) {
        gfy_commit commit = write_directly(capture, id);
        CHECK_EQUAL((uintptr_t)commit.buffer % (64 * KIB), 0);
        CHECK_OK(gfy_feed_commit(capture, &commit));
        const gfy_frame *frame = fixture_next(capture);
        CHECK(frame->address == (char *)commit.buffer + commit.offset && !frame->host);
        place_check(frame, id);
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_capture_close(capture));
}

static void a_gpu_that_does_not_order_writes_is_flushed_for_each_frame(void)
{
    direct_frames_are_used_where_they_were_written();
    CHECK_AT_LEAST(gpu_emulator()->calls_of("cuFlushGPUDirectRDMAWrites"), 9);
}

static void a_card_whose_writes_vanish_delivers_nothing(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 0, GFY_CAPTURE_EVERY);
    gfy_commit commit = {.size = sizeof commit, .offset = 70000, .bytes = 100};
    commit.buffer = fixture_take(capture);
    CHECK_ERROR(gfy_feed_commit(capture, &commit), GFY_ERROR_UNSUPPORTED, "did not arrive");
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_UNSUPPORTED, "gpuferry doctor");
    CHECK_OK(gfy_capture_close(capture));
}

static void a_direct_frame_is_recorded_as_it_was_before_the_kernels(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 2, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_OK(
        gfy_recorder_open(capture, scratch_path("direct").text, GFY_RECORD_OVERWRITE, &recorder));
    for (uint64_t id = 0; id < 8; id++) {
        gfy_commit commit = write_directly(capture, id);
        CHECK_OK(gfy_feed_commit(capture, &commit));
        const gfy_frame *frame = fixture_next(capture);
        gpu_delay(1000000, place_stream());
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        gpu_mix(frame->address, frame->bytes, 99, place_stream());
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
    capture = fixture_open(scratch_replay("direct").text, 0, GFY_CAPTURE_EVERY);
    for (uint64_t id = 0; id < 8; id++)
        fixture_consume(capture, id);
    CHECK_OK(gfy_capture_close(capture));
}

static const gfy_frame *pass_directly(gfy_capture *capture, uint64_t id)
{
    gfy_commit commit = write_directly(capture, id);
    CHECK_OK(gfy_feed_commit(capture, &commit));
    return fixture_next(capture);
}

/* Closes both, and checks that the recording holds this frame alone. */
static void check_recorded(gfy_capture *capture, gfy_recorder *recorder, const char *name,
                           uint64_t id)
{
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
    capture = fixture_open(scratch_replay(name).text, 0, GFY_CAPTURE_EVERY);
    fixture_consume(capture, id);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_record_that_the_driver_refused_can_be_tried_again(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 2, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_OK(gfy_recorder_open(capture, scratch_path("again").text, 0, &recorder));
    const gfy_frame *frame = pass_directly(capture, 5);
    gpu_emulator()->fail((struct emulator_failure){.nth = 1, .only = "cuMemcpyDtoHAsync"});
    CHECK_STATUS(gfy_record(recorder, frame, place_stream()), GFY_ERROR_NO_MEMORY);
    CHECK_OK(gfy_record(recorder, frame, place_stream()));
    fixture_release(capture, frame);
    check_recorded(capture, recorder, "again", 5);
}

/* A recorder fails on the first frame and is closed. The gate still holds the second's copy. */
static struct gate fail_to_record(gfy_capture *capture, const gfy_frame *refused,
                                  const gfy_frame *skipped, CUstream held)
{
    gfy_recorder *recorder;
    struct rlimit before;
    CHECK_OK(
        gfy_recorder_open(capture, scratch_path("failed").text, GFY_RECORD_OVERWRITE, &recorder));
    CHECK(getrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, before.rlim_max}) == 0);
    struct gate first = gate_close(held);
    CHECK_OK(gfy_record(recorder, refused, held));
    struct gate second = gate_close(held);
    CHECK_OK(gfy_record(recorder, skipped, held));
    gate_open(first);
    gfy_status status = gfy_recorder_close(recorder);
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK_STATUS(status, GFY_ERROR_IO);
    return second;
}

static void a_slot_is_not_refilled_under_a_failed_recorders_copy(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 2, GFY_CAPTURE_EVERY);
    const gfy_frame *refused = pass_directly(capture, 0);
    const gfy_frame *skipped = pass_directly(capture, 1);
    CUstream held = gpu_stream();
    struct gate gate = fail_to_record(capture, refused, skipped, held);
    fixture_release(capture, skipped);
    void *buffer;
    CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, 20), GFY_ERROR_TIMEOUT);
    gate_open(gate);
    fixture_take(capture);
    fixture_release(capture, refused);
    CHECK_OK(gfy_capture_close(capture));
    CU(cuStreamDestroy, held);
}

/* A second copy, in another stream, would overtake the first and leave the slot busy for ever. */
static void a_frame_that_a_failed_recorder_skipped_is_read_back_once(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 2, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    const gfy_frame *refused = pass_directly(capture, 0);
    const gfy_frame *skipped = pass_directly(capture, 1);
    CUstream held = gpu_stream();
    struct gate second = fail_to_record(capture, refused, skipped, held);
    CHECK_OK(gfy_recorder_open(capture, scratch_path("skipped").text, 0, &recorder));
    uint64_t copies = gpu_emulator()->calls_of("cuMemcpyDtoHAsync");
    CHECK_OK(gfy_record(recorder, skipped, place_stream()));
    CHECK_EQUAL(gpu_emulator()->calls_of("cuMemcpyDtoHAsync"), copies);
    gate_open(second);
    fixture_release(capture, refused);
    fixture_release(capture, skipped);
    check_recorded(capture, recorder, "skipped", 1);
    CU(cuStreamDestroy, held);
}

static void a_recorder_closes_after_a_gpu_fault(void)
{
    gfy_capture *capture = fixture_open(DIRECT, 2, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_OK(gfy_recorder_open(capture, scratch_path("fault").text, 0, &recorder));
    const gfy_frame *frame = pass_directly(capture, 0);
    struct gate gate = gate_close(place_stream());
    gpu_fault(place_stream());
    CHECK_OK(gfy_record(recorder, frame, place_stream()));
    fixture_release(capture, frame);
    gate_open(gate);
    CHECK_STATUS(gfy_recorder_close(recorder), GFY_ERROR_GPU_FAULT);
    CHECK_OK(gfy_capture_close(capture));
    size_t bytes;
    free(scratch_read("fault.raw", &bytes));
    CHECK_EQUAL(bytes, 0);
}

static void check_falls_back(gfy_status refusal, const char *words)
{
    void *address;
    gfy_capture *capture;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.require_direct = 1;
    place_engine();
    uint64_t device_bytes = gpu_counts().device_bytes;
    CHECK_ERROR(gfy_alloc(place_engine(), GFY_MEMORY_RDMA, 0, MIB, &address), refusal, words);
    CHECK_ERROR(place_open(DIRECT, &options, &capture), GFY_ERROR_UNSUPPORTED, words);
    CHECK_EQUAL(gpu_counts().device_bytes, device_bytes);
    capture = fixture_open(DIRECT, 0, GFY_CAPTURE_EVERY);
    CHECK_STRING(fixture_describe(capture)->route_name, "pinned");
    CHECK_CONTAINS(fixture_describe(capture)->reason, words);
    fixture_feed(capture, 0);
    fixture_consume(capture, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_ring_larger_than_bar1_falls_back_with_both_sizes(void)
{
    check_falls_back(GFY_ERROR_NO_MEMORY, "524288 bytes free, and 1048576 were asked for");
}

static void a_gpu_without_rdma_falls_back(void)
{
    check_falls_back(GFY_ERROR_UNSUPPORTED, "no GPUDirect RDMA");
}

static void the_real_bar1_is_known(void)
{
    void *address;
    CHECK_ERROR(gfy_alloc(place_engine(), GFY_MEMORY_RDMA, 0, 4096 * GIB, &address),
                GFY_ERROR_NO_MEMORY, "BAR1");
}

const struct test_case rdma_cases[] = {
    TEST(rdma_memory_is_aligned_and_synchronous),
    TEST(a_range_is_exported_as_a_dma_buf),
    TEST(direct_frames_are_used_where_they_were_written),
    TEST(a_card_whose_writes_vanish_delivers_nothing),
    TEST(a_direct_frame_is_recorded_as_it_was_before_the_kernels),
    TEST_WITH(a_record_that_the_driver_refused_can_be_tried_again, .emulated_only = true),
    TEST_WITH(a_slot_is_not_refilled_under_a_failed_recorders_copy, .emulated_only = true),
    TEST_WITH(a_frame_that_a_failed_recorder_skipped_is_read_back_once, .emulated_only = true),
    TEST_WITH(the_real_bar1_is_known, .real_only = true),
    TEST_WITH(a_recorder_closes_after_a_gpu_fault, .isolated = true),
    TEST_WITH(a_driver_without_dma_bufs_says_what_it_needs, .machine = "dma-buf=no"),
    TEST_WITH(a_gpu_that_does_not_order_writes_is_flushed_for_each_frame,
              .machine = "rdma=unordered"),
    TEST_WITH(a_ring_larger_than_bar1_falls_back_with_both_sizes, .machine = "bar1=512KiB"),
    TEST_WITH(a_gpu_without_rdma_falls_back, .machine = "rdma=no"),
    TEST_END,
};
