/* The files of sheets on Windows, by calls that disk.c does not see. */
#include "file/sheet.h"
#include "os/process.h"
#include "os/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <sys/stat.h>

/* No legacy code page has both of these letters. */
struct path path_on_disk(void)
{
    static _Atomic unsigned count;
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/gpuferry t\xc3\xa9st \xe7\x94\xbb %lu-%llx-%u",
             os_process_variable("TEMP"), GetCurrentProcessId(), GetTickCount64(), count++);
    return path;
}

struct path path_in_memory(void)
{
    return path_on_disk();
}

void sheet_evict(const struct sheet *sheet)
{
    (void)sheet;
    disk.direct_bytes = disk.buffered_bytes = 0;
}

void plain_create(struct sheet *sheet)
{
    wchar_t *path = win32_path(sheet->path.text);
    sheet->descriptor = _wopen(path, _O_RDWR | _O_CREAT | _O_EXCL | _O_BINARY, _S_IWRITE);
    win32_free(path);
    CHECK(sheet->descriptor >= 0);
    CHECK_EQUAL(_write(sheet->descriptor, sheet->model, (unsigned)sheet->bytes), sheet->bytes);
}

int64_t plain_read(const struct sheet *sheet, void *to, size_t bytes)
{
    CHECK(_lseek(sheet->descriptor, 0, SEEK_SET) == 0);
    return _read(sheet->descriptor, to, (unsigned)bytes);
}

void plain_remove(const struct sheet *sheet)
{
    wchar_t *path = win32_path(sheet->path.text);
    CHECK(_close(sheet->descriptor) == 0 && DeleteFileW(path));
    win32_free(path);
}
