/* A capture joins a source to a destination through a ring. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/destinations/destination.h"

struct gfy_capture {
    struct ring ring; /* First, so that the log names a capture and its ring by one address. */
    struct destination *destination;
    const struct source_kind *kind;
    void *source; /* The state of this kind of source. */
    os_thread *thread;
    uint64_t process_id;
    gfy_capture_options options; /* with the defaults filled in */
    size_t stride;               /* from one slot's memory to the next */
    /* The card's writes were seen in GPU memory. The source serialises access. */
    bool proven;
    size_t max_sent_bytes; /* 0 unless the source was opened for sending */
    _Atomic unsigned recorders;
    uint32_t recorded_turns[RING_MAX_SLOTS]; /* for ring_borrow */
    os_mutex mirror_lock; /* serialises the loans that need a mirror. Comes before the ring's */
    bool slots_were_given;
    bool halted;
    gfy_capture *next_watched; /* The list of captures that exit.c halts. */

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

/* Refuses a stream that the destination cannot use. A GPU fault also fails the capture. */
gfy_status capture_check_stream(gfy_capture *capture, void *order);
/* Asks the destination whether its GPU has failed, and if so fails the capture. */
gfy_status capture_check_destination(gfy_capture *capture);
/* Polls until `done`. Returns early, with the failure, if the destination fails meanwhile. */
gfy_status capture_await(gfy_capture *capture, bool (*done)(void *), void *argument);

/* Receives a source's name and description. Both are valid only during the call. */
typedef void capture_visitor(void *context, const char *source, const char *description);
/* Visits the devices attached to this machine. Sends nothing to any network. */
void capture_list(capture_visitor *visit, void *context);

#endif
