/* A source with a camera's pace, shared among receivers of which none could keep up alone. */
#include "bench/serve/rig.h"

#include "os/thread.h"

#include <stdio.h>

#define RECEIVERS 3
#define FRAME_BYTES MIB
#define FRAMES_PER_SECOND 600
/* Each spends this long on a frame, and so can take a third of the rate and little more. */
#define WORK_NS (RECEIVERS * OS_SECOND / FRAMES_PER_SECOND * 95 / 100)

struct worker {
    gfy_capture *capture;
    os_thread *thread;
    uint64_t frames, wrong_bytes;
    struct error end;
};

struct sharing {
    gfy_capture *source;
    gfy_server *server;
    struct worker workers[RECEIVERS];
};

static void work(void *state)
{
    struct worker *worker = state;
    const gfy_frame *frame;
    gfy_status status;
    uint64_t due_ns = 0;
    while ((status = gfy_capture_next(worker->capture, &frame, -1, NULL)) == GFY_OK) {
        /* From the schedule and not the clock, so that late wake-ups do not add up. */
        due_ns = size_max(due_ns, frame->arrival_ns) + WORK_NS;
        worker->wrong_bytes += bench_count_wrong(frame->host, frame->bytes, frame->sequence, 0);
        worker->frames++;
        uint64_t now_ns = os_clock_ns();
        os_clock_sleep_ns(due_ns > now_ns ? due_ns - now_ns : 0);
        gfy_capture_release(worker->capture, frame, NULL);
    }
    error_keep(&worker->end, status == GFY_END ? GFY_OK : status);
}

static gfy_status serve_frames(struct sharing *sharing, size_t bytes, size_t frames)
{
    char source[96];
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.stopped = 1;
    snprintf(source, sizeof source, "pattern,bytes=%zu,fps=%d,frames=%zu", bytes, FRAMES_PER_SECOND,
             frames);
    TRY(gfy_capture_open_host(source, &options, &sharing->source));
    rig_choose_transports(RIG_SHARED_MEMORY);
    TRY(rig_serve(sharing->source, GFY_SHARE_ONE, &sharing->server, source));
    for (struct worker *worker = sharing->workers; worker < sharing->workers + RECEIVERS;
         worker++) {
        TRY(gfy_capture_open_host(source, NULL, &worker->capture));
        if (!(worker->thread = os_thread_start("bench-share", work, worker)))
            return error_no_memory("a thread");
    }
    TRY(gfy_capture_start(&sharing->source, 1));
    const gfy_frame *frame;
    gfy_status status;
    while ((status = gfy_capture_next(sharing->source, &frame, -1, NULL)) == GFY_OK) {
        status = gfy_serve(sharing->server, frame, NULL);
        gfy_capture_release(sharing->source, frame, NULL);
        TRY(status);
    }
    return status == GFY_END ? GFY_OK : status;
}

static void report(struct bench *bench, const struct sharing *sharing, size_t frames)
{
    double lost = (double)frames;
    bench_cell(bench, "frames", lost, BENCH_COUNT);
    for (size_t i = 0; i < RECEIVERS; i++) {
        char column[32];
        snprintf(column, sizeof column, "receiver %zu", i + 1);
        bench_cell(bench, column, (double)sharing->workers[i].frames, BENCH_COUNT);
        lost -= (double)sharing->workers[i].frames;
    }
    bench_cell(bench, "lost", lost, BENCH_COUNT);
    bench_target(bench, (struct bench_goal){.measured = lost, .unit = BENCH_COUNT},
                 "frames lost by three receivers that each keep up with a third");
}

gfy_status serve_share(struct bench *bench)
{
    struct sharing sharing = {0};
    struct error failure = {0};
    size_t bytes = bench_size(bench, FRAME_BYTES);
    size_t frames = bench->cuda.emulated ? 30 : 2 * FRAMES_PER_SECOND;
    bench_table(bench, "serve_share", "Each frame to one of three receivers, in host memory");
    bench_row(bench, "%d frames/s", FRAMES_PER_SECOND);
    error_keep(&failure, serve_frames(&sharing, bytes, frames));
    error_keep(&failure, gfy_server_close(sharing.server, NULL));
    for (struct worker *worker = sharing.workers; worker < sharing.workers + RECEIVERS; worker++) {
        if (worker->thread)
            os_thread_join(worker->thread);
        error_keep(&failure, error_raise(&worker->end));
        error_keep(&failure, bench_judge(worker->wrong_bytes, worker->frames * bytes));
        error_keep(&failure, gfy_capture_close(worker->capture));
    }
    error_keep(&failure, gfy_capture_close(sharing.source));
    if (failure.status == GFY_OK)
        report(bench, &sharing, frames);
    return error_raise(&failure);
}
