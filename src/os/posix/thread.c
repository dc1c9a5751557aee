/* Threads and futexes on Linux. */
#include "os/thread.h"

#include "os/cpus.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The default slack of 50 us would be added to every short sleep of a polling thread. */
#define TIMER_SLACK_NS 2000UL
/* Long enough to leave the core, and short against the link's time for a chunk. */
#define NAP_NS 10000

static _Thread_local bool is_worker;

struct os_thread {
    pthread_t handle;
};

struct start {
    void (*run)(void *);
    void *argument;
    char name[16];
};

static void *enter_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    prctl(PR_SET_NAME, start.name);
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    start.run(start.argument);
    return NULL;
}

static bool create_without_signals(pthread_t *handle, struct start *start)
{
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    /* A fault must still reach the application's handler, as it would from memcpy. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(handle, NULL, enter_thread, start);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error == 0;
}

os_thread *os_thread_start(const char *name, void (*run)(void *), void *argument)
{
    os_thread *thread = malloc(sizeof *thread);
    struct start *start = malloc(sizeof *start);
    if (thread && start) {
        *start = (struct start){.run = run, .argument = argument};
        snprintf(start->name, sizeof start->name, "%s", name);
        if (create_without_signals(&thread->handle, start))
            return thread;
    }
    free(start);
    free(thread);
    return NULL;
}

void os_thread_join(os_thread *thread)
{
    pthread_join(thread->handle, NULL);
    free(thread);
}

void os_thread_detach(os_thread *thread)
{
    pthread_detach(thread->handle);
    free(thread);
}

void os_thread_yield(void)
{
    sched_yield();
}

void os_thread_nap(void)
{
    _Atomic uint32_t never_woken = 0;
    unsigned long slack_ns = is_worker ? 0 : (unsigned long)prctl(PR_GET_TIMERSLACK);
    if (slack_ns > TIMER_SLACK_NS)
        prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    os_word_wait(&never_woken, 0, NAP_NS);
    if (slack_ns > TIMER_SLACK_NS)
        prctl(PR_SET_TIMERSLACK, slack_ns);
}

void os_thread_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

int os_thread_defer_cancel(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void os_thread_restore_cancel(int state)
{
    pthread_setcancelstate(state, &state);
}

/* The creator does this, since a thread that is born behind a real-time one may never run. */
void os_thread_place(os_thread *thread, const struct os_cpus *cpus)
{
    int policy = sched_getscheduler(getpid()) & ~SCHED_RESET_ON_FORK;
    if (policy != SCHED_BATCH && policy != SCHED_IDLE)
        policy = SCHED_OTHER;
    pthread_setschedparam(thread->handle, policy, &(struct sched_param){0});
    pthread_setaffinity_np(thread->handle, sizeof *cpus, (const cpu_set_t *)cpus);
}

/* On Linux, each thread has a niceness of its own. */
void os_thread_become_worker(void)
{
    is_worker = true;
    errno = 0;
    int niceness = getpriority(PRIO_PROCESS, (id_t)getpid());
    if (errno == 0)
        setpriority(PRIO_PROCESS, 0, niceness);
    /* A real-time thread has no slack, and gets its creator's when it stops being one. */
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
}

/* pthread_getschedparam would be quicker, but misses a change by sched_setscheduler or chrt. */
int os_thread_real_time_priority(void)
{
    struct sched_param parameters = {0};
    if (!is_worker)
        syscall(SYS_sched_getparam, 0, &parameters);
    return parameters.sched_priority;
}

bool os_thread_outrank(os_thread *thread, int priority)
{
    struct sched_param above = {.sched_priority = priority + 1};
    return pthread_setschedparam(thread->handle, SCHED_FIFO, &above) == 0;
}

uint64_t os_thread_count_sleeps(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_nvcsw;
}

char *os_thread_text(void)
{
    static _Thread_local char text[OS_THREAD_TEXT_BYTES];
    return text;
}

void os_word_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / 1000000000), (long)(timeout_ns % 1000000000)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
            timeout_ns == OS_FOREVER ? NULL : &timeout, NULL, 0);
}

/* The C library has no futex call that is a cancellation point. This one holds nothing, so it may
 * be cancelled at any instruction. */
void os_word_wait_cancellable(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
    int type;
    /* NOLINTNEXTLINE(cert-pos47-c) */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    os_word_wait(word, expected, timeout_ns);
    pthread_setcanceltype(type, &type);
}

void os_word_wake(_Atomic uint32_t *word, unsigned threads)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads, NULL, NULL, 0);
}

void os_word_wake_all(_Atomic uint32_t *word)
{
    os_word_wake(word, INT_MAX);
}
