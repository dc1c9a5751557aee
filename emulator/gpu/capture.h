/* The capture of streams into graphs, and the calls that spoil one. */
#ifndef EMULATOR_CAPTURE_H
#define EMULATOR_CAPTURE_H

#include "emulator/gpu/graph.h"

/* A place in a capture: the last node of each branch that comes before, counted from 1. */
struct capture_point {
    uint64_t capture_id; /* 0 for none */
    uint32_t nodes[MAX_BRANCHES];
};

/* These three take a stream that is capturing, except that any stream may join. */
CUresult capture_add(struct stream *stream, struct node node);
CUresult capture_record(struct stream *stream, struct capture_point *point);
CUresult capture_join(struct stream *stream, const struct capture_point *point);
/* For a stream that is going away. */
void capture_leave(struct stream *stream);

/* Returns `result`. */
CUresult capture_spoil(struct capture *capture, CUresult result);
/* Of a context's streams, or its blocking ones alone. Returns whether there were any. */
bool capture_spoil_all(const struct context *context, bool only_blocking);

/* Each of these fails, and spoils the captures concerned: */
/* if the capture modes forbid this thread an unsafe call; */
CUresult capture_check_unsafe_call(void);
/* if this is the legacy stream, and a blocking one is capturing; */
CUresult capture_check_legacy(const struct stream *stream);
/* likewise, or if the stream itself is capturing; */
CUresult capture_forbid(const struct stream *stream);
/* if the point is in a capture. */
CUresult capture_forbid_point(const struct capture_point *point);

#endif
