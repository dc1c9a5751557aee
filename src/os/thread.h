/* Threads, locks, and waiting on a word. */
#ifndef OS_THREAD_H
#define OS_THREAD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define OS_FOREVER UINT64_MAX

typedef struct os_thread os_thread;
struct os_cpus;

/* Starts a thread that takes none of the application's signals. Returns NULL on failure. */
os_thread *os_thread_start(const char *name, void (*run)(void *), void *argument);
void os_thread_join(os_thread *thread);
/* Lets the thread end by itself, if it ever does. */
void os_thread_detach(os_thread *thread);
/* For tests and emulators. The library naps instead: a yield gives a busy neighbour a whole time
 * slice. */
void os_thread_yield(void);
/* Sleeps for about 10 us, whatever the thread's timer slack. Not a cancellation point. Windows has
 * no sleep under 500 us, and yields. */
void os_thread_nap(void);
/* Tells the core that this is a spin loop. */
void os_thread_relax(void);

/* Between these two calls, pthread_cancel leaves its request pending. Pairs may nest. */
int os_thread_defer_cancel(void);
void os_thread_restore_cancel(int state);

/* Gives a new thread these processors and the main thread's scheduling policy, in place of its
 * creator's. A real-time policy is not passed on. */
void os_thread_place(os_thread *thread, const struct os_cpus *cpus);
/* Gives the calling thread the main thread's niceness, where that is permitted. */
void os_thread_become_worker(void);
/* The calling thread's real-time priority. 0 if it has none, or is a worker. */
int os_thread_real_time_priority(void);
/* Lets a thread run beside a spinning one of that priority. False if that is not permitted. */
bool os_thread_outrank(os_thread *thread, int priority);
/* How often the calling thread has blocked in the kernel. Only a change means anything. */
uint64_t os_thread_count_sleeps(void);

#define OS_THREAD_TEXT_BYTES 1024
/* The calling thread's own buffer, zeroed at first. Never NULL. */
char *os_thread_text(void);

/* Sleeps while *word holds `expected`, for at most timeout_ns. May return early. */
void os_word_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
/* The same, and a cancellation point. */
void os_word_wait_cancellable(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
void os_word_wake(_Atomic uint32_t *word, unsigned threads);
void os_word_wake_all(_Atomic uint32_t *word);

/* Zeroed is unlocked, and there is nothing to destroy. Not recursive. */
typedef struct {
    _Atomic uint32_t state;
} os_mutex;

void os_mutex_lock(os_mutex *mutex);
void os_mutex_unlock(os_mutex *mutex);

/* Zeroed is ready. A wait may return early, so check the condition in a loop. */
typedef struct {
    _Atomic uint32_t signals;
    _Atomic uint32_t waiters;
} os_condition;

void os_condition_wait(os_condition *condition, os_mutex *mutex, uint64_t timeout_ns);
/* The same, and a cancellation point. A cancelled thread leaves the mutex unlocked. */
void os_condition_wait_cancellable(os_condition *condition, os_mutex *mutex, uint64_t timeout_ns);
void os_condition_broadcast(os_condition *condition);

#endif
