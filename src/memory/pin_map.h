/* Which pins hold each address, and which of our cuMemHostRegister registrations covers it.
 *
 * A registration cannot shrink, and registering it again would disturb the remaining pins, so it
 * lasts until its last pin is released. Bytes in it that no pin holds meanwhile have *lapsed*: the
 * application may have mapped other pages there, which the GPU would not see, so copies stage them.
 * They stay lapsed, even if pinned again, until the registration ends.
 *
 * The process has one map. pin_map_find and pin_map_has_lapsed may be called at any time; the
 * caller serialises the other calls. */
#ifndef MEMORY_PIN_MAP_H
#define MEMORY_PIN_MAP_H

#include "cuda/driver.h"

struct registration {
    uintptr_t start;
    uintptr_t end;
    CUcontext context;
    unsigned long long buffer_id; /* Differs for a later registration at this address. */
    /* Only pin_map.c writes these. */
    size_t held_bytes;
    size_t lapsed_bytes;
    struct registration *next_unused;
};

/* A range of addresses that all have the same pins and registration. */
struct pin_range_state {
    uintptr_t start;
    uintptr_t end;
    struct registration *registration; /* NULL if there is none, or it is someone else's */
    bool lapsed;
    bool beside_lapsed; /* some part of its registration has lapsed */
};

/* Counts one more pin on a range. False, with nothing changed, if memory ran out. */
bool pin_map_hold(uintptr_t start, uintptr_t end);
/* Undoes pin_map_hold, and lists the registrations that no pin holds any more. */
struct registration *pin_map_release(uintptr_t start, uintptr_t end);

/* Records a registration of a range that is held. False if memory ran out. */
bool pin_map_attach(struct registration *registration);
void pin_map_detach(struct registration *registration);

/* False if the map knows nothing of the address. */
bool pin_map_find(uintptr_t address, struct pin_range_state *state);
/* Whether any byte has lapsed. It takes no lock, so that copies pay nothing while none has. */
bool pin_map_has_lapsed(void);

/* pin_driver.c registers the caller's memory, around whatever others have registered. */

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
