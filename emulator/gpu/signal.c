/* How a stream and the host signal each other: words in memory, and host functions. */
#include "emulator/gpu/stream.h"

#define MAX_BATCH_OPERATIONS 255

static CUresult describe(const struct stream *stream, const struct cuda_value_operation *operation,
                         struct task *task)
{
    bool waits = operation->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32;
    REQUIRE_VALID(waits || operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32);
    REQUIRE(!(operation->flags & CU_STREAM_WAIT_VALUE_FLUSH), CUDA_ERROR_NOT_SUPPORTED);
    /* These forms of the calls have no write without a barrier. */
    REQUIRE_VALID(operation->flags <= (waits ? CU_STREAM_WAIT_VALUE_NOR : 0));
    uint64_t address = operation->address;
    struct region *region = region_find(address);
    REQUIRE_VALID(region && region->kind != REGION_MANAGED && address % sizeof(uint32_t) == 0);
    REQUIRE_VALID(region_holds(region, address, sizeof(uint32_t)));
    CUmemAccess_flags access = region_access(region, stream->context);
    REQUIRE_VALID(waits ? access != 0 : access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    *task = (struct task){.kind = waits ? TASK_WAIT_VALUE : TASK_WRITE_VALUE,
                          .dst = {region, region_contents(region, address), 0, 0},
                          .crosses = !waits && region_is_remote(region, stream->context->gpu),
                          .value = operation->value,
                          .flags = operation->flags};
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamBatchMemOp(CUstream handle, unsigned count,
                                     CUstreamBatchMemOpParams *operations, unsigned flags)
{
    struct stream *stream;
    struct task tasks[MAX_BATCH_OPERATIONS];
    PASS(stream_enter(handle, &stream));
    REQUIRE(!machine.lacks_stream_waits, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_VALID(operations && count && count <= MAX_BATCH_OPERATIONS && flags == 0);
    for (unsigned i = 0; i < count; i++)
        PASS(describe(stream, &operations[i].waitValue, &tasks[i]));
    return stream_submit_batch(stream, tasks, count);
}

static CUresult submit_one(CUstream handle, CUstreamBatchMemOpType type, CUdeviceptr address,
                           uint32_t value, unsigned flags)
{
    CUstreamBatchMemOpParams operation = {
        .waitValue = {.operation = type, .address = address, .value = value, .flags = flags}};
    return emulated_cuStreamBatchMemOp(handle, 1, &operation, 0);
}

CUresult emulated_cuStreamWaitValue32(CUstream handle, CUdeviceptr address, uint32_t value,
                                      unsigned flags)
{
    return submit_one(handle, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult emulated_cuStreamWriteValue32(CUstream handle, CUdeviceptr address, uint32_t value,
                                       unsigned flags)
{
    return submit_one(handle, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult emulated_cuLaunchHostFunc(CUstream handle, CUhostFn function, void *argument)
{
    struct stream *stream;
    REQUIRE_VALID(function);
    PASS(stream_enter(handle, &stream));
    struct task task = {.kind = TASK_HOST_FUNCTION, .function = function, .argument = argument};
    return stream_submit(stream, &task, NULL);
}
