/* Pageable memory on a GPU that uses the host's page tables, as those beside a Grace CPU do. */
#ifndef MEMORY_PAGEABLE_H
#define MEMORY_PAGEABLE_H

#include "base/number.h"
#include "cuda/driver.h"

/* A smaller range is staged unseen, since asking what is mapped there takes a dozen system calls.
 */
#define PAGEABLE_MIN_DIRECT_BYTES (512 * KIB)

/* Whether it is such a GPU, and GPUFERRY_PAGEABLE lets it be used as one. */
gfy_status pageable_is_reached(const struct cuda_driver *cuda, int gpu, bool *reached);
/* Whether such a GPU is to copy a pageable range itself. */
bool pageable_suits_gpu(const void *address, size_t bytes);

#endif
