/* The source "datadev": reads its options, chooses a route, and ends things in a safe order. */
#include "capture/sources/datadev/datadev.h"

#include "base/word.h"
#include "capture/format.h"

#include <stdio.h>
#include <string.h>

/* A slot's size is a pitch for CUDA, and a 32-bit length for the card. */
#define MAX_FRAME_BYTES GIB

enum route_option {
    ROUTE_AUTO,
    ROUTE_DIRECT,
    ROUTE_HOST
};

static bool take_destination(const char **cursor, uint64_t *number)
{
    *cursor += strspn(*cursor, " ");
    bool hexadecimal = (*cursor)[0] == '0' && ((*cursor)[1] == 'x' || (*cursor)[1] == 'X');
    *cursor += hexadecimal ? 2 : 0;
    size_t digits = word_take_digits(cursor, hexadecimal ? 16 : 10, number);
    *cursor += strspn(*cursor, " ");
    return digits && *number < DATADEV_DESTINATIONS;
}

static bool take_range(const char **cursor, uint8_t *destinations)
{
    uint64_t first;
    if (!take_destination(cursor, &first))
        return false;
    uint64_t last = first;
    if (**cursor == '-' && (++*cursor, !take_destination(cursor, &last)))
        return false;
    for (uint64_t i = first; i <= last; i++)
        destinations[i / 8] |= (uint8_t)(1U << i % 8);
    return first <= last;
}

static gfy_status read_destinations(const char *value, void *target)
{
    struct datadev_settings *settings = target;
    settings->has_destinations = true;
    for (const char *cursor = value; take_range(&cursor, settings->destinations); cursor++) {
        if (!*cursor)
            return GFY_OK;
        if (*cursor != '+')
            break;
    }
    return error_set(GFY_ERROR_ARGUMENT,
                     "'%s' is not a list of destinations from 0 to %d, such as 1 or 0-3+256", value,
                     DATADEV_DESTINATIONS - 1);
}

static gfy_status read_settings(gfy_capture *capture, const struct source_name *name,
                                enum route_option *route)
{
    static const char *const routes[] = {"auto", "direct", "host", NULL};
    struct datadev_settings *settings = &((struct datadev *)capture->source)->settings;
    struct source_choice choice = {.names = routes};
    gfy_image *image = &capture->info.image;
    const struct source_rule rules[] = {{"bytes", source_read_bytes, &settings->frame_bytes},
                                        {"dest", read_destinations, settings},
                                        {"route", source_read_choice, &choice},
                                        {"send", source_read_bytes, &settings->send_bytes},
                                        SOURCE_IMAGE_RULES(image),
                                        {0}};
    TRY(source_name_read(name, rules));
    *route = (enum route_option)choice.index;
    capture->options.require_direct |= *route == ROUTE_DIRECT;
    if (!settings->has_destinations)
        settings->destinations[0] = 1;
    size_t image_bytes = format_lay_out(image, 0);
    if (!settings->frame_bytes)
        settings->frame_bytes = image_bytes;
    if (settings->frame_bytes < image_bytes)
        return error_set(GFY_ERROR_ARGUMENT, "an image of %zu bytes does not fit in bytes=%zu",
                         image_bytes, settings->frame_bytes);
    if (size_max(settings->frame_bytes, settings->send_bytes) > MAX_FRAME_BYTES)
        return error_set(GFY_ERROR_ARGUMENT, "a datadev frame has at most 1 GiB");
    return GFY_OK;
}

static void stop(gfy_capture *capture)
{
    sender_stop(capture->source);
    core_stop(capture->source);
}

static void leave_engine(struct datadev *datadev)
{
    if (datadev->is_member)
        engine_detach(datadev->gpu->engine, &datadev->member);
    datadev->is_member = false;
}

/* The engine is closing first. The card must stop before the destination frees its slots. */
static gfy_status close_member(struct engine_member *member)
{
    struct datadev *datadev = (void *)((char *)member - offsetof(struct datadev, member));
    struct error failure = {0};
    if (datadev->sender)
        error_keep(&failure, sender_finish(datadev->capture));
    ring_fault(&datadev->capture->ring,
               error_set(GFY_ERROR_GPU_FAULT, "the capture's engine was closed before it"));
    if (datadev->capture->thread)
        os_thread_join(datadev->capture->thread);
    datadev->capture->thread = NULL;
    stop(datadev->capture);
    direct_leave_gpu(datadev);
    host_leave_gpu(datadev);
    sender_leave_gpu(datadev);
    leave_engine(datadev);
    return error_raise(&failure);
}

static void close_routes(struct datadev *datadev)
{
    struct context_guard guard = {0};
    if (datadev->is_member)
        context_guard_enter(&guard, datadev->gpu->engine);
    sender_close(datadev);
    direct_close(datadev);
    host_close(datadev);
    context_guard_leave(&guard);
    if (datadev->core.registers)
        datadev->card.calls->unmap((void *)datadev->core.registers, DATADEV_CORE_BYTES);
    datadev->core = (struct core){0};
}

static void close_datadev(gfy_capture *capture)
{
    struct datadev *datadev = capture->source;
    close_routes(datadev);
    leave_engine(datadev);
    card_close(&datadev->card);
}

/* The GPU core takes the card's whole stream, so it must be nobody else's. */
static gfy_status try_direct(struct datadev *datadev)
{
    const struct card *card = &datadev->card;
    const char *on_host = datadev->capture->destination->on_host;
    if (!datadev->gpu)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s", on_host ? on_host : "it needs CUDA");
    if (datadev->settings.has_destinations)
        return error_set(
            GFY_ERROR_UNSUPPORTED,
            "the option dest picks destinations, which the GPU core cannot tell apart");
    TRY(core_find(datadev));
    if (!card_lock(card, OS_DEVICE_EXCLUSIVE))
        return error_set(GFY_ERROR_BUSY, "%s is busy: another capture is using it", card->path);
    TRY(card_check_core_is_idle(card));
    if (card_has_host_reader(card))
        return error_set(GFY_ERROR_BUSY, "%s is busy: another program has claimed destination 0",
                         card->path);
    return direct_open(datadev);
}

static gfy_status take_host_route(struct datadev *datadev)
{
    struct card *card = &datadev->card;
    if (!card_lock(card, OS_DEVICE_SHARED))
        return error_set(GFY_ERROR_BUSY,
                         "%s is busy: another capture has it writing into GPU memory", card->path);
    TRY(card_check_core_is_idle(card));
    TRY(host_open(datadev));
    /* An idle GPU core drops the frames that it is given. */
    return card_route_stream(card, false);
}

static gfy_status choose_route(gfy_capture *capture, enum route_option route)
{
    struct datadev *datadev = capture->source;
    if (route == ROUTE_HOST) {
        TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT,
                              "the option route asks for the host's buffers"));
        return take_host_route(datadev);
    }
    struct error failure = {0};
    error_keep(&failure, try_direct(datadev));
    if (failure.status == GFY_OK || failure.status == GFY_ERROR_BUSY ||
        failure.status == GFY_ERROR_GPU_FAULT)
        return error_raise(&failure);
    stop(capture);
    source_withdraw(capture);
    close_routes(datadev);
    TRY(source_fall_back(capture, GFY_CAPTURE_DIRECT, failure.message));
    return take_host_route(datadev);
}

static gfy_status open_datadev(gfy_capture *capture, struct source_name *name)
{
    struct datadev *datadev = capture->source;
    enum route_option route;
    datadev->capture = capture;
    TRY(read_settings(capture, name, &route));
    TRY(card_open(&datadev->card, name->name));
    datadev->gpu = cuda_destination_of(capture->destination);
    if (datadev->gpu) {
        datadev->member.close = close_member;
        engine_attach(datadev->gpu->engine, &datadev->member);
        datadev->is_member = true;
    }
    TRY(choose_route(capture, route));
    const char *ringer = datadev->core.gpu_registers ? "GPU" : "CPU";
    snprintf(capture->device, sizeof capture->device, "%.200s", datadev->card.path);
    if (datadev->direct)
        snprintf(capture->device, sizeof capture->device,
                 "%.200s (GPU core %u, doorbells rung by the %s)", datadev->card.path,
                 datadev->card.core, ringer);
    return GFY_OK;
}

static gfy_status run(gfy_capture *capture)
{
    struct datadev *datadev = capture->source;
    return datadev->direct ? direct_run(datadev) : host_run(datadev);
}

const struct source_kind datadev_source = {.name = "datadev",
                                           .example = "datadev:/dev/datadev_0",
                                           .state_bytes = sizeof(struct datadev),
                                           .open = open_datadev,
                                           .run = run,
                                           .collect = direct_collect,
                                           .release = direct_release,
                                           .send = sender_send,
                                           .flush = sender_flush,
                                           .finish = sender_finish,
                                           .stop = stop,
                                           .close = close_datadev,
                                           .list = card_list};
