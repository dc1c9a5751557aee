/* Copies that no worker can run: beside pages that do not come, and on one core. */
#include "os/clock.h"
#include "sharing/posix/threads.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

#define BYTES (8 * MIB)

static _Atomic size_t stalled_threads;
static _Atomic bool pages_have_come;

/* Holds the thread that faulted, which tries again on return. */
static void await_pages(int signal_number)
{
    (void)signal_number;
    stalled_threads++;
    while (!pages_have_come)
        os_clock_sleep_ns(OS_MILLISECOND);
}

static void check_copy_beside_stall(size_t workers)
{
    gfy_engine *engine = engine_open_with(0, workers);
    CUstream streams[] = {gpu_stream(), gpu_stream()};
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, BYTES, 7);
    struct buffer device = buffer_make(BUFFER_DEVICE, BYTES, 0);
    struct buffer late = buffer_make(BUFFER_DEVICE, BYTES, 0);
    void *slow = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stalled_threads = 0;
    pages_have_come = false;

    CHECK_OK(gfy_copy(engine, late.data, slow, BYTES, streams[0]));
    AWAIT(stalled_threads == workers);
    CHECK_OK(gfy_copy(engine, device.data, host.data, BYTES, streams[1]));
    CU(cuStreamSynchronize, streams[1]);
    CHECK_EQUAL(stalled_threads, workers);

    CHECK_EQUAL(mprotect(slow, BYTES, PROT_READ), 0);
    pages_have_come = true;
    CHECK_OK(gfy_close(engine));
    CHECK_BUFFER(&device, 7);
    munmap(slow, BYTES);
    buffer_free(&host);
    buffer_free(&device);
    buffer_free(&late);
    CU(cuStreamDestroy, streams[0]);
    CU(cuStreamDestroy, streams[1]);
}

static void a_copy_finishes_beside_one_that_holds_every_worker(void)
{
    CHECK_EQUAL(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = await_pages}, NULL), 0);
    check_copy_beside_stall(1);
    check_copy_beside_stall(4);
}

/* On a real GPU, two streams may share a copy channel. */
/* The download may be left to the worker, if the emulated GPU is slow to get the core. */
static void on_one_core_the_caller_stages_a_large_copy_itself(void)
{
    run_only_on((size_t)sched_getcpu());
    gfy_engine *engine = engine_open_with(0, 0);
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, BYTES, 7);
    struct buffer device = buffer_make(BUFFER_DEVICE, BYTES, 0);
    CUstream stream = gpu_stream();
    CHECK_OK(gfy_copy(engine, device.data, host.data, BYTES, stream));
    CHECK_EQUAL(engine_route_bytes(engine, GFY_ROUTE_SHORTCUT), BYTES);
    CU(cuStreamSynchronize, stream);
    buffer_fill(&host, 8);
    CHECK_OK(gfy_copy(engine, host.data, device.data, BYTES, stream));
    CU(cuStreamSynchronize, stream);
    CHECK_BUFFER(&host, 7);
    CHECK_OK(gfy_close(engine));
    buffer_free(&host);
    buffer_free(&device);
}

const struct test_case stall_cases[] = {
    TEST_WITH(a_copy_finishes_beside_one_that_holds_every_worker, .isolated = true,
              .emulated_only = true),
    TEST_WITH(on_one_core_the_caller_stages_a_large_copy_itself, .machine = "synchronize=spin"),
    TEST_END,
};
