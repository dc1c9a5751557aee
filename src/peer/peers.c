/* Decides whether a pair may be tested, and keeps what the test found. */
#include "peer/peers.h"

#include "engine/peer_policy.h"
#include "memory/address.h"
#include "peer/probe.h"
#include "peer/rings.h"

#include <stdlib.h>

#define PCI_ADDRESS_BYTES 32

enum link {
    LINK_UNKNOWN,
    LINK_NONE, /* the driver offers none */
    LINK_FAR,
    LINK_NEAR /* NVLink, or one PCIe switch */
};

struct pair {
    _Atomic enum link link;
    _Atomic bool tested; /* set after the finding */
    struct peer_finding finding;
};

struct peers {
    const struct cuda_driver *cuda;
    enum peer_policy policy;
    bool *listed;
    struct pair *pairs;
    os_mutex testing;
    struct peer_rings rings;
};

void peers_destroy(struct peers *peers)
{
    if (!peers)
        return;
    peer_rings_destroy(&peers->rings, peers->cuda);
    free(peers->listed);
    free(peers->pairs);
    free(peers);
}

gfy_status peers_create(const struct cuda_driver *cuda, const char *option, struct peers **created)
{
    size_t count = (size_t)cuda->gpus * (size_t)cuda->gpus;
    struct peers *peers = *created = calloc(1, sizeof *peers);
    if (peers) {
        peers->cuda = cuda;
        peers->listed = calloc(count, sizeof *peers->listed);
        peers->pairs = calloc(count, sizeof *peers->pairs);
    }
    if (!peers || !peers->listed || !peers->pairs)
        return error_no_memory("the pairs of GPUs");
    return peer_policy_read(option, cuda->gpus, &peers->policy, peers->listed);
}

/* Asks only: nothing here touches the path. */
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

/* Enabling peer access maps all of a context's plain memory, and so ours there too. */
static gfy_status find_access(struct context_guard *guard, const struct gpu_context *from,
                              const struct gpu_context *to, bool *enabled)
{
    struct address_region region;
    TRY(context_guard_switch(guard, from->handle));
    TRY(address_find(guard->cuda, cuda_pointer(to->pump_states), &region));
    *enabled |= region.mapped_here;
    return GFY_OK;
}

/* Gives the reason why the pair must not be touched, or NULL. */
static gfy_status find_objection(struct context_guard *guard, const struct gpu_context *a,
                                 const struct gpu_context *b, const char **objection)
{
    struct peers *peers = guard->engine->peers;
    size_t index = peer_pair_index(peers->cuda->gpus, a->gpu, b->gpu);
    struct pair *pair = &peers->pairs[index];
    *objection = NULL;
    if (a->gpu == b->gpu)
        *objection = "two contexts on one GPU cannot reach each other's memory";
    else if (peers->policy == PEER_POLICY_STAGED)
        *objection = "the peer policy (GPUFERRY_PEER, or the option peers) is \"staged\"";
    else if (peers->policy == PEER_POLICY_LIST && !peers->listed[index])
        *objection = "the peer policy (GPUFERRY_PEER, or the option peers) does not list the pair";
    if (*objection || pair->tested)
        return GFY_OK;
    if (pair->link == LINK_UNKNOWN)
        TRY(find_link(peers->cuda, a->gpu, b->gpu, pair));
    bool allowed = peer_policy_allows(peers->policy, peers->listed[index], pair->link == LINK_NEAR);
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

gfy_status peers_judge(struct context_guard *guard, const struct gpu_context *a,
                       const struct gpu_context *b, struct peer_verdict *verdict)
{
    struct peers *peers = guard->engine->peers;
    *verdict = (struct peer_verdict){0};
    TRY(find_objection(guard, a, b, &verdict->reason));
    if (verdict->reason)
        return GFY_OK;
    struct pair *pair = &peers->pairs[peer_pair_index(peers->cuda->gpus, a->gpu, b->gpu)];
    if (!pair->tested) {
        os_mutex_lock(&peers->testing);
        if (!pair->tested)
            peer_probe(peers->cuda, a->gpu, b->gpu, &pair->finding);
        pair->tested = true;
        os_mutex_unlock(&peers->testing);
    }
    *verdict = (struct peer_verdict){pair->finding.passed, pair->finding.reason};
    return GFY_OK;
}

CUdeviceptr peers_ring(struct peers *peers, const struct gpu_context *lender, int a, int b)
{
    return peer_rings_obtain(&peers->rings, peers->cuda, lender, a, b);
}
