/* Whichever request to the driver or for memory fails, nothing leaks and a second try works. */
#include "support/sweep/sweep.h"
#include "tensor/sample.h"

static const struct shape matrix = {2, {64, 160}};

struct setting {
    bool no_kernels;
    struct mirror host, device, other;
};

static void copy_until_it_works(struct rig rig, struct sample dst, struct sample src)
{
    gfy_tensor to = tensor_of(&dst);
    gfy_tensor from = tensor_of(&src);
    if (!SWEPT(gfy_copy_tensor(rig.engine, &to, &from, GFY_CONVERT, rig.stream)))
        CHECK_OK(gfy_copy_tensor(rig.engine, &to, &from, GFY_CONVERT, rig.stream));
    model_copy(&dst, &src);
}

static void scenario(void *argument)
{
    struct setting *setting = argument;
    struct rig rig = rig_with_options(setting->no_kernels, 0);
    struct sheet sheet = sheet_make(rig, path_in_memory(), shape_elements(matrix), READ_WRITE);
    struct sample device = sample_dense(&setting->device, 0, TYPE(INT, 32), matrix);
    struct sample other = sample_transposed(&setting->other, TYPE(INT, 16), matrix);
    struct sample stored =
        sample_dense(&(struct mirror){.model = sheet.model}, 0, TYPE(INT, 8), matrix);
    mirror_scramble(&setting->host);
    copy_until_it_works(rig, device, sample_transposed(&setting->host, TYPE(INT, 16), matrix));
    copy_until_it_works(rig, other, device);
    gfy_stored_tensor tensor = {tensor_of(&other), stored.type, 0};
    if (!SWEPT(gfy_write_tensors(sheet.file, &tensor, 1, GFY_CONVERT, rig.stream)))
        CHECK_OK(gfy_write_tensors(sheet.file, &tensor, 1, GFY_CONVERT, rig.stream));
    model_copy(&stored, &other);
    rig_wait(rig);
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    rig_close(rig);
}

static void sweep_with(enum sweep_kind kind)
{
    size_t bytes = shape_elements(matrix) * 4;
    struct setting setting = {false, mirror_make(BUFFER_PAGEABLE, bytes),
                              mirror_make(BUFFER_DEVICE, bytes), mirror_make(BUFFER_DEVICE, bytes)};
    CHECK_AT_LEAST(sweep(kind, "tensors", scenario, &setting), test_scale(5, 5, 1));
    setting.no_kernels = true;
    CHECK_AT_LEAST(sweep(kind, "tensors with no kernels", scenario, &setting), test_scale(5, 5, 1));
    mirror_free(&setting.host);
    mirror_free(&setting.device);
    mirror_free(&setting.other);
}

static void any_call_to_the_driver_may_fail(void)
{
    sweep_with(SWEEP_DRIVER_CALLS);
}

static void any_allocation_may_fail(void)
{
    sweep_with(SWEEP_ALLOCATIONS);
}

const struct test_case failure_cases[] = {
    TEST_WITH(any_call_to_the_driver_may_fail, .emulated_only = true, .once = true),
    TEST_WITH(any_allocation_may_fail, .emulated_only = true, .once = true),
    TEST_END,
};
