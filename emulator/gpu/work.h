/* Tasks say what a stream is to do. Work is a task that has been queued. */
#ifndef EMULATOR_WORK_H
#define EMULATOR_WORK_H

#include "emulator/gpu/region.h"

enum task_kind {
    /* These take no time, and run under the lock. */
    TASK_MARK,
    TASK_WAIT_VALUE,
    TASK_WRITE_VALUE,
    TASK_FREE,
    /* These take a thread. */
    TASK_COPY,
    TASK_FILL,
    TASK_KERNEL,
    TASK_HOST_FUNCTION
};

/* A box of memory, or with `dst` alone the word or the region that a task concerns. */
struct end {
    struct region *region; /* NULL for pageable memory */
    char *contents;
    size_t row_pitch, slice_pitch;
};

struct task {
    enum task_kind kind;
    struct end dst, src;
    size_t width_bytes, rows, slices;
    enum direction direction; /* of a copy that needs a channel */
    bool crosses;             /* goes straight to another GPU */
    uint32_t value;
    unsigned flags;
    const struct kernel_twin *twin;
    CUfunction kernel; /* its handle, which a graph may outlast */
    uint32_t blocks, block_threads;
    CUhostFn function;
    void *argument;
    void *payload; /* a kernel's parameters, or a copy's staged source */
    size_t payload_bytes;
};

/* Does nothing, in its turn. */
extern const struct task task_mark;

/* A task that owns its payload and references to its regions. Returns false, owning nothing, if
 * memory runs out. */
bool task_keep(struct task *kept, const struct task *task);
void task_drop(struct task *kept);

/* Whether a kernel's task can still run. */
bool module_is_loaded_for(const struct task *task);

struct work {
    struct task task;
    struct stream *stream;
    struct work *next;
    struct work *after;          /* in another stream; a reference */
    struct work *before_on_wire; /* on its channel: delays it, but promises no order; a reference */
    struct graph *instance;      /* whose launch it is part of, or NULL; a reference */
    uint64_t serial;             /* rises across all streams */
    uint64_t finished_ns;
    struct queue *queue; /* in which it takes an entry, or NULL */
    unsigned references;
    bool done, awaited;
};

/* Stores a reference to `work`, or NULL, in place of the one held. */
void work_replace(struct work **held, struct work *work);
/* Lets its stream run up to it, where work is batched. Returns whether that is news. NULL is not.
 */
bool work_flush(const struct work *work);
/* Waits until it is done. This orders nothing in the sanitizer's eyes: see work_observe. */
void work_await(struct work *work);
/* Whether it is done, as a caller learns it. NULL is done. */
bool work_observe(struct work *work);
/* Waits for it as a caller does, and returns the health of the context that it is in. */
CUresult work_synchronize(struct work *work, struct context *context);

#endif
