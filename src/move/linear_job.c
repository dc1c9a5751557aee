/* Jobs for boxes: the slots hold the box's bytes in order, without its padding. */
#include "move/linear_job.h"

#include "base/number.h"
#include "memory/lookup_guard.h"
#include "memory/pin_map.h"
#include "move/dma.h"
#include "move/stripe.h"
#include "move/tuning.h"
#include "os/compiler.h"

#include <stdlib.h>

/* The copy engine spends a fixed time on each row, which for narrower ones starves the link. */
#define MIN_DMA_ROW_BYTES 128
/* It still moves this many in less time than a kernel takes to start. */
#define FEW_ROWS 1024
/* The driver puts an upload this small into the stream's queue itself, and so never waits. */
#define MAX_INLINE_BYTES (16 * KIB)

struct box_job {
    struct job job;
    struct gpu_context *context;
    struct box dst, src;
    enum move_style style;
};

struct range {
    size_t offset, bytes;
};

static struct range range_of(const struct job *job, uint32_t first, uint32_t count)
{
    size_t offset = first * job->fragment_bytes;
    return (struct range){offset, size_min(count * job->fragment_bytes, job->bytes - offset)};
}

static struct box part_of(const struct box *box, struct range range, size_t done)
{
    return box_part(box, range.offset + done, range.bytes - done);
}

static gfy_status fill(struct job *job, const struct step *step)
{
    const struct box_job *copy = (struct box_job *)job;
    struct range range = range_of(job, step->fragment, 1);
    enum move_style style = tuning_fill_style(job);
    for (size_t done = 0; done < range.bytes;) {
        struct box part = part_of(&copy->src, range, done);
        struct box packed = box_packed(slot_after(step->slot, done), &part);
        stripe_move(&packed, &part, (struct stripe_set){step->stripe, job->stripes}, style);
        done += box_bytes(&part);
    }
    move_finish();
    return GFY_OK;
}

static gfy_status drain(struct job *job, const struct step *step)
{
    const struct box_job *copy = (struct box_job *)job;
    struct range range = range_of(job, step->fragment, 1);
    for (size_t done = 0; done < range.bytes;) {
        struct box part = part_of(&copy->dst, range, done);
        struct box packed = box_packed(slot_after(step->slot, done), &part);
        stripe_move(&part, &packed, (struct stripe_set){step->stripe, job->stripes}, copy->style);
        done += box_bytes(&part);
    }
    move_finish();
    return GFY_OK;
}

static gfy_status move_on_host(struct job *job, const struct step *step)
{
    const struct box_job *copy = (struct box_job *)job;
    struct range range = range_of(job, step->fragment, 1);
    for (size_t done = 0; done < range.bytes;) {
        struct box dst = part_of(&copy->dst, range, done);
        struct box src = part_of(&copy->src, range, done);
        box_move(&dst, &src, copy->style);
        done += box_bytes(&dst);
    }
    move_finish();
    return GFY_OK;
}

static gfy_status queue_upload(struct job *job, struct submission *submission, uint32_t first,
                               uint32_t count, struct slot slot)
{
    struct range range = range_of(job, first, count);
    return dma_unpack(submission, &((struct box_job *)job)->dst, range.offset, range.bytes, slot);
}

static gfy_status queue_download(struct job *job, struct submission *submission, uint32_t first,
                                 uint32_t count, struct slot slot)
{
    struct range range = range_of(job, first, count);
    return dma_pack(submission, slot, &((struct box_job *)job)->src, range.offset, range.bytes);
}

static struct box_job *create(struct gpu_context *context)
{
    for (size_t i = 0; i < CONTEXT_SPARE_JOBS; i++) {
        struct job *spare =
            context->spare_jobs[i] ? atomic_exchange(&context->spare_jobs[i], NULL) : NULL;
        if (spare)
            return (struct box_job *)spare;
    }
    return malloc(sizeof(struct box_job));
}

static void destroy(struct job *job)
{
    struct gpu_context *context = ((struct box_job *)job)->context;
    for (size_t i = 0; job && i < CONTEXT_SPARE_JOBS; i++)
        if (!context->spare_jobs[i])
            job = atomic_exchange(&context->spare_jobs[i], job);
    free(job);
}

static const struct job_type upload = {
    .fill = fill, .submission = queue_upload, .destroy = destroy};
static const struct job_type download = {
    .drain = drain, .submission = queue_download, .destroy = destroy};
static const struct job_type on_host = {.fill = move_on_host, .destroy = destroy};

/* A fragment of whole rows spares the driver two calls a chunk for the ragged ends. */
static size_t in_whole_rows(size_t fragment_bytes, const struct box *box)
{
    size_t unit = box->width;
    while (unit % OS_CACHE_LINE && unit < fragment_bytes)
        unit *= 2;
    return box_is_span(box) || unit > fragment_bytes ? fragment_bytes
                                                     : fragment_bytes - fragment_bytes % unit;
}

static void set_gpu_end(struct box_job *copy, enum pump_kind kind)
{
    struct job *job = &copy->job;
    const struct box *gpu = kind == PUMP_TO_BOX ? &copy->dst : &copy->src;
    const struct box *host = kind == PUMP_TO_BOX ? &copy->src : &copy->dst;
    if (!gpu->array) {
        job->pump_kind = kind;
        job->pump_box = box_for_kernel(gpu);
        job->prefers_pump = gpu->rows * gpu->slices > FEW_ROWS && gpu->width < MIN_DMA_ROW_BYTES;
    }
    /* The pump's blocks move several fragments at once, and need them small. */
    if (!job->prefers_pump && stripe_suits(host))
        tuning_stripes(job, copy->context);
    job->fragment_bytes = in_whole_rows(job->fragment_bytes, gpu);
}

static gfy_status plan(struct box_job *copy, const struct gpu_context *context)
{
    struct job *job = &copy->job;
    bool stays_on_host = copy->dst.host && copy->src.host;
    box_collapse(&copy->dst, stays_on_host ? &copy->src : &copy->dst);
    if (!stays_on_host)
        box_collapse(&copy->src, &copy->src);
    const struct box *host = copy->src.host ? &copy->src : &copy->dst;
    job->bytes = box_bytes(host);
    size_t cost = tuning_cost(job->bytes, host->rows * host->slices);
    job->fragment_bytes = tuning_fragment_bytes(context, job->bytes, cost);
    tuning_workers(job, cost, !copy->src.host);
    copy->style = tuning_store_style(job->bytes);
    if (stays_on_host) {
        job->type = &on_host;
    } else if (copy->src.host) {
        job->type = &upload;
        set_gpu_end(copy, PUMP_TO_BOX);
    } else {
        job->type = &download;
        set_gpu_end(copy, PUMP_FROM_BOX);
    }
    return job_set_fragments(job, size_divide_up(job->bytes, job->fragment_bytes));
}

/* The driver reads the source within the call, which is right if the copy's turn has come. It may
 * refuse a source that is registered in part, and it would trust a registration that has lapsed. */
static bool send_inline(struct submission *submission, const struct box *dst, const struct box *src)
{
    if (dst->host || dst->width > MAX_INLINE_BYTES || !box_is_span(dst) || !submission->state ||
        pin_map_has_lapsed() || !submission_is_empty(submission) ||
        !submission_stands_alone(submission) ||
        lookup_guard_upload(submission->cuda, dst->device, src->host, dst->width,
                            submission->stream))
        return false;
    submission->entries++;
    submission_count(submission, GFY_ROUTE_SHORTCUT, dst->width);
    return true;
}

gfy_status linear_job_submit(struct submission *submission, const struct box *dst,
                             const struct box *src)
{
    if (send_inline(submission, dst, src))
        return GFY_OK;
    struct box_job *copy = create(submission->context);
    if (!copy)
        return error_no_memory("a transfer");
    *copy = (struct box_job){.context = submission->context, .dst = *dst, .src = *src};
    gfy_status status = plan(copy, submission->context);
    if (status == GFY_OK)
        return submit_job(submission, &copy->job);
    destroy(&copy->job);
    return status;
}
