/* Where the workers run, and what they cost when idle. Each case has a process of its own. */
#include "engine/workers.h"
#include "os/clock.h"
#include "os/posix/affinity.h"
#include "os/process.h"
#include "sharing/posix/threads.h"
#include "support/system.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBGOMP "libgomp.so.1"
#define LIBOMP "libomp.so.5"
#define BOUND "OMP_PROC_BIND=close OMP_PLACES=threads"

static struct os_cpus mask_of(pid_t thread)
{
    struct os_cpus cpus;
    affinity_read(thread, &cpus);
    return cpus;
}

#define CHECK_CPUS(actual, expected)                                                               \
    CHECK_STRING(os_cpus_describe(&(actual)).text, os_cpus_describe(&(expected)).text)

/* Opening must also leave the caller's own mask alone. */
static void check_workers_run_on(struct os_cpus expected)
{
    struct os_cpus before = mask_of(0);
    gfy_engine *engine = engine_open();
    struct os_cpus workers = mask_of(thread_named("gpuferry-copy"));
    struct os_cpus after = mask_of(0);
    CHECK_CPUS(workers, expected);
    CHECK_CPUS(after, before);
    CHECK_OK(gfy_close(engine));
}

/* These cases need two processors to tell anything. */
static struct os_cpus whole_mask(void)
{
    nth_cpu(1);
    return mask_of(0);
}

static void *load(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        test_skip("%s is not installed", name);
    return library;
}

/* LLVM's runtime binds a thread at its first use, and libgomp as it is loaded. */
static void bind_with(void *runtime)
{
    CHECK_EQUAL(((int (*)(void))os_library_find(runtime, "omp_get_place_num"))(), 0);
    struct os_cpus mask = mask_of(0);
    CHECK_EQUAL(os_cpus_count(&mask), 1);
}

static void workers_get_the_cores_that_libgomp_took_from_the_caller(void)
{
    struct os_cpus all = whole_mask();
    bind_with(load(LIBGOMP));
    check_workers_run_on(all);
}

static void workers_get_the_cores_that_llvms_runtime_took_from_the_caller(void)
{
    struct os_cpus all = whole_mask();
    bind_with(load(LIBOMP));
    check_workers_run_on(all);
}

/* As in PyTorch's wheel. */
static void a_runtime_is_found_under_another_name(void)
{
    char folder[] = "/tmp/gpuferry-XXXXXX";
    char path[64];
    struct os_cpus all = whole_mask();
    if (access(GOMP_PATH, R_OK) != 0)
        test_skip("libgomp is not installed");
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/libgomp-a34b3233.so.1", folder);
    CHECK_EQUAL(symlink(GOMP_PATH, path), 0);
    void *runtime = load(path);
    unlink(path);
    rmdir(folder);
    bind_with(runtime);
    check_workers_run_on(all);
}

static void an_unused_runtime_is_not_started(void)
{
    struct os_cpus all = whole_mask();
    void *runtime = load(LIBOMP);
    check_workers_run_on(all);
    system_set_variable("OMP_NUM_THREADS", "37");
    CHECK_EQUAL(((int (*)(void))os_library_find(runtime, "omp_get_max_threads"))(), 37);
}

static void a_mask_from_before_openmp_still_binds(void)
{
    size_t cpu = nth_cpu(1);
    run_only_on(cpu);
    bind_with(load(LIBGOMP));
    check_workers_run_on(only_cpu(cpu));
}

static void the_programs_own_mask_after_openmp_still_binds(void)
{
    size_t cpu = nth_cpu(1);
    bind_with(load(LIBGOMP));
    run_only_on(cpu);
    check_workers_run_on(only_cpu(cpu));
}

static void a_runtime_that_binds_nothing_widens_nothing(void)
{
    nth_cpu(1);
    size_t cpu = nth_cpu(0);
    load(LIBGOMP);
    run_only_on(cpu);
    check_workers_run_on(only_cpu(cpu));
}

static bool pool_has_one_core_now(void)
{
    struct workers workers = {0};
    const struct node_workers *node = NULL;
    CHECK_OK(workers_init(&workers, 0));
    CHECK_OK(workers_on_node(&workers, -1, &node));
    bool one_core = pool_has_one_core(node->copying);
    workers_destroy(&workers);
    return one_core;
}

static void the_variable_puts_the_workers_outside_the_callers_mask(void)
{
    char list[32];
    size_t other = nth_cpu(1);
    run_only_on(nth_cpu(0));
    CHECK(pool_has_one_core_now());
    snprintf(list, sizeof list, "%zu,8191", other);
    system_set_variable("GPUFERRY_CPUS", list);
    check_workers_run_on(only_cpu(other));
    CHECK_EQUAL(pool_has_one_core_now(), os_cpus_quota() < 2);
}

static unsigned long long switches_of(pid_t thread)
{
    char line[256];
    unsigned long long switches = 0;
    snprintf(line, sizeof line, "/proc/self/task/%d/status", thread);
    FILE *status = fopen(line, "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (strstr(line, "ctxt_switches:"))
            switches += strtoull(strchr(line, ':') + 1, NULL, 10);
    fclose(status);
    return switches;
}

static bool stays_asleep(pid_t thread)
{
    unsigned long long switches = switches_of(thread);
    os_clock_sleep_ns(50 * OS_MILLISECOND);
    return switches_of(thread) == switches;
}

static void the_spare_thread_sleeps_under_two_jobs_and_a_watch_ends(void)
{
    struct pool *pool = NULL;
    CHECK_OK(pool_create(1, -1, false, &pool));
    CHECK_OK(pool_start(pool));
    pid_t spare = thread_named("gpuferry-spare");
    pool_count_jobs(pool, 2);
    pool_notify(pool, 1);
    AWAIT(!stays_asleep(spare));
    pool_count_jobs(pool, -1);
    AWAIT(stays_asleep(spare));
    pool_count_jobs(pool, -1);
    pool_watch(pool, 100 * OS_MILLISECOND);
    AWAIT(stays_asleep(thread_named("gpuferry-copy")));
    pool_destroy(pool);
}

#define BOUND_TEST(function) TEST_WITH(function, .environment = BOUND)

const struct test_case core_cases[] = {
    BOUND_TEST(workers_get_the_cores_that_libgomp_took_from_the_caller),
    BOUND_TEST(workers_get_the_cores_that_llvms_runtime_took_from_the_caller),
    BOUND_TEST(a_runtime_is_found_under_another_name),
    BOUND_TEST(an_unused_runtime_is_not_started),
    BOUND_TEST(a_mask_from_before_openmp_still_binds),
    BOUND_TEST(the_programs_own_mask_after_openmp_still_binds),
    TEST_WITH(a_runtime_that_binds_nothing_widens_nothing, .environment = "OMP_PROC_BIND=false"),
    TEST_WITH(the_variable_puts_the_workers_outside_the_callers_mask, .isolated = true),
    TEST_WITH(the_spare_thread_sleeps_under_two_jobs_and_a_watch_ends, .isolated = true),
    TEST_END,
};
