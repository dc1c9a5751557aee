/* The router: a pure function from two operands and facts about the stream to a route and a reason.
 * Single copies, the pieces of batches and graph captures all ask it. docs/how-it-works.md has its
 * decision table. */
#ifndef COPY_ROUTER_H
#define COPY_ROUTER_H

#include "move/operand.h"
#include "move/sorter.h"
#include "move/tensor_list.h"
#include "peer/peers.h"

/* Facts that cost calls to the driver. The router asks for each only if its answer depends on it.
 */
enum fact {
    FACT_NONE = 0,
    FACT_PEERS = 1,    /* `peers` and `reaches_both` */
    FACT_VIEW = 2,     /* the host operand's `device` is as the runner sees it */
    FACT_SEGMENTS = 4, /* `segment_count` */
    FACT_IDLE = 8,     /* `idle` */
    FACT_INLINE = 16,  /* `may_inline` */
    FACT_KERNELS = 32  /* `has_kernels` */
};

struct route_facts {
    struct gpu_context *context; /* the stream's */
    bool capturing;
    bool one_core; /* the workers and the caller have only one between them */
    bool listed;   /* the copy is to be an item of a list, so only its runner and its way matter */

    unsigned known; /* the facts below that have been filled in */
    struct peer_verdict peers;
    struct gpu_context *reaches_both; /* the owner of one operand that reaches the other too */
    size_t segment_count;             /* the registrations that cover the host operand, or 0 */
    bool idle;                        /* the stream has no work */
    /* The driver may read the source now: nothing precedes it, and no pin has lapsed. */
    bool may_inline;
    bool has_kernels; /* the runner has loaded those for tensors */
};

enum method {
    METHOD_REFUSE,
    METHOD_DMA,       /* one copy by the GPU */
    METHOD_SEGMENTS,  /* one such copy for each registration */
    METHOD_INLINE,    /* the driver's own pageable upload */
    METHOD_JOB,       /* the workers take part */
    METHOD_PEER_RING, /* one context packs a ring, and the other unpacks it */
    METHOD_BOX,       /* the tensors are boxes: ask again about those */
    METHOD_KERNEL,    /* a kernel copies the whole tensor */
    METHOD_BY_HOST    /* two jobs, with a buffer in host memory between them */
};

struct route {
    /* If not FACT_NONE, find that out and ask again. Only `runner` is valid meanwhile. */
    enum fact missing;
    enum method method;
    enum way way;
    struct gpu_context *runner; /* the context that queues the copy */
    struct job_route job;       /* its name holds for every method */
    const char *reason;
};

struct route router_choose(const struct operand *dst, const struct operand *src,
                           const struct route_facts *facts);
/* For a group of pieces that router_choose has seen one by one. */
struct route router_choose_for_group(const struct sorter_group *group, bool of_file,
                                     const struct route_facts *facts);

/* For a tensor that is no span. Each operand spans its view. METHOD_JOB means an item of a list. */
struct route router_choose_for_tensor(const struct operand *dst, const struct operand *src,
                                      const struct layout *layout, const struct route_facts *facts);
struct route router_choose_for_tensors(const struct tensor_list *list, struct gpu_context *runner,
                                       const struct route_facts *facts);

/* The router's first question, for operands within one context. */
static inline enum way router_way(enum reach dst, enum reach src)
{
    static const enum way ways[][REACH_STORE + 1] = {
        [REACH_GPU] = {WAY_ON_GPU, WAY_OVER_LINK, WAY_UP, WAY_UP},
        /* Between two host addresses the driver would block, even if both are pinned. */
        [REACH_BOTH] = {WAY_OVER_LINK, WAY_LOAD, WAY_LOAD, WAY_LOAD},
        [REACH_CPU] = {WAY_DOWN, WAY_LOAD, WAY_LOAD, WAY_LOAD},
        [REACH_STORE] = {WAY_DOWN, WAY_SAVE, WAY_SAVE}};
    return ways[dst][src];
}

#endif
