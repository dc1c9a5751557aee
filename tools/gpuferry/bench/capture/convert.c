/* What converting frames costs in rate and latency, beside the same frames unconverted. */
#include "bench/capture/card.h"

#include "capture/format.h"

#define WIDTH 4096
#define HEIGHT 3000
#define SLOTS 4
#define MAX_SAMPLES 300
#define WARMING_SAMPLES 10
#define RATE_GOAL 0.9
#define LATENCY_GOAL_NS 60000

struct pair {
    struct card plain, converting;
    const char *name;
};

static gfy_status run_card(struct bench *bench, void *card)
{
    (void)bench;
    return card_run(card, NULL);
}

static gfy_status race(struct bench *bench, struct pair *pair, bool cut)
{
    size_t bytes = pair->plain.frames * pair->plain.frame_bytes;
    struct bench_contender contenders[] = {
        {.name = "unconverted", .bytes = bytes, .state = &pair->plain, .start = run_card},
        {.name = "converted", .bytes = bytes, .state = &pair->converting, .start = run_card}};
    TRY(bench_race(bench, contenders, COUNT_OF(contenders)));
    double ratio = contenders[1].rate / contenders[0].rate;
    bench_cell(bench, "unconverted", contenders[0].rate, BENCH_RATE);
    bench_cell(bench, "converted", contenders[1].rate, BENCH_RATE);
    bench_cell(bench, "ratio", ratio, BENCH_RATIO);
    bench_target(bench, (struct bench_goal){ratio, BENCH_RATIO, .at_least = RATE_GOAL, .cut = cut},
                 "12 megapixels of %s, of the unconverted rate", pair->name);
    return GFY_OK;
}

static gfy_status time_frames(struct bench *bench, struct pair *pair, bool cut)
{
    double plain_ns[MAX_SAMPLES], converted_ns[MAX_SAMPLES];
    size_t samples = bench->cuda.emulated ? 3 : MAX_SAMPLES;
    for (size_t turn = 0; turn < WARMING_SAMPLES + samples; turn++) {
        size_t sample = turn < WARMING_SAMPLES ? 0 : turn - WARMING_SAMPLES;
        TRY(card_time_frame(&pair->plain, &plain_ns[sample]));
        TRY(card_time_frame(&pair->converting, &converted_ns[sample]));
    }
    double plain = bench_quantile(plain_ns, samples, 0.5);
    double added = bench_quantile(converted_ns, samples, 0.5) - plain;
    bench_cell(bench, "unconverted p50", plain, BENCH_NANOSECONDS);
    bench_cell(bench, "converted p50", plain + added, BENCH_NANOSECONDS);
    bench_target(
        bench,
        (struct bench_goal){added, BENCH_NANOSECONDS, .at_most = LATENCY_GOAL_NS, .cut = cut},
        "12 megapixels of %s, latency added", pair->name);
    return GFY_OK;
}

static gfy_status measure(struct bench *bench, void *state)
{
    struct pair *pair = state;
    const gfy_image *image = &pair->plain.image;
    bool cut = image->height < HEIGHT;
    bench_row(bench, "%s, %ux%u", pair->name, image->width, image->height);
    TRY(race(bench, pair, cut));
    return time_frames(bench, pair, cut);
}

static gfy_status open_converting(struct bench *bench, void *state)
{
    (void)bench;
    return card_use(&((struct pair *)state)->converting, measure, state);
}

gfy_status capture_convert(struct bench *bench)
{
    static const struct {
        const char *name, *from, *to;
    } cases[] = {{"Mono12p to gray16", "Mono12p", "gray16"},
                 {"BayerRG8 to planar float16", "BayerRG8", "rgbf16"}};
    size_t pixels = bench->cuda.emulated ? WIDTH * 16 : bench_size(bench, (size_t)WIDTH * HEIGHT);
    gfy_image image = {.width = WIDTH, .height = (uint32_t)size_max(pixels / WIDTH, 2)};
    /* Each slot is made for two frames. The factors cover both rings, and the check. */
    size_t ring_pixels = 2 * pixels * SLOTS;
    if (!bench_has_room(bench, 5 * ring_pixels, 8 * ring_pixels, "converted frames"))
        return GFY_OK;
    bench_table(bench, "capture_convert", "Frames converted on the GPU");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TRY(format_parse(cases[i].from, &image.format));
        size_t bytes = format_lay_out(&image, 0);
        struct card card = {bench, bytes, SLOTS, .image = image,
                            .frames = bench->cuda.emulated ? 2 * SLOTS : 200};
        struct pair pair = {card, card, cases[i].name};
        pair.converting.convert = cases[i].to;
        TRY(card_use(&pair.plain, open_converting, &pair));
    }
    return GFY_OK;
}
