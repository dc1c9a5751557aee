/* A capture joins a source to a destination through a ring. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/conversion.h"
#include "capture/destinations/destination.h"
#include "capture/numbering.h"
#include "capture/sources/name.h"

struct gfy_capture {
    struct ring ring; /* First, so that the log names a capture and its ring by one address. */
    struct destination *destination;
    struct conversion conversion;
    const struct source_kind *kind;
    void *source; /* The state of this kind of source. */
    struct source_name name;
    uint64_t process_id;
    gfy_capture_options options; /* with the defaults filled in */
    size_t stride;               /* from one slot's memory to the next */
    /* The card's writes were seen in GPU memory. The source serialises access. */
    bool proven;
    size_t max_sent_bytes; /* 0 unless the source was opened for sending */
    _Atomic unsigned recorders, servers;
    uint32_t recorded_turns[RING_MAX_SLOTS]; /* for ring_borrow */
    os_mutex mirror_lock; /* serialises the loans that need a mirror. Comes before the ring's */
    bool slots_were_given;
    bool owns_slots; /* Their host memory is not the source's, and lasts as long as the capture. */
    bool halted;
    gfy_capture *next_watched; /* The list of captures that exit.c halts. */

    os_mutex thread_lock; /* serialises starting and stopping. Comes before `device_lock` */
    os_thread *thread;    /* NULL while the source is stopped */
    _Atomic uint32_t start_is_over;
    struct error start_failure;
    struct numbering numbering;

    /* Held around features, and while the device starts, stops or is reopened. Before the ring's.
     */
    os_mutex device_lock;
    struct setting *settings;
    _Atomic bool away; /* the camera has gone, and has not been reopened yet */
    _Atomic uint64_t reopened;
    /* NULL, or the call in which a driver hangs. It may still write to the slots and the source's
     * state, so they are never freed. */
    const char *_Atomic abandoned;

    gfy_capture_info info;
    char device[256];
    char reason[ERROR_MESSAGE_BYTES];
};

/* Opens a source for a destination, which the capture owns from now on, even if this fails. */
gfy_status capture_open(struct destination *destination, const char *source,
                        const gfy_capture_options *options, gfy_capture **opened);

/* Cancels the capture and stops its source for good. It calls no GPU driver. */
void capture_halt(gfy_capture *capture);
/* Has the process's exit call capture_halt. */
void exit_watch(gfy_capture *capture);
/* Undoes exit_watch. Waits if the exit is halting the capture just now. */
void exit_forget(gfy_capture *capture);

/* Refuses a NULL `source` or `capture`, and clears `*capture`. */
gfy_status capture_check_opening(const char *source, gfy_capture **capture);
/* Refuses a source whose name is malformed or of no known kind, and opens nothing. */
gfy_status capture_check_source(const char *text);
/* Refuses NULL, and a handle from before a fork. */
gfy_status capture_check(const gfy_capture *capture);

/* Refuses a list that is empty or too long, or has a capture twice. */
gfy_status capture_check_list(gfy_capture *const *captures, size_t count);
gfy_status capture_check_stoppable(const gfy_capture *capture);
/* Fails, naming the call, once a driver has hung. */
gfy_status capture_check_abandoned(const gfy_capture *capture);

/* gfy_capture_start, for a caller who has the captures to itself. */
gfy_status capture_start_all(gfy_capture *const *captures, size_t count);
typedef gfy_status capture_device_call(gfy_capture *capture, void *argument);
/* Checks the capture, and makes a call with the device's lock held. */
gfy_status capture_with_device(gfy_capture *capture, capture_device_call *call, void *argument);

/* ring_take, which also does what the source and the destination need of a waiting consumer. */
gfy_status capture_take(gfy_capture *capture, uint64_t deadline_ns, struct frame_slot **slot,
                        bool *busy);
/* Ends a take: hands the frame to the application, or on failure puts it back. */
gfy_status capture_deliver(gfy_capture *capture, struct frame_slot *slot, void *order, bool busy,
                           const gfy_frame **frame);

/* Refuses a stream that the destination cannot use. A GPU fault also fails the capture. */
gfy_status capture_check_stream(gfy_capture *capture, void *order);
/* Asks the destination whether its GPU has failed, and if so fails the capture. */
gfy_status capture_check_destination(gfy_capture *capture);
/* Polls until `done`. Returns early, with the failure, if the destination fails meanwhile. */
gfy_status capture_await(gfy_capture *capture, bool (*done)(void *), void *argument);

/* Receives a source's name and description. Both are valid only during the call. With a NULL
 * `source`, the description is of what could not be looked for, and why. */
typedef void capture_visitor(void *context, const char *source, const char *description);
/* With a NULL `source`, visits the devices attached to this machine, and sends nothing to any
 * network. Otherwise visits the cameras of the GenTL producers that it names. */
gfy_status capture_list(const char *source, capture_visitor *visit, void *context);

#endif
