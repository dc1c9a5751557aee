/* Loads the kernels that cmake/EmbedPtx.cmake has put into the library. */
#ifndef CUDA_MODULE_H
#define CUDA_MODULE_H

#include "cuda/driver.h"

struct module_cubin {
    int architecture; /* 90 for compute capability 9.0 */
    const void *code;
};

struct module_image {
    const char *name;
    const char *ptx;
    const struct module_cubin *cubins; /* up to one with no code */
};

/* cuModuleLoadData in the current context: of a cubin that suits its GPU, or else of the PTX, which
 * the driver takes a quarter of a second to compile unless it has cached the result. */
CUresult module_load(const struct cuda_driver *cuda, const struct module_image *image,
                     CUmodule *module);

#endif
