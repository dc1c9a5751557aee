/* A real block device, and a real disk that fills up. The script in-guest makes both. */
#include "file/sheet.h"
#include "os/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEVICE_PATH "/dev/ram0"
#define DEVICE_BYTES (8 * MIB)
#define SMALL_DISK_PATH "/dev/shm/disk/file"

static void require_guest(void)
{
    if (!os_process_variable("GPUFERRY_IN_GUEST"))
        test_skip("it overwrites " DEVICE_PATH ", so it runs only in the guest");
}

static void a_block_device_works_as_a_file_that_cannot_grow(void)
{
    require_guest();
    struct rig rig = rig_open();
    struct mirror mirror = mirror_make(BUFFER_DEVICE, LARGE_BYTES);
    struct sheet sheet = {.descriptor = open(DEVICE_PATH, O_RDWR | O_CLOEXEC),
                          .model = calloc(DEVICE_BYTES, 1),
                          .bytes = DEVICE_BYTES};
    uint64_t size = 0;
    CHECK_OK(gfy_file_open(rig.engine, DEVICE_PATH, READ_WRITE, &sheet.file));
    CHECK_OK(gfy_file_size(sheet.file, &size));
    CHECK_EQUAL(size, DEVICE_BYTES);
    sheet_write(rig, &sheet, AT(&mirror, 0), LARGE_BYTES, 1001);
    sheet_write(rig, &sheet, AT(&mirror, 5), 7, DEVICE_BYTES - 7);
    sheet_read(rig, &sheet, AT(&mirror, 0), LARGE_BYTES, 3);
    CHECK_OK(gfy_file_sync(sheet.file, rig.stream));
    rig_wait(rig);
    CHECK_AT_LEAST(disk.direct_bytes, 6 * MIB);
    CHECK_MIRROR(&mirror);

    CHECK_OK(gfy_read(sheet.file, mirror.buffer.data, 2, DEVICE_BYTES - 1, rig.stream));
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO, "past the end");
    CHECK_OK(gfy_write(sheet.file, mirror.buffer.data, 1, DEVICE_BYTES, rig.stream));
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO, DEVICE_PATH ": No space left");
    CHECK_SHEET(&sheet);

    gfy_pinned *pinned;
    void *mapped = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, sheet.descriptor, 0);
    CHECK_ERROR(gfy_pin(rig.engine, mapped, MIB, 0, &pinned), GFY_ERROR_UNSUPPORTED, DEVICE_PATH);
    CHECK(munmap(mapped, MIB) == 0 && close(sheet.descriptor) == 0);
    free(sheet.model);
    mirror_free(&mirror);
    rig_close(rig);
}

static void a_disk_that_fills_up_keeps_what_it_held(void)
{
    require_guest();
    struct rig rig = rig_open();
    struct buffer device = buffer_filled(BUFFER_DEVICE, DEVICE_BYTES, 1);
    for (unsigned cached = 0; cached <= GFY_FILE_CACHED; cached += GFY_FILE_CACHED) {
        struct sheet sheet =
            sheet_make(rig, (struct path){SMALL_DISK_PATH}, 10001, READ_WRITE | cached);
        CHECK_OK(gfy_write(sheet.file, device.data, device.bytes, sheet.bytes, rig.stream));
        CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO,
                    SMALL_DISK_PATH ": No space left");
        CHECK(ftruncate(sheet.descriptor, (off_t)sheet.bytes) == 0);
        CHECK_SHEET(&sheet);
        sheet_free(&sheet);
    }
    buffer_free(&device);
    rig_close(rig);
}

static const struct test_case cases[] = {
    TEST(a_block_device_works_as_a_file_that_cannot_grow),
    TEST(a_disk_that_fills_up_keeps_what_it_held),
    TEST_END,
};
TEST_MAIN(cases)
