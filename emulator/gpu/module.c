/* Modules and launches. A module offers the host twin of each kernel that its image names. */
#include "emulator/gpu/handle.h"
#include "emulator/gpu/image.h"
#include "emulator/gpu/stream.h"
#include "kernels/dialect.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SHARED_BYTES (48 * KIB)

#define X(name) extern const struct kernel_twin name##_twin;
#include "twins.inc"
#undef X

static const struct kernel_twin *const twins[] = {
#define X(name) &name##_twin,
#include "twins.inc"
#undef X
};

struct function {
    const struct kernel_twin *twin;
    struct context *context;
    bool loaded;
};

struct module {
    struct context *context;
    CUfunction functions[COUNT_OF(twins)]; /* NULL for the kernels of other modules */
};

static const struct handle_type function_type = {free, NULL};

static void destroy(void *object)
{
    struct module *module = object;
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (module->functions[i])
            handle_close(module->functions[i]);
    free(module);
}

static const struct handle_type module_type = {destroy, &counts.modules};

static bool add_function(struct module *module, const void *image, size_t index)
{
    if (!image_has_kernel(image, twins[index]->name))
        return true;
    struct function *function = malloc(sizeof *function);
    if (function)
        *function = (struct function){twins[index], module->context, false};
    module->functions[index] = handle_open(&function_type, function, NULL);
    return module->functions[index];
}

CUresult emulated_cuModuleLoadData(CUmodule *handle, const void *image)
{
    REQUIRE_VALID(handle && image);
    PASS(image_check(image));
    PASS(context_drain(context_current()));
    struct module *module = calloc(1, sizeof *module);
    REQUIRE(module, CUDA_ERROR_OUT_OF_MEMORY);
    module->context = context_current();
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        if (!add_function(module, image, i)) {
            destroy(module);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
    }
    *handle = handle_open(&module_type, module, module->context);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuModuleUnload(CUmodule handle)
{
    PASS(handle_enter(&module_type, handle));
    const struct module *module = handle_peek(&module_type, handle);
    PASS(context_drain(module->context));
    handle_close(handle);
    return CUDA_SUCCESS;
}

CUresult emulated_cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name)
{
    REQUIRE_VALID(function && name);
    PASS(handle_enter(&module_type, handle));
    const struct module *module = handle_peek(&module_type, handle);
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        if (module->functions[i] && strcmp(twins[i]->name, name) == 0) {
            *function = module->functions[i];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

bool module_is_loaded_for(const struct task *task)
{
    const struct function *function = handle_peek(&function_type, task->kernel);
    return function && function->twin == task->twin;
}

static bool product_is_within(unsigned x, unsigned y, unsigned z, uint64_t most)
{
    return x && y && z && (uint64_t)x * y <= most / z;
}

CUresult emulated_cuLaunchKernel(CUfunction function_handle, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, CUstream handle,
                                 void **parameters, void **extra)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    struct function *function = handle_peek(&function_type, function_handle);
    REQUIRE(function && function->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE_VALID(product_is_within(grid_x, grid_y, grid_z, INT32_MAX));
    REQUIRE_VALID(product_is_within(block_x, block_y, block_z, MAX_BLOCK_THREADS));
    REQUIRE_VALID(shared_bytes <= MAX_SHARED_BYTES && parameters && parameters[0] && !extra);
    struct task task = {.kind = TASK_KERNEL,
                        .twin = function->twin,
                        .kernel = function_handle,
                        .blocks = grid_x * grid_y * grid_z,
                        .block_threads = block_x * block_y * block_z,
                        .payload = parameters[0],
                        .payload_bytes = function->twin->task_bytes};
    /* As under the CUDA runtime, which loads a kernel when it is first launched. */
    if (!function->loaded && !stream->capture) {
        function->loaded = true;
        PASS(context_drain(stream->context));
        PASS(stream_enter(handle, &stream));
    }
    return stream_submit(stream, &task, NULL);
}
