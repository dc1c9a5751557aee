/* Stops the driver's look-ups of an address from racing with our cuMemHostRegister or
 * cuMemHostUnregister of that address.
 *
 * The driver has no such lock. During a registration it returns the addresses of the range's first
 * byte, and during an unregistration it reads freed memory. Other addresses are safe, even in the
 * same page. */
#ifndef MEMORY_LOOKUP_GUARD_H
#define MEMORY_LOOKUP_GUARD_H

#include "cuda/driver.h"

/* Both first wait for the look-ups in progress in the range. The caller serialises these calls. */
CUresult lookup_guard_register(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end,
                               unsigned flags);
CUresult lookup_guard_unregister(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end);

/* Both wait while the address is being registered. Unregistering waits for the GPU, so during that
 * they skip the driver call: the first leaves `answers` unchanged, and the second fails. */
CUresult lookup_guard_get_attributes(const struct cuda_driver *cuda, unsigned count,
                                     CUpointer_attribute *asked, void **answers, uintptr_t address);
CUresult lookup_guard_upload(const struct cuda_driver *cuda, CUdeviceptr dst, const void *src,
                             size_t bytes, CUstream stream);

#endif
