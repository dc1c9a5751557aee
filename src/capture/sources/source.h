/* A source: what a kind of source defines, and what the capture does for it. */
#ifndef CAPTURE_SOURCES_SOURCE_H
#define CAPTURE_SOURCES_SOURCE_H

#include "capture/capture.h"
#include "capture/features.h"
#include "capture/sources/driver_thread.h"
#include "os/file.h"

struct source_kind {
    const char *name;
    const char *example; /* with a NAME, if and only if the kind takes one */
    bool name_is_optional;
    bool stoppable;     /* `run` may be called again after the ring was paused, and goes on */
    bool halts_at_exit; /* It calls a library whose destructors run during the exit. */
    size_t state_bytes; /* `capture->source` is this many zeroed bytes */
    /* On the application's thread: reads the options, settles on a route with source_provide, and
     * fills in `info.image`, `info.frames_per_second` and `device`. `name` lasts as long as
     * the capture. */
    gfy_status (*open)(gfy_capture *capture, struct source_name *name);

    /* The rest may be NULL. */

    /* On a thread of its own, until the ring is paused or cancelled. Returns why the frames ended.
     */
    gfy_status (*run)(gfy_capture *capture);
    /* Before each `run`: starts the device. */
    gfy_status (*resume)(gfy_capture *capture);
    /* After each `run`, and after a failed `resume`: stops the device, and calls ring_reclaim. */
    void (*pause)(gfy_capture *capture);
    /* After `pause`, when `run` has failed with GFY_ERROR_IO: opens the device afresh, with the
     * options of its name and the same slots. It is called again until it succeeds. */
    gfy_status (*reconnect)(gfy_capture *capture);
    const struct feature_calls *features;
    /* On the consumer's thread, before a frame is delivered. A failure is final. */
    gfy_status (*inspect)(gfy_capture *capture, struct frame_slot *slot);
    /* On the consumer's thread, after ring_request_collect: commits frames that only a call to the
     * GPU's driver can find. Waits only for moments. A failure is final. */
    gfy_status (*collect)(gfy_capture *capture);
    /* On the consumer's thread, before the destination's own: queues a slot's return in `order`. */
    gfy_status (*release)(gfy_capture *capture, struct frame_slot *slot, void *order);
    /* A source that sends defines all three, and sets `max_sent_bytes`. `finish` flushes before the
     * capture closes, and times out on a card that accepts nothing. */
    gfy_status (*send)(gfy_capture *capture, const void *src, size_t bytes, const uint32_t *tags,
                       uint64_t deadline_ns, void *order);
    gfy_status (*flush)(gfy_capture *capture, uint64_t deadline_ns);
    gfy_status (*finish)(gfy_capture *capture);
    /* Stops every write to the slots. Called after `run`, and after a failed `open`. */
    void (*stop)(gfy_capture *capture);
    /* Called after `stop`, once nothing reads the source's own buffers. */
    void (*close)(gfy_capture *capture);
    /* Whether the frames come from this file, which must then not be recorded over. */
    bool (*reads)(gfy_capture *capture, os_file *file);
    void (*list)(capture_visitor *visit, void *context);
    /* Visits the devices that a name leads to, which may take a search of the network. */
    gfy_status (*search)(struct source_name *name, capture_visitor *visit, void *context);
};

extern const struct source_kind pattern_source, feed_source, replay_source, aravis_source,
    raw_source, gentl_source;
#define PORTABLE_SOURCES                                                                           \
    &pattern_source, &feed_source, &replay_source, &raw_source, &gentl_source, &aravis_source
extern const struct source_kind ucx_source;
/* All that this platform has. Ends with NULL. */
extern const struct source_kind *const source_kinds[];

/* Parses a source's name, and finds its kind. A bare path or address gets the kind that it means.
 */
gfy_status source_resolve(const char *text, struct source_name *name,
                          const struct source_kind **kind);

/* Whether this is a feed with memory=own. */
bool feed_borrows_buffers(const gfy_capture *capture);

/* Whether a slow consumer slows the source down, and so loses nothing. A feed counts as such. */
bool source_runs_at_consumers_pace(const gfy_capture *capture);

/* Choosing a route. A source tries the best first, and skips each that fails. */

/* Makes the ring, and has the destination give its slots memory. On GFY_CAPTURE_STAGED the source
 * sets each slot's `host` itself. A failure leaves nothing behind. */
gfy_status source_provide(gfy_capture *capture, gfy_capture_route route, size_t slots,
                          size_t slot_bytes);
/* Sets the reported route, for a source whose own staging changes it after source_provide. */
void source_name_route(gfy_capture *capture, gfy_capture_route route);
/* Undoes source_provide, if it succeeded. */
void source_withdraw(gfy_capture *capture);
/* Records why a route is not taken. Fails for the direct route if `require_direct` is set. */
gfy_status source_skip_route(gfy_capture *capture, gfy_capture_route route, const char *why);
/* source_skip_route for a route that was tried and failed, which the log warns of. */
gfy_status source_fall_back(gfy_capture *capture, gfy_capture_route route, const char *why);
/* On GFY_CAPTURE_STAGED, tries to register each slot's `host`, which makes the route pinned. */
void source_adopt(gfy_capture *capture);
/* On the direct route, reads a good frame back to check that the card's writes reached GPU memory,
 * and sets `proven`. A frame too short to tell passes. Only for the application's threads. */
gfy_status source_prove(gfy_capture *capture, struct frame_slot *slot, size_t offset, size_t bytes);
/* The same for a slot that is known not to have been delivered before. */
gfy_status source_check_written(gfy_capture *capture, struct frame_slot *slot, size_t offset,
                                size_t bytes);

/* driver_thread_run, which abandons the capture to a driver that hangs. */
gfy_status source_run_driver(gfy_capture *capture, struct driver_thread *driver,
                             struct driver_job job);

/* Producing frames. */

/* Queues a frame that begins `offset` bytes into a claimed slot. Marks it damaged if its length or
 * planes are impossible, and fills in `host`, `arrival_ns` and a monotonic timestamp of 0. */
void source_commit(gfy_capture *capture, struct frame_slot *slot, size_t offset, gfy_frame *frame);

/* The clock of a source that makes its own frames. Zeroed has no rate: it waits for free slots. */
struct source_timer {
    struct source_rate rate;
    uint64_t start_ns;
    uint64_t ticks;
};

/* Waits until the next frame is due. Fails only with GFY_ERROR_CANCELLED. */
gfy_status source_await_tick(gfy_capture *capture, struct source_timer *timer);
/* Waits until the next frame is due, and claims a slot for it. With none free, counts the frame as
 * an overrun and gives NULL. Fails only with GFY_ERROR_CANCELLED. */
gfy_status source_await_slot(gfy_capture *capture, struct source_timer *timer, uint64_t sequence,
                             struct frame_slot **slot);

#endif
