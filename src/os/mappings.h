/* What kind of memory is mapped at a range of this process's addresses. */
#ifndef OS_MAPPINGS_H
#define OS_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each flag is set if it is true of any part of the range. The scan stops at the first hole or disk
 * file, whose address is `stopped_at`. */
struct os_survey {
    bool hole; /* unmapped, or closed to reading */
    bool read_only;
    bool device;    /* mapped by a driver, or from a PCI resource */
    bool disk_file; /* of any file system that is not plain memory */
    uintptr_t stopped_at;
    char file_name[400]; /* of the disk file, perhaps cut short */
};

/* False if the process's mappings cannot be read. The range must not be empty or wrap. */
bool os_mappings_survey(const void *address, size_t bytes, struct os_survey *survey);

#endif
