/* Chooses the cases, runs them in child processes, and watches for crashes and hangs. */
#include "os/clock.h"
#include "os/process.h"
#include "support/progress.h"
#include "support/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CASES 512
#define DEFAULT_TIMEOUT_S 60
/* A real GPU is quick and not shared with a compiler, and time on it is dear. */
#define REAL_TIMEOUT_S 30
#define WATCH_PAUSE_NS (2 * OS_MILLISECOND)
#define EXIT_USAGE 2
#define EXIT_SKIPPED 77

#ifdef _WIN32
#define ON_WINDOWS true
#else
#define ON_WINDOWS false
#endif

/* Parent and child work out the same plan from the same arguments. */
struct plan {
    const char *machine;
    bool here;
    bool list;
    char **names;
    const struct test_case *cases[MAX_CASES];
    uint32_t count;
    unsigned left_out;
};

static bool is_isolated(const struct test_case *test)
{
    return test->isolated || test->machine || test->environment;
}

static bool is_named(const struct plan *plan, const struct test_case *test)
{
    for (char **name = plan->names; *name; name++)
        if (strcmp(*name, test->name) == 0)
            return true;
    return !*plan->names;
}

static bool suits_driver(const struct plan *plan, const struct test_case *test)
{
    const char *base = os_process_variable("GPUFERRY_TEST_MACHINE");
    if (test->posix_only && ON_WINDOWS && !test_on_real_gpu())
        return false;
    if (test_on_real_gpu())
        return !test->emulated_only && !test->machine && !plan->machine && !base;
    return !test->real_only && !(test->needs_waits && base && strstr(base, "wddm"));
}

static void add_cases(struct plan *plan, const struct test_case *const *lists, bool isolated)
{
    for (; *lists; lists++) {
        for (const struct test_case *test = *lists; test->name; test++) {
            if (is_isolated(test) != isolated || !is_named(plan, test) ||
                (plan->machine && (isolated || test->once)))
                continue;
            if (!suits_driver(plan, test)) {
                plan->left_out++;
                if (test->real_only && !system_is_child())
                    printf("skipped %s: needs GPUFERRY_TEST_GPU=real\n", test->name);
            } else if (plan->count++ < MAX_CASES) {
                plan->cases[plan->count - 1] = test;
            }
        }
    }
}

static bool is_known(const char *name, const struct test_case *const *lists)
{
    for (; *lists; lists++)
        for (const struct test_case *test = *lists; test->name; test++)
            if (strcmp(name, test->name) == 0)
                return true;
    return false;
}

/* Returns what is wrong with the arguments, or NULL. */
static const char *make_plan(struct plan *plan, char **words, const struct test_case *const *lists)
{
    for (; *words && **words == '-'; words++) {
        if (strcmp(*words, "--machine") == 0 && words[1])
            plan->machine = *++words;
        else if (strcmp(*words, "--here") == 0)
            plan->here = true;
        else if (strcmp(*words, "--list") == 0)
            plan->list = true;
        else
            return "the arguments are [--list] [--here] [--machine MACHINE] [CASE...]";
    }
    plan->names = words;
    for (; *words; words++)
        if (!is_known(*words, lists))
            return "no case has that name: see --list";
    const char *gpu = os_process_variable("GPUFERRY_TEST_GPU");
    if (gpu && !test_on_real_gpu() && strcmp(gpu, "emulated") != 0)
        return "GPUFERRY_TEST_GPU must be \"real\" or \"emulated\"";
    add_cases(plan, lists, false);
    add_cases(plan, lists, true);
    return plan->count > MAX_CASES ? "the program has too many cases" : NULL;
}

static void set_environment(const struct plan *plan, const struct test_case *test)
{
    system_set_variable("GPUFERRY_DRIVER", test_on_real_gpu() ? NULL : "emulated");
    const char *base = os_process_variable("GPUFERRY_TEST_MACHINE");
    const char *own = test->machine ? test->machine : plan->machine;
    char machine[PROGRESS_TEXT_BYTES];
    snprintf(machine, sizeof machine, "%s,%s", base ? base : "", own ? own : "");
    system_set_variable("GPUFERRY_EMULATED", base ? machine : own);
    system_set_variable("GPUFERRY_PEER", NULL);
    char name[64];
    char value[PROGRESS_TEXT_BYTES];
    int length = 0;
    for (const char *rest = test->environment;
         rest && sscanf(rest, " %63[^=]=%511s%n", name, value, &length) == 2; rest += length)
        system_set_variable(name, value);
}

static int run_as_child(const struct plan *plan, struct progress *progress)
{
    uint32_t place = progress->current;
    set_environment(plan, plan->cases[place]);
    do {
        progress->current = place;
        progress_run_case(progress, plan->cases[place++]);
    } while (place < plan->count && !is_isolated(plan->cases[place]));
    return EXIT_SUCCESS;
}

static uint64_t timeout_ns(const struct test_case *test)
{
    unsigned usual_s = test_on_real_gpu() ? REAL_TIMEOUT_S : DEFAULT_TIMEOUT_S;
    return (test->timeout_s ? test->timeout_s : usual_s) * OS_SECOND;
}

/* Returns false if the child had to be killed. */
static bool watch(const struct plan *plan, const struct progress *progress, system_child child,
                  int *status)
{
    uint32_t watched = UINT32_MAX;
    uint64_t deadline_ns = 0;
    while (!system_child_ended(child, status)) {
        if (watched != progress->current) {
            watched = progress->current;
            deadline_ns = os_clock_ns() + timeout_ns(plan->cases[watched]);
        } else if (os_clock_ns() > deadline_ns) {
            system_child_kill(child);
            return false;
        }
        os_clock_sleep_ns(WATCH_PAUSE_NS);
    }
    return true;
}

static void report_failure(const struct test_case *test, const struct progress *progress,
                           bool ended, int status)
{
    printf("FAILED  %s", test->name);
    if (!ended)
        printf(": it hung");
    else if (!progress->failed_check)
        printf(": its process ended with %s %d", status < 0 ? "signal" : "status", abs(status));
    printf("%s (GPUFERRY_TEST_SEED=%llu%s%s)\n",
           progress->between_cases ? " after the case had returned" : "",
           (unsigned long long)progress_seed(), test->machine ? ", on " : "",
           test->machine ? test->machine : "");
    if (progress->note[0])
        printf("  while: %s\n", progress->note);
    if (!ended && progress->awaited[0])
        printf("  last awaited: %s\n", progress->awaited);
}

static int run_as_parent(const struct plan *plan, struct progress *progress, char **arguments)
{
    unsigned failed = 0;
    for (; progress->current < plan->count; progress->current++) {
        progress->between_cases = progress->failed_check = false;
        fflush(stdout);
        int status = 0;
        bool ended = watch(plan, progress, system_child_start(arguments), &status);
        if (!ended || status != 0 || !progress->between_cases || progress->failed_check) {
            report_failure(plan->cases[progress->current], progress, ended, status);
            failed++;
        }
    }
    printf("%u passed, %u failed, %u skipped, %u not for the %s GPU\n", progress->passed, failed,
           progress->skipped, plan->left_out, test_on_real_gpu() ? "real" : "emulated");
    if (failed)
        return EXIT_FAILURE;
    return progress->passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}

int test_main(int argc, char **argv, const struct test_case *const *lists)
{
    static struct plan plan;
    const char *problem = make_plan(&plan, argv + (argc > 0), lists);
    if (problem) {
        fprintf(stderr, "%s\n", problem);
        return EXIT_USAGE;
    }
    if (plan.list) {
        for (uint32_t i = 0; i < plan.count; i++)
            puts(plan.cases[i]->name);
        return EXIT_SUCCESS;
    }
    bool is_child = system_is_child();
    struct progress *progress = system_share(sizeof *progress);
    if (is_child || (plan.here && plan.count))
        return run_as_child(&plan, progress);
    return run_as_parent(&plan, progress, argv);
}
