/* The jobs that work on a file through its store, apart from lists. Each takes a reference. */
#ifndef MOVE_FILE_JOBS_H
#define MOVE_FILE_JOBS_H

#include "move/list_job.h"

struct file_range {
    struct slot memory; /* the one address that is to be used: the host's or the GPU's */
    uint64_t offset;
    size_t bytes; /* not 0 */
};

gfy_status file_queue_range(struct submission *submission, struct list_store *store,
                            struct file_range range, bool writing);
gfy_status file_queue_sync(struct submission *submission, struct list_store *store);

#endif
