/* Paths, flags and handles on Windows. */
#include "file/sheet.h"
#include "os/file.h"
#include "os/process.h"
#include "os/windows/win32.h"

#include <io.h>
#include <stdio.h>
#include <string.h>

#define CHECK_REFUSED(path, flags, words)                                                          \
    CHECK_ERROR(gfy_file_open(rig.engine, path, flags, &file), GFY_ERROR_IO, words)

static uint64_t size_when_opened(struct rig rig, const char *path, unsigned flags)
{
    gfy_file *file = NULL;
    uint64_t bytes = UINT64_MAX;
    CHECK_OK(gfy_file_open(rig.engine, path, flags, &file));
    CHECK_OK(gfy_file_size(file, &bytes));
    CHECK_OK(gfy_file_close(file));
    return bytes;
}

static void the_flags_mean_what_they_do_on_posix(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_on_disk(), 100, GFY_FILE_READ);
    const unsigned create = GFY_FILE_WRITE | GFY_FILE_CREATE;
    gfy_file *file = NULL;
    CHECK_REFUSED(sheet.path.text, create | GFY_FILE_EXCLUSIVE, sheet.path.text);
    CHECK_EQUAL(size_when_opened(rig, sheet.path.text, create), 100);
    CHECK_SHEET(&sheet);
    CHECK_EQUAL(size_when_opened(rig, sheet.path.text, GFY_FILE_WRITE | GFY_FILE_TRUNCATE), 0);
    sheet_free(&sheet);
    CHECK_REFUSED(sheet.path.text, GFY_FILE_WRITE, os_error_describe(ERROR_FILE_NOT_FOUND).text);
    CHECK_EQUAL(size_when_opened(rig, sheet.path.text, create | GFY_FILE_EXCLUSIVE), 0);
    CHECK_EQUAL(os_file_remove(sheet.path.text), 0);
    rig_close(rig);
}

static void what_is_no_file_is_refused_by_name(void)
{
    struct rig rig = rig_open();
    gfy_file *file = NULL;
    CHECK_REFUSED(os_process_variable("TEMP"), GFY_FILE_READ, "it is a directory");
    CHECK_REFUSED("\\\\.\\pipe\\gpuferry-test", GFY_FILE_READ, "it is a pipe");
    CHECK_REFUSED("NUL", GFY_FILE_WRITE, "only files are served");
    CHECK_REFUSED("caf\xe9", GFY_FILE_WRITE | GFY_FILE_CREATE, "not UTF-8");
    rig_close(rig);
}

static void a_path_may_be_longer_than_max_path(void)
{
    struct rig rig = rig_open();
    struct path folder = path_on_disk();
    char path[1024];
    wchar_t *wide_folder = win32_path(folder.text);
    CHECK(CreateDirectoryW(wide_folder, NULL));
    snprintf(path, sizeof path, "%s/./%0250d", folder.text, 7);
    CHECK_EQUAL(size_when_opened(rig, path, GFY_FILE_WRITE | GFY_FILE_CREATE), 0);
    CHECK(!RemoveDirectoryW(wide_folder));
    CHECK(!os_file_remove(path) && RemoveDirectoryW(wide_folder));
    win32_free(wide_folder);
    rig_close(rig);
}

static void an_adopted_handle_keeps_its_position(void)
{
    struct rig rig = rig_open();
    struct mirror mirror = mirror_make(BUFFER_DEVICE, LARGE_BYTES);
    struct sheet sheet = sheet_make(rig, path_on_disk(), LARGE_BYTES, GFY_FILE_READ);
    CHECK_OK(gfy_file_close(sheet.file));
    CHECK_EQUAL(_lseek(sheet.descriptor, 77, SEEK_SET), 77);
    CHECK_OK(gfy_file_adopt(rig.engine, _get_osfhandle(sheet.descriptor), READ_WRITE, &sheet.file));
    sheet_write(rig, &sheet, AT(&mirror, 1), MIB, 5);
    sheet_read(rig, &sheet, AT(&mirror, 0), LARGE_BYTES, 0);
    rig_wait(rig);
    CHECK_EQUAL(_tell(sheet.descriptor), 77);
    CHECK_MIRROR(&mirror);
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    mirror_free(&mirror);
    rig_close(rig);
}

static void check_not_adopted(struct rig rig, HANDLE handle, unsigned flags, const char *words)
{
    gfy_file *file = NULL;
    CHECK(gfy_file_adopt(rig.engine, (intptr_t)handle, flags, &file) != GFY_OK);
    CHECK_CONTAINS(gfy_last_error(), words);
}

static void a_handle_that_cannot_serve_is_refused_and_stays_open(void)
{
    struct rig rig = rig_open();
    wchar_t *path = win32_path(path_on_disk().text);
    HANDLE unshared = CreateFileW(path, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
    HANDLE ends[2];
    CHECK(unshared != INVALID_HANDLE_VALUE && CreatePipe(&ends[0], &ends[1], NULL, 0));
    check_not_adopted(rig, unshared, GFY_FILE_READ, "not opened for the access");
    check_not_adopted(rig, unshared, GFY_FILE_WRITE, "FILE_SHARE_WRITE");
    check_not_adopted(rig, ends[0], GFY_FILE_READ, "it is a pipe");
    CHECK(CloseHandle(unshared) && CloseHandle(ends[0]) && CloseHandle(ends[1]));
    check_not_adopted(rig, NULL, GFY_FILE_READ, os_error_describe(ERROR_INVALID_HANDLE).text);
    CHECK(DeleteFileW(path));
    win32_free(path);
    rig_close(rig);
}

const struct test_case opening_cases[] = {
    TEST_WITH(the_flags_mean_what_they_do_on_posix, .once = true),
    TEST_WITH(what_is_no_file_is_refused_by_name, .once = true),
    TEST_WITH(a_path_may_be_longer_than_max_path, .once = true),
    TEST_WITH(an_adopted_handle_keeps_its_position, .once = true),
    TEST_WITH(a_handle_that_cannot_serve_is_refused_and_stays_open, .once = true),
    TEST_END,
};
