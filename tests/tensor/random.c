/* Random shapes, strides and types, against the plain loop. Every other byte is a guard. */
#include "tensor/sample.h"

#define ELEMENT_ROOM 40
#define MAX_PAIRS 24

static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_DEVICE, BUFFER_DEVICE,
                                         BUFFER_PINNED, BUFFER_MANAGED};

struct arena {
    struct rig rig;
    size_t bytes;
    bool in_graph;
    struct mirror dsts[COUNT_OF(kinds)], srcs[COUNT_OF(kinds)];
};

/* The sources on the GPU are made in `sender`, if that is not NULL. */
static void arena_open(struct arena *arena, struct rig rig, size_t max_elements, CUcontext sender)
{
    *arena = (struct arena){rig, .bytes = max_elements * ELEMENT_ROOM};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool elsewhere = sender && kinds[i] == BUFFER_DEVICE;
        CUcontext popped;
        arena->dsts[i] = mirror_make(kinds[i], arena->bytes);
        if (elsewhere)
            CU(cuCtxPushCurrent, sender);
        arena->srcs[i] = sample_mirror(kinds[i], arena->bytes);
        if (elsewhere)
            CU(cuCtxPopCurrent, &popped);
    }
}

static void arena_close(struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        CHECK_MIRROR(&arena->dsts[i]);
        CHECK_MIRROR(&arena->srcs[i]);
        mirror_free(&arena->dsts[i]);
        mirror_free(&arena->srcs[i]);
    }
    rig_close(arena->rig);
}

static struct mirror *any(struct mirror *mirrors)
{
    return &mirrors[test_random_below(COUNT_OF(kinds))];
}

static void end_capture_and_launch_twice(CUstream stream)
{
    CUgraph graph;
    CUgraphExec instance;
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    CU(cuGraphLaunch, instance, stream);
    CU(cuGraphLaunch, instance, stream);
    CU(cuStreamSynchronize, stream);
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
}

/* Pair i has the ith share of each destination. */
static void copy_random_pairs(struct arena *arena, size_t count)
{
    struct sample dsts[MAX_PAIRS];
    struct sample srcs[MAX_PAIRS];
    gfy_tensor to[MAX_PAIRS];
    gfy_tensor from[MAX_PAIRS];
    size_t share = arena->bytes / count;
    for (size_t i = 0; i < count; i++) {
        gfy_type types[2];
        random_types(&types[0], &types[1]);
        struct shape shape = random_shape(share / ELEMENT_ROOM);
        dsts[i] = random_sample(any(arena->dsts), i * share, share, types[0], shape, false);
        srcs[i] = random_sample(any(arena->srcs), 0, arena->bytes, types[1], shape, true);
        to[i] = tensor_of(&dsts[i]);
        from[i] = tensor_of(&srcs[i]);
        model_copy(&dsts[i], &srcs[i]);
    }
    if (test_random_below(2))
        gpu_linger(arena->rig.stream);
    if (arena->in_graph)
        CU(cuStreamBeginCapture, arena->rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_OK(gfy_copy_tensors(arena->rig.engine, to, from, count, GFY_CONVERT, arena->rig.stream));
    if (arena->in_graph)
        end_capture_and_launch_twice(arena->rig.stream);
    rig_wait(arena->rig);
    for (size_t i = 0; i < (count == 1 ? 1 : COUNT_OF(kinds)); i++)
        CHECK_MIRROR(count == 1 ? dsts[0].mirror : &arena->dsts[i]);
}

static void copy_at_random(struct rig rig, size_t max_elements, size_t rounds, CUcontext sender)
{
    struct arena arena;
    arena_open(&arena, rig, max_elements, sender);
    for (size_t round = 0; round < rounds; round++) {
        test_note("round %zu", round);
        copy_random_pairs(&arena, round % 4 ? 1 : 1 + test_random_below(MAX_PAIRS));
    }
    arena_close(&arena);
}

static void small_tensors_of_any_layout_and_type_arrive(void)
{
    copy_at_random(rig_open(), 600, test_scale(2000, 200, 30), NULL);
}

/* These rings have 32 KiB, so each tensor goes round several times. */
static void tensors_larger_than_the_ring_arrive(void)
{
    copy_at_random(rig_with_options(false, 0), 40000, test_scale(200, 24, 4), NULL);
}

/* Only an engine with large slots splits them into stripes. */
static void tensors_that_many_workers_share_arrive(void)
{
    copy_at_random(rig_with(engine_open_with(32 * MIB, 4)), test_scale(1 << 20, 150000, 100000),
                   test_scale(24, 8, 2), NULL);
}

static void with_no_kernels_the_workers_do_it_all(void)
{
    copy_at_random(rig_with_options(true, 0), 2000, test_scale(300, 80, 16), NULL);
}

static void any_batch_can_be_captured(void)
{
    for (int no_kernels = 0; no_kernels < 2; no_kernels++) {
        struct arena arena;
        arena_open(&arena, rig_with_options(no_kernels, 0), no_kernels ? 1000 : 20000, NULL);
        arena.in_graph = true;
        for (size_t round = 0; round < test_scale(100, 24, 6); round++) {
            test_note("round %zu", round);
            copy_random_pairs(&arena, round % 2 ? 1 : 1 + test_random_below(MAX_PAIRS));
        }
        arena_close(&arena);
    }
}

static void tensors_of_another_context_arrive(void)
{
    CUcontext other;
    CU(cuCtxCreate, &other, 0, 0);
    gpu_prepare();
    gpu_use(0);
    copy_at_random(rig_open(), 5000, test_scale(200, 60, 12), other);
}

static void tensors_of_another_gpu_arrive(void)
{
    CUcontext other = gpu_use(1);
    gpu_use(0);
    copy_at_random(rig_open(), 5000, test_scale(0, 60, 12), other);
}

/* Tensor i has the ith share of the file, and of each destination. */
static void move_random_tensors(struct arena *arena, struct sheet *sheet, size_t count, bool writes)
{
    struct mirror file = {.model = sheet->model};
    struct sample samples[MAX_PAIRS];
    gfy_stored_tensor tensors[MAX_PAIRS];
    size_t share = arena->bytes / count;
    for (size_t i = 0; i < count; i++) {
        gfy_type types[2];
        random_types(&types[0], &types[1]);
        struct shape shape = random_shape(share / ELEMENT_ROOM);
        struct sample stored =
            sample_dense(&file, i * share + test_random_below(9), types[0], shape);
        samples[i] = random_sample(any(writes ? arena->srcs : arena->dsts), i * share, share,
                                   types[1], shape, writes);
        tensors[i] = (gfy_stored_tensor){tensor_of(&samples[i]), stored.type, stored.offset};
        model_copy(writes ? &stored : &samples[i], writes ? &samples[i] : &stored);
    }
    CHECK_OK((writes ? gfy_write_tensors : gfy_read_tensors)(sheet->file, tensors, count,
                                                             GFY_CONVERT, arena->rig.stream));
    rig_wait(arena->rig);
    for (size_t i = 0; i < (count == 1 ? 1 : COUNT_OF(kinds)) && !writes; i++)
        CHECK_MIRROR(count == 1 ? samples[0].mirror : &arena->dsts[i]);
    if (writes)
        CHECK_SHEET(sheet);
}

static void store_at_random(struct rig rig, size_t max_elements, size_t rounds)
{
    struct arena arena;
    arena_open(&arena, rig, max_elements, NULL);
    struct sheet read = sheet_make(rig, path_in_memory(), arena.bytes, READ_WRITE);
    struct sheet written = sheet_make(rig, path_in_memory(), arena.bytes, READ_WRITE);
    sheet_write(rig, &read, AT(&arena.srcs[0], 0), arena.bytes, 0);
    for (size_t round = 0; round < rounds; round++) {
        test_note("round %zu", round);
        size_t count = round % 3 ? 1 : 1 + test_random_below(MAX_PAIRS);
        move_random_tensors(&arena, round % 2 ? &written : &read, count, round % 2);
    }
    sheet_free(&read);
    sheet_free(&written);
    arena_close(&arena);
}

static void files_take_any_layout_and_type(void)
{
    store_at_random(rig_with_options(false, 0), 10000, test_scale(400, 48, 8));
}

static void files_need_no_kernels(void)
{
    store_at_random(rig_with_options(true, 0), 1000, test_scale(200, 48, 8));
}

static void a_file_that_is_not_cached_is_converted_by_direct_io(void)
{
    sheet_require_direct();
    struct rig rig = rig_with(engine_open_with(64 * MIB, 2));
    struct shape shape = {2, {600, 901}};
    size_t bytes = shape_elements(shape) * 8;
    struct mirror host = sample_mirror(BUFFER_PAGEABLE, bytes);
    struct mirror device = mirror_make(BUFFER_DEVICE, bytes);
    struct sheet sheet = sheet_make(rig, path_on_disk(), bytes + 5, READ_WRITE);
    struct sample stored =
        sample_dense(&(struct mirror){.model = sheet.model}, 5, TYPE(FLOAT, 64), shape);
    struct sample samples[] = {sample_transposed(&host, TYPE(FLOAT, 32), shape),
                               sample_dense(&device, 0, TYPE(BFLOAT, 16), shape)};
    for (size_t reads = 0; reads < 2; reads++) {
        gfy_stored_tensor tensor = {tensor_of(&samples[reads]), stored.type, stored.offset};
        sheet_evict(&sheet);
        CHECK_OK((reads ? gfy_read_tensors : gfy_write_tensors)(sheet.file, &tensor, 1, GFY_CONVERT,
                                                                rig.stream));
        model_copy(reads ? &samples[1] : &stored, reads ? &stored : &samples[0]);
        rig_wait(rig);
        CHECK_AT_LEAST(disk.direct_bytes, bytes / 2);
        CHECK_SHEET(&sheet);
    }
    CHECK_MIRROR(&device);
    sheet_free(&sheet);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

const struct test_case random_cases[] = {
    TEST(small_tensors_of_any_layout_and_type_arrive),
    TEST(tensors_larger_than_the_ring_arrive),
    TEST_WITH(tensors_that_many_workers_share_arrive, .once = true),
    TEST_WITH(with_no_kernels_the_workers_do_it_all, .once = true),
    TEST(any_batch_can_be_captured),
    TEST_WITH(tensors_of_another_context_arrive, .isolated = true),
    TEST_WITH(tensors_of_another_gpu_arrive, .machine = "gpus=2"),
    TEST(files_take_any_layout_and_type),
    TEST_WITH(files_need_no_kernels, .once = true),
    TEST_WITH(a_file_that_is_not_cached_is_converted_by_direct_io, .once = true),
    TEST_END,
};
