/* A store in host memory, for bytes on their way between two jobs. */
#ifndef MOVE_HOST_STORE_H
#define MOVE_HOST_STORE_H

#include "base/error.h"
#include "move/store.h"

/* Bytes that do not fit go in several rounds. A round takes a few queue entries, and the store is
 * held until the last round is over. */
#define HOST_STORE_MAX_BYTES ((size_t)128 << 20)

struct host_store {
    struct store store;
    char *start;
    size_t bytes;
};

/* With one reference, for store_release. */
gfy_status host_store_create(size_t bytes, struct host_store **created);

#endif
