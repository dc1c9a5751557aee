/* Finds entry points with and without the hooks. */
#include "fixture.h"

#include "os/cpus.h"

#include <dlfcn.h>
#include <string.h>

TEST_MAIN(entry_cases, shape_cases, batch_cases, order_cases, life_cases)

os_function as_function(void *address)
{
    os_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

/* The emulated GPU has no batch calls, so a library of our own has their names. */
static void *library_of(const char *symbol)
{
    if (test_on_real_gpu() || !strstr(symbol, "BatchAsync"))
        return gpu_driver()->library;
    void *library = dlopen(BATCH_LIBRARY, RTLD_NOW);
    CHECK(library);
    return library;
}

os_function plain(const char *symbol)
{
    os_function system_dlsym = as_function(dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym"));
    CHECK(system_dlsym);
    return as_function(((void *(*)(void *, const char *))system_dlsym)(library_of(symbol), symbol));
}

os_function hooked(const char *symbol)
{
    os_function function = as_function(dlsym(library_of(symbol), symbol));
    if (function && function == plain(symbol))
        FAIL("%s is not hooked. Run this program under `gpuferry run`", symbol);
    return function;
}

void fixture_start(void)
{
    if (os_cpus_usable(-1) < 2)
        test_skip("on one core, every copy goes to the driver");
    struct cuda_driver *witness = (struct cuda_driver *)gpu_driver();
    witness->cuMemcpyAsync = (span_call *)plain("cuMemcpyAsync");
    witness->cuMemcpy3DAsync =
        (CUresult(*)(const CUDA_MEMCPY3D *, CUstream))plain("cuMemcpy3DAsync_v2");
    /* The library's table has the driver's own, but the cases play a program. */
    os_function finder = hooked("cuGetProcAddress_v2");
    memcpy(&witness->cuGetProcAddress, &finder, sizeof finder);
    gpu_use(0);
}

CUresult copy(const struct buffer *dst, const struct buffer *src, CUstream stream)
{
    span_call *call = (span_call *)hooked("cuMemcpyAsync");
    return call(cuda_address(dst->data), cuda_address(src->data), dst->bytes, stream);
}

uint64_t passed_copies(void)
{
    return test_on_real_gpu() ? 0 : gpu_counts().blocking_copies;
}

void check_round_trip(bool is_taken)
{
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, LARGE_BYTES, 1);
    struct buffer device = buffer_make(BUFFER_DEVICE, LARGE_BYTES, 0);
    uint64_t before = passed_copies();
    CHECK_CUDA(copy(&device, &host, NULL), CUDA_SUCCESS);
    gpu_mix(device.data, LARGE_BYTES, 2, NULL);
    CHECK_CUDA(copy(&host, &device, NULL), CUDA_SUCCESS);
    CU(cuStreamSynchronize, NULL);
    CHECK_PASSED(before, is_taken ? 0 : 2);
    struct buffer expected = buffer_filled(BUFFER_PAGEABLE, LARGE_BYTES, 1);
    pattern_mix(expected.data, LARGE_BYTES, 2);
    CHECK_BUFFER_BYTES(&host, expected.data);
    buffer_free(&expected);
    buffer_free(&host);
    buffer_free(&device);
}
