/* Decides which pageable memory needs no staging. */
#include "memory/pageable.h"

#include "base/word.h"
#include "os/pages.h"
#include "os/process.h"

#include <stdio.h>

static gfy_status read_variable(bool *staged)
{
    const char *text = os_process_variable("GPUFERRY_PAGEABLE");
    char copy[64];
    snprintf(copy, sizeof copy, "%s", text ? text : "");
    const char *word = word_trim(copy);
    *staged = word_same(word, "staged");
    if (*staged || !*word || word_same(word, "auto"))
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "GPUFERRY_PAGEABLE is \"%s\". Use auto or staged", word);
}

gfy_status pageable_is_reached(const struct cuda_driver *cuda, int gpu, bool *reached)
{
    bool staged;
    int uses_host_tables;
    TRY(read_variable(&staged));
    /* PAGEABLE_MEMORY_ACCESS alone may mean page faults, which are slower than staging. */
    TRY(CUDA_CALL(cuda, cuDeviceGetAttribute, &uses_host_tables,
                  CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, gpu));
    *reached = uses_host_tables && !staged;
    return GFY_OK;
}

/* The driver takes a mapped file's pages one fault at a time, at well under 1 GB/s, and with 64 KiB
 * pages it has been seen to hang on them. */
bool pageable_suits_gpu(const void *address, size_t bytes)
{
    return bytes >= PAGEABLE_MIN_DIRECT_BYTES && os_mappings_are_anonymous(address, bytes);
}
