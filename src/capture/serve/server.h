/* A server's state, which three kinds of thread share.
 *
 *     gfy_serve --> queue --dispatch--> each sender's window --UCX--> a receiver's slots
 *
 * The application's threads queue frames. A sender thread for each receiver moves them. The
 * listener thread takes connections, and does the work on the queue that must not hold the
 * application up. */
#ifndef CAPTURE_SERVE_SERVER_H
#define CAPTURE_SERVE_SERVER_H

#include "capture/capture.h"
#include "capture/serve/connection.h"
#include "capture/serve/failure.h"
#include "capture/serve/key.h"
#include "gpuferry/serve.h"

/* Room for one frame outside the ring. */
struct spare {
    struct spare *next;
    uint8_t bytes[];
};

/* A frame, from gfy_serve until the last receiver has it. */
struct parcel {
    gfy_frame frame;
    const void *bytes;       /* NULL while they are on their way back from the GPU */
    struct frame_slot *slot; /* NULL once they are copied to `spare` */
    struct spare *spare;
    uint64_t source_lost; /* the capture's count when the frame was served */
    unsigned senders;     /* those whose window holds it */
    bool arrived;
    struct parcel *next;
};

/* One frame in a sender's window. */
struct delivery {
    struct parcel *parcel;
    struct message_losses losses;
    uint8_t header[PROTOCOL_SHORT_BYTES];
    struct ucx_transfer transfer;
    bool owns_registration;
};

/* The server's end of one connection. Frames are numbered from 0 in each. */
struct sender {
    gfy_server *server;
    os_thread *thread;

    /* Its own thread's. */
    struct connection connection;
    struct ucx_memory **slot_memories; /* each slot's registration, made at its first use */
    bool to_gpu;
    uint64_t posted;   /* frames given to UCX */
    uint64_t departed; /* those that UCX has finished with */
    bool owes_confirm;
    bool has_reported;
    uint64_t reported_frames, reported_credit;

    /* Guarded by the server's lock. */
    os_pollable wake;
    bool admitted, joined, finished;
    struct delivery *window; /* frame n is at n % window_size, from `settled` to `assigned` */
    size_t window_size;
    size_t slots; /* the receiver's. It and the window are made before `joined` is set */
    uint64_t credit, assigned, settled;
    uint64_t last_turn; /* when it last got a frame, so that equals take turns */
    uint64_t lost_at_joining;
    struct message_losses losses;
    struct sender *next;
};

struct gfy_server {
    /* Constant once the server is open. */
    gfy_capture *capture;
    const struct ucx_plugin *ucx;
    struct key key;
    gfy_share share;
    bool waits;
    uint64_t timeout_ns;
    int socket;
    struct os_endpoint_text address;
    os_thread *listener;

    os_mutex lock; /* guards the rest. Only the ring's lock is taken under it */
    os_condition changed;
    os_pollable listener_wake;
    struct sender *senders;
    struct parcel *first, *last; /* the queue */
    struct parcel *free_parcels;
    struct spare *free_spares;
    size_t slots_in_windows;
    bool copying; /* The listener is copying the queue's first frame. */
    bool stopping;
    struct error ending; /* the failure that receivers are told of, once it is stopping */
    uint64_t turns;
    gfy_server_counts counts;
    uint32_t served_turns[]; /* for ring_borrow, and guarded by the ring's lock */
};

/* dispatch.c. All are called under the lock. */

/* Queues a frame whose slot is on loan. */
gfy_status dispatch_add(gfy_server *server, struct frame_slot *slot, const gfy_frame *frame);
/* Hands out the queued frames that can go now. */
void dispatch_run(gfy_server *server);
/* The listener's share, which lets go of the lock meanwhile. Returns how soon to call it again. */
uint64_t dispatch_tend(gfy_server *server);
void dispatch_join(struct sender *sender);
/* Lets go of the frames below `frames`, which the receiver has. */
void dispatch_settle(struct sender *sender, uint64_t frames);
/* Empties the window of a sender whose link is closed. `sure` says that the receiver has none of
 * those frames, so that another may get them. */
void dispatch_leave(struct sender *sender, bool sure);
/* Brings a receiver's losses up to the capture's count. */
void dispatch_note_source(struct sender *sender, uint64_t source_lost);
/* Drops the queue and frees what was kept for reuse, once no other thread is left. */
void dispatch_finish(gfy_server *server);

/* listener.c and sender.c: the threads, whose arguments are a server and a sender. */

void listener_run(void *argument);
void sender_run(void *argument);

#endif
