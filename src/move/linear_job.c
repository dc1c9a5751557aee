/* The linear job: the slots hold a box's bytes in order, without its padding. */
#include "move/jobs.h"

#include "base/number.h"
#include "move/dma.h"
#include "move/stripe.h"
#include "move/tuning.h"
#include "os/compiler.h"
#include "os/pages.h"

#include <stdlib.h>

/* How many huge pages ahead of the copy a destination is faulted in. */
#define PREFAULT_LEAD 16
#define MIN_PREFAULTED_BYTES (8 * MIB)

struct linear_job {
    struct job job;
    struct gpu_context *context;
    struct box dst, src;
    struct store *store;          /* of either box, or NULL */
    _Atomic bool looks_untouched; /* a hint that the workers leave each other, about `dst` */
};

struct range {
    size_t offset, bytes;
};

static struct range range_of(const struct job *job, uint32_t first, uint32_t count)
{
    size_t offset = first * job->fragment_bytes;
    return (struct range){offset, size_min(count * job->fragment_bytes, job->bytes - offset)};
}

static void move_part(const struct job *job, const struct step *step, const struct box *dst,
                      const struct box *src, enum move_style style)
{
    struct store *store = dst->store ? dst->store : src->store;
    if (!store) {
        stripe_move(dst, src, (struct stripe){step->stripe, job->stripes}, style);
        return;
    }
    uint64_t position = dst->store ? dst->position : src->position;
    bool aligned =
        store->alignment && ((uintptr_t)step->slot.host - position) % store->alignment == 0;
    void *room = aligned ? step->slot.host : NULL;
    if (dst->store)
        store->save(store, position, src->host, dst->width, room);
    else
        store->load(store, dst->host, position, dst->width, room);
}

static void prefault_block(struct linear_job *linear, size_t block)
{
    size_t before = (uintptr_t)linear->dst.host % OS_HUGE_PAGE_BYTES;
    size_t start = size_max(block * OS_HUGE_PAGE_BYTES, before) - before;
    size_t end = size_min((block + 1) * OS_HUGE_PAGE_BYTES - before, linear->dst.width);
    if (start < end && os_pages_prefault(linear->dst.host + start, end - start))
        linear->looks_untouched = true;
}

/* Stripes that fault in untouched pages meet in one page table, or each zero the same huge page. So
 * each block of that size is faulted in beforehand by one worker: the first blocks by the job's
 * first stripes, and if any of those needed it, the rest as the copy comes near. */
static void prefault(const struct step *step)
{
    struct job *job = step->run->job;
    struct linear_job *linear = (struct linear_job *)job;
    size_t stripe = (size_t)step->fragment * job->stripes + step->stripe;
    size_t offset = step->fragment * job->fragment_bytes;
    if (stripe < PREFAULT_LEAD)
        prefault_block(linear, stripe);
    if (linear->looks_untouched && !step->stripe &&
        offset % OS_HUGE_PAGE_BYTES < job->fragment_bytes)
        prefault_block(linear, offset / OS_HUGE_PAGE_BYTES + PREFAULT_LEAD);
}

/* The CPU's half of a fragment. The slot stands in for an end that is on the GPU. */
static void move_fragment(const struct job *job, const struct step *step)
{
    const struct linear_job *linear = (const struct linear_job *)job;
    bool fills_slot = !box_on_host(&linear->dst);
    bool drains_slot = !box_on_host(&linear->src);
    enum move_style style =
        fills_slot ? tuning_fill_style(step->run) : tuning_store_style(job->bytes);
    struct range range = range_of(job, step->fragment, 1);
    if (linear->dst.host && box_is_span(&linear->dst) && job->bytes >= MIN_PREFAULTED_BYTES)
        prefault(step);
    for (size_t done = 0; done < range.bytes;) {
        size_t offset = range.offset + done;
        struct box part =
            box_part(fills_slot ? &linear->src : &linear->dst, offset, range.bytes - done);
        struct box other = fills_slot || drains_slot
                               ? box_packed(slot_after(step->slot, done), &part)
                               : box_part(&linear->src, offset, range.bytes - done);
        move_part(job, step, fills_slot ? &other : &part, fills_slot ? &part : &other, style);
        done += box_bytes(&part);
    }
    move_finish();
}

static gfy_status queue_fragments(const struct job *job, struct submission *submission,
                                  uint32_t first, uint32_t count, struct slot slot)
{
    const struct linear_job *linear = (const struct linear_job *)job;
    struct range range = range_of(job, first, count);
    return job->type->fill ? dma_unpack(submission, &linear->dst, range.offset, range.bytes, slot)
                           : dma_pack(submission, slot, &linear->src, range.offset, range.bytes);
}

static struct linear_job *create(struct gpu_context *context)
{
    for (size_t i = 0; i < CONTEXT_SPARE_JOBS; i++) {
        struct job *spare =
            context->spare_jobs[i] ? atomic_exchange(&context->spare_jobs[i], NULL) : NULL;
        if (spare)
            return (struct linear_job *)spare;
    }
    return malloc(sizeof(struct linear_job));
}

static void destroy(struct job *job)
{
    struct gpu_context *context = ((struct linear_job *)job)->context;
    store_release(((struct linear_job *)job)->store);
    for (size_t i = 0; job && i < CONTEXT_SPARE_JOBS; i++)
        if (!context->spare_jobs[i])
            job = atomic_exchange(&context->spare_jobs[i], job);
    free(job);
}

static const struct job_type upload = {move_fragment, NULL, queue_fragments, destroy};
static const struct job_type download = {NULL, move_fragment, queue_fragments, destroy};
static const struct job_type on_host = {move_fragment, NULL, NULL, destroy};

/* A fragment of whole rows saves two driver calls a chunk, for its ragged ends. */
static size_t in_whole_rows(size_t fragment_bytes, const struct box *box)
{
    size_t unit = box->width;
    while (unit % OS_CACHE_LINE && unit < fragment_bytes)
        unit *= 2;
    return box_is_span(box) || unit > fragment_bytes ? fragment_bytes
                                                     : fragment_bytes - fragment_bytes % unit;
}

static void plan_gpu_end(struct linear_job *linear, const struct submission *submission,
                         const struct box *gpu, const struct box *host)
{
    struct job *job = &linear->job;
    job->type = gpu == &linear->dst ? &upload : &download;
    if (!gpu->array) {
        job->pump_kind = gpu == &linear->dst ? PUMP_TO_BOX : PUMP_FROM_BOX;
        job->pump_box = box_for_kernel(gpu);
    }
    /* A kernel's blocks move several fragments at once, and need them small. */
    if (!linear->store && !job->route.by_kernel && stripe_suits(host))
        tuning_stripes(job, submission);
    job->fragment_bytes = in_whole_rows(job->fragment_bytes, gpu);
}

static gfy_status plan(struct linear_job *linear, const struct submission *submission)
{
    struct job *job = &linear->job;
    box_collapse_for_job(&linear->dst, &linear->src);
    bool from_host = box_on_host(&linear->src);
    const struct box *host = from_host ? &linear->src : &linear->dst;
    const struct box *other = from_host ? &linear->dst : &linear->src;
    job->bytes = box_bytes(host);
    size_t cost = tuning_box_cost(host);
    job->fragment_bytes = tuning_fragment_bytes(submission, job->bytes, cost);
    tuning_workers(job, cost, !from_host);
    if (linear->store)
        tuning_file(job, submission, linear->store, 1);
    if (box_on_host(other))
        job->type = &on_host;
    else
        plan_gpu_end(linear, submission, other, host);
    return job_set_fragments(job, size_divide_up(job->bytes, job->fragment_bytes));
}

static gfy_status submit(struct submission *submission, const struct box *dst,
                         const struct box *src, struct job_route route)
{
    TRY(submission_make_room(submission, box_bytes(dst)));
    struct linear_job *linear = create(submission->context);
    if (!linear)
        return error_no_memory("a transfer");
    *linear = (struct linear_job){{.route = route, .stripes = 1},
                                  submission->context,
                                  *dst,
                                  *src,
                                  .store = store_retain(dst->store ? dst->store : src->store)};
    gfy_status status = plan(linear, submission);
    if (status == GFY_OK)
        return submit_job(submission, &linear->job);
    destroy(&linear->job);
    return status;
}

/* For direct I/O, the bytes up to the first aligned position go as a job of their own, so that each
 * fragment of the rest is aligned as its slot is. */
gfy_status linear_job_submit(struct submission *submission, const struct box *dst,
                             const struct box *src, struct job_route route)
{
    const struct box *stored = dst->store ? dst : src;
    size_t alignment = stored->store ? stored->store->alignment : 0;
    size_t head = alignment ? (0 - stored->position) % alignment : 0;
    if (!head || head >= dst->width)
        return submit(submission, dst, src, route);
    struct box parts[] = {box_part(dst, 0, head), box_part(src, 0, head),
                          box_part(dst, head, dst->width), box_part(src, head, dst->width)};
    TRY(submit(submission, &parts[0], &parts[1], route));
    return submit(submission, &parts[2], &parts[3], route);
}
