/* Opens a feed, its server and a receiver, and moves single frames through them. */
#include "bench/serve/rig.h"

#include "bench/capture/card.h"

#include <stdio.h>
#include <stdlib.h>

void rig_choose_transports(const char *transports)
{
    setenv("UCX_TLS", transports, 1);
}

gfy_status rig_serve(gfy_capture *capture, gfy_share share, gfy_server **server, char source[96])
{
    gfy_server_options options = GFY_SERVER_OPTIONS_INIT;
    options.share = share;
    const char *address;
    TRY(gfy_server_open(capture, ":0", &options, server));
    TRY(gfy_server_address(*server, &address));
    snprintf(source, 96, "ucx:%s", address);
    return GFY_OK;
}

static gfy_status open_rig(struct rig *rig)
{
    struct bench *bench = rig->bench;
    char source[96];
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = RIG_SLOTS;
    snprintf(source, sizeof source, "fed,bytes=%zu", rig->frame_bytes);
    TRY(rig->transports ? gfy_capture_open_host(source, &options, &rig->feed)
                        : gfy_capture_open(bench->engine, source, &options, &rig->feed));
    for (size_t i = 0; i < RIG_SLOTS; i++) {
        TRY(gfy_feed_take(rig->feed, &rig->slots[i], NULL, 0));
        TRY(bench_fill(bench,
                       (struct bench_buffer){BENCH_PAGEABLE, rig->slots[i], rig->frame_bytes}, i));
    }
    if (rig->transports) {
        rig_choose_transports(rig->transports);
        TRY(rig_serve(rig->feed, GFY_SHARE_ALL, &rig->server, source));
        TRY(gfy_capture_open(bench->engine, source, NULL, &rig->receiver));
    }
    return card_clear_checks(bench);
}

gfy_status rig_use(struct rig *rig, bench_step *work, void *state)
{
    struct error failure = {0};
    error_keep(&failure, open_rig(rig));
    if (failure.status == GFY_OK)
        error_keep(&failure, work(rig->bench, state));
    if (failure.status == GFY_OK)
        error_keep(&failure, card_judge_checks(rig->bench, rig->sent * rig->frame_bytes));
    error_keep(&failure, gfy_capture_close(rig->receiver));
    error_keep(&failure, gfy_server_close(rig->server, NULL));
    error_keep(&failure, gfy_capture_close(rig->feed));
    return error_raise(&failure);
}

gfy_status rig_send(struct rig *rig)
{
    gfy_commit commit = GFY_COMMIT_INIT;
    if (rig->sent < RIG_SLOTS)
        commit.buffer = rig->slots[rig->sent];
    else
        TRY(gfy_feed_take(rig->feed, &commit.buffer, NULL, RIG_TIMEOUT_MS));
    while (rig->slots[commit.tags[0]] != commit.buffer)
        commit.tags[0]++;
    commit.bytes = rig->frame_bytes;
    commit.sequence = rig->sent++;
    TRY(gfy_feed_commit(rig->feed, &commit));
    if (!rig->server)
        return GFY_OK;
    const gfy_frame *frame;
    TRY(gfy_capture_next(rig->feed, &frame, 0, NULL));
    gfy_status status = gfy_serve(rig->server, frame, NULL);
    gfy_capture_release(rig->feed, frame, NULL);
    return status;
}

gfy_status rig_receive(struct rig *rig, int timeout_ms, uint64_t *timestamp_ns)
{
    struct bench *bench = rig->bench;
    gfy_capture *capture = rig->server ? rig->receiver : rig->feed;
    const gfy_frame *frame;
    TRY(gfy_capture_next(capture, &frame, timeout_ms, bench->stream));
    *timestamp_ns = frame->timestamp_ns;
    struct error failure = {0};
    error_keep(&failure, bench_judge(rig->frame_bytes - frame->bytes, rig->frame_bytes));
    error_keep(&failure, card_check(bench, frame->address, frame->bytes, frame->tags[0]));
    error_keep(&failure, gfy_capture_release(capture, frame, bench->stream));
    return error_raise(&failure);
}
