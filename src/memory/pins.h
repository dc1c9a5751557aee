/* Counted pins on the caller's memory. */
#ifndef MEMORY_PINS_H
#define MEMORY_PINS_H

#include "cuda/driver.h"

struct pins_owner {
    const struct cuda_driver *cuda;
    /* Waits for the transfers that may use a range that is about to be unregistered. New transfers
     * already treat the range as pageable. */
    gfy_status (*finish)(void *state, const void *address, size_t bytes);
    void *state;
};

/* Counts a pin, and registers its range in the current context. The range must not be empty or
 * wrap, and `flags` are those of gfy_pin. A failure changes nothing. */
gfy_status pins_add(struct pins_owner owner, void *address, size_t bytes, unsigned flags);

/* Undoes one pins_add, whatever the result. May wait for running kernels. */
gfy_status pins_remove(struct pins_owner owner, void *address, size_t bytes);

/* The device address of a pinned range in the current context. Fails unless it is contiguous. */
gfy_status pins_locate(const struct cuda_driver *cuda, const char *address, size_t bytes,
                       CUdeviceptr *device_address);

#endif
