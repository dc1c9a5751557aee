/* A call keeps the driver's order, and waits only where the driver would. */
#include "fixture.h"
#include "os/clock.h"
#include "os/thread.h"

#define THREADS 10
#define MAX_CALLERS 8

/* A copy on a thread of its own, so that the case can act while it waits. */
struct caller {
    struct buffer host, device;
    bool is_upload;
    const char *symbol;
    CUstream stream;
    os_thread *thread;
};

static void call(void *argument)
{
    const struct caller *caller = argument;
    CUdeviceptr host = cuda_address(caller->host.data);
    CUdeviceptr device = cuda_address(caller->device.data);
    gpu_use(0);
    CHECK_CUDA(((span_call *)hooked(caller->symbol))(caller->is_upload ? device : host,
                                                     caller->is_upload ? host : device,
                                                     caller->host.bytes, caller->stream),
               CUDA_SUCCESS);
}

static struct caller caller_make(size_t bytes, bool is_upload, CUstream stream)
{
    return (struct caller){.host = buffer_filled(BUFFER_PAGEABLE, bytes, 1),
                           .device = buffer_filled(BUFFER_DEVICE, bytes, 2),
                           .is_upload = is_upload,
                           .symbol = "cuMemcpyAsync",
                           .stream = stream};
}

static void caller_start(struct caller *caller)
{
    caller->thread = os_thread_start("caller", call, caller);
    CHECK(caller->thread);
}

static void caller_finish(struct caller *caller)
{
    if (caller->thread)
        os_thread_join(caller->thread);
    gpu_synchronize();
    CHECK_BUFFER(caller->is_upload ? &caller->device : &caller->host, caller->is_upload ? 1 : 2);
    buffer_free(&caller->host);
    buffer_free(&caller->device);
}

static void a_blocking_upload_follows_earlier_work_and_consumes_its_source(void)
{
    fixture_start();
    struct caller caller = caller_make(BLOCKING_BYTES, true, gpu_stream());
    gpu_linger(caller.stream);
    gpu_fill(caller.device.data, BLOCKING_BYTES, 3, caller.stream);
    uint64_t before = passed_copies();
    call(&caller);
    CHECK_PASSED(before, 0);
    buffer_fill(&caller.host, 4);
    caller_finish(&caller);
    CU(cuStreamDestroy, caller.stream);
}

/* The rule above rests on this. */
static void the_drivers_own_upload_of_that_size_waits_too(void)
{
    fixture_start();
    struct caller caller = caller_make(BLOCKING_BYTES, true, gpu_stream());
    CUevent event = NULL;
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    gpu_delay(50 * OS_MILLISECOND, caller.stream);
    CU(cuEventRecord, event, caller.stream);
    CU(cuMemcpyAsync, cuda_address(caller.device.data), cuda_address(caller.host.data),
       BLOCKING_BYTES, caller.stream);
    CU(cuEventQuery, event);
    caller_finish(&caller);
    CU(cuEventDestroy, event);
    CU(cuStreamDestroy, caller.stream);
}

static void check_passed_behind(CUstream held, CUstream stream, const char *symbol)
{
    struct caller caller = caller_make(LARGE_BYTES, true, stream);
    caller.symbol = symbol;
    struct gate gate = gate_close(held);
    uint64_t before = passed_copies();
    caller_start(&caller);
    AWAIT(passed_copies() > before);
    gate_open(gate);
    caller_finish(&caller);
}

static void a_lesser_upload_is_not_taken_behind_other_work(void)
{
    fixture_start();
    CUstream own = gpu_stream();
    CUstream blocking = NULL;
    CU(cuStreamCreate, &blocking, 0);
    check_passed_behind(own, own, "cuMemcpyAsync");
    check_passed_behind(NULL, blocking, "cuMemcpyAsync");
    check_passed_behind(blocking, NULL, "cuMemcpyAsync");
    check_passed_behind(NULL, NULL, "cuMemcpyAsync_ptsz");
    CU(cuStreamDestroy, own);
    CU(cuStreamDestroy, blocking);
}

/* On the legacy stream this copy would wait for ever. So would an engine that loaded kernels. */
static void neither_a_copy_nor_the_engines_start_waits_for_another_stream(void)
{
    fixture_start();
    CUstream blocking = NULL;
    CU(cuStreamCreate, &blocking, 0);
    struct caller caller = caller_make(LARGE_BYTES, false, NULL);
    caller.symbol = "cuMemcpyAsync_ptsz";
    struct gate gate = gate_close(blocking);
    uint64_t before = passed_copies();
    call(&caller);
    CHECK_PASSED(before, 0);
    gate_open(gate);
    caller_finish(&caller);
}

static void a_captured_copy_stays_in_its_graph(void)
{
    fixture_start();
    struct caller caller = caller_make(LARGE_BYTES, true, gpu_stream());
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CU(cuStreamBeginCapture, caller.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    call(&caller);
    CU(cuStreamEndCapture, caller.stream, &graph);
    CHECK_BUFFER(&caller.device, 2);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CU(cuGraphLaunch, runnable, caller.stream);
    caller_finish(&caller);
    CU(cuGraphExecDestroy, runnable);
    CU(cuGraphDestroy, graph);
    CU(cuStreamDestroy, caller.stream);
}

static void another_streams_capture_survives_a_copy_and_the_engines_start(void)
{
    fixture_start();
    CUstream capturing = NULL;
    CUstream blocking = NULL;
    CUgraph graph = NULL;
    CU(cuStreamCreate, &capturing, 0);
    CU(cuStreamCreate, &blocking, 0);
    struct caller callers[] = {caller_make(LARGE_BYTES, true, gpu_stream()),
                               caller_make(LARGE_BYTES, false, blocking),
                               caller_make(LARGE_BYTES, true, blocking)};
    uint64_t before = passed_copies();
    CU(cuStreamBeginCapture, capturing, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        call(&callers[i]);
    CU(cuStreamEndCapture, capturing, &graph);
    CHECK_PASSED(before, 1); /* the last: the legacy stream cannot be asked whether it is idle */
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        caller_finish(&callers[i]);
}

static void threads_may_copy_at_once_from_the_start(void)
{
    fixture_start();
    struct caller callers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        callers[i] = caller_make(LARGE_BYTES, i % 2, i % 3 ? CU_STREAM_PER_THREAD : NULL);
    for (size_t i = 0; i < THREADS; i++)
        caller_start(&callers[i]);
    for (size_t i = 0; i < THREADS; i++)
        caller_finish(&callers[i]);
}

/* The last copy is on a free stream, and must not queue behind the stalled ones for a slot. */
static void stalled_callers_hold_up_nobody_else(void)
{
    fixture_start();
    check_round_trip(true);
    struct caller callers[MAX_CALLERS + 1];
    for (size_t i = 0; i <= MAX_CALLERS; i++)
        callers[i] = caller_make(LARGE_BYTES, false, gpu_stream());
    struct gate gate = gate_make();
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        gate_hold(gate, callers[i].stream);
        uint64_t queued = gpu_emulator()->calls_of("cuEventRecord");
        caller_start(&callers[i]);
        AWAIT(gpu_emulator()->calls_of("cuEventRecord") > queued);
    }
    call(&callers[MAX_CALLERS]);
    gate_open(gate);
    for (size_t i = 0; i <= MAX_CALLERS; i++)
        caller_finish(&callers[i]);
}

const struct test_case order_cases[] = {
    TEST(a_blocking_upload_follows_earlier_work_and_consumes_its_source),
    TEST(the_drivers_own_upload_of_that_size_waits_too),
    TEST_WITH(a_lesser_upload_is_not_taken_behind_other_work, .emulated_only = true),
    TEST_WITH(neither_a_copy_nor_the_engines_start_waits_for_another_stream, .isolated = true),
    TEST(a_captured_copy_stays_in_its_graph),
    TEST_WITH(another_streams_capture_survives_a_copy_and_the_engines_start, .isolated = true),
    TEST_WITH(threads_may_copy_at_once_from_the_start, .isolated = true),
    TEST_WITH(stalled_callers_hold_up_nobody_else, .machine = "channels=64"),
    TEST_END,
};
