/* Feeds a capture as a card would, and consumes its frames. */
#include "bench/capture/card.h"

#include "capture/pixels.h"
#include "kernels/workloads.h"

#include <stdio.h>

/* How soon the consumer notices that the card has finished. */
#define GLANCE_MS 1

static gfy_status prepare_buffer(struct card *card, size_t index)
{
    struct bench_buffer buffer = {.memory = BENCH_PINNED};
    if (card->pageable)
        TRY(bench_allocate(card->bench, BENCH_PAGEABLE, 2 * card->frame_bytes, &buffer));
    else
        TRY(gfy_feed_take(card->capture, (void **)&buffer.address, NULL, 0));
    card->buffers[index] = buffer.address;
    buffer.bytes = card->frame_bytes;
    TRY(bench_fill(card->bench, buffer, 2 * index));
    buffer.address += card->frame_bytes;
    return bench_fill(card->bench, buffer, 2 * index + 1);
}

static gfy_status open_card(struct card *card)
{
    struct bench *bench = card->bench;
    char source[128];
    int length = snprintf(source, sizeof source, "fed,bytes=%zu,memory=%s", 2 * card->frame_bytes,
                          card->pageable ? "own" : "pinned");
    if (card->image.width)
        snprintf(source + length, sizeof source - (size_t)length, ",width=%u,height=%u,format=%s",
                 card->image.width, card->image.height, format_name(card->image.format).text);
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = card->unsent = card->slots;
    options.convert = card->convert;
    TRY(card->vulkan ? gfy_capture_open_vulkan(vulkan_app_device(card->vulkan), source, &options,
                                               &card->capture)
                     : gfy_capture_open(bench->engine, source, &options, &card->capture));
    for (size_t i = 0; i < card->slots; i++)
        TRY(prepare_buffer(card, i));
    return card_clear_checks(bench);
}

gfy_status card_clear_checks(struct bench *bench)
{
    return CUDA_CALL(&bench->cuda, cuMemsetD8Async, bench->mismatches, 0, sizeof(uint32_t),
                     bench->stream);
}

gfy_status card_judge_checks(struct bench *bench, size_t of_bytes)
{
    uint32_t wrong = UINT32_MAX;
    TRY(CUDA_CALL(&bench->cuda, cuMemcpyDtoHAsync, &wrong, bench->mismatches, sizeof wrong,
                  bench->stream));
    TRY(gfy_wait(bench->engine, bench->stream));
    return bench_judge(wrong, of_bytes);
}

/* The CPU converts the same bytes. */
static gfy_status check_converted(struct card *card, const gfy_frame *frame)
{
    struct bench *bench = card->bench;
    struct pixels_request request = {frame->image.format, .scale = {1, 1, 1}};
    struct pixels_task task;
    struct bench_buffer found, expected;
    TRY(pixels_plan(&request, &card->image, card->frame_bytes, &(gfy_image){0}, &task));
    TRY(bench_allocate(bench, BENCH_PAGEABLE, task.dst_bytes, &found));
    TRY(bench_allocate(bench, BENCH_PAGEABLE, task.dst_bytes, &expected));
    uint32_t seed = frame->tags[0];
    pixels_convert(&task, expected.address, card->buffers[seed / 2] + seed % 2 * card->frame_bytes);
    TRY(gfy_copy(bench->engine, found.address, frame->address, task.dst_bytes, bench->stream));
    TRY(gfy_wait(bench->engine, bench->stream));
    uint32_t wrong = 0;
    for (size_t i = 0; i < task.dst_bytes; i++)
        wrong += found.address[i] != expected.address[i];
    return bench_judge(wrong, task.dst_bytes);
}

static gfy_status check_last_image(struct card *card)
{
    const gfy_frame *frame;
    struct error failure = {0};
    TRY(card_send(card, -1));
    TRY(card_receive(card, -1, &frame));
    error_keep(&failure, card->convert ? check_converted(card, frame)
                                       : card_check(card->bench, frame->address, frame->bytes,
                                                    frame->tags[0]));
    error_keep(&failure, gfy_capture_release(card->capture, frame, card->bench->stream));
    return error_raise(&failure);
}

gfy_status card_use(struct card *card, bench_step *work, void *state)
{
    struct error failure = {0};
    error_keep(&failure, open_card(card));
    if (failure.status == GFY_OK)
        error_keep(&failure, work(card->bench, state));
    if (failure.status == GFY_OK && card->image.width)
        error_keep(&failure, check_last_image(card));
    if (failure.status == GFY_OK)
        error_keep(&failure, card_judge_checks(card->bench, card->next_id * card->frame_bytes));
    error_keep(&failure, gfy_capture_close(card->capture));
    return error_raise(&failure);
}

gfy_status card_send(struct card *card, int timeout_ms)
{
    gfy_commit commit = GFY_COMMIT_INIT;
    commit.sequence = card->next_id++;
    if (card->unsent)
        commit.buffer = card->buffers[--card->unsent];
    else
        TRY(gfy_feed_take(card->capture, &commit.buffer, NULL, timeout_ms));
    size_t index = 0;
    while (card->buffers[index] != commit.buffer)
        index++;
    size_t half = card->uses[index]++ % 2;
    commit.offset = half * card->frame_bytes;
    commit.bytes = card->frame_bytes;
    commit.tags[0] = (uint32_t)(2 * index + half);
    commit.timestamp_ns = os_clock_ns();
    return gfy_feed_commit(card->capture, &commit);
}

gfy_status card_check(struct bench *bench, const void *address, size_t bytes, uint64_t seed)
{
    struct workload_bytes_task task = {cuda_address(address), bytes, seed, bench->mismatches};
    return bench_launch(bench, "workload_check", &task, bench->stream);
}

gfy_status card_receive(struct card *card, int timeout_ms, const gfy_frame **frame)
{
    struct bench *bench = card->bench;
    TRY(gfy_capture_next(card->capture, frame, timeout_ms, bench->stream));
    if (card->image.width)
        return GFY_OK;
    gfy_status status = card_check(bench, (*frame)->address, (*frame)->bytes, (*frame)->tags[0]);
    if (status != GFY_OK)
        gfy_capture_release(card->capture, *frame, bench->stream);
    return status;
}

gfy_status card_time_frame(struct card *card, double *time_ns)
{
    struct bench *bench = card->bench;
    const gfy_frame *frame;
    TRY(card_send(card, -1));
    TRY(card_receive(card, -1, &frame));
    gfy_status status = bench_wait(bench, bench->stream);
    *time_ns = (double)(os_clock_ns() - frame->timestamp_ns);
    TRY(gfy_capture_release(card->capture, frame, bench->stream));
    TRY(status);
    return bench_wait(bench, bench->stream);
}

/* A tick that this thread was too late for is put off: a card would not send a burst. */
static void await_tick(uint64_t *due_ns, uint64_t period_ns)
{
    uint64_t now_ns;
    while ((now_ns = os_clock_ns()) < *due_ns)
        os_thread_yield();
    *due_ns = (now_ns - *due_ns > period_ns ? now_ns : *due_ns) + period_ns;
}

static void run_card(void *argument)
{
    struct card *card = argument;
    uint64_t due_ns = 0;
    for (uint64_t i = 0; i < card->frames && card->failure.status == GFY_OK; i++) {
        if (card->period_ns)
            await_tick(&due_ns, card->period_ns);
        gfy_status status = card_send(card, card->period_ns ? 0 : -1);
        if (status == GFY_ERROR_TIMEOUT)
            card->lost++;
        else
            error_keep(&card->failure, status);
    }
    card->finished = true;
}

static gfy_status consume_in_vulkan(struct card *card, int timeout_ms)
{
    const gfy_frame *frame;
    TRY(gfy_capture_next(card->capture, &frame, timeout_ms, NULL));
    return vulkan_app_check(card->vulkan, card->capture, frame, frame->tags[0]);
}

static gfy_status consume_in_cuda(struct card *card, int timeout_ms, double *latency_ns)
{
    struct bench *bench = card->bench;
    const gfy_frame *frame;
    TRY(card_receive(card, timeout_ms, &frame));
    gfy_status status = latency_ns ? bench_wait(bench, bench->stream) : GFY_OK;
    if (latency_ns)
        *latency_ns = (double)(os_clock_ns() - frame->timestamp_ns);
    TRY(gfy_capture_release(card->capture, frame, bench->stream));
    return status;
}

static gfy_status consume(struct card *card, double *latencies_ns)
{
    for (uint64_t received = 0; received < card->frames;) {
        bool finished = card->finished;
        int timeout_ms = finished ? 0 : GLANCE_MS;
        double *latency_ns = latencies_ns ? &latencies_ns[received] : NULL;
        gfy_status status = card->vulkan ? consume_in_vulkan(card, timeout_ms)
                                         : consume_in_cuda(card, timeout_ms, latency_ns);
        if (status == GFY_ERROR_TIMEOUT && finished)
            break;
        if (status == GFY_ERROR_TIMEOUT)
            continue;
        TRY(status);
        received++;
    }
    return GFY_OK;
}

gfy_status card_run(struct card *card, double *latencies_ns)
{
    card->finished = false;
    os_thread *thread = os_thread_start("gpuferry-card", run_card, card);
    if (!thread)
        return error_no_memory("a thread");
    gfy_status status = consume(card, latencies_ns);
    if (status != GFY_OK)
        gfy_capture_cancel(card->capture);
    os_thread_join(thread);
    return status == GFY_OK ? error_raise(&card->failure) : status;
}
