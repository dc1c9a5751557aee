/* Its pages are a mapping of their own, which a worker can free with no CUDA call. */
#include "move/host_store.h"

#include "os/pages.h"

#include <stdlib.h>
#include <string.h>

static void load(struct store *store, void *to, uint64_t position, size_t bytes, void *room)
{
    (void)room;
    memcpy(to, ((struct host_store *)store)->start + position, bytes);
}

static void save(struct store *store, uint64_t position, const void *from, size_t bytes, void *room)
{
    (void)room;
    memcpy(((struct host_store *)store)->start + position, from, bytes);
}

static void destroy(struct store *base)
{
    struct host_store *store = (struct host_store *)base;
    os_pages_unmap(store->start, store->bytes);
    free(store);
}

gfy_status host_store_create(size_t bytes, struct host_store **created)
{
    struct host_store *store = malloc(sizeof *store);
    char *start = store ? os_pages_map(bytes, OS_PAGES_HUGE, -1) : NULL;
    if (!start) {
        free(store);
        return error_no_memory("a transfer by way of the host");
    }
    *store = (struct host_store){{load, save, destroy, .references = 1}, start, bytes};
    *created = store;
    return GFY_OK;
}
