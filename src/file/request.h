/* A call that reads or writes a file, whatever its items are. */
#ifndef FILE_REQUEST_H
#define FILE_REQUEST_H

#include "copy/tensor_batch.h"
#include "file/aliases.h"

struct file_request;

struct file_item_type {
    const char *noun; /* by which an error names an item of a batch */
    /* Also asked about items that are not checked yet. It has no bytes if there is nothing to move.
     */
    struct file_span (*span_at)(const void *request, size_t index);
    gfy_status (*add)(struct tensor_batch *batch, const struct file_request *request, size_t index);
};

/* With no items, it is a flush. */
struct file_request {
    const char *name; /* of the public call */
    gfy_file *file;
    const struct file_item_type *type;
    const void *items;
    size_t count;
    bool writing;
    bool is_batch;
    unsigned flags;
};

gfy_status file_request_run(const struct file_request *request, gfy_stream stream);
/* Refuses a range that no file can hold. */
gfy_status file_check_range(uint64_t offset, uint64_t bytes);

#endif
