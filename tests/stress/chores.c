/* Every other kind of transfer, and the CUDA calls that wait for the whole GPU. */
#include "stress/chores.h"

#include "kernels/workloads.h"
#include "os/process.h"
#include "os/thread.h"
#include "support/array.h"
#include "tensor/sample.h"

#include <stdio.h>

#define SMALL_BYTES (300 * KIB)
#define FRAMES 12

/* Synchronising a context spoils its graph captures, as does unloading a module under
 * compute-sanitizer, so an application keeps them apart. */
static os_mutex capturing;

static void finish(struct rig rig, struct mirror *mirrors, size_t count)
{
    rig_wait(rig);
    for (size_t i = 0; i < count; i++) {
        CHECK_MIRROR(&mirrors[i]);
        mirror_free(&mirrors[i]);
    }
}

static void copy_in_a_circle(struct rig rig, struct mirror *mirrors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct mirror *dst = &mirrors[(i + 1) % count];
        mirror_copy_all(rig, dst, &mirrors[i]);
        mirror_random_box(rig, &mirrors[i], dst);
        mirror_random_batch(rig, (struct batch_plan){dst, &mirrors[i], 1, 1, 200, 4 * KIB});
    }
    finish(rig, mirrors, count);
}

/* On a real GPU, larger than any ring. */
static void copy_much(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    size_t bytes = test_scale(40 * MIB, 3 * MIB, SMALL_BYTES);
    struct mirror mirrors[] = {mirror_make(BUFFER_PAGEABLE, bytes),
                               mirror_make(BUFFER_DEVICE, bytes)};
    copy_in_a_circle(rig, mirrors, COUNT_OF(mirrors));
}

static void copy_between_contexts(struct rig rig, const CUcontext contexts[2])
{
    struct mirror mirrors[3] = {mirror_make(BUFFER_PAGEABLE, SMALL_BYTES),
                                mirror_make(BUFFER_DEVICE, SMALL_BYTES)};
    CU(cuCtxSetCurrent, contexts[1]);
    mirrors[2] = mirror_make(BUFFER_DEVICE, SMALL_BYTES);
    CU(cuCtxSetCurrent, contexts[0]);
    copy_in_a_circle(rig, mirrors, COUNT_OF(mirrors));
}

static void copy_arrays(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    struct array array = array_make(4, 50, 30, 10);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, SMALL_BYTES);
    for (int i = 0; i < 8; i++)
        array_random_copy(rig, &array, &host, i % 2);
    finish(rig, &host, 1);
    CHECK_ARRAY(&array);
    array_free(&array);
}

static void copy_through_pins(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    struct mirror mirrors[] = {mirror_make(BUFFER_PAGEABLE, SMALL_BYTES),
                               mirror_make(BUFFER_DEVICE, SMALL_BYTES)};
    gfy_pinned *pins[3];
    for (size_t i = 0; i < COUNT_OF(pins); i++) {
        size_t bytes = random_size(SMALL_BYTES);
        uint8_t *start = mirrors[0].buffer.data + test_random_below(SMALL_BYTES - bytes + 1);
        CHECK_OK(gfy_pin(rig.engine, start, bytes, 0, &pins[i]));
    }
    for (size_t i = 0; i < COUNT_OF(pins); i++) {
        mirror_random_span(rig, &mirrors[i % 2], &mirrors[!(i % 2)]);
        CHECK_OK(gfy_unpin(pins[i]));
    }
    finish(rig, mirrors, COUNT_OF(mirrors));
}

static void copy_through_a_file(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    char path[64];
    gfy_file *file = NULL;
    uint64_t seed = test_random();
    uint64_t offset = test_random_below(SMALL_BYTES);
    size_t bytes = random_size(test_scale(16 * MIB, MIB, SMALL_BYTES));
    struct buffer written = buffer_filled(BUFFER_DEVICE, bytes, seed);
    struct buffer read = buffer_filled(seed % 2 ? BUFFER_DEVICE : BUFFER_PAGEABLE, bytes, ~seed);
    snprintf(path, sizeof path, "stress-%llu.tmp", (unsigned long long)os_process_id());
    CHECK_OK(
        gfy_file_open(rig.engine, path, GFY_FILE_READ | GFY_FILE_WRITE | GFY_FILE_CREATE, &file));
    CHECK_OK(gfy_write(file, written.data, bytes, offset, rig.stream));
    CHECK_OK(gfy_read(file, read.data, bytes, offset, rig.stream));
    rig_wait(rig);
    CHECK_OK(gfy_file_close(file));
    CHECK_EQUAL(remove(path), 0);
    CHECK_BUFFER(&read, seed);
    buffer_free(&written);
    buffer_free(&read);
}

static void capture_frames(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    gfy_capture *capture = NULL;
    CHECK_OK(gfy_capture_open(rig.engine, "pattern,bytes=40000,fps=0", NULL, &capture));
    for (uint64_t number = 0; number < FRAMES; number++) {
        const gfy_frame *frame = NULL;
        CHECK_OK(gfy_capture_next(capture, &frame, -1, rig.stream));
        CHECK_EQUAL(frame->sequence, number);
        gpu_check(frame->address, frame->bytes, number, rig.stream);
        CHECK_OK(gfy_capture_release(capture, frame, rig.stream));
    }
    rig_wait(rig);
    CHECK_EQUAL(gpu_mismatches(), 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void begin_graph(struct rig rig)
{
    os_mutex_lock(&capturing);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

/* The instance is destroyed at once, and so lives only until its launch is over. */
static CUgraph launch_graph(struct rig rig)
{
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CU(cuStreamEndCapture, rig.stream, &graph);
    os_mutex_unlock(&capturing);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CU(cuGraphLaunch, runnable, rig.stream);
    CU(cuGraphExecDestroy, runnable);
    return graph;
}

static void replay_a_graph(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    enum buffer_kind kind = test_random_below(3) ? BUFFER_PAGEABLE : BUFFER_PINNED;
    struct mirror mirrors[] = {mirror_make(kind, SMALL_BYTES),
                               mirror_make(BUFFER_DEVICE, SMALL_BYTES)};
    begin_graph(rig);
    mirror_random_span(rig, &mirrors[1], &mirrors[0]);
    mirror_random_span(rig, &mirrors[0], &mirrors[1]);
    CUgraph graph = launch_graph(rig);
    finish(rig, mirrors, COUNT_OF(mirrors));
    CU(cuGraphDestroy, graph);
}

/* Up, across the GPU or into the other context, and down, as calls or from a graph. */
static void convert_tensors(struct rig rig, const CUcontext contexts[2])
{
    size_t bytes = test_scale(16 * MIB, SMALL_BYTES, SMALL_BYTES / 4);
    bool in_graph = !test_random_below(3);
    struct shape shape = random_shape(bytes / 40);
    struct mirror mirrors[4];
    struct sample samples[COUNT_OF(mirrors)];
    for (size_t i = 0; i < COUNT_OF(mirrors); i++) {
        CU(cuCtxSetCurrent, contexts[i == 2 && !in_graph && test_random_below(2)]);
        mirrors[i] = sample_mirror(i % 3 ? BUFFER_DEVICE : BUFFER_PAGEABLE, bytes);
        samples[i] = random_sample(&mirrors[i], 0, bytes, random_convertible_type(), shape, !i);
    }
    CUgraph graph = NULL;
    if (in_graph)
        begin_graph(rig);
    for (size_t i = 1; i < COUNT_OF(mirrors); i++)
        sample_copy(rig, samples[i], samples[i - 1]);
    if (in_graph)
        graph = launch_graph(rig);
    finish(rig, mirrors, COUNT_OF(mirrors));
    if (in_graph)
        CU(cuGraphDestroy, graph);
}

static void load_and_synchronize(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CU(cuModuleLoadData, &module, workloads_ptx);
    CU(cuModuleGetFunction, &kernel, module, "workload_delay");
    CU(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, rig.stream,
       (void *[]){&(struct workload_delay_task){0}}, NULL);
    os_mutex_lock(&capturing);
    gpu_synchronize();
    CU(cuModuleUnload, module);
    os_mutex_unlock(&capturing);
}

static void allocate_and_free(struct rig rig, const CUcontext contexts[2])
{
    (void)contexts;
    void *pinned = NULL;
    void *device = NULL;
    size_t bytes = random_size(SMALL_BYTES);
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_PINNED, 0, bytes, &pinned));
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 0, bytes, &device));
    gpu_fill(device, bytes, bytes, rig.stream);
    CHECK_OK(gfy_copy(rig.engine, pinned, device, bytes, rig.stream));
    CHECK_OK(gfy_free(rig.engine, device));
    CHECK_PATTERN(pinned, bytes, bytes);
    CHECK_OK(gfy_free(rig.engine, pinned));
}

const struct chore chores[] = {
    {"large copies", copy_much},       {"two contexts", copy_between_contexts},
    {"arrays", copy_arrays},           {"pins", copy_through_pins},
    {"files", copy_through_a_file},    {"captures", capture_frames},
    {"conversions", convert_frames},   {"GenTL", match_gentl_frames},
    {"serving", serve_frames},         {"graphs", replay_a_graph},
    {"modules", load_and_synchronize}, {"allocations", allocate_and_free},
    {"tensors", convert_tensors}};
const size_t chore_count = COUNT_OF(chores);
