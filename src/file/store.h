/* The workers' side of one call on a file: they load and save its bytes by offset.
 *
 * A failure goes straight to the stream's track, and the step itself succeeds. So all that can be
 * read still arrives, with zeros for the rest. */
#ifndef FILE_STORE_H
#define FILE_STORE_H

#include "file/file.h"
#include "move/list_job.h"

/* What a call covers of its file. */
struct file_reach {
    uint64_t low, high;
    uint64_t bytes; /* the sum of its pieces */
};

/* Gives one reference, for list_store_release. */
gfy_status file_store_create(gfy_file *file, struct file_use *use, struct file_reach reach,
                             struct list_store **created);
/* Flushes the file to its device, or is skipped as a write would be. */
void file_store_sync(struct list_store *base);

#endif
