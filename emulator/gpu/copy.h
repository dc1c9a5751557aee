/* Every copy, as one description. */
#ifndef EMULATOR_COPY_H
#define EMULATOR_COPY_H

#include "emulator/gpu/call.h"

enum copy_flags {
    COPY_SYNCHRONOUS = 1, /* a call without "Async" */
    COPY_PITCHED = 2      /* a 2D or 3D call */
};

CUresult copy_submit(const CUDA_MEMCPY3D *copy, CUstream handle, unsigned flags);

#endif
