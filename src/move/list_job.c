/* The list job: the workers write each slot's moves, and stage the bytes that need it. */
#include "move/jobs.h"

#include "base/number.h"
#include "move/dma.h"
#include "move/slot_packer.h"
#include "move/sorter.h"
#include "move/stripe.h"
#include "move/tuning.h"

#include <stdlib.h>
#include <string.h>

/* Scattered moves wait for the link more often than a box's, so more blocks take turns. */
#define LINK_BLOCKS 16
#define FIRST_ROOM 64
/* Copying this much takes about as long as a miss of all the caches. */
#define PREFETCH_LEAD_BYTES (2 * KIB)
#define MAX_PREFETCH_LEAD_ITEMS 16

struct list_job {
    struct job job;
    struct list list;
    struct store *store;
    enum move_style style;
    struct list_cursor *starts; /* one for each fragment */
};

static struct slot_packer packer_of(const struct job *job, uint32_t fragment)
{
    const struct list_job *list = (const struct list_job *)job;
    size_t alignment = list->store ? list->store->alignment : 0;
    return slot_packer_at(job, &list->list, alignment, list->starts[fragment]);
}

static void *room_of(const struct slot_segment *segment, struct slot slot)
{
    return segment->has_room ? slot.host + segment->room_at : NULL;
}

static void move_segment(const struct list_job *job, const struct step *step, char *to, char *from,
                         size_t bytes, enum move_style style)
{
    if (job->job.stripes == 1) {
        move_bytes(to, from, bytes, style);
        return;
    }
    struct box dst = box_span((struct slot){.host = to}, bytes);
    struct box src = box_span((struct slot){.host = from}, bytes);
    stripe_move(&dst, &src, (struct stripe){step->stripe, job->job.stripes}, style);
}

/* The processor cannot guess where in host memory a later item lies. `bytes` is the size of the
 * segment that the packer has just given, and stands for those between. */
static void prefetch_later_item(const struct list_job *job, const struct slot_packer *packer,
                                size_t bytes)
{
    size_t later =
        packer->next.item + size_min(PREFETCH_LEAD_BYTES / bytes, MAX_PREFETCH_LEAD_ITEMS);
    if (job->store || later >= packer->count)
        return;
    const struct list_item *item = &packer->items[later];
    if (item->way == WAY_UP)
        move_prefetch(cuda_pointer(item->src), item->bytes);
    else if (item->way == WAY_DOWN && job->style != MOVE_STREAMING)
        move_prefetch(cuda_pointer(item->dst), item->bytes);
}

static void load(const struct list_job *job, const struct slot_segment *segment,
                 const struct step *step, enum move_style slot_style)
{
    const struct list_item *item = &segment->item;
    bool staged = way_is_staged(item->way);
    void *to = staged ? step->slot.host + segment->staged_at : cuda_pointer(item->dst);
    if (job->store)
        job->store->load(job->store, to, item->src, item->bytes, room_of(segment, step->slot));
    else
        move_segment(job, step, to, cuda_pointer(item->src), item->bytes,
                     staged ? slot_style : job->style);
}

static void save(const struct list_job *job, const struct slot_segment *segment,
                 const struct step *step)
{
    const struct list_item *item = &segment->item;
    void *from =
        way_is_staged(item->way) ? step->slot.host + segment->staged_at : cuda_pointer(item->src);
    if (job->store)
        job->store->save(job->store, item->dst, from, item->bytes, room_of(segment, step->slot));
    else
        move_segment(job, step, cuda_pointer(item->dst), from, item->bytes, job->style);
}

/* The GPU's part of a segment. */
static struct list_item on_gpu(const struct slot_segment *segment, struct slot slot)
{
    struct list_item item = segment->item;
    if (item.way == WAY_UP)
        item.src = slot.device + segment->staged_at;
    if (item.way == WAY_DOWN)
        item.dst = slot.device + segment->staged_at;
    return item;
}

static struct pump_move *write_moves(struct pump_move *move, struct list_item item)
{
    for (uint64_t done = 0; done < item.bytes; done += PUMP_MAX_MOVE_BYTES) {
        uint64_t bytes = size_min(item.bytes - done, PUMP_MAX_MOVE_BYTES);
        *move++ = (struct pump_move){(item.dst + done) | bytes >> 8 << PUMP_ADDRESS_BITS,
                                     (item.src + done) | bytes << PUMP_ADDRESS_BITS};
    }
    return move;
}

/* Where the order of writes matters, pieces in host memory must not overtake those from the GPU. */
static bool saves_when_draining(const struct job *job)
{
    return job->serial && job->type->drain;
}

static void fill(const struct job *job, const struct step *step)
{
    const struct list_job *list = (const struct list_job *)job;
    struct slot slot = step->slot;
    struct slot_packer packer = packer_of(job, step->fragment);
    enum move_style style = tuning_fill_style(step->run);
    struct pump_move *header = (struct pump_move *)step->header.host;
    struct pump_move *move = header + 1;
    for (struct slot_segment segment; slot_packer_next(&packer, &segment);) {
        const struct list_item *item = &segment.item;
        if (item->way == WAY_UP)
            prefetch_later_item(list, &packer, item->bytes);
        if (item->way == WAY_UP || item->way == WAY_LOAD)
            load(list, &segment, step, style);
        if (item->way == WAY_SAVE && !saves_when_draining(job))
            save(list, &segment, step);
        if (!way_is_on_host(item->way) && !step->stripe)
            move = write_moves(move, on_gpu(&segment, slot));
    }
    if (!step->stripe)
        *header = (struct pump_move){.dst = (uint64_t)(move - header - 1)};
    move_finish();
}

static void drain(const struct job *job, const struct step *step)
{
    const struct list_job *list = (const struct list_job *)job;
    struct slot_packer packer = packer_of(job, step->fragment);
    for (struct slot_segment segment; slot_packer_next(&packer, &segment);) {
        const struct list_item *item = &segment.item;
        if (item->way == WAY_DOWN)
            prefetch_later_item(list, &packer, item->bytes);
        if (item->way == WAY_DOWN || (item->way == WAY_SAVE && saves_when_draining(job)))
            save(list, &segment, step);
    }
    move_finish();
}

/* `move` is the GPU's part of some segments, which begin in `slot` or after it. */
static gfy_status queue_move(struct submission *submission, struct list_item move, struct slot slot)
{
    struct slot dst = move.way == WAY_DOWN ? slot_after(slot, move.dst - slot.device)
                                           : (struct slot){.device = move.dst};
    struct slot src = move.way == WAY_UP ? slot_after(slot, move.src - slot.device)
                                         : (struct slot){.device = move.src};
    return move.bytes ? dma_copy(submission, box_span(dst, move.bytes), box_span(src, move.bytes))
                      : GFY_OK;
}

/* For the copy engine. An item that runs on through adjacent slots takes one copy. Two items never
 * share one, since they may lie in different allocations. */
static gfy_status queue_segments(const struct job *job, struct submission *submission,
                                 uint32_t first, uint32_t count, struct slot start)
{
    struct list_item move = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct slot_packer packer = packer_of(job, first + i);
        bool goes_on = packer.next.offset;
        for (struct slot_segment segment; slot_packer_next(&packer, &segment); goes_on = false) {
            if (way_is_on_host(segment.item.way))
                continue;
            struct list_item next = on_gpu(&segment, slot_after(start, i * job->fragment_bytes));
            if (goes_on && next.dst == move.dst + move.bytes && next.src == move.src + move.bytes) {
                move.bytes += next.bytes;
            } else {
                TRY(queue_move(submission, move, start));
                move = next;
            }
        }
    }
    return queue_move(submission, move, start);
}

static void destroy(struct job *job)
{
    struct list_job *list = (struct list_job *)job;
    store_release(list->store);
    list_clear(&list->list);
    free(list->starts);
    free(list);
}

static const struct job_type one_way = {.fill = fill, .queue = queue_segments, .destroy = destroy};
static const struct job_type both_ways = {
    .fill = fill, .drain = drain, .queue = queue_segments, .destroy = destroy};
static const struct job_type on_host = {.fill = fill, .destroy = destroy};

static gfy_status find_starts(struct list_job *job)
{
    size_t fragments = 0;
    size_t room = 0;
    for (struct list_cursor start = {0};
         start.item < job->list.count && fragments <= JOB_MAX_FRAGMENTS; fragments++) {
        if (fragments == room) {
            room = size_max(2 * room, FIRST_ROOM);
            struct list_cursor *starts = realloc(job->starts, room * sizeof *starts);
            if (!starts)
                return error_no_memory("a batch");
            job->starts = starts;
        }
        job->starts[fragments] = start;
        struct slot_packer packer = packer_of(&job->job, (uint32_t)fragments);
        for (struct slot_segment segment; slot_packer_next(&packer, &segment);)
            continue;
        start = packer.next;
    }
    return job_set_fragments(&job->job, fragments);
}

/* A step drains its slot and then fills it, which its stripes could not do side by side. So all
 * items must go one way. */
static bool suits_stripes(const struct list_job *job)
{
    const struct list *list = &job->list;
    return !job->store && list->bytes / list->count >= SORTER_MIN_LARGE_BYTES &&
           (list->bytes_by_way[WAY_UP] == list->bytes ||
            list->bytes_by_way[WAY_DOWN] == list->bytes);
}

static gfy_status plan(struct list_job *list, struct submission *submission)
{
    struct job *job = &list->job;
    const size_t *bytes_by_way = list->list.bytes_by_way;

    job->bytes = list->list.bytes;
    TRY(submission_make_room(submission, job->bytes));
    job->fragment_bytes = tuning_fragment_bytes(submission, job->bytes, job->bytes);
    tuning_workers(job, tuning_list_cost(&list->list), false);
    if (list->store && list->store->blocking)
        tuning_file(job, submission, list->store, list->list.count);
    else if (suits_stripes(list))
        tuning_stripes(job, submission);
    job->header_bytes = size_min(job->fragment_bytes / PUMP_HEADER_FRACTION, PUMP_MAX_HEADER_BYTES);
    list->style = tuning_store_style(list_cpu_bytes(&list->list));
    if (list_host_bytes(&list->list) == job->bytes) {
        job->type = &on_host;
    } else {
        job->type = bytes_by_way[WAY_DOWN] ? &both_ways : &one_way;
        job->pump_kind = PUMP_LIST;
        job->pump_blocks = bytes_by_way[WAY_ON_GPU] > job->bytes / 2
                               ? submission->context->multiprocessors
                               : LINK_BLOCKS;
    }
    /* Refuses an absurd size before laying it out would take minutes over it. */
    TRY(job_set_fragments(job, job->bytes / SLOT_ON_GPU_FRACTION / job->fragment_bytes));
    return find_starts(list);
}

gfy_status list_job_submit(struct submission *submission, struct list *list, struct store *store,
                           struct job_route route)
{
    struct list_job *job = malloc(sizeof *job);
    if (!job) {
        list_clear(list);
        return error_no_memory("a batch");
    }
    *job = (struct list_job){{.route = route, .stripes = 1}, *list, .store = store_retain(store)};
    *list = (struct list){0};
    gfy_status status = plan(job, submission);
    if (status == GFY_OK)
        return submit_job(submission, &job->job);
    destroy(&job->job);
    return status;
}
