/* The lists of cases in this folder, and what they share. */
#ifndef PEER_CASES_H
#define PEER_CASES_H

#include "support/array.h"
#include "support/program.h"

extern const struct test_case context_cases[];
extern const struct test_case machine_cases[];
extern const struct test_case probe_cases[];

struct mirror mirror_in(CUcontext context, enum buffer_kind kind, size_t bytes);

/* Spans, boxes and batches from one context's memory to another's, which must all take `route`. */
void check_pair(struct rig rig, CUcontext to, CUcontext from, enum buffer_kind kind,
                gfy_route route);
/* An inner box of a volume of 672 x 128 floats a slice, to another place in one like it. */
void check_inner_box(struct rig rig, CUcontext to, CUcontext from, enum buffer_kind kind,
                     gfy_route route);
/* Every shape between host memory and a context's memory or arrays, and an array and `other`'s. */
void check_guest(struct rig rig, CUcontext context, CUcontext other);
/* A trip from the host through both contexts and back waits for the stream's gate. */
void check_order(struct rig rig, CUcontext first, CUcontext second);

#endif
