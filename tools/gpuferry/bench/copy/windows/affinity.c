/* The process's affinity on Windows, where one mask binds all its threads. */
#include "bench/copy/affinity.h"

#include "os/file.h"
#include "os/windows/win32.h"

#define MASK_BITS (8 * sizeof(DWORD_PTR))

void affinity_of_process(struct affinity *affinity)
{
    DWORD_PTR own = 0;
    DWORD_PTR of_system = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &of_system);
    for (size_t i = 0; i < AFFINITY_MAX_PROCESSORS; i++)
        affinity->allowed[i] = i < MASK_BITS && (own >> i & 1);
}

gfy_status affinity_apply(const struct affinity *affinity)
{
    DWORD_PTR mask = 0;
    for (size_t i = 0; i < MASK_BITS; i++)
        mask |= (DWORD_PTR)affinity->allowed[i] << i;
    if (SetProcessAffinityMask(GetCurrentProcess(), mask))
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot set the process's affinity: %s",
                     os_error_describe((os_error)GetLastError()).text);
}
