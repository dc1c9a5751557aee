/* Registers the caller's memory with the driver, around whatever others have registered. */
#ifndef MEMORY_PIN_DRIVER_H
#define MEMORY_PIN_DRIVER_H

#include "cuda/driver.h"
#include "memory/pin_map.h"

/* One call of gfy_pin. */
struct pin_request {
    const struct cuda_driver *cuda;
    uintptr_t start;
    uintptr_t end;
    unsigned driver_flags;
    bool writable;      /* GPUs must be able to write it */
    bool device_memory; /* a driver mapped some of it */
    size_t max_bytes;   /* in one registration. Zero at first; it shrinks as the driver refuses */
};

/* Registers the unregistered parts of a range in the current context, and attaches them to the pin
 * map. Call pin_map_hold first. Parts that were attached stay attached after a failure. */
gfy_status registration_cover(struct pin_request *request, uintptr_t start, uintptr_t end);

/* False once the registration's context was reset or destroyed. */
bool registration_is_alive(const struct cuda_driver *cuda, const struct registration *registration);

/* Refuses a request to write to a registered address that GPUs may only read. */
gfy_status registration_check_access(const struct pin_request *request, uintptr_t address);

/* Unregisters a live registration, which may wait for running kernels. Detaches and frees it
 * whatever the result. */
gfy_status registration_end(const struct cuda_driver *cuda, struct registration *registration);

#endif
