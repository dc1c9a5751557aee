/* Which pairs of GPUs the user allows direct copies between. */
#ifndef ENGINE_PEER_POLICY_H
#define ENGINE_PEER_POLICY_H

#include "base/error.h"
#include "cuda/driver.h"

#include <stdbool.h>
#include <stddef.h>

enum peer_policy {
    PEER_POLICY_AUTO,
    PEER_POLICY_ALL,
    PEER_POLICY_STAGED,
    PEER_POLICY_LIST
};

/* A pair's place in a table of `gpus` squared entries, whichever GPU is named first. */
static inline size_t peer_pair_index(int gpus, int a, int b)
{
    return (size_t)(a < b ? a : b) * (size_t)gpus + (size_t)(a < b ? b : a);
}

/* Reads the option, or if that is NULL or blank the variable GPUFERRY_PEER. A list sets the
 * entries of its pairs in `listed`, but for those with a GPU that this process cannot see. */
gfy_status peer_policy_read(const struct cuda_driver *cuda, const char *option,
                            enum peer_policy *policy, bool *listed);

/* Whether two GPUs, given by PCI address, share NVLink or one PCIe switch. The driver does not name
 * the link, but among GPUs only NVLink has native atomics. */
bool peer_link_is_near(const struct cuda_driver *cuda, bool native_atomics, const char *a,
                       const char *b);

/* Whether a pair may be tested, where the application has enabled no peer access of its own. */
bool peer_policy_allows(enum peer_policy policy, bool listed, bool is_near);

#endif
