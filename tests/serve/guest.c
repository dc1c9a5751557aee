/* UCX leaves the rest of the process alone. */
#include "serve/rig.h"

#include "os/clock.h"

#include <dirent.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const hooked[] = {"mmap", "munmap", "mremap", "madvise",
                                     "brk",  "sbrk",   "shmat",  "shmdt"};

struct state {
    void (*handlers[NSIG])(int);
    void *stack;
    char **variables;
    char code[COUNT_OF(hooked)][16]; /* UCX writes a jump over the start of each */
};

static void look(struct state *state)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    stack_t stack;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        state->handlers[number] = action.sa_handler;
    }
    CHECK(libc && sigaltstack(NULL, &stack) == 0);
    state->stack = stack.ss_flags & SS_DISABLE ? NULL : stack.ss_sp;
    state->variables = environ;
    for (size_t i = 0; i < COUNT_OF(hooked); i++)
        memcpy(state->code[i], dlsym(libc, hooked[i]), sizeof state->code[i]);
}

static void on_signal(int number)
{
    (void)number;
}

static size_t count_threads_that_take(int number)
{
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));) {
        char line[320];
        snprintf(line, sizeof line, "/proc/self/task/%s/status", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(line, "r");
        while (file && fgets(line, sizeof line, file))
            if (strncmp(line, "SigBlk:", 7) == 0)
                count += !(strtoull(line + 7, NULL, 16) >> (number - 1) & 1);
        if (file)
            fclose(file);
    }
    closedir(tasks);
    return count;
}

static void no_handler_or_hook_is_installed(void)
{
    static struct state before, after;
    signal(SIGHUP, on_signal);
    look(&before);
    size_t takers = count_threads_that_take(SIGINT);
    struct rig rig = rig_open(LARGE, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 0);
    rig_send(&rig, 0);
    rig_take(receiver);
    look(&after);
    CHECK_BYTES(&after, &before, sizeof before);
    CHECK_EQUAL(count_threads_that_take(SIGINT), takers);
    rig_close(&rig);
    rig_end(receiver);
}

/* This also shows that the case above would notice UCX's handlers. */
static void ucxs_own_variables_still_count(void)
{
    static struct state before, after;
    look(&before);
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    look(&after);
    CHECK(after.handlers[SIGUSR2] != before.handlers[SIGUSR2]);
    CHECK(after.handlers[SIGSEGV] == before.handlers[SIGSEGV]);
    rig_close(&rig);
}

static void an_idle_connection_sleeps(void)
{
    struct rig rig = rig_open(LARGE, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 0);
    for (uint64_t id = 0; id < 20; id++) {
        rig_send(&rig, id);
        rig_take(receiver);
    }
    uint64_t start_ns = os_clock_cpu_ns();
    os_clock_sleep_ns(500 * OS_MILLISECOND);
    CHECK_AT_MOST(os_clock_cpu_ns() - start_ns, 20 * OS_MILLISECOND);
    rig_close(&rig);
    rig_end(receiver);
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    CHECK(descriptors);
    while (readdir(descriptors))
        count++;
    closedir(descriptors);
    return count;
}

static void closing_leaves_no_descriptor_open(void)
{
    size_t after_first = 0;
    for (size_t round = 0; round < 3; round++) {
        struct rig rig = rig_open(LARGE, (gfy_server_options){0});
        CHECK_OK(gfy_capture_close(rig_receiver(&rig, 0)));
        rig_close(&rig);
        after_first = round ? after_first : count_descriptors();
    }
    CHECK_EQUAL(count_descriptors(), after_first);
}

static void a_forked_child_is_told_that_it_cannot_use_them(void)
{
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(gfy_server_close(rig.server, NULL) != GFY_ERROR_FORKED ||
              gfy_capture_open_host(rig.source, NULL, &receiver) != GFY_ERROR_FORKED);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    rig_send(&rig, 0);
    rig_take(receiver);
    rig_close(&rig);
    rig_end(receiver);
}

const struct test_case guest_cases[] = {
    TEST_WITH(no_handler_or_hook_is_installed, .isolated = true),
    TEST_WITH(ucxs_own_variables_still_count, .environment = "UCX_DEBUG_SIGNO=SIGUSR2"),
    TEST_WITH(an_idle_connection_sleeps, .isolated = true),
    TEST(closing_leaves_no_descriptor_open),
    TEST(a_forked_child_is_told_that_it_cannot_use_them),
    TEST_END,
};
