/* Which way the bytes go, and why. */
#ifndef GPUFERRY_ROUTE_H
#define GPUFERRY_ROUTE_H

#include "engine.h"

#include <stdint.h>

/* Numbered from 0 without gaps. Later releases may add routes at the end. */
typedef enum {
    GFY_ROUTE_DIRECT = 0,      /* the GPU reaches both ends, so nothing is staged */
    GFY_ROUTE_SHORTCUT = 1,    /* small, on an idle stream: staged within the call */
    GFY_ROUTE_CHAIN = 2,       /* staged by the workers, moved by the copy engine */
    GFY_ROUTE_PUMP = 3,        /* staged by the workers, moved by a small kernel */
    GFY_ROUTE_CALLBACK = 4,    /* the chain, ordered by host functions for want of stream waits */
    GFY_ROUTE_HOST = 5,        /* both ends on the host: moved by the workers alone */
    GFY_ROUTE_PEER_DIRECT = 6, /* between GPUs, over a link that passed its test */
    GFY_ROUTE_PEER_STAGED = 7  /* between GPUs, through pinned memory */
} gfy_route;

/* A short name such as "chain", or NULL past the last route. */
GFY_API const char *gfy_route_name(gfy_route route);

/* The bytes that this engine has queued on a route since it was opened. */
GFY_API gfy_status gfy_route_bytes(gfy_engine *engine, gfy_route route, uint64_t *bytes);

/* Owned by the engine, and valid until it closes. Later releases may add fields at the end. */
typedef struct {
    const char *name;     /* the driver's name for the GPU */
    int emulated;         /* non-zero on the emulated GPU, whose timings mean nothing */
    int numa_node;        /* -1 if unknown */
    size_t workers;       /* threads that copy for it */
    size_t staging_bytes; /* pinned memory held for the context described */
    gfy_route route;      /* the route of a large pageable copy */
    const char *reason;   /* why that route, and anything that was cut back to get it */
} gfy_gpu_info;

/* Describes a GPU in the context that gfy_alloc would choose, preparing it if need be. */
GFY_API gfy_status gfy_describe_gpu(gfy_engine *engine, int gpu, const gfy_gpu_info **info);

/* The route from one GPU's memory to another's, GFY_ROUTE_PEER_DIRECT or GFY_ROUTE_PEER_STAGED, and
 * why. Tests the pair first if it is allowed and untested, which may take seconds. `reason` may be
 * NULL. The text is valid until the engine closes. */
GFY_API gfy_status gfy_peer_route(gfy_engine *engine, int from_gpu, int to_gpu, gfy_route *route,
                                  const char **reason);

#endif
