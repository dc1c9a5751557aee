/* Chooses between a module's cubins and its PTX. */
#include "cuda/module.h"

#include "base/log.h"

static CUresult find_architecture(const struct cuda_driver *cuda, int *architecture)
{
    CUdevice gpu;
    int major = 0;
    int minor = 0;
    CUresult result = cuda->cuCtxGetDevice(&gpu);
    if (result == CUDA_SUCCESS)
        result =
            cuda->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu);
    if (result == CUDA_SUCCESS)
        result =
            cuda->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu);
    *architecture = 10 * major + minor;
    return result;
}

/* A cubin runs on GPUs of its major version, from its own minor version on. */
static const struct module_cubin *best_cubin(const struct module_image *image, int architecture)
{
    const struct module_cubin *best = NULL;
    for (const struct module_cubin *cubin = image->cubins; cubin->code; cubin++)
        if (cubin->architecture / 10 == architecture / 10 && cubin->architecture <= architecture &&
            (!best || cubin->architecture > best->architecture))
            best = cubin;
    return best;
}

CUresult module_load(const struct cuda_driver *cuda, const struct module_image *image,
                     CUmodule *module)
{
    int architecture;
    CUresult result = find_architecture(cuda, &architecture);
    if (result != CUDA_SUCCESS)
        return result;
    const struct module_cubin *cubin = best_cubin(image, architecture);
    if (cubin) {
        result = cuda->cuModuleLoadData(module, cubin->code);
        if (result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY || cuda_is_fault(result))
            return result;
        /* As does a driver of an earlier major version of CUDA than the ptxas that made it. */
        LOG(LOG_WARN, "the driver refused the cubin of the %s kernels (%s), so it compiles them",
            image->name, cuda_result_name(cuda, result));
    } else if (!cuda->emulated) {
        LOG(LOG_INFO,
            "this build has no cubin of the %s kernels for sm_%d, so the driver compiles "
            "them",
            image->name, architecture);
    }
    return cuda->cuModuleLoadData(module, image->ptx);
}
