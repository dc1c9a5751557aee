/* Programs for check-races: `driver_races NAME wrong` has a race, and `NAME right` has none. */
#include "kernels/workloads.h"
#include "os/clock.h"
#include "os/thread.h"
#include "support/buffer.h"

#include <string.h>

static bool right;
static CUdeviceptr device;
static uint8_t *pinned;

/* The emulator's counts order nothing, so the race is there although the work is over. */
static void let_work_finish(void)
{
    while (gpu_counts().busy_streams)
        os_clock_sleep_ns(OS_MILLISECOND);
}

static void host_and_stream(void)
{
    CUstream stream = gpu_stream();
    CU(cuMemcpyDtoHAsync, pinned, device, 8, stream);
    let_work_finish();
    CU(cuStreamQuery, right ? stream : gpu_stream());
    pinned[0]++;
}

static void two_streams(void)
{
    CUstream first = gpu_stream();
    CUstream second = gpu_stream();
    CUevent event = NULL;
    CU(cuEventCreate, &event, 0);
    CU(cuEventRecord, event, first);
    CU(cuMemsetD8Async, device, 1, 8, first);
    if (right)
        CU(cuEventRecord, event, first);
    let_work_finish();
    CU(cuStreamWaitEvent, second, event, 0);
    CU(cuMemcpyDtoHAsync, pinned, device, 8, second);
    let_work_finish();
}

static void stream_and_flag(void)
{
    CUstream stream = gpu_stream();
    struct gate gate = gate_close(stream);
    CU(cuMemcpyHtoDAsync, device, pinned, 8, stream);
    if (!right) {
        gate_open(gate);
        let_work_finish();
    }
    pinned[0]++;
    gate_open(gate);
    let_work_finish();
}

/* The second kernel writes what the first one read. Their shared memory is no race. */
static void two_whole_blocks(void)
{
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUdeviceptr words = cuda_address(buffer_make(BUFFER_DEVICE, 32, 0).data);
    struct workload_transpose_task tasks[] = {{words, words + 8, 1, 2},
                                              {words + (right ? 16 : 8), words + 24, 1, 2}};
    CU(cuModuleLoadData, &module, workloads_ptx);
    CU(cuModuleGetFunction, &kernel, module, "workload_transpose");
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        CU(cuLaunchKernel, kernel, 1, 1, 1, 64, 1, 1, 0, gpu_stream(), (void *[]){&tasks[i]}, NULL);
        let_work_finish();
    }
}

static void write_and_finish(void *done)
{
    pinned[0]++;
    atomic_store_explicit((atomic_bool *)done, true, memory_order_relaxed);
}

/* A user object's destructor follows the launches of its graph, and no other work. */
static void graph_and_destructor(void)
{
    static atomic_bool done;
    CUstream stream = gpu_stream();
    CUuserObject object = NULL;
    CUgraph graph = NULL;
    CUgraphExec instance = NULL;
    CU(cuUserObjectCreate, &object, &done, write_and_finish, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemcpyHtoDAsync, device, pinned, 8, stream);
    CU(cuStreamEndCapture, stream, &graph);
    if (right)
        CU(cuGraphRetainUserObject, graph, object, 1, 0);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    CU(cuGraphLaunch, instance, stream);
    let_work_finish();
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    CU(cuUserObjectRelease, object, 1);
    while (!atomic_load_explicit(&done, memory_order_relaxed))
        os_clock_sleep_ns(OS_MILLISECOND);
}

int main(int argc, char **argv)
{
    static const struct test_case programs[] = {TEST(host_and_stream), TEST(two_streams),
                                                TEST(stream_and_flag), TEST(two_whole_blocks),
                                                TEST(graph_and_destructor)};
    if (argc != 3)
        return 2;
    right = strcmp(argv[2], "right") == 0;
    device = cuda_address(buffer_make(BUFFER_DEVICE, 8, 0).data);
    pinned = buffer_make(BUFFER_PINNED, 8, 0).data;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (strcmp(argv[1], programs[i].name) == 0)
            programs[i].run();
    return 0;
}
