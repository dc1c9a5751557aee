/* Parses the peer policy as people type it: in any case, with spaces, with + or a comma. */
#include "engine/peer_policy.h"

#include "base/word.h"
#include "os/device.h"
#include "os/process.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define MAX_DIGITS 6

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

static bool take_number(const char **text, int *number)
{
    uint64_t read;
    *text = skip_blanks(*text);
    size_t count = word_take_digits(text, 10, &read);
    *number = (int)read;
    *text = skip_blanks(*text);
    return count && count <= MAX_DIGITS;
}

static gfy_status read_list(const char *name, const char *whole, int gpus, bool *listed)
{
    for (const char *text = whole; *skip_blanks(text);) {
        int a;
        int b;
        if (!take_number(&text, &a) || *text++ != '-' || !take_number(&text, &b) ||
            (*text && !strchr("+,", *text++)))
            return error_set(GFY_ERROR_ARGUMENT,
                             "%s is \"%.200s\". Use auto, all, staged, or pairs such as 0-1+2-3",
                             name, whole);
        if (a == b || a >= gpus || b >= gpus)
            return error_set(GFY_ERROR_ARGUMENT,
                             "%s names the pair %d-%d, but a pair is two different GPUs, and the "
                             "last GPU is number %d",
                             name, a, b, gpus - 1);
        listed[peer_pair_index(gpus, a, b)] = true;
    }
    return GFY_OK;
}

gfy_status peer_policy_read(const char *option, int gpus, enum peer_policy *policy, bool *listed)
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
    return read_list(has_option ? "the option peers" : "GPUFERRY_PEER", text, gpus, listed);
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
