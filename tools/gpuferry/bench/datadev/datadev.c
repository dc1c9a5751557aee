/* gpuferry bench datadev: frames from a model of SLAC's card, straight into GPU memory. */
#include "bench/capture/card.h"
#include "emulator/datadev/model.h"
#include "quantity.h"

#include <stdio.h>
#include <string.h>

#define FRAME_BYTES (4 * MIB)
#define SLOTS 8
/* Prime to the slots, so that a frame left over in one would be found. */
#define CONTENTS 3
#define RATE_GOAL 0.9
#define MAX_SAMPLES 1000
#define PATIENCE_MS 20000
#define HEADER_BYTES 32

struct run {
    size_t frame_bytes, frames;
    bool cpu_rings;
    bench_step *work;

    gfy_capture *capture;
    struct bench_buffer contents[CONTENTS], elsewhere;
    uint64_t offered;
};

static gfy_status offer(struct run *run, CUdeviceptr elsewhere)
{
    struct model_frame frame = {.data = run->contents[run->offered % CONTENTS].address,
                                .bytes = run->frame_bytes,
                                .elsewhere = elsewhere};
    run->offered += !elsewhere;
    return model_offer(frame) ? GFY_OK : error_no_memory("the model's frames");
}

static gfy_status write_freely(struct bench *bench, void *state)
{
    (void)bench;
    struct run *run = state;
    uint64_t end = model_count().landed + run->frames;
    for (size_t i = 0; i < run->frames; i++)
        TRY(offer(run, cuda_address(run->elsewhere.address)));
    while (model_count().landed < end)
        os_clock_sleep_ns(20 * OS_MICROSECOND);
    return GFY_OK;
}

/* Has a kernel check the next frame. If `read_ns` is not NULL, waits for that and gives the time.
 */
static gfy_status consume(struct bench *bench, struct run *run, uint64_t *read_ns)
{
    const gfy_frame *frame;
    TRY(gfy_capture_next(run->capture, &frame, PATIENCE_MS, bench->stream));
    gfy_status status = bench_judge(
        frame->status == GFY_FRAME_GOOD && frame->bytes == run->frame_bytes ? 0 : run->frame_bytes,
        run->frame_bytes);
    if (status == GFY_OK)
        status = card_check(bench, frame->address, frame->bytes, frame->sequence % CONTENTS);
    if (status == GFY_OK && read_ns) {
        status = bench_wait(bench, bench->stream);
        *read_ns = os_clock_ns();
    }
    TRY(gfy_capture_release(run->capture, frame, bench->stream));
    return status;
}

static gfy_status capture_frames(struct bench *bench, void *state)
{
    struct run *run = state;
    for (size_t i = 0; i < run->frames; i++)
        TRY(offer(run, 0));
    for (size_t i = 0; i < run->frames; i++)
        TRY(consume(bench, run, NULL));
    return GFY_OK;
}

static gfy_status race(struct bench *bench, void *state)
{
    struct run *run = state;
    const gfy_capture_info *info;
    size_t bytes = run->frames * run->frame_bytes;
    struct bench_contender contenders[] = {
        {.name = "the model alone", .bytes = bytes, .state = run, .start = write_freely},
        {.name = "gpuferry", .bytes = bytes, .state = run, .start = capture_frames}};
    TRY(gfy_capture_describe(run->capture, &info));
    const char *ringer = strstr(info->device, "by the GPU") ? "GPU" : "CPU";
    bench_row(bench, "the %s rings the doorbells", ringer);
    TRY(bench_race(bench, contenders, COUNT_OF(contenders)));
    double ratio = contenders[1].rate / contenders[0].rate;
    bench_cell(bench, contenders[0].name, contenders[0].rate, BENCH_RATE);
    bench_cell(bench, contenders[1].name, contenders[1].rate, BENCH_RATE);
    bench_cell(bench, "of the model", ratio, BENCH_RATIO);
    bench_target(bench,
                 (struct bench_goal){ratio, BENCH_RATIO, .at_least = RATE_GOAL,
                                     .cut = run->frame_bytes < FRAME_BYTES},
                 "4 MiB frames with the %s ringing, of the model's own rate", ringer);
    return GFY_OK;
}

static gfy_status time_launch(struct bench *bench, const struct run *run, double *time_ns)
{
    uint64_t start_ns = os_clock_ns();
    TRY(card_check(bench, run->elsewhere.address + HEADER_BYTES, run->frame_bytes, 0));
    TRY(bench_wait(bench, bench->stream));
    *time_ns = (double)(os_clock_ns() - start_ns);
    return GFY_OK;
}

static gfy_status time_frames(struct bench *bench, void *state)
{
    struct run *run = state;
    double launch_ns[MAX_SAMPLES];
    double ours_ns[MAX_SAMPLES];
    struct bench_buffer payload = {BENCH_DEVICE, run->elsewhere.address + HEADER_BYTES,
                                   run->frame_bytes};
    bench_row(bench, "%s", quantity_bytes(run->frame_bytes).text);
    TRY(bench_fill(bench, payload, 0));
    for (size_t i = 0; i < run->frames; i++) {
        uint64_t read_ns = 0;
        TRY(time_launch(bench, run, &launch_ns[i]));
        TRY(offer(run, 0));
        TRY(consume(bench, run, &read_ns));
        while (model_count().landed < run->offered)
            os_thread_yield();
        ours_ns[i] = (double)read_ns - (double)model_count().landed_ns;
        bench_progress(bench, (double)i / (double)run->frames);
    }
    bench_cell(bench, "the kernel alone, p50", bench_quantile(launch_ns, run->frames, 0.5),
               BENCH_NANOSECONDS);
    bench_cell(bench, "gpuferry p50", bench_quantile(ours_ns, run->frames, 0.5), BENCH_NANOSECONDS);
    bench_cell(bench, "gpuferry p99", bench_quantile(ours_ns, run->frames, 0.99),
               BENCH_NANOSECONDS);
    return GFY_OK;
}

static gfy_status work_and_judge(struct bench *bench, struct run *run)
{
    char source[96];
    uint32_t wrong = UINT32_MAX;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = SLOTS;
    options.require_direct = 1;
    snprintf(source, sizeof source, "datadev:" MODEL_PATH ",bytes=%zu", run->frame_bytes);
    gfy_status status = gfy_capture_open(bench->engine, source, &options, &run->capture);
    if (status == GFY_ERROR_UNSUPPORTED) {
        bench_note(bench, "Left out: %s.", gfy_last_error());
        return GFY_OK;
    }
    TRY(status);
    TRY(CUDA_CALL(&bench->cuda, cuMemsetD8Async, bench->mismatches, 0, sizeof wrong,
                  bench->stream));
    TRY(run->work(bench, run));
    TRY(CUDA_CALL(&bench->cuda, cuMemcpyDtoHAsync, &wrong, bench->mismatches, sizeof wrong,
                  bench->stream));
    TRY(gfy_wait(bench->engine, bench->stream));
    return bench_judge(wrong, run->offered * run->frame_bytes);
}

static gfy_status use_model(struct bench *bench, struct run run)
{
    for (size_t i = 0; i < CONTENTS; i++) {
        TRY(bench_allocate(bench, BENCH_PINNED, run.frame_bytes, &run.contents[i]));
        TRY(bench_fill(bench, run.contents[i], i));
    }
    TRY(bench_allocate(bench, BENCH_DEVICE, HEADER_BYTES + run.frame_bytes, &run.elsewhere));
    model_adapt_engine(bench->engine);
    TRY(model_start(&(struct model_plan){.cuda = &bench->cuda,
                                         .newer_driver = true,
                                         .core = 5,
                                         .header_bytes = HEADER_BYTES,
                                         .will_not_register = run.cpu_rings,
                                         .never_sleeps = !bench->cuda.emulated}));
    struct error failure = {0};
    error_keep(&failure, work_and_judge(bench, &run));
    error_keep(&failure, gfy_capture_close(run.capture));
    error_keep(&failure, model_stop());
    return error_raise(&failure);
}

static gfy_status measure_rate(struct bench *bench)
{
    struct run run = {.frame_bytes =
                          bench_size(bench, bench->cuda.emulated ? FRAME_BYTES / 16 : FRAME_BYTES),
                      .frames = bench->cuda.emulated ? 2 * SLOTS : 512,
                      .work = race};
    bench_table(bench, "datadev_rate", "Large frames from a model of the card, sustained");
    bench_note(bench, "The model writes each frame over the link, from pinned host memory.");
    TRY(use_model(bench, run));
    run.cpu_rings = true;
    return use_model(bench, run);
}

static gfy_status measure_latency(struct bench *bench)
{
    static const size_t sizes[] = {4 * KIB, FRAME_BYTES};
    struct run run = {.frames = bench->cuda.emulated ? 9 : MAX_SAMPLES, .work = time_frames};
    bench_table(bench, "datadev_latency",
                "From a frame's header until a kernel has read the frame");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        run.frame_bytes = bench_size(bench, sizes[i]);
        TRY(use_model(bench, run));
    }
    return GFY_OK;
}

static const struct bench_section sections[] = {
    {"rate", measure_rate}, {"latency", measure_latency}, {0}};

const struct bench_kind datadev_bench = {
    .summary = "frames from a model of SLAC's FPGA card, each checked by a kernel",
    .sections = sections};
