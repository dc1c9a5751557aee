/* An open file, and the streams that it has been used in. */
#ifndef FILE_FILE_H
#define FILE_FILE_H

#include "engine/call.h"
#include "gpuferry/file.h"
#include "move/store.h"
#include "os/file.h"

/* A file's transfers in one stream. They are all over before its state is reused for another. */
struct file_use {
    struct file_use *next;
    struct gpu_context *context;
    struct stream_state *state;
    CUevent event;              /* recorded after each call */
    _Atomic bool event_stale;   /* the last cuEventRecord failed */
    _Atomic unsigned transfers; /* whose steps may still touch the file */
    struct late_failure failure;
};

struct gfy_file {
    struct engine_member member; /* first, so that a member is its file */
    gfy_engine *engine;
    os_file *os;
    unsigned flags;
    os_mutex lock; /* a leaf, for `uses` */
    struct file_use *uses;
};

/* Refuses NULL, and a file inherited across fork. */
gfy_status file_check(const gfy_file *file);
/* Sets the message "cannot VERB PATH: CAUSE", and gives GFY_ERROR_IO. */
gfy_status file_fail(const gfy_file *file, const char *verb, const char *cause);

/* The call's stream is not capturing. If this succeeds, end with file_use_end. */
gfy_status file_use_begin(gfy_file *file, struct call *call, struct file_use **use);
/* Lets gfy_file_close wait for what the call has queued, and passes on `status`. */
gfy_status file_use_end(struct file_use *use, struct call *call, gfy_status status);

/* What a call covers of its file. */
struct file_extent {
    uint64_t low, high;
    uint64_t bytes; /* the sum of its pieces */
    bool scattered; /* it is no write, or a piece does not begin where the one before has ended */
};

/* The workers' side of one call, with one reference for store_release. Its failures go straight to
 * the stream's state, so all that can be read still arrives, with zeros for the rest. */
gfy_status file_store_create(gfy_file *file, struct file_use *use, struct file_extent extent,
                             struct store **created);
/* Queues a flush of the file to its device, which is skipped as a write would be. */
gfy_status file_store_submit_sync(struct store *base, struct submission *submission);

#endif
