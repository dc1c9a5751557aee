/* Stands between the library and the system's file I/O. */
#ifndef FILE_DISK_H
#define FILE_DISK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed is an honest disk. */
struct disk {
    _Atomic int read_error, write_error; /* for a request that reaches `bad_offset` */
    _Atomic uint64_t bad_offset;
    _Atomic int direct_error; /* for every direct request */
    _Atomic int sync_error;
    _Atomic bool fickle;      /* requests are cut short or interrupted at random */
    _Atomic bool stalled;     /* requests wait while this is set */
    _Atomic bool hides_cache; /* as from a user who may not write the file */
    _Atomic bool old_kernel;  /* as before Linux 6.11, which answers no query about a mapping */

    /* Mountpoint for S3: it is FUSE, and fails every write from the first that is out of order. */
    _Atomic bool is_object_store;
    _Atomic bool needs_order; /* the same rule for writes, on any kind of file system */
    _Atomic uint64_t written_to;

    _Atomic uint64_t direct_bytes, buffered_bytes;
    _Atomic unsigned syncs, waiting;
};

extern struct disk disk;

void disk_reset(void);

#endif
