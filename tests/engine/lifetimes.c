/* What must outlive what, among engines, contexts and memory. */
#include "os/clock.h"
#include "os/thread.h"
#include "support/mirror.h"

#include <dirent.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BYTES (300 * KIB)

extern const struct test_case log_cases[];

static size_t count_threads(void)
{
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

static void read_in_a_fresh_context(gfy_engine *engine, gfy_file *file)
{
    CUdeviceptr device;
    CUcontext context;
    CU(cuDevicePrimaryCtxReset, 0);
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    CU(cuMemAlloc, &device, BYTES);
    CHECK_OK(gfy_read(file, cuda_pointer(device), BYTES, 0, NULL));
    CHECK_OK(gfy_wait(engine, NULL));
}

static void device_resets_leave_no_threads_behind(void)
{
    gfy_engine *engine = engine_open();
    gfy_file *file;
    int descriptor = memfd_create("data", 0);
    CHECK_EQUAL(ftruncate(descriptor, BYTES), 0);
    CHECK_OK(gfy_file_adopt(engine, descriptor, GFY_FILE_READ, &file));
    read_in_a_fresh_context(engine, file);
    size_t threads = count_threads();
    for (int i = 0; i < 6; i++)
        read_in_a_fresh_context(engine, file);
    AWAIT(count_threads() <= threads + 2);
    CHECK_OK(gfy_close(engine));
    close(descriptor);
}

static _Atomic bool gate_was_opened;

static void open_soon(void *gate)
{
    os_clock_sleep_ns(50 * OS_MILLISECOND);
    gate_was_opened = true;
    gate_open(*(struct gate *)gate);
}

/* An engine on GPU 1 has a copy queued from memory that an engine on GPU 0 then gives up. */
static void check_release(gfy_memory kind, bool by_closing)
{
    void *memory;
    CUcontext first = gpu_use(0);
    gfy_engine *owner = engine_open();
    CHECK_OK(gfy_alloc(owner, kind, 0, BYTES, &memory));
    struct buffer source = buffer_filled(BUFFER_PAGEABLE, BYTES, 7);
    CHECK_OK(gfy_copy(owner, memory, source.data, BYTES, NULL));
    CHECK_OK(gfy_wait(owner, NULL));
    gpu_use(1);
    if (kind == GFY_MEMORY_DEVICE)
        CU(cuCtxEnablePeerAccess, first, 0);
    struct rig user = rig_open();
    struct buffer result =
        buffer_make(kind == GFY_MEMORY_DEVICE ? BUFFER_DEVICE : BUFFER_PAGEABLE, BYTES, 0);
    CHECK_OK(gfy_copy(user.engine, result.data, memory, 1, user.stream));
    struct gate gate = gate_close(user.stream);
    CHECK_OK(gfy_copy(user.engine, result.data, memory, BYTES, user.stream));
    gate_was_opened = false;
    os_thread *opener = os_thread_start("opener", open_soon, &gate);
    CHECK_OK(by_closing ? gfy_close(owner) : gfy_free(owner, memory));
    CHECK(gate_was_opened);
    os_thread_join(opener);
    rig_wait(user);
    CHECK_BUFFER(&result, 7);
    buffer_free(&result);
    buffer_free(&source);
    rig_close(user);
    CHECK_OK(gfy_close(by_closing ? NULL : owner));
}

static void freeing_pinned_memory_waits_for_another_engines_copy(void)
{
    check_release(GFY_MEMORY_PINNED, false);
    check_release(GFY_MEMORY_PINNED, true);
}

static void freeing_gpu_memory_waits_for_another_engines_peer_copy(void)
{
    check_release(GFY_MEMORY_DEVICE, false);
}

static void a_small_cap_still_serves_a_second_context(void)
{
    gfy_engine *engine = engine_open_with(2 * MIB, 1);
    const gfy_gpu_info *info;
    CUcontext second;
    CU(cuCtxCreate, &second, 0, 0);
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    CHECK_AT_MOST(info->staging_bytes, MIB / 2);
    CHECK_OK(gfy_close(engine));
    CU(cuCtxDestroy, second);
}

static const struct test_case cases[] = {
    TEST_WITH(device_resets_leave_no_threads_behind, .isolated = true, .timeout_s = 30),
    TEST_WITH(freeing_pinned_memory_waits_for_another_engines_copy, .machine = "gpus=2"),
    TEST_WITH(freeing_gpu_memory_waits_for_another_engines_peer_copy,
              .machine = "gpus=2,peers=all"),
    TEST_WITH(a_small_cap_still_serves_a_second_context, .isolated = true),
    TEST_END,
};

TEST_MAIN(cases, log_cases)
