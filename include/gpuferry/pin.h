/* Pinning host memory where it is, so that GPUs reach it without staging. */
#ifndef GPUFERRY_PIN_H
#define GPUFERRY_PIN_H

#include "engine.h"

typedef struct gfy_pinned gfy_pinned;

enum {
    GFY_PIN_READ_ONLY = 1, /* GPUs only read it. Needed for pages that cannot be written */
    GFY_PIN_IO_MEMORY = 2  /* it is another device's I/O window, such as a mapped BAR */
};

/* Pins a range of any alignment and length for every GPU. It may overlap other pins, and memory
 * that someone else has registered, who must then keep that part registered. Keep the range mapped
 * until it is unpinned. Blocks while the pages are locked, but does not wait for the GPU unless it
 * fails and undoes what it did, or another thread is in gfy_unpin.
 *
 * A mapping of a disk file is refused with GFY_ERROR_UNSUPPORTED: gfy_copy and gfy_read serve it
 * without a pin. Zero bytes give NULL. gfy_close releases the pins that remain. */
GFY_API gfy_status gfy_pin(gfy_engine *engine, void *address, size_t bytes, unsigned flags,
                           gfy_pinned **pinned);

/* Waits for the transfers that use the pin, and frees it whatever the result. Pins may be released
 * in any order. Like cudaFree, it may wait for running kernels. NULL is a success. */
GFY_API gfy_status gfy_unpin(gfy_pinned *pinned);

/* Where the current context's kernels and textures see the pin's first byte. On platforms where
 * that differs from the host's address, a pin made of several registrations has no one address,
 * and gives GFY_ERROR_UNSUPPORTED. So, with GFY_ERROR_BUSY, does a pin on bytes that were unpinned
 * while an overlapping pin lived on. A NULL pin gives NULL. */
GFY_API gfy_status gfy_pinned_address(gfy_pinned *pinned, void **device_address);

#endif
