/* Green contexts, which share their GPU's primary context but can end before it. */
#include "copy/cases.h"

#define MULTIPROCESSOR_RESOURCE 1
#define WITH_DEFAULT_STREAM 1

/* Calls an entry point that the library has no use for. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define GREEN(name, types, ...) CHECK_CUDA(((CUresult(*) types)find(#name))(__VA_ARGS__), 0)

struct green {
    CUgreenCtx handle;
    CUcontext context;
    CUstream stream;
};

static os_function find(const char *symbol)
{
    os_function function = os_library_find(gpu_driver()->library, symbol);
    if (!function)
        test_skip("the driver has no %s", symbol);
    return function;
}

static struct green green_make(void)
{
    /* More room than a CUdevResource takes. */
    uint64_t whole[64] = {0};
    uint64_t part[64] = {0};
    void *description = NULL;
    struct green green = {0};
    GREEN(cuDeviceGetDevResource, (CUdevice, void *, int), 0, whole, MULTIPROCESSOR_RESOURCE);
    GREEN(cuDevSmResourceSplitByCount,
          (void *, unsigned *, const void *, void *, unsigned, unsigned), part, &(unsigned){1},
          whole, NULL, 0, 8);
    GREEN(cuDevResourceGenerateDesc, (void **, void *, unsigned), &description, part, 1);
    GREEN(cuGreenCtxCreate, (CUgreenCtx *, void *, CUdevice, unsigned), &green.handle, description,
          0, WITH_DEFAULT_STREAM);
    GREEN(cuCtxFromGreenCtx, (CUcontext *, CUgreenCtx), &green.context, green.handle);
    GREEN(cuGreenCtxStreamCreate, (CUstream *, CUgreenCtx, unsigned, int), &green.stream,
          green.handle, CU_STREAM_NON_BLOCKING, 0);
    return green;
}

static void green_free(struct green green)
{
    CU(cuStreamDestroy, green.stream);
    GREEN(cuGreenCtxDestroy, (CUgreenCtx), green.handle);
}

/* By the chain both ways, and by the pump. The checks leave the current context as it is. */
static void check_copies(struct rig rig, struct mirror *host, struct mirror *device)
{
    mirror_scramble(host);
    mirror_copy_all(rig, device, host);
    mirror_random_batch(rig, (struct batch_plan){device, host, 1, 1, 100, 300});
    mirror_random_span(rig, host, device);
    rig_wait(rig);
    CHECK_MIRROR(device);
    CHECK_MIRROR(host);
}

static void any_number_of_green_contexts_share_the_primary_contexts_staging(void)
{
    gfy_engine *engine = engine_open_with(MIB, 0);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    for (int turn = 0; turn < 4; turn++) {
        struct green green = green_make();
        check_copies((struct rig){engine, green.stream}, &host, &device);
        green_free(green);
    }
    CHECK_OK(gfy_close(engine));
    mirror_free(&host);
    mirror_free(&device);
}

static void a_green_stream_captures_a_copy_of_the_primary_contexts_memory(void)
{
    gfy_engine *engine = engine_open();
    struct buffer pinned = buffer_filled(BUFFER_PINNED, KIB, 1);
    struct buffer device = buffer_filled(BUFFER_DEVICE, KIB, 2);
    struct green green = green_make();
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CU(cuStreamBeginCapture, green.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_OK(gfy_copy(engine, device.data, pinned.data, KIB, green.stream));
    CU(cuStreamEndCapture, green.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CU(cuGraphLaunch, runnable, green.stream);
    CHECK_OK(gfy_wait(engine, green.stream));
    CHECK_BUFFER(&device, 1);
    CHECK_OK(gfy_close(engine));
}

static void null_is_the_default_stream_of_the_green_context_that_is_current(void)
{
    gfy_engine *engine = engine_open();
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, MIB, 1);
    struct buffer device = buffer_filled(BUFFER_DEVICE, MIB, 2);
    struct gate gate = gate_make();
    struct green green = green_make();
    CUevent opened = NULL;
    CUstream held = gpu_stream();
    unsigned long long ids[2];
    CU(cuEventCreate, &opened, CU_EVENT_DISABLE_TIMING);
    CU(cuStreamGetId, NULL, &ids[0]);
    gate_hold(gate, held);
    CU(cuEventRecord, opened, held);

    CU(cuCtxPushCurrent, green.context);
    CU(cuStreamGetId, NULL, &ids[1]);
    CHECK(ids[0] != ids[1]);
    CU(cuStreamWaitEvent, NULL, opened, 0);
    CHECK_OK(gfy_copy(engine, device.data, host.data, MIB, NULL));
    CHECK_STATUS(gfy_query(engine, NULL), GFY_PENDING);
    buffer_fill(&host, 3);
    gate_open(gate);
    CHECK_OK(gfy_wait(engine, NULL));
    CUcontext popped = NULL;
    CU(cuCtxPopCurrent, &popped);
    CHECK(popped == green.context);
    CHECK_BUFFER(&device, 3);
    CHECK_OK(gfy_close(engine));
}

static void what_is_made_in_a_green_context_outlives_it(void)
{
    CUcontext other = NULL;
    CU(cuCtxCreate, &other, 0, 0);
    struct mirror foreign = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    gpu_use(0);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    struct buffer to_pin = buffer_make(BUFFER_PAGEABLE, KIB, 0);
    struct green green = green_make();
    void *memory[2];
    gfy_pinned *pinned = NULL;

    CU(cuCtxPushCurrent, green.context);
    struct rig rig = {0};
    CHECK_OK(gfy_open(NULL, &rig.engine));
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 0, KIB, &memory[0]));
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_PINNED, 0, KIB, &memory[1]));
    CHECK_OK(gfy_pin(rig.engine, to_pin.data, KIB, 0, &pinned));
    CHECK_OK(gfy_copy(rig.engine, memory[0], to_pin.data, KIB, NULL));
    mirror_copy_all(rig, &device, &foreign);
    rig_wait(rig);
    CU(cuCtxPopCurrent, &(CUcontext){0});
    green_free(green);

    check_copies(rig, &host, &device);
    mirror_copy_all(rig, &foreign, &device);
    CHECK_OK(gfy_copy(rig.engine, memory[1], memory[0], KIB, NULL));
    rig_wait(rig);
    CHECK_MIRROR(&foreign);
    CHECK_BYTES(memory[1], to_pin.data, KIB);
    CHECK_OK(gfy_unpin(pinned));
    CHECK_OK(gfy_free(rig.engine, memory[0]));
    CHECK_OK(gfy_free(rig.engine, memory[1]));
    CHECK_OK(gfy_close(rig.engine));
    mirror_free(&foreign);
    mirror_free(&host);
    mirror_free(&device);
}

const struct test_case green_cases[] = {
    TEST_WITH(any_number_of_green_contexts_share_the_primary_contexts_staging, .isolated = true),
    TEST_WITH(a_green_stream_captures_a_copy_of_the_primary_contexts_memory, .isolated = true),
    TEST_WITH(null_is_the_default_stream_of_the_green_context_that_is_current, .isolated = true),
    TEST_WITH(what_is_made_in_a_green_context_outlives_it, .isolated = true),
    TEST_END,
};
