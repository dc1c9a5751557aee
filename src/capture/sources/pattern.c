/* The source "pattern": numbered frames whose every byte can be checked, or a test card. */
#include "capture/sources/source.h"

#include "capture/sources/test_card.h"
#include "kernels/workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pattern {
    struct source_timer timer;
    uint64_t frames; /* 0 for no end */
    uint64_t next;
    uint8_t *card; /* NULL for noise */
};

static void fill(uint8_t *slot, size_t bytes, uint64_t sequence)
{
    uint64_t *words = (uint64_t *)slot;
    for (size_t n = 0; n < bytes / 8; n++)
        words[n] = WORKLOAD_WORD(sequence, n);
    for (size_t i = bytes / 8 * 8; i < bytes; i++)
        slot[i] = WORKLOAD_BYTE(sequence, i);
}

static gfy_status run(gfy_capture *capture)
{
    struct pattern *pattern = capture->source;
    for (; !pattern->frames || pattern->next < pattern->frames; pattern->next++) {
        uint64_t sequence = pattern->next;
        struct frame_slot *slot;
        TRY(source_await_slot(capture, &pattern->timer, sequence, &slot));
        if (!slot)
            continue;
        gfy_frame frame = {
            .bytes = capture->info.slot_bytes, .sequence = sequence, .image = capture->info.image};
        if (pattern->card)
            test_card_mark(&frame.image, memcpy(slot->host, pattern->card, frame.bytes), sequence);
        else
            fill(slot->host, frame.bytes, sequence);
        source_commit(capture, slot, 0, &frame);
    }
    return GFY_END;
}

static gfy_status settle_shape(gfy_image *image, size_t *bytes)
{
    if (*bytes && (image->width || image->height || image->format))
        return error_set(GFY_ERROR_ARGUMENT,
                         "a pattern has either bytes, or a width, height and format, but not both");
    if (*bytes)
        return GFY_OK;
    image->width = image->width ? image->width : 640;
    image->height = image->height ? image->height : 480;
    image->format = image->format ? image->format : GFY_FOURCC('G', 'R', 'E', 'Y');
    image->format = format_prefer_v4l2(image->format);
    *bytes = format_lay_out(image, 0);
    if (*bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the pattern has no format %s. It offers GREY, Y16, RGB3, BGR3, AB24, YUYV, "
                     "UYVY, NV12, YU12, RGGB, Mono12p and their kin",
                     format_name(image->format).text);
}

static gfy_status draw_card(gfy_capture *capture)
{
    struct pattern *pattern = capture->source;
    const struct format *format = format_find(capture->info.image.format);
    if (!format || format->family == FORMAT_FLOAT)
        return error_set(GFY_ERROR_ARGUMENT,
                         "a picture needs a width, a height and a camera's format");
    TRY(format_check_size(&capture->info.image));
    pattern->card = malloc(capture->info.slot_bytes);
    if (!pattern->card)
        return error_no_memory("a picture");
    memset(pattern->card, UINT8_MAX, capture->info.slot_bytes); /* so that alpha is opaque */
    test_card_draw(&capture->info.image, pattern->card);
    return GFY_OK;
}

static void close_pattern(gfy_capture *capture)
{
    free(((struct pattern *)capture->source)->card);
}

static gfy_status open_pattern(gfy_capture *capture, struct source_name *name)
{
    struct pattern *pattern = capture->source;
    gfy_image *image = &capture->info.image;
    size_t bytes = 0;
    struct source_choice show = {.names = (const char *const[]){"noise", "picture", NULL}};
    pattern->timer.rate = (struct source_rate){30, 1};
    const struct source_rule rules[] = {SOURCE_IMAGE_RULES(image),
                                        {"bytes", source_read_bytes, &bytes},
                                        {"fps", source_read_rate, &pattern->timer.rate},
                                        {"frames", source_read_count, &pattern->frames},
                                        {"show", source_read_choice, &show},
                                        {0}};
    TRY(source_name_read(name, rules));
    TRY(settle_shape(image, &bytes));
    TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, "the CPU makes the pattern"));
    TRY(source_provide(capture, GFY_CAPTURE_PINNED, capture->options.slots, bytes));
    if (show.index)
        TRY(draw_card(capture));
    capture->ring.numbering = NUMBERING_LOSSLESS;
    capture->info.frames_per_second = source_rate_value(pattern->timer.rate);
    snprintf(capture->device, sizeof capture->device, "the test pattern");
    return GFY_OK;
}

const struct source_kind pattern_source = {.name = "pattern",
                                           .example = "pattern,width=640,height=480,fps=100",
                                           .state_bytes = sizeof(struct pattern),
                                           .stoppable = true,
                                           .open = open_pattern,
                                           .run = run,
                                           .close = close_pattern};
