/* Threads, and waiting on an address, on Windows. */
#include "os/thread.h"

#include "os/clock.h"
#include "os/cpus.h"
#include "os/process.h"
#include "os/windows/win32.h"

#include <process.h>
#include <stdlib.h>

/* WaitOnAddress times out only at the scheduler's tick, which would slow a poll many times over.
 * So a wait shorter than this is a sleep, in slices, since nothing can wake it. */
#define MIN_TRUE_WAIT_NS (2 * OS_MILLISECOND)
#define SLICE_NS (500 * OS_MICROSECOND)

struct os_thread {
    HANDLE handle;
};

struct start {
    void (*run)(void *);
    void *argument;
};

static unsigned __stdcall enter_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    start.run(start.argument);
    return 0;
}

/* For debuggers. Not every Windows 10 exports the call. */
static void name_thread(HANDLE thread, const char *name)
{
    typedef HRESULT(WINAPI * describer)(HANDLE, const wchar_t *);
    describer describe =
        (describer)os_library_find(GetModuleHandleW(L"kernel32.dll"), "SetThreadDescription");
    wchar_t *wide = describe ? win32_widen(name) : NULL;
    if (wide)
        describe(thread, wide);
    win32_free(wide);
}

/* FreeLibrary must not unmap code that a thread is running. */
static void stay_loaded(void)
{
    HMODULE own;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (const void *)os_system_driver, &own);
}

os_thread *os_thread_start(const char *name, void (*run)(void *), void *argument)
{
    os_thread *thread = malloc(sizeof *thread);
    struct start *start = malloc(sizeof *start);
    if (thread && start) {
        *start = (struct start){run, argument};
        stay_loaded();
        thread->handle =
            win32_handle((intptr_t)_beginthreadex(NULL, 0, enter_thread, start, 0, NULL));
        if (thread->handle) {
            name_thread(thread->handle, name);
            return thread;
        }
    }
    free(start);
    free(thread);
    return NULL;
}

void os_thread_join(os_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    os_thread_detach(thread);
}

void os_thread_detach(os_thread *thread)
{
    CloseHandle(thread->handle);
    free(thread);
}

void os_thread_yield(void)
{
    SwitchToThread();
}

void os_thread_nap(void)
{
    SwitchToThread();
}

void os_thread_relax(void)
{
    YieldProcessor();
}

/* Windows has no cancellation. */
int os_thread_defer_cancel(void)
{
    return 0;
}

void os_thread_restore_cancel(int state)
{
    (void)state;
}

/* A new thread has its process's mask and priority, whatever its creator's. A narrower mask lies in
 * one group of processors, so the first is taken. */
void os_thread_place(os_thread *thread, const struct os_cpus *cpus)
{
    struct os_cpus all;
    os_cpus_of_process(&all);
    if (os_cpus_equal(cpus, &all))
        return;
    for (WORD group = 0; group < OS_MAX_CPUS / 64; group++) {
        GROUP_AFFINITY affinity = {.Mask = (KAFFINITY)cpus->words[group], .Group = group};
        if (affinity.Mask && SetThreadGroupAffinity(thread->handle, &affinity, NULL))
            return;
    }
}

void os_thread_become_worker(void)
{
}

int os_thread_real_time_priority(void)
{
    int priority = GetThreadPriority(GetCurrentThread());
    return priority > THREAD_PRIORITY_NORMAL ? priority : 0;
}

/* Threads of one priority take turns, so the same is enough. */
bool os_thread_outrank(os_thread *thread, int priority)
{
    return SetThreadPriority(thread->handle, priority);
}

/* Windows keeps no such count, so every stretch of time may have held a sleep. */
uint64_t os_thread_count_sleeps(void)
{
    return os_clock_ns();
}

static void WINAPI free_text(void *text)
{
    win32_free(text);
}

static BOOL WINAPI make_text_key(INIT_ONCE *once, void *key, void **unused)
{
    (void)once;
    (void)unused;
    stay_loaded();
    *(DWORD *)key = FlsAlloc(free_text);
    return TRUE;
}

/* Under mingw-w64, the first use of a thread-local variable allocates, and aborts if it cannot. */
char *os_thread_text(void)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static DWORD key;
    static char last_resort[OS_THREAD_TEXT_BYTES];
    InitOnceExecuteOnce(&once, make_text_key, &key, NULL);
    char *text = FlsGetValue(key);
    if (text)
        return text;
    text = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, OS_THREAD_TEXT_BYTES);
    if (text && FlsSetValue(key, text))
        return text;
    win32_free(text);
    return last_resort;
}

void os_word_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
    uint64_t timeout_ms = timeout_ns / OS_MILLISECOND;
    if (timeout_ns >= MIN_TRUE_WAIT_NS)
        WaitOnAddress((void *)word, &expected, sizeof expected,
                      timeout_ms < INFINITE ? (DWORD)timeout_ms : INFINITE);
    else if (timeout_ns && atomic_load(word) == expected)
        os_clock_sleep_ns(timeout_ns < SLICE_NS ? timeout_ns : SLICE_NS);
}

void os_word_wait_cancellable(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
    os_word_wait(word, expected, timeout_ns);
}

void os_word_wake(_Atomic uint32_t *word, unsigned threads)
{
    for (unsigned i = 0; i < threads; i++)
        WakeByAddressSingle((void *)word);
}

void os_word_wake_all(_Atomic uint32_t *word)
{
    WakeByAddressAll((void *)word);
}
