/* Shows ThreadSanitizer the order that CUDA promises, and no other.
 *
 * The emulator's lock and threads would order everything with everything, and so hide a program's
 * races. So all that happens under the lock is hidden, each stream runs as a thread of its own in
 * the sanitizer's eyes, and the edges are drawn by hand. In other builds this does nothing. */
#ifndef EMULATOR_RACE_H
#define EMULATOR_RACE_H

/* Between these, the thread's accesses and synchronisation go unseen. */
void race_hide(void);
void race_show(void);

/* The rest are called while hidden. What came before a release comes before a later acquire. */
void race_release(void *token);
void race_acquire(void *token);

/* A stream's identity. Zeroed is ready. */
struct race_actor {
    void *fiber;
};

/* Call it on each thread that will use race_act. */
void race_prepare_thread(void);
/* Runs a function in full view, as the actor. */
void race_act(struct race_actor *actor, void (*run)(void *), void *argument);
void race_retire(struct race_actor *actor);

/* Called in full view. Runs a function in order with its caller, but with a call stack of its own
 * in the sanitizer's eyes, so that it may leave calls that never return. */
void race_run_apart(void (*run)(void *), void *argument);

#endif
