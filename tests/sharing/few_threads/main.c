/* An engine in a process that may start only a few threads. The linker sends their starts here. */
#include "os/thread.h"
#include "support/engine.h"

#include <string.h>

#define BYTES (8 * MIB)

static _Atomic int threads_left;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
os_thread *__real_os_thread_start(const char *name, void (*run)(void *), void *argument);
os_thread *__wrap_os_thread_start(const char *name, void (*run)(void *), void *argument);

os_thread *__wrap_os_thread_start(const char *name, void (*run)(void *), void *argument)
{
    bool is_ours = strstr(name, "gpuferry-") != NULL;
    return is_ours && threads_left-- <= 0 ? NULL : __real_os_thread_start(name, run, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void check_copies_with(int threads, size_t workers)
{
    const gfy_gpu_info *info = NULL;
    threads_left = threads;
    gfy_engine *engine = engine_open_with(ENGINE_STAGING_BYTES, 12);
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    CHECK_EQUAL(info->workers, workers);
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, BYTES, 7);
    struct buffer device = buffer_make(BUFFER_DEVICE, BYTES, 0);
    CHECK_OK(gfy_copy(engine, device.data, host.data, BYTES, NULL));
    gpu_synchronize();
    CHECK_BUFFER(&device, 7);
    buffer_free(&host);
    buffer_free(&device);
    CHECK_OK(gfy_close(engine));
}

/* Half of the threads are given back, and one of the rest is the spare. */
static void short_of_threads_an_engine_opens_with_fewer_workers(void)
{
    check_copies_with(1, 1);
    check_copies_with(3, 1);
    check_copies_with(8, 3);
    check_copies_with(13, 12);
}

static void with_no_thread_at_all_opening_fails(void)
{
    gfy_engine *engine = NULL;
    threads_left = 0;
    CHECK_ERROR(gfy_open(NULL, &engine), GFY_ERROR_NO_MEMORY, "cannot start a worker");
}

static const struct test_case cases[] = {
    TEST(short_of_threads_an_engine_opens_with_fewer_workers),
    TEST(with_no_thread_at_all_opening_fails),
    TEST_END,
};

TEST_MAIN(cases)
