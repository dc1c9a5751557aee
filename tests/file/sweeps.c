/* Whichever request to the driver or for memory fails, nothing leaks and a second try works. */
#include "file/sheet.h"
#include "support/sweep/sweep.h"

#include <string.h>

#define BYTES (20 * KIB)

static void scenario(void *argument)
{
    struct mirror *device = argument;
    struct rig rig = rig_with(engine_open_with(MIB, 1));
    struct sheet sheet = sheet_make(rig, path_in_memory(), BYTES, READ_WRITE);
    uint8_t *data = device->buffer.data;
    gfy_file *file = NULL;
    if (!SWEPT(gfy_file_open(rig.engine, sheet.path.text, READ_WRITE, &file)))
        CHECK_OK(gfy_file_open(rig.engine, sheet.path.text, READ_WRITE, &file));
    if (!SWEPT(gfy_read(file, data, BYTES, 0, rig.stream)))
        CHECK_OK(gfy_read(file, data, BYTES, 0, rig.stream));
    memcpy(device->model, sheet.model, BYTES);
    const gfy_write_piece pieces[] = {{data, 100, BYTES}, {data + 1, BYTES - 1, 0}};
    if (!SWEPT(gfy_write_batch(file, pieces, COUNT_OF(pieces), rig.stream)))
        CHECK_OK(gfy_write_batch(file, pieces, COUNT_OF(pieces), rig.stream));
    sheet_model_write(&sheet, device->model, 100, BYTES);
    sheet_model_write(&sheet, device->model + 1, BYTES - 1, 0);
    if (!SWEPT(gfy_file_sync(file, rig.stream)))
        CHECK_OK(gfy_file_sync(file, rig.stream));
    CHECK_OK(gfy_file_close(file));
    CHECK_AT_LEAST(disk.syncs, 1);
    CHECK_SHEET(&sheet);
    CHECK_MIRROR(device);
    sheet_free(&sheet);
    rig_close(rig);
}

static void sweep_with(enum sweep_kind kind)
{
    struct mirror device = mirror_make(BUFFER_DEVICE, BYTES);
    CHECK_AT_LEAST(sweep(kind, "a file", scenario, &device), test_scale(10, 10, 1));
    mirror_free(&device);
}

static void any_call_to_the_driver_may_fail(void)
{
    sweep_with(SWEEP_DRIVER_CALLS);
}

static void any_allocation_may_fail(void)
{
    sweep_with(SWEEP_ALLOCATIONS);
}

const struct test_case sweep_cases[] = {
    TEST_WITH(any_call_to_the_driver_may_fail, .emulated_only = true, .once = true),
    TEST_WITH(any_allocation_may_fail, .emulated_only = true, .once = true),
    TEST_END,
};
