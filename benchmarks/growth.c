/* Time and memory at a usual size, and at ten and a hundred times that.
 *
 *     benchmark_growth [--quick]
 */
#include "base/number.h"
#include "cuda/driver.h"
#include "os/clock.h"
#include "os/usage.h"

#include <gpuferry.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURNS 5
#define PIECE_BYTES ((size_t)256)
#define TENSOR_ROWS ((size_t)16)
#define TENSOR_COLUMNS ((size_t)32)
#define LARGE_TENSOR_ROWS ((size_t)1024)
#define GRAPH_COPY_BYTES (64 * KIB)
#define PIN_BYTES (32 * KIB)
#define USUAL_SLOTS 8
#define FRAME_TIMEOUT_MS 10000
/* A prime above any count, so that multiplying by it permutes the pieces. */
#define SHUFFLE UINT64_C(2654435761)

/* One subject at one size. Each has a process to itself, so that it finds no memory to reuse. */
struct trial {
    gfy_engine *engine;
    size_t size;
    size_t turns;
    uint64_t began_ns, time_ns[TURNS];
    size_t resident_bytes, grown_bytes; /* before the first turn, and within it */
};

static void fail(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

static void check(gfy_status status)
{
    if (status != GFY_OK)
        fail(gfy_last_error());
}

/* Touched, so that it does not count as growth. */
static void *allocate(size_t bytes)
{
    unsigned char *memory = malloc(bytes);
    if (!memory)
        fail("out of memory");
    for (size_t i = 0; i < bytes; i++)
        memory[i] = (unsigned char)(i * SHUFFLE >> 24);
    return memory;
}

static bool next_turn(struct trial *trial)
{
    if (trial->began_ns)
        trial->time_ns[trial->turns++] = os_clock_ns() - trial->began_ns;
    else
        trial->resident_bytes = os_usage_resident_bytes();
    trial->began_ns = os_clock_ns();
    return trial->turns < TURNS;
}

/* Called where a turn holds the most. */
static void weigh(struct trial *trial)
{
    if (trial->turns == 0)
        trial->grown_bytes =
            size_max(os_usage_resident_bytes(), trial->resident_bytes) - trial->resident_bytes;
}

static void copy_batch(struct trial *trial)
{
    size_t count = trial->size;
    char *sent = allocate(2 * count * PIECE_BYTES);
    char *received = allocate(count * PIECE_BYTES);
    gfy_piece *pieces = allocate(count * sizeof *pieces);
    void *device = NULL;
    check(gfy_alloc(trial->engine, GFY_MEMORY_DEVICE, 0, count * PIECE_BYTES, &device));
    for (size_t i = 0; i < count; i++)
        pieces[i] = (gfy_piece){(char *)device + i * PIECE_BYTES,
                                sent + i * SHUFFLE % count * 2 * PIECE_BYTES, PIECE_BYTES};
    while (next_turn(trial)) {
        check(gfy_copy_batch(trial->engine, pieces, count, NULL));
        weigh(trial);
        check(gfy_wait(trial->engine, NULL));
    }
    check(gfy_copy(trial->engine, received, device, count * PIECE_BYTES, NULL));
    check(gfy_wait(trial->engine, NULL));
    for (size_t i = 0; i < count; i++)
        if (memcmp(received + i * PIECE_BYTES, pieces[i].src, PIECE_BYTES) != 0)
            fail("a piece has wrong bytes");
    free(pieces);
    free(received);
    free(sent);
}

static void check_transposed(const float *received, const uint16_t *sent, size_t rows,
                             size_t columns)
{
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++)
            if (received[column * rows + row] != (float)sent[row * columns + column])
                fail("a tensor has a wrong element");
}

/* Uploads matrices of uint16 in one batch, each transposed and converted to float32. */
static void upload_matrices(struct trial *trial, size_t count, size_t rows, size_t columns)
{
    size_t elements = rows * columns;
    size_t device_bytes = count * elements * sizeof(float);
    const int64_t shape[] = {(int64_t)columns, (int64_t)rows};
    const int64_t transposed[] = {1, (int64_t)columns};
    uint16_t *sent = allocate(count * elements * sizeof *sent);
    float *received = allocate(device_bytes);
    gfy_tensor *dsts = allocate(2 * count * sizeof *dsts);
    gfy_tensor *srcs = dsts + count;
    void *device = NULL;
    check(gfy_alloc(trial->engine, GFY_MEMORY_DEVICE, 0, device_bytes, &device));
    for (size_t i = 0; i < count; i++) {
        uint16_t *matrix = sent + i * SHUFFLE % count * elements;
        srcs[i] = (gfy_tensor){matrix, {GFY_TYPE_UINT, 16, 1, 0}, 2, shape, transposed, 0};
        dsts[i] = (gfy_tensor){
            (float *)device + i * elements, {GFY_TYPE_FLOAT, 32, 1, 0}, 2, shape, NULL, 0};
    }
    while (next_turn(trial)) {
        check(gfy_copy_tensors(trial->engine, dsts, srcs, count, GFY_CONVERT, NULL));
        weigh(trial);
        check(gfy_wait(trial->engine, NULL));
    }
    check(gfy_copy(trial->engine, received, device, device_bytes, NULL));
    check(gfy_wait(trial->engine, NULL));
    for (size_t i = 0; i < count; i++)
        check_transposed(received + i * elements, srcs[i].data, rows, columns);
    free(dsts);
    free(received);
    free(sent);
}

static void batch_of_tensors(struct trial *trial)
{
    upload_matrices(trial, trial->size, TENSOR_ROWS, TENSOR_COLUMNS);
}

static void one_tensor(struct trial *trial)
{
    upload_matrices(trial, 1, LARGE_TENSOR_ROWS,
                    trial->size * MIB / sizeof(uint16_t) / LARGE_TENSOR_ROWS);
}

/* The library has no call that makes a stream or a graph, so these come from the driver. */
static CUstream open_stream(struct cuda_driver *cuda)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    CUstream stream = NULL;
    check(cuda_driver_load(cuda));
    check(CUDA_CALL(cuda, cuDeviceGet, &device, 0));
    check(CUDA_CALL(cuda, cuDevicePrimaryCtxRetain, &context, device));
    check(CUDA_CALL(cuda, cuCtxSetCurrent, context));
    check(CUDA_CALL(cuda, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

/* A turn captures the uploads, instantiates the graph, launches it once and destroys it. */
static void copies_in_a_graph(struct trial *trial)
{
    struct cuda_driver cuda = {0};
    CUstream stream = open_stream(&cuda);
    size_t bytes = trial->size * GRAPH_COPY_BYTES;
    char *sent = allocate(bytes);
    char *received = allocate(bytes);
    void *device = NULL;
    check(gfy_alloc(trial->engine, GFY_MEMORY_DEVICE, 0, bytes, &device));
    while (next_turn(trial)) {
        CUgraph graph = NULL;
        CUgraphExec launchable = NULL;
        check(CUDA_CALL(&cuda, cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        for (size_t at = 0; at < bytes; at += GRAPH_COPY_BYTES)
            check(
                gfy_copy(trial->engine, (char *)device + at, sent + at, GRAPH_COPY_BYTES, stream));
        check(CUDA_CALL(&cuda, cuStreamEndCapture, stream, &graph));
        check(CUDA_CALL(&cuda, cuGraphInstantiateWithFlags, &launchable, graph, 0));
        check(CUDA_CALL(&cuda, cuGraphLaunch, launchable, stream));
        weigh(trial);
        check(gfy_wait(trial->engine, stream));
        check(CUDA_CALL(&cuda, cuGraphExecDestroy, launchable));
        check(CUDA_CALL(&cuda, cuGraphDestroy, graph));
    }
    memset(received, 0, bytes);
    check(gfy_copy(trial->engine, received, device, bytes, stream));
    check(gfy_wait(trial->engine, stream));
    if (memcmp(received, sent, bytes) != 0)
        fail("a copy in the graph has wrong bytes");
    check(CUDA_CALL(&cuda, cuStreamDestroy, stream));
    free(received);
    free(sent);
}

static void pin_and_unpin(struct trial *trial)
{
    char *memory = allocate(2 * trial->size * PIN_BYTES);
    gfy_pinned **pins = allocate(trial->size * sizeof(gfy_pinned *));
    while (next_turn(trial)) {
        for (size_t i = 0; i < trial->size; i++)
            check(gfy_pin(trial->engine, memory + 2 * i * PIN_BYTES, PIN_BYTES, 0, &pins[i]));
        weigh(trial);
        for (size_t i = 0; i < trial->size; i++)
            check(gfy_unpin(pins[i]));
    }
    free(pins);
    free(memory);
}

/* Opens a ring, takes a frame for each slot, and closes it. */
static void go_round(struct trial *trial, size_t slots, size_t frame_mib)
{
    char source[64];
    snprintf(source, sizeof source, "pattern,bytes=%zuMiB,fps=0", frame_mib);
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = slots;
    while (next_turn(trial)) {
        gfy_capture *capture = NULL;
        check(gfy_capture_open(trial->engine, source, &options, &capture));
        for (size_t i = 0; i < slots; i++) {
            const gfy_frame *frame = NULL;
            check(gfy_capture_next(capture, &frame, FRAME_TIMEOUT_MS, NULL));
            check(gfy_capture_release(capture, frame, NULL));
        }
        weigh(trial);
        check(gfy_capture_close(capture));
    }
}

static void ring_of_slots(struct trial *trial)
{
    go_round(trial, trial->size, 1);
}

static void ring_of_frames(struct trial *trial)
{
    go_round(trial, USUAL_SLOTS, trial->size);
}

static const struct subject {
    const char *unit;
    size_t usual_size;
    void (*run)(struct trial *trial);
    uint64_t open_flags;
} subjects[] = {
    {"shuffled pieces of 256 B in a batch", 4096, copy_batch, 0},
    {"transposed and converted tensors of 1 KiB in a batch", 30, batch_of_tensors,
     GFY_OPEN_TENSOR_KERNELS},
    {"MiB in one transposed and converted tensor", 1, one_tensor, GFY_OPEN_TENSOR_KERNELS},
    {"copies of 64 KiB in a graph", 10, copies_in_a_graph, 0},
    {"pins of 32 KiB", 100, pin_and_unpin, 0},
    {"slots of 1 MiB in a ring", USUAL_SLOTS, ring_of_slots, 0},
    {"MiB in each frame of a ring", 1, ring_of_frames, 0}};

static int compare_times(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void run_trial(const struct subject *subject, size_t size)
{
    struct trial trial = {.size = size};
    gfy_options options = GFY_OPTIONS_INIT;
    options.flags = subject->open_flags;
    check(gfy_open(&options, &trial.engine));
    subject->run(&trial);
    check(gfy_close(trial.engine));
    qsort(trial.time_ns, TURNS, sizeof *trial.time_ns, compare_times);
    uint64_t median_ns = trial.time_ns[TURNS / 2];
    printf("%10.2f ms %9.2f MiB %8zu %s\n", (double)median_ns / OS_MILLISECOND,
           (double)trial.grown_bytes / MIB, size, subject->unit);
}

static bool run_in_child(const struct subject *subject, size_t size)
{
    pid_t child = fork();
    if (child == 0) {
        run_trial(subject, size);
        exit(0);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
    bool quick = argc == 2 && strcmp(argv[1], "--quick") == 0;
    if (argc > 1 && !quick) {
        fprintf(stderr, "Usage: %s [--quick]\n", argv[0]);
        return 2;
    }
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        for (size_t times = 1; times <= (quick ? 1 : 100); times *= 10)
            if (!run_in_child(&subjects[i], subjects[i].usual_size * times))
                fail("the benchmark did not finish");
    return 0;
}
