/* Makes and checks sheets. */
#include "file/sheet.h"

#include "os/file.h"

#include <stdlib.h>
#include <string.h>

struct disk disk;

void disk_reset(void)
{
    disk.read_error = disk.write_error = disk.direct_error = disk.sync_error = 0;
    disk.fickle = disk.stalled = disk.hides_cache = disk.old_kernel = false;
    disk.bad_offset = disk.direct_bytes = disk.buffered_bytes = 0;
    disk.syncs = 0;
    disk.is_object_store = disk.needs_order = false;
    disk.written_to = 0;
}

struct sheet sheet_make(struct rig rig, struct path path, size_t bytes, unsigned flags)
{
    struct sheet sheet = {.path = path, .model = malloc(bytes + 1), .bytes = bytes};
    CHECK(sheet.model);
    pattern_fill(sheet.model, bytes, test_random());
    plain_create(&sheet);
    CHECK_OK(gfy_file_open(rig.engine, path.text, flags, &sheet.file));
    disk_reset();
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    CHECK_OK(gfy_file_close(sheet->file));
    plain_remove(sheet);
    free(sheet->model);
}

void sheet_require_direct(void)
{
    struct path path = path_on_disk();
    os_file *file = NULL;
    CHECK(!os_file_open(path.text, OS_FILE_READ | OS_FILE_WRITE | OS_FILE_CREATE, &file));
    struct os_cache_view view;
    os_cache_view_open(&view, file, 0, MIB);
    bool able = os_file_direct_alignment(file) && !os_cache_view_holds(&view, 0, MIB);
    os_cache_view_close(&view);
    CHECK(!os_file_close(file) && !os_file_remove(path.text));
    if (!able)
        test_skip("the disk has no direct I/O, or does not say what is cached");
}

void sheet_read(struct rig rig, struct sheet *sheet, struct spot dst, size_t bytes, size_t offset)
{
    test_note("read of %zu at %zu to %s + %zu", bytes, offset,
              buffer_kind_name(dst.mirror->buffer.kind), dst.offset);
    CHECK_OK(
        gfy_read(sheet->file, dst.mirror->buffer.data + dst.offset, bytes, offset, rig.stream));
    memcpy(dst.mirror->model + dst.offset, sheet->model + offset, bytes);
}

void sheet_model_write(struct sheet *sheet, const uint8_t *src, size_t bytes, size_t offset)
{
    if (offset + bytes > sheet->bytes) {
        sheet->model = realloc(sheet->model, offset + bytes);
        CHECK(sheet->model);
        memset(sheet->model + sheet->bytes, 0, offset + bytes - sheet->bytes);
        sheet->bytes = offset + bytes;
    }
    memcpy(sheet->model + offset, src, bytes);
}

void sheet_write(struct rig rig, struct sheet *sheet, struct spot src, size_t bytes, size_t offset)
{
    test_note("write of %zu at %zu from %s + %zu", bytes, offset,
              buffer_kind_name(src.mirror->buffer.kind), src.offset);
    CHECK_OK(
        gfy_write(sheet->file, src.mirror->buffer.data + src.offset, bytes, offset, rig.stream));
    sheet_model_write(sheet, src.mirror->model + src.offset, bytes, offset);
}

void sheet_check(struct test_place place, const char *text, const struct sheet *sheet)
{
    uint8_t *found = malloc(sheet->bytes + 1);
    CHECK(found);
    test_check_order(place, "the file's size", plain_read(sheet, found, sheet->bytes + 1),
                     TEST_EQUAL, (int64_t)sheet->bytes);
    test_check_bytes(place, text, found, sheet->model, sheet->bytes);
    free(found);
}
