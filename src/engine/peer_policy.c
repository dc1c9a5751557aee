/* Parses the peer policy as people type it: in any case, with spaces, with + or a comma. */
#include "engine/peer_policy.h"

#include "base/log.h"
#include "base/word.h"
#include "engine/gpu_name.h"
#include "os/device.h"
#include "os/process.h"

#include <string.h>

#define BLANKS " \t\r\n"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static bool is_word(const char *text, const char *word)
{
    for (text = skip_blanks(text); *word; text++, word++)
        if (word_lower(*text) != *word)
            return false;
    return !*skip_blanks(text);
}

static bool take_name(const char **text, struct gpu_name *name)
{
    *text = skip_blanks(*text);
    bool taken = gpu_name_take(text, name);
    *text = skip_blanks(*text);
    return taken;
}

/* One list serves all the processes of a host, each of which may see only some of its GPUs. */
static gfy_status list_pair(const struct cuda_driver *cuda, const char *name,
                            const struct gpu_name pair[2], bool *listed)
{
    int a;
    int b;
    TRY(gpu_name_find(cuda, &pair[0], &a));
    TRY(gpu_name_find(cuda, &pair[1], &b));
    if (gpu_name_same(&pair[0], &pair[1]) || (a == b && a >= 0))
        return error_set(GFY_ERROR_ARGUMENT, "%s pairs the GPU %s with itself", name, pair[0].text);
    if (a >= 0 && b >= 0)
        listed[peer_pair_index(cuda->gpus, a, b)] = true;
    else
        LOG(LOG_INFO, "a pair in %s is ignored, since this process sees no GPU %s", name,
            pair[a >= 0].text);
    return GFY_OK;
}

static gfy_status read_list(const struct cuda_driver *cuda, const char *name, const char *whole,
                            bool *listed)
{
    for (const char *text = whole; *skip_blanks(text);) {
        struct gpu_name pair[2];
        if (!take_name(&text, &pair[0]) || *text++ != '-' || !take_name(&text, &pair[1]) ||
            (*text && !strchr("+,", *text++)))
            return error_set(GFY_ERROR_ARGUMENT,
                             "%s is \"%.200s\". Use auto, all, staged, or pairs such as 0-1+2-3 of "
                             "numbers, PCI addresses or UUIDs",
                             name, whole);
        TRY(list_pair(cuda, name, pair, listed));
    }
    return GFY_OK;
}

gfy_status peer_policy_read(const struct cuda_driver *cuda, const char *option,
                            enum peer_policy *policy, bool *listed)
{
    bool has_option = option && *skip_blanks(option);
    const char *text = has_option ? option : os_process_variable("GPUFERRY_PEER");
    if (!text || !*skip_blanks(text) || is_word(text, "auto"))
        *policy = PEER_POLICY_AUTO;
    else if (is_word(text, "all"))
        *policy = PEER_POLICY_ALL;
    else if (is_word(text, "staged"))
        *policy = PEER_POLICY_STAGED;
    else
        *policy = PEER_POLICY_LIST;
    if (*policy != PEER_POLICY_LIST)
        return GFY_OK;
    return read_list(cuda, has_option ? "the option peers" : "GPUFERRY_PEER", text, listed);
}

bool peer_link_is_near(const struct cuda_driver *cuda, bool native_atomics, const char *a,
                       const char *b)
{
    return native_atomics || (!cuda->emulated && os_pci_share_switch(a, b));
}

bool peer_policy_allows(enum peer_policy policy, bool listed, bool is_near)
{
    if (policy == PEER_POLICY_AUTO)
        return is_near;
    return policy == PEER_POLICY_LIST ? listed : policy == PEER_POLICY_ALL;
}
