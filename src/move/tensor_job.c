/* The tensor job: the workers convert between the host's view and the slots, and the copy engine or
 * a kernel between the slots and the GPU's view. */
#include "move/jobs.h"

#include "convert/strided.h"
#include "move/dma.h"
#include "move/stripe.h"
#include "move/tensor_kernel.h"
#include "move/tuning.h"

#include <stdlib.h>

/* A kernel reaches a small job's slots sooner than the copy engine could pass them on. Narrow
 * elements make its accesses too short for the link, unless they are very few. */
#define MAX_UNCOPIED_BYTES (4 * MIB)
#define MAX_UNCOPIED_NARROW_BYTES (16 * KIB)
#define MIN_WIDE_ELEMENT_BYTES 4
/* A smaller part of a file is not worth direct I/O. */
#define MIN_DIRECT_BYTES (64 * KIB)
/* A conversion prefetches only within its band, so these are wider than a plain copy's. */
#define BAND_BYTES (16 * KIB)
/* A job that costs this many times its bytes is bound by the workers' gathering. */
#define SCATTERED_COST 5
#define SCATTERED_FRAGMENTS 32

struct tensor_job {
    struct job job;
    struct tensor_list list;
    bool uses_scratch;
    size_t alignment; /* that a slot's header has room to give a part of the file */
};

/* The elements of one tensor that lie in a range of the list's bytes. */
struct portion {
    const struct tensor_item *item;
    uint64_t first, count;
    size_t offset; /* from the start of the range */
};

struct walk {
    const struct tensor_item *item, *last;
    size_t start, end;
};

static struct walk walk_from(const struct tensor_list *list, size_t start, size_t bytes)
{
    size_t low = 0;
    for (size_t high = list->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(list->items[middle].start <= start ? &low : &high) = middle;
    }
    return (struct walk){list->items + low, list->items + list->count - 1, start, start + bytes};
}

static bool walk_next(struct walk *walk, struct portion *portion)
{
    const struct tensor_item *item = walk->item++;
    if (item > walk->last || item->start >= walk->end)
        return false;
    size_t from = size_max(item->start, walk->start);
    uint64_t first = (from - item->start) / item->wire.bytes;
    uint64_t end =
        size_min((walk->end - item->start) / item->wire.bytes, layout_elements(&item->layout));
    *portion = (struct portion){item, first, end - first, from - walk->start};
    return true;
}

/* Puts memory that holds only the portion, from `start` on, in the place of one view. */
static void stand_in(struct layout *layout, struct view *view, const struct portion *portion,
                     uint64_t start)
{
    struct element wire = portion->item->wire;
    layout_pack_as(layout, view, wire, start + portion->offset - portion->first * wire.bytes);
}

/* Unless the bytes go as they are, the slot's header holds them as the file has them. */
static void move_with_store(const struct tensor_job *job, const struct step *step,
                            struct layout *layout, const struct portion *portion,
                            enum move_style style)
{
    struct store *store = job->list.store;
    struct view *stored = tensor_host_view(layout, job->list.way);
    bool loads = stored == &layout->src;
    size_t skipped = portion->first * stored->element.bytes;
    size_t bytes = portion->count * stored->element.bytes;
    uint64_t position = stored->address + skipped;
    char *scratch = step->header.host;
    scratch += job->alignment ? (position - (uintptr_t)scratch) % job->alignment : 0;
    void *room = job->alignment && bytes >= MIN_DIRECT_BYTES ? scratch : NULL;
    bool as_it_is = layout_is_span(layout);
    uint64_t other = (loads ? layout->dst.address : layout->src.address) + skipped;
    void *memory = as_it_is ? cuda_pointer(other) : scratch;
    stored->address = cuda_address(scratch) - skipped;
    if (loads)
        store->load(store, memory, position, bytes, room);
    if (!as_it_is)
        strided_move(layout, portion->first, portion->count, loads ? style : MOVE_CACHED);
    if (!loads)
        store->save(store, position, memory, bytes, room);
}

/* Bands are counted from the slot's start, so that the stripes share out small tensors too. */
static void move_stripe(const struct layout *layout, const struct portion *portion,
                        struct stripe stripe, enum move_style style)
{
    size_t bytes = portion->item->wire.bytes;
    size_t end = portion->offset + portion->count * bytes;
    size_t turn = stripe.count * BAND_BYTES;
    for (size_t band = portion->offset / turn * turn + stripe.index * BAND_BYTES; band < end;
         band += turn) {
        size_t from = size_max(band, portion->offset);
        size_t to = size_min(band + BAND_BYTES, end);
        if (from < to)
            strided_move(layout, portion->first + (from - portion->offset) / bytes,
                         (to - from) / bytes, style);
    }
}

static void move_fragment(const struct job *base, const struct step *step)
{
    const struct tensor_job *job = (const struct tensor_job *)base;
    enum way way = job->list.way;
    enum move_style style =
        way == WAY_UP ? tuning_fill_style(step->run) : tuning_store_style(job->list.cost);
    struct walk walk =
        walk_from(&job->list, step->fragment * base->fragment_bytes, base->fragment_bytes);
    for (struct portion portion; walk_next(&walk, &portion);) {
        struct layout layout = portion.item->layout;
        if (way_is_staged(way))
            stand_in(&layout, tensor_gpu_view(&layout, way), &portion,
                     cuda_address(step->slot.host));
        if (job->list.store)
            move_with_store(job, step, &layout, &portion, style);
        else if (base->stripes > 1)
            move_stripe(&layout, &portion, (struct stripe){step->stripe, base->stripes}, style);
        else
            strided_move(&layout, portion.first, portion.count, style);
    }
    move_finish();
}

/* The GPU's view in wire order is a row of boxes: only one, unless there are no kernels. */
static unsigned gpu_boxes(struct layout *layout, enum way way, struct box *box)
{
    struct box packed;
    layout_pack_as(layout, tensor_host_view(layout, way), tensor_gpu_view(layout, way)->element, 0);
    return way == WAY_UP ? layout_inner_boxes(layout, box, &packed)
                         : layout_inner_boxes(layout, &packed, box);
}

static gfy_status queue_copies(struct submission *submission, enum way way,
                               const struct portion *portion, struct slot slot)
{
    struct layout layout = portion->item->layout;
    struct box box;
    unsigned outer = gpu_boxes(&layout, way, &box);
    size_t start = portion->first * portion->item->wire.bytes;
    size_t end = start + portion->count * portion->item->wire.bytes;
    for (size_t at = start, bytes; at < end; at += bytes) {
        size_t within = at % box_bytes(&box);
        struct slot packed = slot_after(slot, portion->offset + at - start);
        bytes = size_min(box_bytes(&box) - within, end - at);
        box.device =
            layout_box_address(&layout, tensor_gpu_view(&layout, way), outer, at / box_bytes(&box));
        TRY(way == WAY_UP ? dma_unpack(submission, &box, within, bytes, packed)
                          : dma_pack(submission, packed, &box, within, bytes));
    }
    return GFY_OK;
}

/* A kernel's scattered accesses would waste the link, so the copy engine takes the bytes across, to
 * or from the lane's scratch memory. With none, the kernel reaches into the slots. */
static gfy_status queue_kernels(const struct tensor_job *job, struct submission *submission,
                                struct walk walk, struct slot slot)
{
    size_t bytes = walk.end - walk.start;
    const struct tensor_list *list = &job->list;
    CUdeviceptr scratch = job->uses_scratch ? submission_scratch(submission) : 0;
    struct box on_gpu = box_span((struct slot){.device = scratch}, bytes);
    if (scratch && list->way == WAY_UP)
        TRY(dma_copy(submission, on_gpu, box_span(slot, bytes)));
    for (struct portion portion; walk_next(&walk, &portion);) {
        struct layout layout = portion.item->layout;
        stand_in(&layout, tensor_host_view(&layout, list->way), &portion,
                 scratch ? scratch : slot.device);
        TRY(tensor_kernel_move(submission, &layout, portion.first, portion.count));
    }
    return scratch && list->way == WAY_DOWN ? dma_copy(submission, box_span(slot, bytes), on_gpu)
                                            : GFY_OK;
}

static gfy_status queue_fragments(const struct job *job, struct submission *submission,
                                  uint32_t first, uint32_t count, struct slot slot)
{
    const struct tensor_list *list = &((const struct tensor_job *)job)->list;
    size_t start = first * job->fragment_bytes;
    size_t bytes = size_min(count * job->fragment_bytes, job->bytes - start);
    for (size_t done = 0; list->by_kernel && done < bytes; done += LANE_MAX_SCRATCH_BYTES)
        TRY(queue_kernels(
            (const struct tensor_job *)job, submission,
            walk_from(list, start + done, size_min(bytes - done, LANE_MAX_SCRATCH_BYTES)),
            slot_after(slot, done)));
    struct walk walk = walk_from(list, start, bytes);
    for (struct portion portion; !list->by_kernel && walk_next(&walk, &portion);)
        TRY(queue_copies(submission, list->way, &portion, slot));
    return GFY_OK;
}

static void destroy(struct job *base)
{
    struct tensor_job *job = (struct tensor_job *)base;
    store_release(job->list.store);
    store_release(job->list.buffer);
    tensor_list_clear(&job->list);
    free(job);
}

static const struct job_type upload = {move_fragment, NULL, queue_fragments, destroy};
static const struct job_type download = {NULL, move_fragment, queue_fragments, destroy};
static const struct job_type on_host = {move_fragment, NULL, NULL, destroy};

/* A header holds a fragment in the file's type, which may be several times as wide. */
static void plan_for_file(struct tensor_job *job, const struct submission *submission)
{
    struct tensor_list *list = &job->list;
    size_t widening = 1;
    for (struct tensor_item *item = list->items; item < list->items + list->count; item++)
        widening = size_max(widening, tensor_host_view(&item->layout, list->way)->element.bytes /
                                          item->wire.bytes);
    tuning_file(&job->job, submission, list->store, list->count);
    size_t stored_bytes = size_min(job->job.fragment_bytes, submission->max_fragment_bytes / 2);
    job->alignment = list->store->alignment <= stored_bytes ? list->store->alignment : 0;
    job->job.fragment_bytes = stored_bytes / widening;
    job->job.header_bytes = stored_bytes + job->alignment;
}

static void plan_for_memory(struct tensor_job *job, const struct submission *submission)
{
    size_t bytes = job->list.bytes;
    job->job.fragment_bytes = tuning_fragment_bytes(submission, bytes, job->list.cost);
    bool workers_permute = way_is_on_host(job->list.way) || !submission->context->move_slots;
    /* A transpose uses each cache line whole only if its fragment has many rows. */
    if (workers_permute && job->list.cost / bytes >= SCATTERED_COST)
        job->job.fragment_bytes =
            size_clamp(size_floor_power_of_two(size_divide_up(bytes, SCATTERED_FRAGMENTS)),
                       job->job.fragment_bytes, submission->max_fragment_bytes);
    else if (way_is_staged(job->list.way))
        tuning_stripes(&job->job, submission);
}

static bool wants_scratch(const struct tensor_list *list)
{
    bool narrow = false;
    for (size_t i = 0; i < list->count; i++)
        narrow |= list->items[i].wire.bytes < MIN_WIDE_ELEMENT_BYTES;
    return list->bytes > (narrow ? MAX_UNCOPIED_NARROW_BYTES : MAX_UNCOPIED_BYTES);
}

/* The pump knows only boxes. */
static void offer_to_pump(struct tensor_job *job)
{
    enum way way = job->list.way;
    struct layout layout = job->list.items[0].layout;
    struct box box;
    if (job->list.count > 1 || job->list.by_kernel || gpu_boxes(&layout, way, &box))
        return;
    box.device = tensor_gpu_view(&layout, way)->address;
    job->job.pump_kind = way == WAY_UP ? PUMP_TO_BOX : PUMP_FROM_BOX;
    job->job.pump_box = box_for_kernel(&box);
}

static gfy_status plan(struct tensor_job *job, struct submission *submission)
{
    enum way way = job->list.way;
    TRY(submission_make_room(submission, job->list.bytes));
    job->job.type = way_is_on_host(way) ? &on_host : way == WAY_UP ? &upload : &download;
    job->job.bytes = job->list.bytes;
    job->uses_scratch = wants_scratch(&job->list);
    tuning_workers(&job->job, job->list.cost, way == WAY_DOWN);
    if (job->list.store)
        plan_for_file(job, submission);
    else
        plan_for_memory(job, submission);
    if (way_is_staged(way))
        offer_to_pump(job);
    return job_set_fragments(&job->job, size_divide_up(job->job.bytes, job->job.fragment_bytes));
}

gfy_status tensor_job_submit(struct submission *submission, struct tensor_list *list,
                             struct job_route route)
{
    struct tensor_job *job = malloc(sizeof *job);
    if (!job) {
        tensor_list_clear(list);
        return error_no_memory("a transfer");
    }
    *job = (struct tensor_job){{.route = route, .stripes = 1}, .list = *list};
    store_retain(list->store);
    store_retain(list->buffer);
    *list = (struct tensor_list){0};
    gfy_status status = plan(job, submission);
    if (status == GFY_OK)
        return submit_job(submission, &job->job);
    destroy(&job->job);
    return status;
}
