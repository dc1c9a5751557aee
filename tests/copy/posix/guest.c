/* The library as a guest in a Linux process: forks, signals, output, limits and idleness. */
#include "copy/cases.h"
#include "os/clock.h"
#include "os/pages.h"

#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

static void check_round_trip(struct rig rig)
{
    struct mirror host = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    mirror_copy_all(rig, &device, &host);
    mirror_copy(rig, AT(&host, 1), AT(&device, 0), WRAPPING_BYTES - 1);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    mirror_free(&host);
    mirror_free(&device);
}

static void open_copy_and_close(void)
{
    struct rig rig = rig_open();
    check_round_trip(rig);
    rig_close(rig);
}

static void await_clean_exit(pid_t child)
{
    int status = 0;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

static void check_inherited(struct rig rig, void *dst, const void *src)
{
    void *address = NULL;
    CHECK_ERROR(gfy_copy(rig.engine, dst, src, 8, rig.stream), GFY_ERROR_FORKED, "fork");
    CHECK_STATUS(gfy_copy_batch(rig.engine, &(gfy_piece){dst, src, 8}, 1, rig.stream),
                 GFY_ERROR_FORKED);
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_FORKED);
    CHECK_STATUS(gfy_query(rig.engine, rig.stream), GFY_ERROR_FORKED);
    CHECK_STATUS(gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 0, 8, &address), GFY_ERROR_FORKED);
    CHECK_STATUS(gfy_free(rig.engine, dst), GFY_ERROR_FORKED);
    CHECK_STATUS(gfy_close(rig.engine), GFY_ERROR_FORKED);
    gfy_engine *engine = NULL;
    CHECK_ERROR(gfy_open(NULL, &engine), GFY_ERROR_NO_GPU, "fork");
}

static void a_forked_child_gets_errors_and_its_parents_copy_goes_on(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    struct gate gate = gate_close(rig.stream);
    mirror_copy_all(rig, &host, &device);
    pid_t child = fork();
    if (child == 0) {
        check_inherited(rig, device.buffer.data, host.buffer.data);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
        _Exit(EXIT_SUCCESS); /* their exit handlers would miss the parent's threads */
#endif
        exit(EXIT_SUCCESS);
    }
    await_clean_exit(child);
    gate_open(gate);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void a_child_forked_before_cuda_started_opens_its_own_engine(void)
{
    pid_t child = fork();
    open_copy_and_close();
    if (child == 0)
        exit(EXIT_SUCCESS);
    await_clean_exit(child);
}

static void one_core_and_a_small_memlock_limit_are_enough(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK_EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    CHECK_EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 * KIB, 64 * KIB}), 0);
    struct rig rig = rig_with(engine_open_with(ENGINE_STAGING_BYTES, 0));
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(rig.engine, 0, &info));
    CHECK_EQUAL(info->workers, 1);
    check_round_trip(rig);
    rig_close(rig);
}

static void read_handlers(void (*handlers[NSIG])(int))
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        handlers[number] = action.sa_handler;
    }
}

static void the_library_prints_nothing_and_handles_no_signal(void)
{
    void (*before[NSIG])(int) = {0};
    void (*after[NSIG])(int) = {0};
    gpu_prepare();
    read_handlers(before);
    FILE *output = tmpfile();
    int kept[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    CHECK(output);
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    struct rig rig = rig_open();
    check_round_trip(rig);
    CHECK_STATUS(gfy_copy(rig.engine, NULL, NULL, 1, NULL), GFY_ERROR_ARGUMENT);
    read_handlers(after);
    rig_close(rig);
    fflush(stdout);
    for (int i = 0; i < 2; i++) {
        dup2(kept[i], STDOUT_FILENO + i);
        close(kept[i]);
    }
    CHECK_EQUAL(lseek(fileno(output), 0, SEEK_END), 0);
    CHECK_BYTES(after, before, sizeof before);
    fclose(output);
}

static void a_read_only_mapping_of_ragged_length_is_a_good_source(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    struct buffer device = buffer_make(BUFFER_DEVICE, WRAPPING_BYTES, 0);
    FILE *file = tmpfile();
    CHECK(file && fwrite(host.model, WRAPPING_BYTES, 1, file) == 1 && fflush(file) == 0);
    for (int shared = 0; shared < 2; shared++) {
        void *mapped = mmap(NULL, WRAPPING_BYTES, PROT_READ, shared ? MAP_SHARED : MAP_PRIVATE,
                            fileno(file), 0);
        buffer_fill(&device, 1);
        CHECK_OK(gfy_copy(rig.engine, device.data, mapped, WRAPPING_BYTES, rig.stream));
        rig_wait(rig);
        CHECK_BUFFER_BYTES(&device, host.model);
        munmap(mapped, WRAPPING_BYTES);
    }
    fclose(file);
    mirror_free(&host);
    buffer_free(&device);
    rig_close(rig);
}

/* The kernel cannot read a page past the file's end, which must not pass for a graph's own memory.
 * Nor can it read one that an unprivileged userfaultfd has yet to fill. */
static void a_mapped_file_may_get_its_size_after_the_capture(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, 8 * KIB, 1);
    FILE *file = tmpfile();
    CHECK(file);
    uint8_t *mapped = mmap(NULL, host.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    CHECK(mapped != MAP_FAILED);
    if (madvise(mapped, 1, MADV_POPULATE_READ) != 0 && errno == EINVAL)
        test_skip("before Linux 5.14, nothing tells such a page quickly from a GPU's address");
    gfy_piece pieces[8];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){mapped + i * KIB, host.data + i * KIB, KIB};
    CUgraph graph;
    CUgraphExec instance;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    CHECK_EQUAL(ftruncate(fileno(file), (off_t)host.bytes), 0);
    CU(cuGraphLaunch, instance, rig.stream);
    rig_wait(rig);
    CHECK_PATTERN(mapped, host.bytes, 1);
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    munmap(mapped, host.bytes);
    fclose(file);
    buffer_free(&host);
    rig_close(rig);
}

/* systemd's SystemCallFilter=@system-service kills a service that calls mincore. */
static void a_download_into_new_pages_survives_a_services_filter(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        test_skip("no filter can be set here, as under QEMU");
    struct rig rig = rig_with(engine_open_with(64 * MIB, 4));
    struct buffer device = buffer_filled(BUFFER_DEVICE, 9 * MIB, 1);
    uint8_t *pages = os_pages_map(device.bytes, 0, -1);
    CHECK(pages);
    CHECK_OK(gfy_copy(rig.engine, pages, device.data, device.bytes, rig.stream));
    rig_wait(rig);
    CHECK_PATTERN(pages, device.bytes, 1);
    CHECK(!os_mappings_lack_page(pages));
    CHECK_EQUAL(madvise(pages, device.bytes, MADV_DONTNEED), 0);
    CHECK(os_mappings_lack_page(pages));
    os_pages_unmap(pages, device.bytes);
    buffer_free(&device);
    rig_close(rig);
}

struct workers {
    size_t count, asleep;
    unsigned long long switches; /* how often they have left a core */
};

static void add_if_worker(struct workers *workers, const char *task)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/self/task/%s/status", task);
    FILE *status = fopen(line, "r");
    if (!status)
        return;
    if (fgets(line, sizeof line, status) && strstr(line, "gpuferry-copy")) {
        workers->count++;
        while (fgets(line, sizeof line, status)) {
            workers->asleep += strstr(line, "(sleeping)") != NULL;
            if (strstr(line, "ctxt_switches:"))
                workers->switches += strtoull(strchr(line, ':') + 1, NULL, 10);
        }
    }
    fclose(status);
}

static struct workers look_at_workers(void)
{
    struct workers workers = {0};
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));)
        add_if_worker(&workers, task->d_name);
    closedir(tasks);
    return workers;
}

static bool all_workers_stay_asleep(void)
{
    struct workers before = look_at_workers();
    os_clock_sleep_ns(50 * OS_MILLISECOND);
    struct workers after = look_at_workers();
    return after.count && after.asleep == after.count && after.switches == before.switches;
}

static void no_worker_runs_when_nothing_is_queued_and_none_outlives_close(void)
{
    struct rig rig = rig_open();
    check_round_trip(rig);
    AWAIT(all_workers_stay_asleep());
    rig_close(rig);
    AWAIT(look_at_workers().count == 0);
}

const struct test_case guest_cases[] = {
    TEST_WITH(a_forked_child_gets_errors_and_its_parents_copy_goes_on, .once = true),
    TEST_WITH(a_child_forked_before_cuda_started_opens_its_own_engine, .isolated = true),
    TEST_WITH(one_core_and_a_small_memlock_limit_are_enough, .isolated = true),
    TEST_WITH(the_library_prints_nothing_and_handles_no_signal, .once = true),
    TEST_WITH(a_read_only_mapping_of_ragged_length_is_a_good_source, .once = true),
    TEST_WITH(a_mapped_file_may_get_its_size_after_the_capture, .isolated = true),
    TEST_WITH(a_download_into_new_pages_survives_a_services_filter, .isolated = true, .once = true),
    TEST_WITH(no_worker_runs_when_nothing_is_queued_and_none_outlives_close, .once = true),
    TEST_END,
};
