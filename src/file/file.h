/* An open file, and the streams that it has been used in. */
#ifndef FILE_FILE_H
#define FILE_FILE_H

#include "engine/call.h"
#include "gpuferry/file.h"
#include "os/file.h"

/* A file's transfers in one track. They are all over before the track passes to another stream. */
struct file_use {
    struct file_use *next;
    struct gpu_context *context;
    struct stream_state *state;
    CUevent event;              /* recorded after each call */
    _Atomic bool event_stale;   /* that failed */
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

#endif
