/* Decides whether a pair may be tested, keeps what the test found, and maps the rings in GPU
 * memory that direct copies pass through. */
#include "peer/peers.h"

#include "base/log.h"
#include "memory/address.h"
#include "os/clock.h"
#include "peer/mapping.h"
#include "peer/probe.h"

#include <stdlib.h>

#define PCI_ADDRESS_BYTES 32
/* A try at a test can take a second, so a copy repeats one only after a pause, which doubles. */
#define FIRST_PAUSE_NS OS_SECOND
#define MAX_PAUSE_NS (256 * OS_SECOND)

struct peer_ring {
    struct peer_ring *next;
    const struct gpu_context *lender;
    int gpu;
    struct peer_mapping mapping;
    bool granted[]; /* for each GPU */
};

enum link {
    LINK_UNKNOWN,
    LINK_NONE, /* the driver offers none */
    LINK_FAR,
    LINK_SWITCH, /* one PCIe switch */
    LINK_NVLINK
};

struct pair {
    _Atomic enum link link;
    _Atomic bool tested; /* set after the finding */
    _Atomic(const char *) logged_reason;
    struct peer_finding finding;
    /* Of the first test that could not run. Callers keep its text, so it never changes. */
    struct peer_finding excuse;
    _Atomic uint64_t retry_at_ns; /* set after the excuse */
    uint64_t pause_ns;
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
        peer_mapping_destroy(cuda, ring->mapping);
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
    enum link nearest = atomics ? LINK_NVLINK : LINK_SWITCH;
    pair->link = peer_link_is_near(cuda, atomics, addresses[0], addresses[1]) ? nearest : LINK_FAR;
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
    bool allowed = peer_policy_allows(engine->peer_policy, listed, pair->link >= LINK_SWITCH);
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

/* Under the lock `testing`. */
static void test_pair(const struct cuda_driver *cuda, struct pair *pair,
                      const struct gpu_context *a, const struct gpu_context *b)
{
    /* The paths that hang are those over PCIe, and a hang would ruin the application's contexts. */
    bool lends = pair->link == LINK_NVLINK;
    struct peer_subject subject = {{a->gpu, b->gpu},
                                   {lends ? a->handle : NULL, lends ? b->handle : NULL}};
    peer_probe(cuda, subject, &pair->finding);
    if (pair->finding.outcome != PEER_UNTESTED) {
        pair->tested = true;
        return;
    }
    if (!pair->pause_ns)
        pair->excuse = pair->finding;
    pair->pause_ns = size_clamp(2 * pair->pause_ns, FIRST_PAUSE_NS, MAX_PAUSE_NS);
    pair->retry_at_ns = os_clock_ns() + pair->pause_ns;
}

static bool is_due(const struct pair *pair, bool insists)
{
    return !pair->tested && (insists || os_clock_ns() >= pair->retry_at_ns);
}

static struct peer_verdict verdict_of(struct peers *peers, struct pair *pair,
                                      const struct gpu_context *a, const struct gpu_context *b,
                                      bool insists)
{
    if (is_due(pair, insists)) {
        os_mutex_lock(&peers->testing);
        if (is_due(pair, insists))
            test_pair(&peers->engine->cuda, pair, a, b);
        os_mutex_unlock(&peers->testing);
    }
    const struct peer_finding *finding = pair->tested ? &pair->finding : &pair->excuse;
    return (struct peer_verdict){finding->outcome == PEER_PASSED, finding->reason};
}

/* With `insists`, a test that could not run is tried again at once. */
static gfy_status judge(struct context_guard *guard, const struct gpu_context *a,
                        const struct gpu_context *b, bool insists, struct peer_verdict *verdict)
{
    struct peers *peers;
    *verdict = (struct peer_verdict){0};
    TRY(obtain_peers(guard->engine, &peers));
    struct pair *pair = &peers->pairs[peer_pair_index(guard->cuda->gpus, a->gpu, b->gpu)];
    TRY(find_objection(guard, a, b, pair, &verdict->reason));
    if (!verdict->reason)
        *verdict = verdict_of(peers, pair, a, b, insists);
    if (log_enabled(LOG_WARN) &&
        atomic_exchange(&pair->logged_reason, verdict->reason) != verdict->reason)
        LOG(verdict->direct ? LOG_INFO : LOG_WARN, "copies between GPUs %d and %d are %s: %s",
            a->gpu, b->gpu, verdict->direct ? "direct" : "staged through the host",
            verdict->reason);
    return GFY_OK;
}

gfy_status peers_judge(struct context_guard *guard, const struct gpu_context *a,
                       const struct gpu_context *b, struct peer_verdict *verdict)
{
    return judge(guard, a, b, false, verdict);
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
    if (peer_mapping_create(cuda, gpu, lender->rings.bytes, &ring->mapping) != GFY_OK) {
        free(ring);
        return NULL;
    }
    ring->next = peers->rings;
    return peers->rings = ring;
}

static bool grant(const struct cuda_driver *cuda, struct peer_ring *ring, int gpu)
{
    if (!ring->granted[gpu])
        ring->granted[gpu] = peer_mapping_grant(cuda, ring->mapping, gpu) == GFY_OK;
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
    return usable ? ring->mapping.address : 0;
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
    return judge(guard, from, guard->context, true, verdict);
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
