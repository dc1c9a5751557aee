/* Locks and conditions, built on waiting for a word. */
#include "os/thread.h"

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED
};

/* Workers hold a lock for tens of nanoseconds, and a sleep costs tens of microseconds. */
#define SPINS_BEFORE_SLEEP 200

static bool try_lock(os_mutex *mutex)
{
    uint32_t expected = UNLOCKED;
    return atomic_compare_exchange_strong(&mutex->state, &expected, LOCKED);
}

void os_mutex_lock(os_mutex *mutex)
{
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        if (atomic_load_explicit(&mutex->state, memory_order_relaxed) == UNLOCKED &&
            try_lock(mutex))
            return;
        os_thread_relax();
    }
    while (atomic_exchange(&mutex->state, CONTENDED) != UNLOCKED)
        os_word_wait(&mutex->state, CONTENDED, OS_FOREVER);
}

void os_mutex_unlock(os_mutex *mutex)
{
    if (atomic_exchange(&mutex->state, UNLOCKED) == CONTENDED)
        os_word_wake(&mutex->state, 1);
}

static void wait_with(void (*wait)(_Atomic uint32_t *, uint32_t, uint64_t), os_condition *condition,
                      os_mutex *mutex, uint64_t timeout_ns)
{
    atomic_fetch_add(&condition->waiters, 1);
    uint32_t signals = atomic_load(&condition->signals);
    os_mutex_unlock(mutex);
    wait(&condition->signals, signals, timeout_ns);
    atomic_fetch_sub(&condition->waiters, 1);
    os_mutex_lock(mutex);
}

void os_condition_wait(os_condition *condition, os_mutex *mutex, uint64_t timeout_ns)
{
    wait_with(os_word_wait, condition, mutex, timeout_ns);
}

/* A cancelled thread stays counted as a waiter, which only costs each broadcast a system call. */
void os_condition_wait_cancellable(os_condition *condition, os_mutex *mutex, uint64_t timeout_ns)
{
    wait_with(os_word_wait_cancellable, condition, mutex, timeout_ns);
}

void os_condition_broadcast(os_condition *condition)
{
    atomic_fetch_add(&condition->signals, 1);
    if (atomic_load(&condition->waiters))
        os_word_wake_all(&condition->signals);
}
