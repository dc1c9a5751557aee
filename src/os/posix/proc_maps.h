/* Reads this process's mappings from /proc/self/maps. */
#ifndef OS_POSIX_PROC_MAPS_H
#define OS_POSIX_PROC_MAPS_H

#include "os/process.h"

#include <stdint.h>
#include <stdio.h>

/* The argument of PROCMAP_QUERY in Linux 6.11, which older headers lack, and then the name. */
struct mapping {
    uint64_t size, flags, address, start, end, access, page_bytes, offset, inode;
    uint32_t major, minor, name_bytes, build_id_bytes;
    uint64_t name_address, build_id_address;
    char name[OS_PATH_BYTES];
};

/* The kernel's numbers. The first three are a mapping's `access`, and the last a query's flag. */
enum {
    MAPPING_READABLE = 0x01,
    MAPPING_WRITABLE = 0x02,
    MAPPING_SHARED = 0x08,
    MAPPING_OR_NEXT = 0x10 /* if none holds the address */
};

/* Finds the mapping at an address in logarithmic time. If there is none, errno is ENOENT. Before
 * Linux 6.11 it always fails, with another errno. */
bool proc_maps_query(int maps, uintptr_t address, unsigned flags, struct mapping *found);
/* Reads on from where the last call stopped, to the first mapping that ends after `address`. */
bool proc_maps_read(FILE *maps, uintptr_t address, struct mapping *found);
/* Reads a number, and steps over the one character that ends it. */
uint64_t proc_take_number(char **text, int base);

#endif
