/* The driver, and what the fixtures keep in each context. */
#include "support/gpu.h"

#include "kernels/workloads.h"
#include "os/clock.h"
#include "os/thread.h"

#define MAX_CONTEXTS 256
#define GATE_WORDS 16384
#define GATE_TIMEOUT_NS (20 * OS_SECOND)
#define LINGER_NS (200 * OS_MICROSECOND)
#define KERNEL_THREADS 256
#define MAX_KERNEL_BLOCKS 64
/* Divides every GPU's threads per multiprocessor, into fewer blocks than one can hold. */
#define OCCUPY_THREADS 512

enum kernel {
    DELAY,
    GATE,
    OCCUPY,
    FILL,
    COMPARE,
    MIX,
    KERNELS
};

/* Never freed, since a free would wait for other streams. */
struct kit {
    unsigned long long context_id;
    CUstream stream;
    CUfunction kernels[KERNELS];
    CUdeviceptr mismatches;
    CUdeviceptr arrivals; /* counts workload_occupy's blocks, and is never reset */
    _Atomic uint32_t blocks_launched;
    struct gate gates;
    _Atomic size_t gates_made;
};

static os_mutex driver_lock; /* guards the loading of the driver */
static os_mutex kit_lock;    /* guards `kits`; taken before driver_lock */
static struct kit kits[MAX_CONTEXTS];
static size_t kit_count;

const struct cuda_driver *gpu_driver(void)
{
    static struct cuda_driver driver;
    static atomic_bool loaded;
    if (!loaded) {
        os_mutex_lock(&driver_lock);
        if (!loaded)
            CHECK_OK(cuda_driver_load(&driver));
        loaded = true;
        os_mutex_unlock(&driver_lock);
    }
    return &driver;
}

const struct emulator_control *gpu_emulator(void)
{
    const struct emulator_control *control = emulator_control_find(gpu_driver()->library);
    CHECK(control);
    return control;
}

struct emulator_counts gpu_counts(void)
{
    struct emulator_counts counts;
    gpu_emulator()->count(&counts);
    return counts;
}

void gpu_check_result(struct test_place place, const char *text, CUresult actual, CUresult expected)
{
    if (actual != expected)
        test_fail(place, "%s gave %s (%d), but should give %s", text,
                  cuda_result_name(gpu_driver(), actual), (int)actual,
                  cuda_result_name(gpu_driver(), expected));
}

static void launch(const struct kit *kit, enum kernel kernel, void *task, size_t bytes,
                   CUstream stream)
{
    CHECK(kit->kernels[kernel]);
    size_t max_blocks = test_on_real_gpu() ? MAX_KERNEL_BLOCKS : 1;
    unsigned blocks = (unsigned)size_clamp(bytes / (4 * KIB), 1, max_blocks);
    unsigned threads = test_on_real_gpu() && bytes ? KERNEL_THREADS : 1;
    CU(cuLaunchKernel, kit->kernels[kernel], blocks, 1, 1, threads, 1, 1, 0, stream, &task, NULL);
}

/* Emulated blocks run one after another, so there the first stands for all. */
static void occupy(struct kit *kit, unsigned blocks, struct gate gate, struct gate running,
                   CUstream stream)
{
    CHECK(kit->kernels[OCCUPY]);
    uint32_t earlier = atomic_fetch_add(&kit->blocks_launched, blocks);
    struct workload_occupy_task task = {.gate = {gate.device_word, GATE_TIMEOUT_NS},
                                        .arrivals = kit->arrivals,
                                        .running = running.device_word,
                                        .last_arrival =
                                            earlier + (test_on_real_gpu() ? blocks : 1)};
    CU(cuLaunchKernel, kit->kernels[OCCUPY], blocks, 1, 1, OCCUPY_THREADS, 1, 1, 0, stream,
       (void *[]){&task}, NULL);
}

/* Each kernel runs once here, because a first launch waits for every stalled stream. */
static void load_kernels(struct kit *kit)
{
    static const char *const names[KERNELS] = {"workload_delay",  "workload_gate",
                                               "workload_occupy", "workload_fill",
                                               "workload_check",  "workload_mix"};
    CUmodule module = NULL;
    CUresult result = gpu_driver()->cuModuleLoadData(&module, workloads_ptx);
    if (result != CUDA_SUCCESS && test_machine_has("kernels=no"))
        return;
    CHECK_CUDA(result, CUDA_SUCCESS);
    for (size_t i = 0; i < KERNELS; i++)
        CU(cuModuleGetFunction, &kit->kernels[i], module, names[i]);
    launch(kit, DELAY, &(struct workload_delay_task){0}, 0, kit->stream);
    gate_open(kit->gates);
    launch(kit, GATE, &(struct workload_gate_task){kit->gates.device_word, GATE_TIMEOUT_NS}, 0,
           kit->stream);
    occupy(kit, 1, kit->gates, kit->gates, kit->stream);
    struct workload_bytes_task task = {kit->mismatches + 8, 8, 0, kit->mismatches};
    for (enum kernel kernel = FILL; kernel < KERNELS; kernel++)
        launch(kit, kernel, &task, task.bytes, kit->stream);
}

static void make_kit(struct kit *kit)
{
    void *words = NULL;
    CU(cuMemHostAlloc, &words, GATE_WORDS * sizeof(uint32_t),
       CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    CU(cuMemHostGetDevicePointer, &kit->gates.device_word, words, 0);
    kit->gates.word = words;
    CU(cuStreamCreate, &kit->stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, &kit->mismatches, 24);
    kit->arrivals = kit->mismatches + 16;
    CU(cuMemsetD8Async, kit->mismatches, 0, 24, kit->stream);
    load_kernels(kit);
    CU(cuStreamSynchronize, kit->stream);
}

static CUcontext use_primary_context(int gpu)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    CU(cuDeviceGet, &device, gpu);
    CU(cuDevicePrimaryCtxRetain, &context, device);
    CU(cuCtxSetCurrent, context);
    return context;
}

static struct kit *current_kit(void)
{
    CUcontext context = NULL;
    unsigned long long id = 0;
    CU(cuCtxGetCurrent, &context);
    CU(cuCtxGetId, context ? context : use_primary_context(0), &id);
    os_mutex_lock(&kit_lock);
    struct kit *kit = kits;
    while (kit < kits + kit_count && kit->context_id != id)
        kit++;
    if (kit == kits + kit_count) {
        CHECK(kit_count++ < MAX_CONTEXTS);
        kit->context_id = id;
        make_kit(kit);
    }
    os_mutex_unlock(&kit_lock);
    return kit;
}

void gpu_prepare(void)
{
    current_kit();
}

CUcontext gpu_use(int gpu)
{
    CUcontext context = use_primary_context(gpu);
    gpu_prepare();
    return context;
}

void gpu_synchronize(void)
{
    CHECK_CUDA(gpu_driver()->cuCtxSynchronize(), CUDA_SUCCESS);
}

CUstream gpu_stream(void)
{
    gpu_prepare();
    CUstream stream = NULL;
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

CUstream gpu_fixture_stream(void)
{
    return current_kit()->stream;
}

bool gpu_has_kernels(void)
{
    return current_kit()->kernels[FILL] != NULL;
}

static void launch_on_bytes(enum kernel kernel, const void *address, size_t bytes, uint64_t seed,
                            CUstream stream)
{
    const struct kit *kit = current_kit();
    struct workload_bytes_task task = {cuda_address(address), bytes, seed, kit->mismatches};
    launch(kit, kernel, &task, bytes, stream);
}

void gpu_fill(void *address, size_t bytes, uint64_t seed, CUstream stream)
{
    launch_on_bytes(FILL, address, bytes, seed, stream);
}

void gpu_mix(void *address, size_t bytes, uint64_t seed, CUstream stream)
{
    launch_on_bytes(MIX, address, bytes, seed, stream);
}

void gpu_check(const void *address, size_t bytes, uint64_t seed, CUstream stream)
{
    launch_on_bytes(COMPARE, address, bytes, seed, stream);
}

uint32_t gpu_mismatches(void)
{
    const struct kit *kit = current_kit();
    uint32_t count = 0;
    CU(cuMemcpyDtoHAsync, &count, kit->mismatches, sizeof count, kit->stream);
    CU(cuMemsetD8Async, kit->mismatches, 0, sizeof count, kit->stream);
    CU(cuStreamSynchronize, kit->stream);
    return count;
}

void gpu_delay(uint64_t duration_ns, CUstream stream)
{
    launch(current_kit(), DELAY, &(struct workload_delay_task){duration_ns}, 0, stream);
}

static void sleep_briefly(void *unused)
{
    (void)unused;
    os_clock_sleep_ns(LINGER_NS);
}

void gpu_linger(CUstream stream)
{
    CU(cuLaunchHostFunc, stream, sleep_briefly, NULL);
}

void gpu_fault(CUstream stream)
{
    gpu_fill(cuda_pointer(8), 8, 0, stream);
}

struct gate gate_make(void)
{
    struct kit *kit = current_kit();
    size_t index = kit->gates_made++ % GATE_WORDS;
    struct gate gate = {kit->gates.word + index, kit->gates.device_word + index * sizeof(uint32_t)};
    *gate.word = 0;
    return gate;
}

static void await_opening(void *word)
{
    while (!*(_Atomic uint32_t *)word)
        os_clock_sleep_ns(LINGER_NS);
}

/* An emulated kernel costs a thread, so there a stream wait is preferred. Its way out is the
 * watchdog, since the emulated GPU ends with the process. */
void gate_hold(struct gate gate, CUstream stream)
{
    if (!test_on_real_gpu() && !test_machine_has("stream-waits=no"))
        CU(cuStreamWaitValue32, stream, gate.device_word, 1, CU_STREAM_WAIT_VALUE_GEQ);
    else if (gpu_has_kernels() && !test_machine_has("watchdog=yes"))
        launch(current_kit(), GATE, &(struct workload_gate_task){gate.device_word, GATE_TIMEOUT_NS},
               0, stream);
    else
        CU(cuLaunchHostFunc, stream, await_opening, (void *)gate.word);
}

void gate_open(struct gate gate)
{
    *gate.word = 1;
}

struct gate gate_close(CUstream stream)
{
    struct gate gate = gate_make();
    gate_hold(gate, stream);
    return gate;
}

static unsigned blocks_that_fill_gpu(void)
{
    CUdevice gpu = 0;
    int multiprocessors = 0;
    int threads = 0;
    CU(cuCtxGetDevice, &gpu);
    CU(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu);
    CU(cuDeviceGetAttribute, &threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, gpu);
    return (unsigned)(multiprocessors * (threads / OCCUPY_THREADS));
}

struct gate gate_fill_gpu(CUstream stream)
{
    struct gate gate = gate_make();
    struct gate running = gate_make();
    occupy(current_kit(), blocks_that_fill_gpu(), gate, running, stream);
    /* The query starts the kernel where work is batched, and fails once the kernel gives up. */
    while (!*running.word) {
        CHECK_CUDA(gpu_driver()->cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
        os_clock_sleep_ns(LINGER_NS);
    }
    return gate;
}
