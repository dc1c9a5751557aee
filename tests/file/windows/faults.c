/* Failures of the disk on Windows are reported in its words, and the stream goes on. */
#include "file/sheet.h"
#include "os/file.h"
#include "os/pages.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <string.h>

static void check_reported(struct rig rig, const struct sheet *sheet, const char *cause)
{
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO, cause);
    CHECK_CONTAINS(gfy_last_error(), sheet->path.text);
    rig_wait(rig);
}

static void reading_past_the_end_gives_what_is_there_and_then_zeros(void)
{
    struct rig rig = rig_open();
    const size_t sizes[] = {0, 1000, 2 * MIB, 2 * MIB + 1000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct mirror mirror = mirror_make(BUFFER_DEVICE, LARGE_BYTES);
        struct sheet sheet = sheet_make(rig, path_on_disk(), sizes[i], GFY_FILE_READ);
        CHECK_OK(gfy_read(sheet.file, mirror.buffer.data, LARGE_BYTES, 0, rig.stream));
        check_reported(rig, &sheet, "past the end of the file");
        memset(mirror.model, 0, LARGE_BYTES);
        memcpy(mirror.model, sheet.model, sizes[i]);
        CHECK_MIRROR(&mirror);
        sheet_free(&sheet);
        mirror_free(&mirror);
    }
    rig_close(rig);
}

static void a_bad_or_full_disk_is_reported_and_later_writes_are_skipped(void)
{
    struct rig rig = rig_open();
    struct mirror mirror = mirror_make(BUFFER_DEVICE, KIB);
    struct sheet sheet = sheet_make(rig, path_on_disk(), KIB, READ_WRITE);
    disk.write_error = ENOSPC;
    CHECK_OK(gfy_write(sheet.file, mirror.buffer.data, KIB, 0, rig.stream));
    check_reported(rig, &sheet, os_error_describe(ERROR_DISK_FULL).text);
    disk_reset();
    disk.sync_error = EIO;
    CHECK_OK(gfy_file_sync(sheet.file, rig.stream));
    check_reported(rig, &sheet, "flush");
    disk.read_error = EIO;
    CHECK_OK(gfy_read(sheet.file, mirror.buffer.data, KIB, 0, rig.stream));
    CHECK_OK(gfy_write(sheet.file, mirror.buffer.data, KIB, 0, rig.stream));
    check_reported(rig, &sheet, os_error_describe(ERROR_CRC).text);
    memset(mirror.model, 0, KIB);
    CHECK_MIRROR(&mirror);
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    mirror_free(&mirror);
    rig_close(rig);
}

static void memory_that_is_not_there_raises_no_exception(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_on_disk(), KIB, READ_WRITE);
    void *forbidden = os_pages_map(KIB, OS_PAGES_NO_ACCESS, -1);
    CHECK_OK(gfy_read(sheet.file, forbidden, KIB, 0, rig.stream));
    check_reported(rig, &sheet, "Is the memory mapped");
    CHECK_OK(gfy_write(sheet.file, forbidden, KIB, 0, rig.stream));
    check_reported(rig, &sheet, "Is the memory mapped");
    CHECK_SHEET(&sheet);
    os_pages_unmap(forbidden, KIB);
    sheet_free(&sheet);
    rig_close(rig);
}

const struct test_case fault_cases[] = {
    TEST(reading_past_the_end_gives_what_is_there_and_then_zeros),
    TEST(a_bad_or_full_disk_is_reported_and_later_writes_are_skipped),
    TEST(memory_that_is_not_there_raises_no_exception),
    TEST_END,
};
