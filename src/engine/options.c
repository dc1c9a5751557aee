/* Checks options before anything is built from them. */
#include "engine/options.h"

#include "base/error.h"
#include "base/number.h"

#include <string.h>

/* No release will have larger options, so such a size was never initialised. */
#define MAX_OPTIONS_BYTES (4 * KIB)
#define MIN_STAGING_BYTES MIB
#define DEFAULT_STAGING_BYTES (256 * MIB)
#define MAX_WORKERS 256

gfy_status options_check_size(size_t size, size_t min_bytes, const char *start)
{
    if (size >= min_bytes && size <= MAX_OPTIONS_BYTES)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "a struct gives its size as %zu. Begin it with %s", size,
                     start);
}

gfy_status options_copy(void *copy, size_t known_bytes, const void *given, size_t min_bytes,
                        const char *start)
{
    memset(copy, 0, known_bytes);
    if (!given)
        return GFY_OK;
    size_t size = *(const size_t *)given;
    TRY(options_check_size(size, min_bytes, start));
    for (size_t i = known_bytes; i < size; i++)
        if (((const char *)given)[i])
            return error_set(GFY_ERROR_ARGUMENT,
                             "a struct begun with %s sets a field that gpuferry %s does not have. "
                             "Install the release that the program was built with",
                             start, gfy_version());
    memcpy(copy, given, size_min(size, known_bytes));
    return GFY_OK;
}

gfy_status options_read(const gfy_options *given, gfy_options *chosen)
{
    TRY(options_copy(chosen, sizeof *chosen, given, BYTES_THROUGH(gfy_options, no_kernels),
                     "GFY_OPTIONS_INIT"));
    if (!chosen->staging_bytes)
        chosen->staging_bytes = DEFAULT_STAGING_BYTES;
    if (chosen->staging_bytes < MIN_STAGING_BYTES)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the option staging_bytes is %zu, but must be at least %zu (1 MiB), or 0 "
                         "for the default",
                         chosen->staging_bytes, MIN_STAGING_BYTES);
    if (chosen->flags & ~(uint64_t)GFY_OPEN_TENSOR_KERNELS)
        return error_set(GFY_ERROR_ARGUMENT, "the option flags is %#llx, which has unknown bits",
                         (unsigned long long)chosen->flags);
    if (chosen->workers > MAX_WORKERS)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the option workers is %zu, but may be at most %d, or 0 for the default",
                         chosen->workers, MAX_WORKERS);
    return GFY_OK;
}
