/* A GPU as people name it: by CUDA's number, by PCI address, or by UUID. */
#ifndef ENGINE_GPU_NAME_H
#define ENGINE_GPU_NAME_H

#include "cuda/driver.h"

struct gpu_name {
    enum {
        GPU_NAME_NUMBER,
        GPU_NAME_ADDRESS,
        GPU_NAME_UUID
    } kind;
    char text[48]; /* in one spelling: "3", "0000:3b:00.0" or "GPU-8932f937-d72c" */
};

/* Steps over a name in any of the spellings of nvidia-smi, lspci and CUDA_VISIBLE_DEVICES: an
 * address may lack its domain, and a UUID may be cut short. False if there is none. */
bool gpu_name_take(const char **cursor, struct gpu_name *name);
bool gpu_name_same(const struct gpu_name *a, const struct gpu_name *b);
/* Gives -1 if this process sees no such GPU, and refuses a UUID that is too short to tell two
 * apart.
 */
gfy_status gpu_name_find(const struct cuda_driver *cuda, const struct gpu_name *name, int *gpu);

#endif
