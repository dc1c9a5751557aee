/* Decides whether a pair may be tested, keeps what the test found, and maps the rings in GPU
 * memory that direct copies pass through. */
#include "peer/peers.h"

#include "base/log.h"
#include "memory/address.h"

#include <stdlib.h>

#define PCI_ADDRESS_BYTES 32
/* Mapped GPU memory comes in pages of this size, or of a fraction of it. */
#define GPU_PAGE_BYTES (2 * MIB)

struct peer_ring {
    struct peer_ring *next;
    const struct gpu_context *lender;
    int gpu;
    CUdeviceptr address;
    size_t bytes;
    bool granted[]; /* for each GPU */
};

enum link {
    LINK_UNKNOWN,
    LINK_NONE, /* the driver offers none */
    LINK_FAR,
    LINK_NEAR /* NVLink, or one PCIe switch */
};

struct pair {
    _Atomic enum link link;
    _Atomic bool tested; /* set after the finding */
    _Atomic bool logged;
    struct peer_finding finding;
};

/* Made at an engine's first question about a pair, and closed with the engine. */
struct peers {
    struct engine_member member; /* first, so that a member is its peers */
    gfy_engine *engine;
    os_mutex testing;
    os_mutex rings_lock;
    struct peer_ring *rings;
    struct pair pairs[];
};

static gfy_status close_member(struct engine_member *member)
{
    struct peers *peers = (struct peers *)member;
    const struct cuda_driver *cuda = &peers->engine->cuda;
    engine_detach(peers->engine, member);
    for (struct peer_ring *ring = peers->rings, *next; ring; ring = next) {
        next = ring->next;
        cuda->cuMemUnmap(ring->address, ring->bytes);
        cuda->cuMemAddressFree(ring->address, ring->bytes);
        free(ring);
    }
    free(peers);
    return GFY_OK;
}

static gfy_status obtain_peers(gfy_engine *engine, struct peers **peers)
{
    *peers = engine->peers;
    if (*peers)
        return GFY_OK;
    size_t count = (size_t)engine->cuda.gpus * (size_t)engine->cuda.gpus;
    struct peers *made = calloc(1, sizeof *made + count * sizeof *made->pairs);
    if (!made)
        return error_no_memory("the pairs of GPUs");
    made->member.close = close_member;
    made->engine = engine;
    if (atomic_compare_exchange_strong(&engine->peers, peers, made))
        engine_attach(engine, &(*peers = made)->member);
    else
        free(made);
    return GFY_OK;
}

/* Only queries the driver, and sends nothing over the link. */
static gfy_status find_link(const struct cuda_driver *cuda, int a, int b, struct pair *pair)
{
    int forth;
    int back;
    int atomics;
    char addresses[2][PCI_ADDRESS_BYTES];
    TRY(CUDA_CALL(cuda, cuDeviceCanAccessPeer, &forth, a, b));
    TRY(CUDA_CALL(cuda, cuDeviceCanAccessPeer, &back, b, a));
    if (!forth || !back) {
        pair->link = LINK_NONE;
        return GFY_OK;
    }
    TRY(CUDA_CALL(cuda, cuDeviceGetP2PAttribute, &atomics,
                  CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, a, b));
    TRY(CUDA_CALL(cuda, cuDeviceGetPCIBusId, addresses[0], PCI_ADDRESS_BYTES, a));
    TRY(CUDA_CALL(cuda, cuDeviceGetPCIBusId, addresses[1], PCI_ADDRESS_BYTES, b));
    pair->link =
        peer_link_is_near(cuda, atomics, addresses[0], addresses[1]) ? LINK_NEAR : LINK_FAR;
    return GFY_OK;
}

/* Detects the application's cuCtxEnablePeerAccess, which maps all of a context's cuMemAlloc memory
 * into its peer, the library's included. */
static gfy_status find_access(struct context_guard *guard, const struct gpu_context *from,
                              const struct gpu_context *to, bool *enabled)
{
    struct address_region region;
    TRY(context_guard_switch(guard, from->handle));
    TRY(address_find(guard->cuda, cuda_pointer(to->pump_states), &region));
    *enabled |= region.mapped_here;
    return GFY_OK;
}

/* Gives the reason why the pair's direct path must not be tried, or NULL. */
static gfy_status find_objection(struct context_guard *guard, const struct gpu_context *a,
                                 const struct gpu_context *b, struct pair *pair,
                                 const char **objection)
{
    const gfy_engine *engine = guard->engine;
    bool listed = engine->peers_listed[peer_pair_index(engine->cuda.gpus, a->gpu, b->gpu)];
    *objection = NULL;
    if (a->gpu == b->gpu)
        *objection = "two contexts on one GPU cannot reach each other's memory";
    else if (engine->peer_policy == PEER_POLICY_STAGED)
        *objection = "the peer policy (GPUFERRY_PEER, or the option peers) is \"staged\"";
    else if (engine->peer_policy == PEER_POLICY_LIST && !listed)
        *objection = "the peer policy (GPUFERRY_PEER, or the option peers) does not list the pair";
    if (*objection || pair->tested)
        return GFY_OK;
    if (pair->link == LINK_UNKNOWN)
        TRY(find_link(guard->cuda, a->gpu, b->gpu, pair));
    bool allowed = peer_policy_allows(engine->peer_policy, listed, pair->link == LINK_NEAR);
    if (pair->link == LINK_FAR && !allowed) {
        TRY(find_access(guard, a, b, &allowed));
        TRY(find_access(guard, b, a, &allowed));
    }
    if (pair->link == LINK_NONE)
        *objection = "the driver offers no peer access between the two";
    else if (!allowed)
        *objection = "the two share neither NVLink nor a PCIe switch, and on some hosts trying "
                     "such a path crashes the machine. To test it, list the pair in GPUFERRY_PEER";
    return GFY_OK;
}

static void test_once(struct peers *peers, struct pair *pair, int a, int b)
{
    if (pair->tested)
        return;
    os_mutex_lock(&peers->testing);
    if (!pair->tested)
        peer_probe(&peers->engine->cuda, a, b, &pair->finding);
    pair->tested = true;
    os_mutex_unlock(&peers->testing);
}

gfy_status peers_judge(struct context_guard *guard, const struct gpu_context *a,
                       const struct gpu_context *b, struct peer_verdict *verdict)
{
    struct peers *peers;
    *verdict = (struct peer_verdict){0};
    TRY(obtain_peers(guard->engine, &peers));
    struct pair *pair = &peers->pairs[peer_pair_index(guard->cuda->gpus, a->gpu, b->gpu)];
    TRY(find_objection(guard, a, b, pair, &verdict->reason));
    if (!verdict->reason) {
        test_once(peers, pair, a->gpu, b->gpu);
        *verdict = (struct peer_verdict){pair->finding.passed, pair->finding.reason};
    }
    if (log_enabled(LOG_WARN) && !atomic_exchange(&pair->logged, true))
        LOG(verdict->direct ? LOG_INFO : LOG_WARN, "copies between GPUs %d and %d are %s: %s",
            a->gpu, b->gpu, verdict->direct ? "direct" : "staged through the host",
            verdict->reason);
    return GFY_OK;
}

static bool map_ring(const struct cuda_driver *cuda, struct peer_ring *ring)
{
    CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, ring->gpu}};
    CUmemGenericAllocationHandle memory;
    if (cuda->cuMemCreate(&memory, ring->bytes, &where, 0) != CUDA_SUCCESS)
        return false;
    bool reserved = cuda->cuMemAddressReserve(&ring->address, ring->bytes, 0, 0, 0) == CUDA_SUCCESS;
    bool mapped =
        reserved && cuda->cuMemMap(ring->address, ring->bytes, 0, memory, 0) == CUDA_SUCCESS;
    cuda->cuMemRelease(memory);
    if (reserved && !mapped)
        cuda->cuMemAddressFree(ring->address, ring->bytes);
    return mapped;
}

static struct peer_ring *obtain_ring(struct peers *peers, const struct cuda_driver *cuda,
                                     const struct gpu_context *lender, int gpu)
{
    for (struct peer_ring *ring = peers->rings; ring; ring = ring->next)
        if (ring->lender == lender && ring->gpu == gpu)
            return ring;
    struct peer_ring *ring = calloc(1, sizeof *ring + (size_t)cuda->gpus * sizeof(bool));
    if (!ring)
        return NULL;
    ring->lender = lender;
    ring->gpu = gpu;
    ring->bytes = size_round_up(lender->rings.bytes, GPU_PAGE_BYTES);
    if (!map_ring(cuda, ring)) {
        free(ring);
        return NULL;
    }
    ring->next = peers->rings;
    return peers->rings = ring;
}

static bool grant(const struct cuda_driver *cuda, struct peer_ring *ring, int gpu)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, gpu},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (!ring->granted[gpu])
        ring->granted[gpu] =
            cuda->cuMemSetAccess(ring->address, ring->bytes, &access, 1) == CUDA_SUCCESS;
    return ring->granted[gpu];
}

CUdeviceptr peers_ring(gfy_engine *engine, const struct gpu_context *lender, int a, int b)
{
    struct peers *peers = engine->peers;
    const struct cuda_driver *cuda = &engine->cuda;
    os_mutex_lock(&peers->rings_lock);
    struct peer_ring *ring = obtain_ring(peers, cuda, lender, lender->gpu == a ? a : b);
    bool usable = ring && grant(cuda, ring, a) && grant(cuda, ring, b);
    os_mutex_unlock(&peers->rings_lock);
    return usable ? ring->address : 0;
}

static gfy_status judge_pair(struct context_guard *guard, int from_gpu, int to_gpu,
                             struct peer_verdict *verdict)
{
    TRY(engine_check_gpu(guard->engine, "from_gpu", from_gpu));
    TRY(engine_check_gpu(guard->engine, "to_gpu", to_gpu));
    if (from_gpu == to_gpu)
        return error_set(GFY_ERROR_ARGUMENT, "from_gpu and to_gpu are both %d", from_gpu);
    TRY(context_guard_use_gpu(guard, from_gpu));
    const struct gpu_context *from = guard->context;
    TRY(context_guard_use_gpu(guard, to_gpu));
    return peers_judge(guard, from, guard->context, verdict);
}

gfy_status gfy_peer_route(gfy_engine *engine, int from_gpu, int to_gpu, gfy_route *route,
                          const char **reason)
{
    if (!route)
        return error_set(GFY_ERROR_ARGUMENT, "route is NULL");
    struct context_guard guard;
    struct peer_verdict verdict = {0};
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = judge_pair(&guard, from_gpu, to_gpu, &verdict);
    context_guard_leave(&guard);
    *route = verdict.direct ? GFY_ROUTE_PEER_DIRECT : GFY_ROUTE_PEER_STAGED;
    if (reason)
        *reason = verdict.reason;
    return status;
}
