/* The batch calls that the emulated GPU lacks. They refuse whatever reaches them, so a success can
 * only be gpuferry's. */
#include "cuda/types.h"
#include "gpuferry/status.h"

#include <string.h>

#define REFUSE(symbol)                                                                             \
    GFY_VISIBLE CUresult symbol(void);                                                             \
    CUresult symbol(void)                                                                          \
    {                                                                                              \
        return CUDA_ERROR_NOT_SUPPORTED;                                                           \
    }

REFUSE(cuMemcpyBatchAsync)
REFUSE(cuMemcpyBatchAsync_v2)
REFUSE(cuMemcpyBatchAsync_v2_ptsz)
REFUSE(cuMemcpy3DBatchAsync)
REFUSE(cuMemcpy3DBatchAsync_v2)

static CUresult first_batch(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* As the driver for CUDA 12.9 does, this gives the first batch call for any later version too. */
GFY_VISIBLE CUresult cuGetProcAddress(const char *name, void **address, int version,
                                      uint64_t flags);
CUresult cuGetProcAddress(const char *name, void **address, int version, uint64_t flags)
{
    (void)name, (void)flags;
    CUresult (*function)(void) = version >= 12080 ? first_batch : NULL;
    memcpy(address, &function, sizeof function);
    return CUDA_SUCCESS;
}
