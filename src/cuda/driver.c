/* Finds the driver, fills the table of its entry points, and explains its errors. */
#include "cuda/driver.h"

#include "base/number.h"
#include "os/process.h"

#include <stdio.h>
#include <string.h>

#define TRY_EMULATED "or set GPUFERRY_DRIVER=emulated to try gpuferry without a GPU"

static const struct entry {
    const char *name;
    size_t offset;
    bool required;
} entries[] = {
#define X(name, parameters) {#name, offsetof(struct cuda_driver, name), true},
#define X_OPTIONAL(name, parameters) {#name, offsetof(struct cuda_driver, name), false},
#include "cuda/entries.inc"
#undef X
};

static gfy_status open_library(struct cuda_driver *cuda)
{
    char problem[ERROR_MESSAGE_BYTES / 2] = "";
    const char *choice = os_process_variable("GPUFERRY_DRIVER");
    if (choice && strcmp(choice, "emulated") == 0)
        cuda->library = os_library_open_own(os_emulated_driver, problem, sizeof problem);
    else
        cuda->library =
            os_library_open(choice ? choice : os_system_driver, problem, sizeof problem);
    if (cuda->library)
        return GFY_OK;
    if (choice)
        return error_set(
            GFY_ERROR_NO_GPU,
            "cannot load the driver named by GPUFERRY_DRIVER=%s (%s). Give it the path "
            "of a driver library or the word \"emulated\", or unset it",
            choice, problem);
    return error_set(GFY_ERROR_NO_GPU,
                     "no NVIDIA driver was found (%s). Install one, give a container its GPUs "
                     "(--gpus all), " TRY_EMULATED,
                     problem);
}

/* From CUDA 11.4 on, the name cuCtxCreate stands for a call with other parameters. */
static int version_of(const char *name)
{
    if (strcmp(name, "cuCtxRecordEvent") == 0)
        return 12050;
    return strcmp(name, "cuCtxCreate") == 0 ? 11030 : CUDA_API_VERSION;
}

/* Stands in for any optional entry. In every 64-bit ABI, a function may ignore its arguments. */
static CUresult missing_entry(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static gfy_status find_entries(struct cuda_driver *cuda)
{
    os_function finder = os_library_find(cuda->library, CUDA_UNHOOKED_FINDER);
    if (!finder)
        finder = os_library_find(cuda->library, "cuGetProcAddress_v2");
    if (!finder)
        return error_set(GFY_ERROR_NO_GPU, "the driver library is older than CUDA 12.0, or is no "
                                           "CUDA driver. Install NVIDIA's driver 525 or later");
    memcpy(&cuda->cuGetProcAddress, &finder, sizeof finder);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        void *address = NULL;
        CUresult result =
            cuda->cuGetProcAddress(entries[i].name, &address, version_of(entries[i].name),
                                   CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
        bool found = result == CUDA_SUCCESS && address;
        if (!found && entries[i].required)
            return error_set(GFY_ERROR_NO_GPU,
                             "the driver library does not offer %s (error %d), so it may be the "
                             "toolkit's stub. Install NVIDIA's driver 525 or later, " TRY_EMULATED,
                             entries[i].name, (int)result);
        os_function function = (os_function)missing_entry;
        if (found)
            memcpy(&function, &address, sizeof function);
        memcpy((char *)cuda + entries[i].offset, &function, sizeof function);
    }
    os_function later = os_library_find(cuda->library, "cuStreamGetCtx_v2");
    memcpy(&cuda->cuStreamGetCtx_v2, &later, sizeof later);
    return GFY_OK;
}

static const char *advice_for_start(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
        return "Check nvidia-smi and CUDA_VISIBLE_DEVICES, " TRY_EMULATED;
    case CUDA_ERROR_NOT_INITIALIZED:
        return "CUDA cannot start in a child forked after its parent started it: fork earlier, "
               "or start a new program";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "The kernel module and the driver library differ in version: restart the machine";
    default:
        return "Check that nvidia-smi works, " TRY_EMULATED;
    }
}

static gfy_status start_driver(struct cuda_driver *cuda)
{
    CUresult result = cuda->cuInit(0);
    if (result == CUDA_SUCCESS)
        result = cuda->cuDeviceGetCount(&cuda->gpus);
    if (result == CUDA_SUCCESS && cuda->gpus == 0)
        result = CUDA_ERROR_NO_DEVICE;
    if (result == CUDA_SUCCESS)
        return GFY_OK;
    /* Only the emulated GPU has this entry point. It names a mistake in GPUFERRY_EMULATED. */
    const char *(*problem)(void) =
        (const char *(*)(void))os_library_find(cuda->library, "emulator_start_problem");
    if (problem && problem())
        return error_set(GFY_ERROR_ARGUMENT, "%s", problem());
    return error_set(GFY_ERROR_NO_GPU, "the driver found no GPU to use (%s). %s",
                     cuda_result_name(cuda, result), advice_for_start(result));
}

gfy_status cuda_driver_find(struct cuda_driver *cuda)
{
    *cuda = (struct cuda_driver){0};
    TRY(open_library(cuda));
    TRY(find_entries(cuda));
    cuda->emulated = os_library_find(cuda->library, "emulator_start_problem") != NULL;
    return GFY_OK;
}

gfy_status cuda_driver_load(struct cuda_driver *cuda)
{
    TRY(cuda_driver_find(cuda));
    return start_driver(cuda);
}

bool cuda_is_fault(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
        return true;
    default:
        return false;
    }
}

const char *cuda_result_name(const struct cuda_driver *cuda, CUresult result)
{
    const char *name = NULL;
    cuda->cuGetErrorName(result, &name);
    return name ? name : "an error that the driver cannot name";
}

gfy_status cuda_check(const struct cuda_driver *cuda, CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return GFY_OK;
    const char *name = cuda_result_name(cuda, result);
    const char *meaning = NULL;
    cuda->cuGetErrorString(result, &meaning);
    if (!meaning)
        meaning = "no description";
    if (cuda_is_fault(result))
        return error_set(GFY_ERROR_GPU_FAULT,
                         "the GPU faulted: %s (%s, seen in %s). Its context cannot be used again. "
                         "compute-sanitizer can find the kernel at fault",
                         meaning, name, call);
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return error_set(GFY_ERROR_DRIVER,
                         "the CUDA context was reset or destroyed (%s, seen in %s). Make a live "
                         "one current, as cudaSetDevice does",
                         name, call);
    return error_set(result == CUDA_ERROR_OUT_OF_MEMORY ? GFY_ERROR_NO_MEMORY : GFY_ERROR_DRIVER,
                     "%s failed: %s (%s)", call, meaning, name);
}
