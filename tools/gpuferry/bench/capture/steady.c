/* Whether a long run allocates or grows. */
#include "bench/capture/card.h"

#include "capture/format.h"
#include "os/usage.h"

#define FRAMES 1000000
#define FRAME_BYTES (4 * KIB)
#define SLOTS 16
#define LAPS 50
/* The allocator and the driver move by a few pages of themselves. */
#define FLAT_BYTES MIB

enum kind {
    PINNED,
    PAGEABLE,
    CONVERTED,
    KINDS
};

static gfy_status run_lap(struct bench *bench, struct card *card)
{
    for (uint64_t i = 0; i < card->frames; i++) {
        const gfy_frame *frame;
        TRY(card_send(card, -1));
        TRY(card_receive(card, -1, &frame));
        TRY(gfy_capture_release(card->capture, frame, bench->stream));
    }
    return GFY_OK;
}

static gfy_status measure(struct bench *bench, void *state)
{
    struct card *card = state;
    const char *name = card->pageable ? "pageable buffers" : "the pinned ring";
    if (card->convert)
        name = "the pinned ring, converted";
    bench_row(bench, "from %s", name);
    TRY(run_lap(bench, card));
    double bytes = -(double)os_usage_resident_bytes();
    double allocations = allocations_so_far();
    for (int lap = 0; lap < LAPS; lap++) {
        TRY(run_lap(bench, card));
        bench_progress(bench, (double)lap / LAPS);
    }
    allocations = allocations_so_far() - allocations;
    bytes += (double)os_usage_resident_bytes();
    double frames = (double)(LAPS * card->frames);
    bytes = bytes > 0 ? bytes : 0;
    bench_cell(bench, "frames", frames, BENCH_COUNT);
    bench_cell(bench, "allocations", allocations, BENCH_COUNT);
    bench_cell(bench, "growth", bytes, BENCH_BYTES);
    bool cut = frames < FRAMES;
    /* The engine reuses its records of copies, but makes one when more are in flight than ever. */
    bench_target(bench,
                 (struct bench_goal){allocations, BENCH_COUNT, .at_most = 2 * SLOTS, .cut = cut},
                 "allocations in a million frames from %s", name);
    bench_target(bench, (struct bench_goal){bytes, BENCH_BYTES, .at_most = FLAT_BYTES, .cut = cut},
                 "growth over a million frames from %s", name);
    return GFY_OK;
}

gfy_status capture_steady(struct bench *bench)
{
    uint64_t frames = bench->settings.quick ? FRAMES / 20 : FRAMES;
    bench_table(bench, "capture_steady", "Small frames for a long time");
    for (enum kind kind = PINNED; kind < KINDS; kind++) {
        struct card card = {.bench = bench,
                            .frame_bytes = bench_size(bench, FRAME_BYTES),
                            .slots = SLOTS,
                            .pageable = kind == PAGEABLE,
                            .frames = (bench->cuda.emulated ? frames / 25 : frames) / LAPS};
        if (kind == CONVERTED) {
            card.image = (gfy_image){GFY_FOURCC('R', 'G', 'G', 'B'), .width = 64, .height = 64};
            card.frame_bytes = format_lay_out(&card.image, 0);
            card.convert = "rgbf16";
        }
        TRY(card_use(&card, measure, &card));
    }
    return GFY_OK;
}
