/* Keeps the driver's look-ups of an address apart from our registering and unregistering it.
 *
 * The driver does not. Under a registration it gives the addresses of the range's first byte, and
 * under an unregistration it reads freed memory. Other addresses are safe, even in the same page.
 */
#ifndef MEMORY_LOOKUP_GUARD_H
#define MEMORY_LOOKUP_GUARD_H

#include "cuda/driver.h"

/* These wait for the look-ups under way in the range. The caller makes them take turns. */
CUresult lookup_guard_register(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end,
                               unsigned flags);
CUresult lookup_guard_unregister(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end);

/* These wait while the address is being registered. Its unregistering waits for the GPU, so then
 * they make no call: the first leaves the answers as they are, and the second refuses. */
CUresult lookup_guard_get_attributes(const struct cuda_driver *cuda, unsigned count,
                                     CUpointer_attribute *asked, void **answers, uintptr_t address);
CUresult lookup_guard_upload(const struct cuda_driver *cuda, CUdeviceptr dst, const void *src,
                             size_t bytes, CUstream stream);

#endif
