/* Downloads into pages that were never touched, small and huge. */
#include "bench/copy/rivals.h"
#include "bench/copy/sections.h"
#include "os/pages.h"
#include "quantity.h"

#define ROUNDS 3
/* Enough to show the link's rate, and quick to pin. */
#define PINNED_BYTES (256 * MIB)

struct fresh_span {
    struct bench_span span; /* first, so that a span's steps serve it too */
    unsigned page_flags;
};

static gfy_status map_fresh_pages(struct bench *bench, void *state)
{
    struct fresh_span *fresh = state;
    struct bench_buffer *dst = &fresh->span.dst;
    os_pages_unmap(dst->address, dst->bytes);
    dst->address = os_pages_map(dst->bytes, fresh->page_flags, -1);
    if (!dst->address)
        return error_no_memory("untouched pages");
    return bench_span_fill(bench, &fresh->span);
}

static void set_targets(struct bench *bench, const struct bench_contender *racers, bool huge)
{
    const struct bench_contender *ours = &racers[GPUFERRY];
    struct quantity size = quantity_bytes(ours->bytes);
    bool cut = ours->bytes < COPY_LARGE_BYTES;
    if (!huge)
        bench_target(bench,
                     (struct bench_goal){ours->rate / racers[DRIVER].rate, BENCH_RATIO,
                                         .at_least = 4, .cut = cut},
                     "%s down into untouched pages, rate over driver", size.text);
    bench_target(bench,
                 (struct bench_goal){ours->rate / racers[PINNED].rate, BENCH_RATIO,
                                     .at_least = huge ? 0.55 : 0.27, .cut = cut},
                 "%s down into untouched %spages, rate over pinned", size.text,
                 huge ? "huge " : "");
}

static gfy_status race_pages(struct bench *bench, struct bench_buffer device,
                             struct bench_buffer pinned, unsigned page_flags)
{
    struct fresh_span fresh = {{{BENCH_PAGEABLE, NULL, device.bytes}, device}, page_flags};
    struct bench_span pinned_span = bench_span(BENCH_DOWN, pinned, device, pinned.bytes);
    struct bench_contender racers[CONTENDERS] = {
        bench_span_contender("gpuferry", bench_span_by_gpuferry, &fresh.span),
        bench_span_contender("driver", bench_span_by_driver, &fresh.span),
        bench_span_contender("pinned", bench_span_by_driver, &pinned_span)};
    racers[GPUFERRY].prepare = racers[DRIVER].prepare = map_fresh_pages;
    /* The driver takes most of a second for each. */
    racers[DRIVER].max_repeats = bench->settings.repeats ? 0 : 1;
    gfy_status status = bench_race_rounds(bench, racers, CONTENDERS, ROUNDS);
    bench_settle(bench, bench->stream);
    os_pages_unmap(fresh.span.dst.address, device.bytes);
    TRY(status);
    copy_report_rates(bench, racers);
    set_targets(bench, racers, page_flags == OS_PAGES_HUGE);
    return GFY_OK;
}

gfy_status copy_untouched(struct bench *bench)
{
    size_t bytes = bench_size(bench, COPY_LARGE_BYTES);
    size_t pinned_bytes = size_min(bytes, PINNED_BYTES);
    bench_table(bench, "untouched", "Down into pages never touched");
    if (!bench_has_room(bench, bytes + pinned_bytes, bytes, "the copy into untouched pages"))
        return GFY_OK;
    struct bench_buffer device;
    struct bench_buffer pinned;
    TRY(bench_allocate(bench, BENCH_DEVICE, bytes, &device));
    TRY(bench_allocate(bench, BENCH_PINNED, pinned_bytes, &pinned));
    bench_size_row(bench, bytes);
    TRY(race_pages(bench, device, pinned, OS_PAGES_SMALL));
    bench_row(bench, "%s, huge pages", quantity_bytes(bytes).text);
    TRY(race_pages(bench, device, pinned, OS_PAGES_HUGE));
    bench_note(bench, "The first row has small pages. The second gets huge ones only where the "
                      "system has transparent huge pages.");
    return GFY_OK;
}
