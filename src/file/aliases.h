/* Refuses a transfer whose memory maps the very bytes of the file that it moves. Their addresses
 * show no overlap, but the workers would overwrite what they have yet to read. */
#ifndef FILE_ALIASES_H
#define FILE_ALIASES_H

#include "file/file.h"
#include "move/operand.h"

/* One piece or tensor of a call. */
struct file_span {
    uintptr_t start, end;   /* in memory */
    uint64_t offset, bytes; /* in the file */
    bool verbatim; /* each byte is moved unchanged and in order, so it may be moved onto itself */
};

struct alias_check {
    gfy_file *file;
    bool writing;
    const void *request;
    size_t count;
    struct file_span (*span_at)(const void *request, size_t index);

    /* Left at zero for aliases_note: the hull of the operands that could be mappings. */
    uintptr_t start, end;
};

/* Call this with the memory operand of each span, once it has been located. */
void aliases_note(struct alias_check *check, const struct operand *memory, struct file_span span);
/* Call this before anything is queued. It costs nothing if all the memory is a GPU's. */
gfy_status aliases_refuse(const struct alias_check *check);

#endif
