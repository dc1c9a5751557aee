/* How much can be queued behind a gate before the caller blocks. */
#include "driver/conformance.h"
#include "os/clock.h"

#define QUEUE_ENTRIES 1021
#define CHANNELS 4
#define MAX_STREAMS 16
#define MAX_ROUNDS (6 * QUEUE_ENTRIES)
/* Large enough that the driver gives it to a copy engine. */
#define COPY_BYTES (128 * KIB)

/* What each round queues, in this order. */
enum {
    OPERATION = 1,
    BATCH = 2,
    UPLOAD = 4,
    DOWNLOAD = 8,
    KERNEL = 16,
    EVENTS = 32
};

struct flood {
    unsigned calls;
    CUstream streams[MAX_STREAMS];
    int stream_count;
    CUdeviceptr word, device;
    uint8_t *host;
    CUevent event;
    atomic_int rounds;
};

static void queue_round(const struct flood *flood, int turn)
{
    CUstream stream = flood->streams[turn];
    CUdeviceptr device = flood->device + (size_t)turn * COPY_BYTES;
    uint8_t *host = flood->host + (size_t)turn * COPY_BYTES;
    CUstreamBatchMemOpParams write = {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, flood->word}};
    if (flood->calls & (OPERATION | BATCH))
        CU(cuStreamBatchMemOp, stream, flood->calls & BATCH ? 3 : 1,
           (CUstreamBatchMemOpParams[]){write, write, write}, 0);
    /* On the emulated GPU a few bytes take the same entry, and far less time. */
    size_t bytes = test_on_real_gpu() ? COPY_BYTES : 8;
    if (flood->calls & UPLOAD)
        CU(cuMemcpyHtoDAsync, device, host, bytes, stream);
    if (flood->calls & DOWNLOAD)
        CU(cuMemcpyDtoHAsync, host, device, bytes, stream);
    if (flood->calls & KERNEL)
        gpu_delay(0, stream);
    if (flood->calls & EVENTS) {
        CU(cuEventRecord, flood->event, stream);
        CU(cuStreamWaitEvent, stream, flood->event, 0);
    }
}

static CUresult queue_rounds(void *argument)
{
    struct flood *flood = argument;
    for (; flood->rounds < MAX_ROUNDS; flood->rounds++)
        queue_round(flood, flood->rounds % flood->stream_count);
    return CUDA_SUCCESS;
}

static void await_blocking(const struct flood *flood, uint64_t waits_before)
{
    if (test_on_real_gpu())
        os_clock_sleep_ns(500 * OS_MILLISECOND);
    else
        AWAIT(gpu_counts().full_queue_waits > waits_before || flood->rounds == MAX_ROUNDS);
}

/* How many entries a round must take, in quarters of one, to block the caller when it does if all
 * shared one queue. The rounds go to the streams in turn. */
static int quarter_entries(unsigned calls, int stream_count)
{
    struct buffer host = buffer_make(BUFFER_PINNED, MAX_STREAMS * COPY_BYTES, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, MAX_STREAMS * COPY_BYTES, 0);
    struct flood flood = {.calls = calls,
                          .stream_count = stream_count,
                          .word = gate_make().device_word,
                          .device = cuda_address(device.data),
                          .host = host.data,
                          .event = new_event()};
    struct gate gate = gate_make();
    /* Making a stream can wait for running kernels, such as a gate's. */
    for (int i = 0; i < stream_count; i++)
        flood.streams[i] = gpu_stream();
    for (int i = 0; i < stream_count; i++)
        gate_hold(gate, flood.streams[i]);
    struct errand errand;
    uint64_t waits = test_on_real_gpu() ? 0 : gpu_counts().full_queue_waits;
    errand_start(&errand, queue_rounds, &flood);
    await_blocking(&flood, waits);
    int rounds = flood.rounds;
    gate_open(gate);
    errand_finish(&errand);
    gpu_synchronize();
    buffer_free(&host);
    buffer_free(&device);
    return rounds ? (4 * QUEUE_ENTRIES + rounds / 2) / rounds : -1;
}

CONFORMANCE(a_batch_a_copy_and_a_kernel_take_one_entry_each)
{
    EXPECT(quarter_entries(OPERATION, 1), 4);
    EXPECT(quarter_entries(BATCH, 1), 4);
    EXPECT(quarter_entries(UPLOAD, 1), 4);
    EXPECT(quarter_entries(DOWNLOAD, 1), 4);
    EXPECT(quarter_entries(KERNEL, 1), 4);
    EXPECT(quarter_entries(BATCH | UPLOAD, 1), 8);
}

CONFORMANCE(records_and_event_waits_take_no_entry)
{
    EXPECT(quarter_entries(UPLOAD | EVENTS, 1), 4);
}

CONFORMANCE(the_streams_of_a_copy_channel_share_its_entries)
{
    EXPECT(quarter_entries(BATCH | UPLOAD, 2), 8 / 2);
    EXPECT(quarter_entries(BATCH | UPLOAD, CHANNELS), 8 / CHANNELS);
    EXPECT(quarter_entries(BATCH | UPLOAD, MAX_STREAMS), 8 / CHANNELS);
}

CONFORMANCE(kernels_take_no_entry_of_a_copy_channel)
{
    EXPECT(quarter_entries(UPLOAD | KERNEL, 1), 4);
}

CONFORMANCE(a_held_upload_holds_up_only_the_uploads_of_its_channel)
{
    struct buffer host = buffer_make(BUFFER_PINNED, (CHANNELS + 1) * COPY_BYTES, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, host.bytes, 0);
    struct flood flood = {.calls = UPLOAD, .device = cuda_address(device.data), .host = host.data};
    for (int i = 0; i <= CHANNELS; i++)
        flood.streams[i] = gpu_stream();
    struct gate gate = gate_close(flood.streams[0]);
    for (int i = 0; i < CHANNELS; i++)
        queue_round(&flood, i);
    flood.calls = DOWNLOAD | KERNEL;
    queue_round(&flood, CHANNELS);
    for (int i = 1; i <= CHANNELS; i++)
        CU(cuStreamSynchronize, flood.streams[i]);
    flood.calls = UPLOAD;
    queue_round(&flood, CHANNELS);
    os_clock_sleep_ns(20 * OS_MILLISECOND);
    /* The real driver need not hold this one, since it may choose another channel. */
    if (!test_on_real_gpu())
        EXPECT(DRIVER(cuStreamQuery, flood.streams[CHANNELS]), CUDA_ERROR_NOT_READY);
    gate_open(gate);
    gpu_synchronize();
}

const struct test_case queue_cases[] = {
    TEST(a_batch_a_copy_and_a_kernel_take_one_entry_each),
    TEST(records_and_event_waits_take_no_entry),
    TEST(the_streams_of_a_copy_channel_share_its_entries),
    TEST(kernels_take_no_entry_of_a_copy_channel),
    TEST(a_held_upload_holds_up_only_the_uploads_of_its_channel),
    TEST_END,
};
