/* Graphs with branches, external events and user objects, launched several at a time. */
#include "driver/conformance.h"
#include "os/clock.h"

/* Far longer than the driver takes to run a destructor, or work that nothing holds. */
#define SETTLE_NS (20 * OS_MILLISECOND)

static CUstream begin(void)
{
    CUstream stream = gpu_stream();
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    return stream;
}

static CUgraph end(CUstream stream)
{
    CUgraph graph = NULL;
    CU(cuStreamEndCapture, stream, &graph);
    return graph;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec instance = NULL;
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    return instance;
}

static void connect(CUstream from, CUstream to)
{
    CUevent event = new_event();
    CU(cuEventRecord, event, from);
    CU(cuStreamWaitEvent, to, event, 0);
    CU(cuEventDestroy, event);
}

static int settled(const atomic_int *counter)
{
    os_clock_sleep_ns(SETTLE_NS);
    return *counter;
}

static CUuserObject new_object(CUhostFn destructor, void *argument)
{
    CUuserObject object = NULL;
    CU(cuUserObjectCreate, &object, argument, destructor, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    return object;
}

static void give_object(CUstream capturing, atomic_int *destroyed)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    CU(cuStreamGetCaptureInfo, capturing, &status, NULL, &graph, NULL, NULL);
    CU(cuGraphRetainUserObject, graph, new_object(count_up, destroyed), 1,
       CU_GRAPH_USER_OBJECT_MOVE);
}

CONFORMANCE(a_capture_names_itself_and_its_graph_on_every_branch)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    uint64_t ids[3] = {0};
    CUgraph graphs[2] = {NULL};
    CUstream branch = gpu_stream();
    CU(cuStreamGetCaptureInfo, branch, &status, NULL, NULL, NULL, NULL);
    EXPECT(status, CU_STREAM_CAPTURE_STATUS_NONE);
    CUstream stream = begin();
    connect(stream, branch);
    CU(cuStreamGetCaptureInfo, stream, &status, &ids[0], &graphs[0], NULL, NULL);
    CU(cuStreamGetCaptureInfo, branch, &status, &ids[1], &graphs[1], NULL, NULL);
    EXPECT(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    EXPECT(ids[0], ids[1]);
    EXPECT(graphs[0] == graphs[1], true);
    EXPECT(end(stream) == graphs[0], true);
    stream = begin();
    CU(cuStreamGetCaptureInfo, stream, &status, &ids[2], NULL, NULL, NULL);
    EXPECT(ids[2] == ids[0], false);
    end(stream);
}

static void wait_and_write(CUstream stream, struct gate awaited, struct gate written)
{
    CUstreamBatchMemOpParams operations[] = {
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, awaited.device_word, .value = 1}},
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, written.device_word, .value = 1}}};
    CU(cuStreamBatchMemOp, stream, COUNT_OF(operations), operations, 0);
}

/* Opens the first gate, waits for the second, and then takes its time to open the third. */
static void converse(void *argument)
{
    struct gate *gates = argument;
    gate_open(gates[0]);
    AWAIT(*gates[1].word);
    os_clock_sleep_ns(SETTLE_NS);
    gate_open(gates[2]);
}

/* Each branch waits for the other, so no order of the nodes would do. */
CONFORMANCE(branches_run_side_by_side_between_their_fork_and_their_join)
{
    struct gate gates[] = {gate_make(), gate_make(), gate_make()};
    struct gate start = gate_make();
    CUstream branch = gpu_stream();
    CUstream stream = begin();
    gate_hold(start, stream);
    connect(stream, branch);
    CU(cuLaunchHostFunc, branch, converse, gates);
    wait_and_write(stream, gates[0], gates[1]);
    connect(branch, stream);
    CU(cuGraphLaunch, instantiate(end(stream)), stream);
    os_clock_sleep_ns(SETTLE_NS);
    EXPECT(*gates[0].word, 0);
    gate_open(start);
    CU(cuStreamSynchronize, stream);
    EXPECT(*gates[2].word, 1);
}

/* Launches a graph twice, on two streams, and says how many launches begin while none can end. */
static int launches_at_once(bool one_instance, CUevent external)
{
    atomic_int begun = 0;
    struct gate gate = gate_make();
    CUstream other = gpu_stream();
    CUstream stream = begin();
    if (external)
        CU(cuStreamWaitEvent, stream, external, CU_EVENT_WAIT_EXTERNAL);
    CU(cuLaunchHostFunc, stream, count_up, &begun);
    gate_hold(gate, stream);
    if (external)
        CU(cuEventRecordWithFlags, external, stream, CU_EVENT_RECORD_EXTERNAL);
    CUgraph graph = end(stream);
    CUgraphExec first = instantiate(graph);
    CUgraphExec second = one_instance ? first : instantiate(graph);
    CU(cuGraphLaunch, first, stream);
    CU(cuGraphLaunch, second, other);
    AWAIT(begun >= (one_instance || external ? 1 : 2));
    int at_once = settled(&begun);
    if (external)
        EXPECT(DRIVER(cuEventQuery, external), CUDA_ERROR_NOT_READY);
    gate_open(gate);
    gpu_synchronize();
    EXPECT(begun, 2);
    return at_once;
}

CONFORMANCE(two_instances_run_at_once_but_one_runs_in_order)
{
    EXPECT(launches_at_once(false, NULL), 2);
    EXPECT(launches_at_once(true, NULL), 1);
}

CONFORMANCE(an_external_event_puts_instances_in_order)
{
    EXPECT(launches_at_once(false, new_event()), 1);
}

CONFORMANCE(an_external_wait_is_for_the_record_before_the_launch)
{
    atomic_int runs = 0;
    CUevent event = new_event();
    CUstream held = gpu_stream();
    CUstream idle = gpu_stream();
    CUstream stream = begin();
    CU(cuStreamWaitEvent, stream, event, CU_EVENT_WAIT_EXTERNAL);
    CU(cuLaunchHostFunc, stream, count_up, &runs);
    CUgraphExec instance = instantiate(end(stream));
    struct gate gate = gate_close(held);
    CU(cuEventRecord, event, held);
    CU(cuGraphLaunch, instance, stream);
    CU(cuEventRecord, event, idle);
    EXPECT(settled(&runs), 0);
    gate_open(gate);
    gpu_synchronize();
    EXPECT(runs, 1);
}

CONFORMANCE(the_external_flags_need_a_capture)
{
    CUevent event = new_event();
    CUstream stream = gpu_stream();
    EXPECT(DRIVER(cuEventRecordWithFlags, event, stream, 0), CUDA_SUCCESS);
    EXPECT(DRIVER(cuEventRecordWithFlags, event, stream, CU_EVENT_RECORD_EXTERNAL),
           CUDA_ERROR_ILLEGAL_STATE);
    EXPECT(DRIVER(cuStreamWaitEvent, stream, event, CU_EVENT_WAIT_EXTERNAL),
           CUDA_ERROR_ILLEGAL_STATE);
}

CONFORMANCE(a_user_object_outlasts_its_graph_the_instances_and_their_launches)
{
    atomic_int destroyed = 0;
    struct gate gate = gate_make();
    CUstream stream = begin();
    gate_hold(gate, stream);
    give_object(stream, &destroyed);
    CUgraph graph = end(stream);
    CUgraphExec instances[] = {instantiate(graph), instantiate(graph)};
    CU(cuGraphDestroy, graph);
    CU(cuGraphExecDestroy, instances[0]);
    EXPECT(settled(&destroyed), 0);
    CU(cuGraphLaunch, instances[1], stream);
    CU(cuGraphExecDestroy, instances[1]);
    EXPECT(settled(&destroyed), 0);
    gate_open(gate);
    CU(cuStreamSynchronize, stream);
    AWAIT(destroyed);
    EXPECT(settled(&destroyed), 1);
}

CONFORMANCE(a_reference_that_was_not_moved_stays_the_caller_s)
{
    atomic_int destroyed = 0;
    CUuserObject object = new_object(count_up, &destroyed);
    CUgraph graph = end(begin());
    CU(cuGraphRetainUserObject, graph, object, 1, 0);
    CU(cuGraphDestroy, graph);
    EXPECT(settled(&destroyed), 0);
    CU(cuUserObjectRelease, object, 1);
    AWAIT(destroyed);
}

CONFORMANCE(an_invalidated_capture_releases_its_user_objects)
{
    atomic_int destroyed = 0;
    CUstream stream = begin();
    give_object(stream, &destroyed);
    EXPECT(DRIVER(cuStreamQuery, stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(DRIVER(cuStreamEndCapture, stream, &(CUgraph){0}),
           CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    AWAIT(destroyed);
}

static void call_the_driver(void *result)
{
    *(atomic_int *)result = (int)DRIVER(cuStreamQuery, NULL);
}

/* cuda.h forbids the call, but does not promise to catch it. */
CONFORMANCE(a_destructor_may_not_call_the_driver)
{
    atomic_int result = -1;
    CU(cuUserObjectRelease, new_object(call_the_driver, &result), 1);
    AWAIT(result >= 0);
    EXPECT(result, CUDA_ERROR_NOT_PERMITTED);
}

/* cuda.h does not say what becomes of such a graph, so the emulated GPU refuses it. */
CONFORMANCE(a_graph_does_not_launch_once_its_external_event_is_destroyed)
{
    CUevent event = new_event();
    CUstream stream = begin();
    CU(cuEventRecordWithFlags, event, stream, CU_EVENT_RECORD_EXTERNAL);
    CUgraphExec instance = instantiate(end(stream));
    CU(cuEventDestroy, event);
    EXPECT(new_event() == event, true);
    EXPECT(DRIVER(cuGraphLaunch, instance, stream), CUDA_ERROR_INVALID_VALUE);
}

const struct test_case graph_cases[] = {
    TEST(a_capture_names_itself_and_its_graph_on_every_branch),
    TEST(branches_run_side_by_side_between_their_fork_and_their_join),
    TEST(two_instances_run_at_once_but_one_runs_in_order),
    TEST(an_external_event_puts_instances_in_order),
    TEST(an_external_wait_is_for_the_record_before_the_launch),
    TEST(the_external_flags_need_a_capture),
    TEST(a_user_object_outlasts_its_graph_the_instances_and_their_launches),
    TEST(a_reference_that_was_not_moved_stays_the_caller_s),
    TEST(an_invalidated_capture_releases_its_user_objects),
    TEST_WITH(a_destructor_may_not_call_the_driver, .emulated_only = true),
    TEST_WITH(a_graph_does_not_launch_once_its_external_event_is_destroyed, .emulated_only = true),
    TEST_END,
};
