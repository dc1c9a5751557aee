/* Graphs, their instances, and the user objects that they keep alive. */
#ifndef EMULATOR_GRAPH_H
#define EMULATOR_GRAPH_H

#include "emulator/gpu/stream.h"

#define MAX_BRANCHES 32

/* Names an event without keeping it. Handles are reused, and ids are not. */
struct event_name {
    CUevent handle;
    uint64_t id;
};

struct node {
    struct task task;
    uint32_t branch; /* the stream that it was captured on; 0 is the one that began the capture */
    uint32_t after;  /* the node of another branch that it waits for, counted from 1; or 0 */
    struct event_name awaits, records; /* of external event nodes */
};

/* One reference to a user object. */
struct retained {
    struct retained *next;
    struct user_object *object;
};

/* A graph, or an instance of one. Its nodes stand in the order captured. */
struct graph {
    struct node *nodes;
    size_t count, room;
    struct retained *objects;
    unsigned references; /* its handle, and its capture or the unfinished work of its launches */
    bool capturing;
    struct work *last_launch; /* the end of an instance's latest launch; a reference */
};

/* Makes an empty graph for a capture, which must end with graph_end_capture. NULL on failure. */
struct graph *graph_begin_capture(struct context *context, CUgraph *handle);
/* Leaves the graph to its handle, or closes that. */
void graph_end_capture(struct graph *graph, CUgraph handle, bool keep);
bool graph_add(struct graph *graph, const struct node *node);
/* Takes NULL too. */
void graph_release(struct graph *graph);

/* Where the event keeps its last record, or NULL if it has been destroyed. */
struct work **event_last_record(struct event_name name);
/* Records an event that exists, as a launch does. */
void event_set_record(struct event_name name, struct work *work);

/* Adds a reference to the list. With `move`, it replaces `count` of the caller's. */
CUresult user_object_retain(struct retained **list, CUuserObject handle, unsigned count, bool move);
bool user_objects_copy(struct retained **list, const struct retained *from);
void user_objects_release(struct retained **list);
/* Tells the sanitizer that what this thread has done comes before their destructors. */
void user_objects_precede(const struct retained *list);

#endif
