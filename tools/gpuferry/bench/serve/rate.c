/* The rate of large frames into GPU memory, beside a plain UCX loop between host buffers. */
#include "bench/serve/rig.h"

#include "capture/serve/ucx.h"
#include "os/thread.h"

#define FRAME_BYTES (8 * MIB)
#define ROUNDS 3
#define GOAL 0.9

struct rate {
    struct rig rig;
    const char *name;
    size_t frames;
    struct bench_buffer plain;
    struct error sending;
};

static void send_frames(void *state)
{
    struct rate *rate = state;
    for (size_t i = 0; i < rate->frames && rate->sending.status == GFY_OK; i++)
        error_keep(&rate->sending, rig_send(&rate->rig));
}

static gfy_status time_ours(struct bench *bench, struct rate *rate, double *time_ns)
{
    struct error failure = {0};
    uint64_t start_ns = os_clock_ns();
    os_thread *sender = os_thread_start("bench-serve", send_frames, rate);
    if (!sender)
        return error_no_memory("a thread");
    for (size_t i = 0; i < rate->frames && failure.status == GFY_OK; i++)
        error_keep(&failure, rig_receive(&rate->rig, RIG_TIMEOUT_MS, &(uint64_t){0}));
    os_thread_join(sender);
    TRY(error_raise(&rate->sending));
    TRY(error_raise(&failure));
    TRY(bench_wait(bench, bench->stream));
    *time_ns = (double)(os_clock_ns() - start_ns);
    return GFY_OK;
}

/* It sends from the feed's own slots, into pinned memory as a receiver's is. */
static gfy_status time_plain(struct bench *bench, struct rate *rate, double *time_ns)
{
    const struct ucx_plugin *ucx;
    size_t bytes = rate->rig.frame_bytes;
    void *buffers[RIG_SLOTS];
    for (size_t i = 0; i < RIG_SLOTS; i++)
        buffers[i] = rate->plain.address + i * bytes;
    TRY(bench_fill(bench, rate->plain, RIG_SLOTS));
    TRY(ucx_load(&ucx));
    TRY(ucx_check(
        ucx->time_plain_loop(rate->rig.slots, buffers, RIG_SLOTS, bytes, rate->frames, time_ns)));
    for (size_t i = 0; i < RIG_SLOTS; i++)
        TRY(bench_check(bench, (struct bench_buffer){BENCH_PINNED, buffers[i], bytes}, i));
    return GFY_OK;
}

static gfy_status race(struct bench *bench, void *state)
{
    struct rate *rate = state;
    double plain_ns[ROUNDS], ours_ns[ROUNDS];
    const gfy_capture_info *info;
    TRY(gfy_capture_describe(rate->rig.receiver, &info));
    bench_row(bench, "over %s", rate->name);
    for (size_t round = 0; round < ROUNDS; round++) {
        bench_progress(bench, (double)round / ROUNDS);
        TRY(time_plain(bench, rate, &plain_ns[round]));
        TRY(time_ours(bench, rate, &ours_ns[round]));
    }
    double bytes = (double)(rate->frames * rate->rig.frame_bytes);
    double plain = bytes / bench_quantile(plain_ns, ROUNDS, 0.5);
    double ours = bytes / bench_quantile(ours_ns, ROUNDS, 0.5);
    bench_cell(bench, "plain UCX", plain, BENCH_RATE);
    bench_cell(bench, "gpuferry", ours, BENCH_RATE);
    bench_cell(bench, "of plain", ours / plain, BENCH_RATIO);
    bench_text_cell(bench, "route", info->route_name);
    bench_note(bench, "Over %s, the source was %s.", rate->name, info->device);
    bench_target(bench,
                 (struct bench_goal){ours / plain, BENCH_RATIO, .at_least = GOAL,
                                     .cut = rate->rig.frame_bytes < FRAME_BYTES},
                 "8 MiB frames into GPU memory over %s, of plain UCX", rate->name);
    return GFY_OK;
}

gfy_status serve_rate(struct bench *bench)
{
    size_t bytes = bench_size(bench, bench->cuda.emulated ? FRAME_BYTES / 32 : FRAME_BYTES);
    size_t ring_bytes = (RIG_SLOTS + 1) * bytes;
    const struct ucx_plugin *ucx;
    struct bench_buffer plain;
    TRY(ucx_load(&ucx));
    if (!bench_has_room(bench, 3 * ring_bytes, ring_bytes, "the rate of frames"))
        return GFY_OK;
    TRY(bench_allocate(bench, BENCH_PINNED, RIG_SLOTS * bytes, &plain));
    bench_table(bench, "serve_rate", "Large frames, from a server's host memory into GPU memory");
    bench_note(bench, "UCX %s. Both ends are threads of this process.", ucx->version());
    struct rate rates[] = {
        {.rig = {bench, bytes, RIG_SHARED_MEMORY}, .name = "shared memory", .frames = 256},
        {.rig = {bench, bytes, RIG_TCP}, .name = "TCP", .frames = 128}};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        rates[i].plain = plain;
        rates[i].frames /= bench->cuda.emulated || bench->settings.quick ? 8 : 1;
        TRY(rig_use(&rates[i].rig, race, &rates[i]));
    }
    return GFY_OK;
}
