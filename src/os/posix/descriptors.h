/* What an open file is on Linux. */
#ifndef OS_POSIX_DESCRIPTORS_H
#define OS_POSIX_DESCRIPTORS_H

#include "os/file.h"
#include "os/process.h"

#include <stdatomic.h>

struct os_file {
    int buffered;
    int direct; /* the same file with O_DIRECT, or -1 */
    _Atomic size_t direct_alignment;
    bool regular;
    bool block_device;
    bool wants_order;
    atomic_bool name_synced;
    uint64_t device, inode;
    atomic_bool uses_proc; /* it shares the descriptors of file_mappings.c */
    char name[];
};

/* The path that a descriptor's file has now. False if it has none, or /proc is not mounted. */
bool descriptor_path(int descriptor, char path[OS_PATH_BYTES]);
/* Called as the file is closed. */
void file_mappings_leave(os_file *file);

#endif
