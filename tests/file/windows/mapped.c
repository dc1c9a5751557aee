/* Transfers whose memory maps the file that they read or write. */
#include "file/sheet.h"
#include "os/windows/win32.h"

#define BYTES (256 * KIB)

static char *map_view(const struct sheet *sheet)
{
    wchar_t *path = win32_path(sheet->path.text);
    HANDLE file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    HANDLE section = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);
    char *view = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0);
    CHECK(view && CloseHandle(section) && CloseHandle(file));
    win32_free(path);
    return view;
}

static void a_view_is_refused_by_its_own_file_alone(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_on_disk(), BYTES, READ_WRITE);
    struct sheet other = sheet_make(rig, path_on_disk(), BYTES, READ_WRITE);
    char *view = map_view(&sheet);
    CHECK_ERROR(gfy_write(sheet.file, view + 64, KIB, 0, rig.stream), GFY_ERROR_ARGUMENT, "maps");
    CHECK_ERROR(gfy_read(sheet.file, view + 64, KIB, 0, rig.stream), GFY_ERROR_ARGUMENT, "maps");
    CHECK_OK(gfy_write(other.file, view, KIB, 64, rig.stream));
    sheet_model_write(&other, sheet.model, KIB, 64);
    rig_wait(rig);
    CHECK_SHEET(&sheet);
    CHECK_SHEET(&other);
    CHECK(UnmapViewOfFile(view));
    sheet_free(&sheet);
    sheet_free(&other);
    rig_close(rig);
}

const struct test_case mapped_cases[] = {
    TEST_WITH(a_view_is_refused_by_its_own_file_alone, .once = true),
    TEST_END,
};
