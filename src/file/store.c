/* Chooses between the page cache and direct I/O, and turns what goes wrong into messages. */
#include "file/file.h"

#include "base/move.h"
#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A smaller call does no harm to the cache, and gains from its read-ahead and write-behind. */
#define MIN_DIRECT_BYTES (4 * MIB)

struct file_store {
    struct store base; /* `alignment` is 0 unless it may use direct I/O */
    gfy_file *file;
    struct file_use *use;
    struct file_extent extent;
    uint32_t reports;    /* the stream's, at the call */
    _Atomic bool broken; /* reads are not tried again, since a failing disk takes long over each */

    /* The first step that might use direct I/O sets these, since doing so can wait for the disk. */
    os_mutex beginning;
    _Atomic bool begun;
    struct os_cache_view cache;
    bool writes_directly;
};

static void fail(struct file_store *store, const char *verb, const char *cause)
{
    stream_state_fail(store->use->state, &store->use->failure, file_fail(store->file, verb, cause));
}

static void fail_at(struct file_store *store, const char *verb, uint64_t offset, os_error error)
{
    char cause[256];
    snprintf(cause, sizeof cause, "%s, at byte %llu%s", os_error_describe(error).text,
             (unsigned long long)offset,
             os_error_is_bad_address(error) ? ". Is the memory mapped, and that large?" : "");
    fail(store, verb, cause);
}

static void fail_at_end(struct file_store *store, uint64_t offset)
{
    char cause[160];
    uint64_t size = offset;
    os_file_size(store->file->os, &size);
    snprintf(cause, sizeof cause,
             "the read runs to byte %llu, past the end of the file at byte %llu",
             (unsigned long long)store->extent.high, (unsigned long long)size_min(size, offset));
    fail(store, "read", cause);
}

/* Writes go one way for the whole call, since the kernel handles a mixture of the two slowly. */
static void begin(struct file_store *store, bool writing)
{
    struct file_extent extent = store->extent;
    uint64_t hull = extent.high - extent.low;
    os_cache_view_open(&store->cache, store->file->os, extent.low, hull);
    store->writes_directly = writing && !os_cache_view_holds(&store->cache, extent.low, hull);
    /* The gaps of a sparse batch are not worth their space. */
    if (store->writes_directly && extent.bytes >= hull - hull / 8)
        os_file_reserve(store->file->os, extent.low, hull);
}

static bool may_go_directly(struct file_store *store, const void *room, bool writing)
{
    if (!room || !os_file_direct_alignment(store->file->os))
        return false;
    if (!store->begun) {
        os_mutex_lock(&store->beginning);
        if (!store->begun)
            begin(store, writing);
        store->begun = true;
        os_mutex_unlock(&store->beginning);
    }
    return true;
}

/* Direct I/O goes straight to memory that is aligned as its offset is, and else by way of `room`.
 */
static bool needs_room(const struct file_store *store, const void *memory, uint64_t offset)
{
    return ((uintptr_t)memory - offset) % store->base.alignment != 0;
}

static os_error read_some(struct file_store *store, void *to, uint64_t offset, size_t bytes,
                          void *room, size_t *done)
{
    os_file *os = store->file->os;
    bool direct =
        may_go_directly(store, room, false) && !os_cache_view_holds(&store->cache, offset, bytes);
    if (!direct || !needs_room(store, to, offset))
        return os_file_read(os, to, bytes, offset, direct, done);
    os_error error = os_file_read(os, room, bytes, offset, true, done);
    if ((uintptr_t)to - (uintptr_t)room < *done)
        memmove(to, room, *done);
    else
        move_bytes(to, room, *done, MOVE_STREAMING);
    move_finish();
    return error;
}

/* A slot must never deliver another transfer's bytes. An address that the system refused is no
 * slot, and touching it would raise a signal. */
static void load(struct store *base, void *to, uint64_t offset, size_t bytes, void *room)
{
    struct file_store *store = (struct file_store *)base;
    size_t done = 0;
    os_error error = store->broken ? 0 : read_some(store, to, offset, bytes, room, &done);
    if (done == bytes)
        return;
    if (error)
        fail_at(store, "read", offset + done, error);
    else if (!store->broken)
        fail_at_end(store, offset + done);
    if (os_error_is_bad_address(error))
        return;
    if (error)
        store->broken = true;
    memset((char *)to + done, 0, bytes - done);
}

/* What it would write may have come from the transfer that failed. */
static bool skips(struct file_store *store, const char *verb)
{
    bool skipped = stream_state_has_failed_since(store->use->state, store->reports);
    if (skipped)
        fail(store, verb, "skipped, since an earlier transfer in its stream had failed");
    return skipped;
}

static void save(struct store *base, uint64_t offset, const void *from, size_t bytes, void *room)
{
    struct file_store *store = (struct file_store *)base;
    if (skips(store, "write"))
        return;
    bool direct = may_go_directly(store, room, true) && store->writes_directly;
    if (direct && needs_room(store, from, offset))
        from = memcpy(room, from, bytes);
    size_t done = 0;
    os_error error = os_file_write(store->file->os, from, bytes, offset, direct, &done);
    if (error)
        fail_at(store, "write", offset + done, error);
}

struct sync_job {
    struct job job;
    struct store *store;
};

static void sync_file(const struct job *job, const struct step *step)
{
    (void)step;
    struct file_store *store = (struct file_store *)((const struct sync_job *)job)->store;
    os_error error = skips(store, "flush") ? 0 : os_file_sync(store->file->os);
    if (error)
        fail(store, "flush", os_error_describe(error).text);
}

static void destroy_sync(struct job *job)
{
    store_release(((struct sync_job *)job)->store);
    free(job);
}

gfy_status file_store_submit_sync(struct store *base, struct submission *submission)
{
    static const struct job_type type = {.fill = sync_file, .destroy = destroy_sync};
    struct sync_job *sync = malloc(sizeof *sync);
    if (!sync)
        return error_no_memory("a transfer");
    /* It uses no slot, but every job is laid out on some. */
    *sync = (struct sync_job){{&type,
                               {.name = GFY_ROUTE_HOST},
                               .fragments = 1,
                               .fragment_bytes = 16,
                               .stripes = 1,
                               .blocking = true},
                              store_retain(base)};
    return submit_job(submission, &sync->job);
}

static void destroy(struct store *base)
{
    struct file_store *store = (struct file_store *)base;
    os_cache_view_close(&store->cache);
    store->use->transfers--; /* the file may be gone after this */
    free(store);
}

gfy_status file_store_create(gfy_file *file, struct file_use *use, struct file_extent extent,
                             struct store **created)
{
    struct file_store *store = malloc(sizeof *store);
    if (!store)
        return error_no_memory("a transfer");
    *store = (struct file_store){
        .base = {.load = load, .save = save, .destroy = destroy, .references = 1, .blocking = true},
        .file = file,
        .use = use,
        .extent = extent,
        .reports = use->state->reports};
    if (extent.bytes >= MIN_DIRECT_BYTES)
        store->base.alignment = os_file_direct_alignment(file->os);
    store->base.bytes = extent.bytes;
    store->base.in_order = !extent.scattered && os_file_wants_order(file->os);
    use->transfers++;
    *created = &store->base;
    return GFY_OK;
}
