/* Fixtures that play the application's part: the driver, streams, kernels and gates. */
#ifndef SUPPORT_GPU_H
#define SUPPORT_GPU_H

#include "cuda/driver.h"
#include "emulator/gpu/control.h"
#include "support/harness.h"

#include <stdatomic.h>

/* The driver's table, loaded at the first call. No context is made. */
const struct cuda_driver *gpu_driver(void);
/* Only on the emulated GPU. */
const struct emulator_control *gpu_emulator(void);
struct emulator_counts gpu_counts(void);

/* CU(cuStreamQuery, stream) calls the driver and checks that it succeeded. */
#define CU(name, ...) CHECK_CUDA(gpu_driver()->name(__VA_ARGS__), CUDA_SUCCESS)
#define CHECK_CUDA(call, result) gpu_check_result(TEST_HERE, #call, call, result)
void gpu_check_result(struct test_place place, const char *text, CUresult actual,
                      CUresult expected);

/* Makes a GPU's primary context current on this thread, prepares it, and returns it. */
CUcontext gpu_use(int gpu);
/* Readies the current context for the functions below, which otherwise do so at their first use.
 * With no context it is gpu_use(0). It may wait for a closed gate, so call it before any. */
void gpu_prepare(void);
void gpu_synchronize(void);

/* A non-blocking stream in the current context. */
CUstream gpu_stream(void);
/* A non-blocking stream that the fixtures keep for their own copies. */
CUstream gpu_fixture_stream(void);

/* The kernels of kernels/workloads.h, queued on a stream of the current context. They are missing
 * on an emulated machine with kernels=no. */
bool gpu_has_kernels(void);
void gpu_fill(void *address, size_t bytes, uint64_t seed, CUstream stream);
void gpu_mix(void *address, size_t bytes, uint64_t seed, CUstream stream);
void gpu_delay(uint64_t duration_ns, CUstream stream);
/* Queues a comparison with the pattern. gpu_mismatches returns and clears the number of wrong
 * bytes that the finished ones have found. */
void gpu_check(const void *address, size_t bytes, uint64_t seed, CUstream stream);
uint32_t gpu_mismatches(void);
/* Queues a kernel that fails the context, which only an isolated case may do. */
void gpu_fault(CUstream stream);

/* Keeps a stream busy for a moment, on any machine, so that the next call does not find it idle. */
void gpu_linger(CUstream stream);

/* A gate holds streams until the test opens it. There is nothing to free.
 *
 * While one is closed, frees and first launches wait for it, and on a real GPU any other stream's
 * work may stick behind the held stream's. There it is a kernel that traps after 20 seconds. With
 * neither stream waits nor lasting kernels it is a host function, and holds up all the others. */
struct gate {
    _Atomic uint32_t *word;
    CUdeviceptr device_word;
};

struct gate gate_make(void);
void gate_hold(struct gate gate, CUstream stream);
void gate_open(struct gate gate);
/* Makes a gate that holds one stream. */
struct gate gate_close(CUstream stream);
/* The same, by a kernel that holds every multiprocessor, so that no other kernel starts: those of
 * these fixtures neither. Returns once it is running. It traps after 20 seconds, and needs a
 * machine with kernels and no watchdog. */
struct gate gate_fill_gpu(CUstream stream);

#endif
