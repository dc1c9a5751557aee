/* The entry points, with what each needs before it runs (enum call_rules).
 *
 *   CALL(name, suffix, since, rules, arity, parameters)
 *   STREAM_CALL(name, suffix, per-thread suffix, since, rules, arity, parameters)
 *
 * The symbol is the name and its suffix, `since` is the version of CUDA that brought that symbol,
 * and the function behind it is emulated_NAME. LATER_CALL and LATER_STREAM_CALL list a newer form
 * of a call, whose function has the suffix too. Define all four, then include this file. */
/* clang-format off */
CALL(cuInit, , 2000, ANY_TIME, 1, (unsigned))
CALL(cuDriverGetVersion, , 2020, ANY_TIME, 1, (int *))
CALL(cuGetErrorName, , 6000, ANY_TIME | NO_REMEDY, 2, (CUresult, const char **))
CALL(cuGetErrorString, , 6000, ANY_TIME | NO_REMEDY, 2, (CUresult, const char **))

CALL(cuDeviceGet, , 2000, 0, 2, (CUdevice *, int))
CALL(cuDeviceGetCount, , 2000, 0, 1, (int *))
CALL(cuDeviceGetName, , 2000, 0, 3, (char *, int, CUdevice))
CALL(cuDeviceGetAttribute, , 2000, 0, 3, (int *, CUdevice_attribute, CUdevice))
CALL(cuDeviceGetPCIBusId, , 4010, 0, 3, (char *, int, CUdevice))
CALL(cuDeviceGetUuid, _v2, 11040, 0, 2, (CUuuid *, CUdevice))
CALL(cuDeviceTotalMem, _v2, 3020, 0, 2, (size_t *, CUdevice))
CALL(cuDeviceCanAccessPeer, , 4000, 0, 3, (int *, CUdevice, CUdevice))
CALL(cuDeviceGetP2PAttribute, , 8000, 0, 4, (int *, CUdevice_P2PAttribute, CUdevice, CUdevice))

CALL(cuDevicePrimaryCtxRetain, , 7000, 0, 2, (CUcontext *, CUdevice))
CALL(cuDevicePrimaryCtxRelease, _v2, 11000, NO_REMEDY, 1, (CUdevice))
CALL(cuDevicePrimaryCtxReset, _v2, 11000, 0, 1, (CUdevice))
CALL(cuDevicePrimaryCtxGetState, , 7000, 0, 3, (CUdevice, unsigned *, int *))
CALL(cuCtxCreate, _v2, 3020, 0, 3, (CUcontext *, unsigned, CUdevice))
LATER_CALL(cuCtxCreate, _v3, 11040, 0, 5, (CUcontext *, void *, int, unsigned, CUdevice))
LATER_CALL(cuCtxCreate, _v4, 12050, 0, 4, (CUcontext *, void *, unsigned, CUdevice))
CALL(cuCtxDestroy, _v2, 4000, NO_REMEDY, 1, (CUcontext))
CALL(cuCtxGetCurrent, , 4000, 0, 1, (CUcontext *))
CALL(cuCtxSetCurrent, , 4000, 0, 1, (CUcontext))
CALL(cuCtxPushCurrent, _v2, 4000, 0, 1, (CUcontext))
CALL(cuCtxPopCurrent, _v2, 4000, NO_REMEDY, 1, (CUcontext *))
CALL(cuCtxGetDevice, , 2000, 0, 1, (CUdevice *))
LATER_CALL(cuCtxGetDevice, _v2, 13000, 0, 2, (CUdevice *, CUcontext))
CALL(cuCtxGetId, , 12000, 0, 2, (CUcontext, unsigned long long *))
CALL(cuCtxSynchronize, , 2000, 0, 0, (void))
LATER_CALL(cuCtxSynchronize, _v2, 13000, 0, 1, (CUcontext))
CALL(cuCtxEnablePeerAccess, , 4000, IN_CONTEXT, 2, (CUcontext, unsigned))
CALL(cuCtxDisablePeerAccess, , 4000, IN_CONTEXT | NO_REMEDY, 1, (CUcontext))

CALL(cuDeviceGetDevResource, , 12040, 0, 3, (CUdevice, void *, int))
CALL(cuDevSmResourceSplitByCount, , 12040, 0, 6,
     (void *, unsigned *, const void *, void *, unsigned, unsigned))
CALL(cuDevResourceGenerateDesc, , 12040, 0, 3, (void **, void *, unsigned))
CALL(cuGreenCtxCreate, , 12040, 0, 4, (CUgreenCtx *, void *, CUdevice, unsigned))
CALL(cuGreenCtxDestroy, , 12040, NO_REMEDY, 1, (CUgreenCtx))
CALL(cuCtxFromGreenCtx, , 12040, 0, 2, (CUcontext *, CUgreenCtx))
CALL(cuGreenCtxStreamCreate, , 12050, 0, 4, (CUstream *, CUgreenCtx, unsigned, int))

CALL(cuStreamCreate, , 2000, IN_CONTEXT, 2, (CUstream *, unsigned))
CALL(cuStreamDestroy, _v2, 4000, NO_REMEDY, 1, (CUstream))
STREAM_CALL(cuStreamGetCtx, , _ptsz, 9020, 0, 2, (CUstream, CUcontext *))
LATER_STREAM_CALL(cuStreamGetCtx, _v2, _ptsz, 12050, 0, 3, (CUstream, CUcontext *, CUgreenCtx *))
STREAM_CALL(cuStreamGetId, , _ptsz, 12000, 0, 2, (CUstream, unsigned long long *))
STREAM_CALL(cuStreamGetFlags, , _ptsz, 5050, 0, 2, (CUstream, unsigned *))
STREAM_CALL(cuStreamQuery, , _ptsz, 2000, UNSAFE, 1, (CUstream))
STREAM_CALL(cuStreamSynchronize, , _ptsz, 2000, UNSAFE, 1, (CUstream))
STREAM_CALL(cuStreamWaitEvent, , _ptsz, 3020, 0, 3, (CUstream, CUevent, unsigned))
STREAM_CALL(cuStreamWaitValue32, _v2, _ptsz, 11070, 0, 4,
            (CUstream, CUdeviceptr, uint32_t, unsigned))
STREAM_CALL(cuStreamWriteValue32, _v2, _ptsz, 11070, 0, 4,
            (CUstream, CUdeviceptr, uint32_t, unsigned))
STREAM_CALL(cuStreamBatchMemOp, _v2, _ptsz, 11070, 0, 4,
            (CUstream, unsigned, CUstreamBatchMemOpParams *, unsigned))
STREAM_CALL(cuLaunchHostFunc, , _ptsz, 10000, 0, 3, (CUstream, CUhostFn, void *))

STREAM_CALL(cuStreamIsCapturing, , _ptsz, 10000, 0, 2, (CUstream, CUstreamCaptureStatus *))
STREAM_CALL(cuStreamGetCaptureInfo, _v2, _ptsz, 11030, 0, 6,
            (CUstream, CUstreamCaptureStatus *, uint64_t *, CUgraph *, const CUgraphNode **,
             size_t *))
LATER_STREAM_CALL(cuStreamGetCaptureInfo, _v3, _ptsz, 12030, 0, 7,
                  (CUstream, CUstreamCaptureStatus *, uint64_t *, CUgraph *, const CUgraphNode **,
                   const void **, size_t *))
STREAM_CALL(cuStreamBeginCapture, _v2, _ptsz, 10010, 0, 2, (CUstream, CUstreamCaptureMode))
STREAM_CALL(cuStreamEndCapture, , _ptsz, 10000, 0, 2, (CUstream, CUgraph *))
CALL(cuThreadExchangeStreamCaptureMode, , 10010, NO_REMEDY, 1, (CUstreamCaptureMode *))
CALL(cuGraphInstantiateWithFlags, , 11040, IN_CONTEXT, 3,
     (CUgraphExec *, CUgraph, unsigned long long))
STREAM_CALL(cuGraphLaunch, , _ptsz, 10000, 0, 2, (CUgraphExec, CUstream))
CALL(cuGraphExecDestroy, , 10000, NO_REMEDY, 1, (CUgraphExec))
CALL(cuGraphDestroy, , 10000, NO_REMEDY, 1, (CUgraph))
CALL(cuUserObjectCreate, , 11030, 0, 5, (CUuserObject *, void *, CUhostFn, unsigned, unsigned))
CALL(cuUserObjectRelease, , 11030, NO_REMEDY, 2, (CUuserObject, unsigned))
CALL(cuGraphRetainUserObject, , 11030, 0, 4, (CUgraph, CUuserObject, unsigned, unsigned))

CALL(cuEventCreate, , 2000, IN_CONTEXT, 2, (CUevent *, unsigned))
CALL(cuEventDestroy, _v2, 4000, NO_REMEDY, 1, (CUevent))
STREAM_CALL(cuEventRecord, , _ptsz, 2000, 0, 2, (CUevent, CUstream))
STREAM_CALL(cuEventRecordWithFlags, , _ptsz, 11010, 0, 3, (CUevent, CUstream, unsigned))
CALL(cuCtxRecordEvent, , 12050, 0, 2, (CUcontext, CUevent))
CALL(cuEventQuery, , 2000, 0, 1, (CUevent))
CALL(cuEventSynchronize, , 2000, 0, 1, (CUevent))
CALL(cuEventElapsedTime, , 2000, 0, 3, (float *, CUevent, CUevent))
LATER_CALL(cuEventElapsedTime, _v2, 12080, 0, 3, (float *, CUevent, CUevent))

CALL(cuModuleLoadData, , 2000, IN_CONTEXT, 2, (CUmodule *, const void *))
CALL(cuModuleUnload, , 2000, UNSAFE | NO_REMEDY, 1, (CUmodule))
CALL(cuModuleGetFunction, , 2000, 0, 3, (CUfunction *, CUmodule, const char *))
STREAM_CALL(cuLaunchKernel, , _ptsz, 4000, IN_CONTEXT, 11,
            (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
             CUstream, void **, void **))

CALL(cuMemGetInfo, _v2, 3020, IN_CONTEXT, 2, (size_t *, size_t *))
CALL(cuMemAlloc, _v2, 3020, IN_CONTEXT | UNSAFE, 2, (CUdeviceptr *, size_t))
CALL(cuMemAllocPitch, _v2, 3020, IN_CONTEXT | UNSAFE, 5,
     (CUdeviceptr *, size_t *, size_t, size_t, unsigned))
CALL(cuMemAllocManaged, , 6000, IN_CONTEXT | UNSAFE, 3, (CUdeviceptr *, size_t, unsigned))
CALL(cuMemFree, _v2, 3020, UNSAFE | NO_REMEDY, 1, (CUdeviceptr))
STREAM_CALL(cuMemAllocAsync, , _ptsz, 11020, 0, 3, (CUdeviceptr *, size_t, CUstream))
STREAM_CALL(cuMemFreeAsync, , _ptsz, 11020, NO_REMEDY, 2, (CUdeviceptr, CUstream))
CALL(cuDeviceGetDefaultMemPool, , 11020, 0, 2, (CUmemoryPool *, CUdevice))
CALL(cuMemPoolSetAccess, , 11020, 0, 3, (CUmemoryPool, const CUmemAccessDesc *, size_t))
CALL(cuMemPoolGetAccess, , 11020, 0, 3, (CUmemAccess_flags *, CUmemoryPool, CUmemLocation *))

CALL(cuMemGetAllocationGranularity, , 10020, 0, 3,
     (size_t *, const CUmemAllocationProp *, unsigned))
CALL(cuMemAddressReserve, , 10020, 0, 5,
     (CUdeviceptr *, size_t, size_t, CUdeviceptr, unsigned long long))
CALL(cuMemAddressFree, , 10020, NO_REMEDY, 2, (CUdeviceptr, size_t))
CALL(cuMemCreate, , 10020, 0, 4,
     (CUmemGenericAllocationHandle *, size_t, const CUmemAllocationProp *, unsigned long long))
CALL(cuMemRelease, , 10020, NO_REMEDY, 1, (CUmemGenericAllocationHandle))
CALL(cuMemMap, , 10020, 0, 5,
     (CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long))
CALL(cuMemUnmap, , 10020, NO_REMEDY, 2, (CUdeviceptr, size_t))
CALL(cuMemSetAccess, , 10020, 0, 4, (CUdeviceptr, size_t, const CUmemAccessDesc *, size_t))
CALL(cuMemGetAccess, , 10020, 0, 3, (unsigned long long *, const CUmemLocation *, CUdeviceptr))

CALL(cuMemAllocHost, _v2, 3020, IN_CONTEXT | UNSAFE, 2, (void **, size_t))
CALL(cuMemHostAlloc, , 2020, IN_CONTEXT | UNSAFE, 3, (void **, size_t, unsigned))
CALL(cuMemFreeHost, , 2000, UNSAFE | NO_REMEDY, 1, (void *))
CALL(cuMemHostRegister, _v2, 6050, IN_CONTEXT | UNSAFE, 3, (void *, size_t, unsigned))
CALL(cuMemHostUnregister, , 4000, IN_CONTEXT | UNSAFE | NO_REMEDY, 1, (void *))
CALL(cuMemHostGetDevicePointer, _v2, 3020, 0, 3, (CUdeviceptr *, void *, unsigned))

CALL(cuPointerGetAttribute, , 4000, 0, 3, (void *, CUpointer_attribute, CUdeviceptr))
CALL(cuPointerGetAttributes, , 7000, 0, 4, (unsigned, CUpointer_attribute *, void **, CUdeviceptr))
CALL(cuPointerSetAttribute, , 6000, 0, 3, (const void *, CUpointer_attribute, CUdeviceptr))
CALL(cuMemGetAddressRange, _v2, 3020, IN_CONTEXT, 3, (CUdeviceptr *, size_t *, CUdeviceptr))
CALL(cuMemGetHandleForAddressRange, , 11070, IN_CONTEXT, 5,
     (void *, CUdeviceptr, size_t, CUmemRangeHandleType, unsigned long long))
CALL(cuFlushGPUDirectRDMAWrites, , 11030, IN_CONTEXT, 2,
     (CUflushGPUDirectRDMAWritesTarget, CUflushGPUDirectRDMAWritesScope))

CALL(cuArray3DCreate, _v2, 3020, IN_CONTEXT | UNSAFE, 2,
     (CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *))
CALL(cuArray3DGetDescriptor, _v2, 3020, IN_CONTEXT, 2, (CUDA_ARRAY3D_DESCRIPTOR *, CUarray))
CALL(cuArrayDestroy, , 2000, UNSAFE | NO_REMEDY, 1, (CUarray))

STREAM_CALL(cuMemcpy, , _ptds, 4000, IN_CONTEXT, 3, (CUdeviceptr, CUdeviceptr, size_t))
STREAM_CALL(cuMemcpyHtoD, _v2, _ptds, 3020, IN_CONTEXT, 3, (CUdeviceptr, const void *, size_t))
STREAM_CALL(cuMemcpyDtoH, _v2, _ptds, 3020, IN_CONTEXT, 3, (void *, CUdeviceptr, size_t))
STREAM_CALL(cuMemcpyDtoD, _v2, _ptds, 3020, IN_CONTEXT, 3, (CUdeviceptr, CUdeviceptr, size_t))
STREAM_CALL(cuMemcpy2D, _v2, _ptds, 3020, IN_CONTEXT, 1, (const CUDA_MEMCPY2D *))
STREAM_CALL(cuMemcpy2DUnaligned, _v2, _ptds, 3020, IN_CONTEXT, 1, (const CUDA_MEMCPY2D *))
STREAM_CALL(cuMemcpy3D, _v2, _ptds, 3020, IN_CONTEXT, 1, (const CUDA_MEMCPY3D *))
STREAM_CALL(cuMemsetD8, _v2, _ptds, 3020, IN_CONTEXT, 3, (CUdeviceptr, unsigned char, size_t))
STREAM_CALL(cuMemcpyAsync, , _ptsz, 4000, 0, 4,
            (CUdeviceptr, CUdeviceptr, size_t, CUstream))
STREAM_CALL(cuMemcpyHtoDAsync, _v2, _ptsz, 3020, 0, 4,
            (CUdeviceptr, const void *, size_t, CUstream))
STREAM_CALL(cuMemcpyDtoHAsync, _v2, _ptsz, 3020, 0, 4,
            (void *, CUdeviceptr, size_t, CUstream))
STREAM_CALL(cuMemcpyDtoDAsync, _v2, _ptsz, 3020, 0, 4,
            (CUdeviceptr, CUdeviceptr, size_t, CUstream))
STREAM_CALL(cuMemcpyPeerAsync, , _ptsz, 4000, 0, 6,
            (CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream))
STREAM_CALL(cuMemcpy2DAsync, _v2, _ptsz, 3020, 0, 2, (const CUDA_MEMCPY2D *, CUstream))
STREAM_CALL(cuMemcpy3DAsync, _v2, _ptsz, 3020, 0, 2, (const CUDA_MEMCPY3D *, CUstream))
STREAM_CALL(cuMemsetD8Async, , _ptsz, 3020, 0, 4,
            (CUdeviceptr, unsigned char, size_t, CUstream))
/* clang-format on */
