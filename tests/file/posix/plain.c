/* The files of sheets on Linux, by calls that disk.c does not see. */
#include "file/sheet.h"
#include "os/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static struct path path_in(const char *folder)
{
    static _Atomic unsigned count;
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/gpuferry t\xc3\xa9st %d-%llx-%u",
             access(folder, W_OK) == 0 ? folder : ".", (int)getpid(),
             (unsigned long long)os_clock_ns(), count++);
    return path;
}

struct path path_on_disk(void)
{
    return path_in("/var/tmp");
}

struct path path_in_memory(void)
{
    return path_in("/dev/shm");
}

void sheet_evict(const struct sheet *sheet)
{
    CHECK(fsync(sheet->descriptor) == 0);
    CHECK(posix_fadvise(sheet->descriptor, 0, 0, POSIX_FADV_DONTNEED) == 0);
    disk.direct_bytes = disk.buffered_bytes = 0;
}

void plain_create(struct sheet *sheet)
{
    sheet->descriptor = open(sheet->path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    CHECK(sheet->descriptor >= 0);
    CHECK_EQUAL(write(sheet->descriptor, sheet->model, sheet->bytes), sheet->bytes);
}

int64_t plain_read(const struct sheet *sheet, void *to, size_t bytes)
{
    CHECK(lseek(sheet->descriptor, 0, SEEK_SET) == 0);
    return read(sheet->descriptor, to, bytes);
}

void plain_remove(const struct sheet *sheet)
{
    CHECK(close(sheet->descriptor) == 0 && unlink(sheet->path.text) == 0);
}
