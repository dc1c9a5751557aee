/* Names and explains results. */
#include "emulator/gpu/call.h"

/* clang-format off */
#define FAILURE(name, meaning) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, meaning}
/* clang-format on */

static const struct result {
    CUresult result;
    const char *name, *meaning;
} results[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    FAILURE(INVALID_VALUE, "invalid argument"),
    FAILURE(OUT_OF_MEMORY, "out of memory"),
    FAILURE(NOT_INITIALIZED, "the driver has not been started"),
    FAILURE(DEINITIALIZED, "the driver is shutting down"),
    FAILURE(STUB_LIBRARY, "the driver is a stub"),
    FAILURE(NO_DEVICE, "there is no GPU"),
    FAILURE(INVALID_DEVICE, "no such GPU"),
    FAILURE(INVALID_IMAGE, "not a module"),
    FAILURE(INVALID_CONTEXT, "no valid context"),
    FAILURE(ECC_UNCORRECTABLE, "an uncorrectable memory error"),
    FAILURE(PEER_ACCESS_UNSUPPORTED, "these GPUs cannot reach each other"),
    FAILURE(INVALID_PTX, "the PTX did not compile"),
    FAILURE(NVLINK_UNCORRECTABLE, "an uncorrectable NVLink error"),
    FAILURE(JIT_COMPILER_NOT_FOUND, "there is no PTX compiler"),
    FAILURE(CONTAINED, "the GPU has contained an error"),
    FAILURE(OPERATING_SYSTEM, "a system call failed"),
    FAILURE(INVALID_HANDLE, "invalid handle"),
    FAILURE(ILLEGAL_STATE, "not possible in the present state"),
    FAILURE(NOT_FOUND, "no such symbol"),
    FAILURE(NOT_READY, "not finished yet"),
    FAILURE(ILLEGAL_ADDRESS, "an illegal memory access"),
    FAILURE(LAUNCH_TIMEOUT, "a kernel ran for too long"),
    FAILURE(PEER_ACCESS_ALREADY_ENABLED, "peer access is on already"),
    FAILURE(PEER_ACCESS_NOT_ENABLED, "peer access is not on"),
    FAILURE(CONTEXT_IS_DESTROYED, "the context has been destroyed"),
    FAILURE(ASSERT, "a kernel's assertion failed"),
    FAILURE(TOO_MANY_PEERS, "too many peers"),
    FAILURE(HOST_MEMORY_ALREADY_REGISTERED, "some of the range is registered already"),
    FAILURE(HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
    FAILURE(HARDWARE_STACK_ERROR, "a kernel's stack is corrupt"),
    FAILURE(ILLEGAL_INSTRUCTION, "an illegal instruction"),
    FAILURE(MISALIGNED_ADDRESS, "a misaligned access"),
    FAILURE(INVALID_ADDRESS_SPACE, "an access in the wrong address space"),
    FAILURE(INVALID_PC, "an invalid program counter"),
    FAILURE(LAUNCH_FAILED, "a kernel failed"),
    FAILURE(TENSOR_MEMORY_LEAK, "a kernel did not free its tensor memory"),
    FAILURE(NOT_PERMITTED, "operation not permitted"),
    FAILURE(NOT_SUPPORTED, "operation not supported"),
    FAILURE(SYSTEM_DRIVER_MISMATCH, "the kernel module is of another version"),
    FAILURE(MPS_CLIENT_TERMINATED, "the MPS server has ended this client"),
    FAILURE(STREAM_CAPTURE_UNSUPPORTED, "not permitted while a graph is being captured"),
    FAILURE(STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"),
    FAILURE(STREAM_CAPTURE_MERGE, "two captures would be merged"),
    FAILURE(STREAM_CAPTURE_UNMATCHED, "the capture began in another stream"),
    FAILURE(STREAM_CAPTURE_UNJOINED, "a branch of the capture was not joined"),
    FAILURE(STREAM_CAPTURE_ISOLATION, "captured work would depend on work outside"),
    FAILURE(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    FAILURE(CAPTURED_EVENT, "the event was last recorded in a capture"),
    FAILURE(STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    FAILURE(EXTERNAL_DEVICE, "a device outside CUDA has failed"),
    FAILURE(UNKNOWN, "unknown error"),
};

static const struct result *find(CUresult result)
{
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i].result == result)
            return &results[i];
    return NULL;
}

CUresult emulated_cuGetErrorName(CUresult result, const char **name)
{
    REQUIRE_VALID(name);
    const struct result *found = find(result);
    *name = found ? found->name : NULL;
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult emulated_cuGetErrorString(CUresult result, const char **meaning)
{
    REQUIRE_VALID(meaning);
    const struct result *found = find(result);
    *meaning = found ? found->meaning : NULL;
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
