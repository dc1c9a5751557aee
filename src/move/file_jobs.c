/* A contiguous range of a file passes through the slots as it is, so the copy engine can move it.
 */
#include "move/file_jobs.h"

#include "base/number.h"
#include "file/store.h"
#include "move/dma.h"
#include "move/tuning.h"

#include <stdlib.h>

/* A flush uses no slot, but every job is laid out on some. */
#define SYNC_FRAGMENT_BYTES 16

struct file_job {
    struct job job;
    struct list_store *store;
    struct file_range range;
};

static struct file_range part_of(const struct job *job, uint32_t first, uint32_t count)
{
    struct file_range whole = ((const struct file_job *)job)->range;
    size_t before = first * job->fragment_bytes;
    return (struct file_range){slot_after(whole.memory, before), whole.offset + before,
                               size_min(count * job->fragment_bytes, whole.bytes - before)};
}

static void *room_in(const struct list_store *store, struct slot slot, uint64_t offset)
{
    bool alike = store->alignment && ((uintptr_t)slot.host - offset) % store->alignment == 0;
    return alike ? slot.host : NULL;
}

static gfy_status read_fragment(struct job *job, const struct step *step)
{
    struct list_store *store = ((struct file_job *)job)->store;
    struct file_range part = part_of(job, step->fragment, 1);
    struct slot slot = step->slot;
    return store->load(store, job_on_host(job) ? part.memory.host : slot.host, part.offset,
                       part.bytes, room_in(store, slot, part.offset));
}

static gfy_status write_fragment(struct job *job, const struct step *step)
{
    struct list_store *store = ((struct file_job *)job)->store;
    struct file_range part = part_of(job, step->fragment, 1);
    struct slot slot = step->slot;
    return store->save(store, part.offset, job_on_host(job) ? part.memory.host : slot.host,
                       part.bytes, room_in(store, slot, part.offset));
}

static gfy_status sync_file(struct job *job, const struct step *step)
{
    (void)step;
    file_store_sync(((struct file_job *)job)->store);
    return GFY_OK;
}

static gfy_status queue_upload(struct job *job, struct submission *submission, uint32_t first,
                               uint32_t count, struct slot slot)
{
    struct file_range part = part_of(job, first, count);
    return dma_copy(submission, box_span(part.memory, part.bytes), box_span(slot, part.bytes));
}

static gfy_status queue_download(struct job *job, struct submission *submission, uint32_t first,
                                 uint32_t count, struct slot slot)
{
    struct file_range part = part_of(job, first, count);
    return dma_copy(submission, box_span(slot, part.bytes), box_span(part.memory, part.bytes));
}

static void destroy(struct job *job)
{
    list_store_release(((struct file_job *)job)->store);
    free(job);
}

static const struct job_type to_gpu = {
    .fill = read_fragment, .submission = queue_upload, .destroy = destroy};
static const struct job_type from_gpu = {
    .drain = write_fragment, .submission = queue_download, .destroy = destroy};
static const struct job_type to_host = {.fill = read_fragment, .destroy = destroy};
static const struct job_type from_host = {.fill = write_fragment, .destroy = destroy};
static const struct job_type flush = {.fill = sync_file, .destroy = destroy};

static gfy_status queue_planned(struct submission *submission, const struct file_job *planned)
{
    struct file_job *job = malloc(sizeof *job);
    if (!job)
        return error_no_memory("a transfer");
    *job = *planned;
    job->store->references++;
    return submit_job(submission, &job->job);
}

static gfy_status queue_one(struct submission *submission, struct list_store *store,
                            struct file_range range, bool writing)
{
    struct file_job planned = {.job.bytes = range.bytes, .store = store, .range = range};
    struct job *job = &planned.job;
    tuning_file(job, submission->context, 1);
    TRY(job_set_fragments(job, size_divide_up(job->bytes, job->fragment_bytes)));
    if (range.memory.host) {
        job->type = writing ? &from_host : &to_host;
    } else {
        struct box span = box_span(range.memory, range.bytes);
        job->type = writing ? &from_gpu : &to_gpu;
        job->pump_kind = writing ? PUMP_FROM_BOX : PUMP_TO_BOX;
        job->pump_box = box_for_kernel(&span);
    }
    return queue_planned(submission, &planned);
}

/* A ragged head goes by itself, so that each fragment of the rest is aligned as its slot is. */
gfy_status file_queue_range(struct submission *submission, struct list_store *store,
                            struct file_range range, bool writing)
{
    size_t head = store->alignment ? (0 - range.offset) % store->alignment : 0;
    if (head && head < range.bytes) {
        TRY(queue_one(submission, store, (struct file_range){range.memory, range.offset, head},
                      writing));
        range = (struct file_range){slot_after(range.memory, head), range.offset + head,
                                    range.bytes - head};
    }
    return queue_one(submission, store, range, writing);
}

gfy_status file_queue_sync(struct submission *submission, struct list_store *store)
{
    struct file_job planned = {.job = {.type = &flush,
                                       .fragments = 1,
                                       .fragment_bytes = SYNC_FRAGMENT_BYTES,
                                       .blocking = true},
                               .store = store};
    return queue_planned(submission, &planned);
}
