/* What cuModuleLoadData is given: PTX or a cubin. */
#ifndef EMULATOR_IMAGE_H
#define EMULATOR_IMAGE_H

#include "cuda/types.h"

#include <stdbool.h>

/* Whether this machine's driver would load it. */
CUresult image_check(const void *image);
bool image_has_kernel(const void *image, const char *name);

#endif
