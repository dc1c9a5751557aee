/* A sheet: a file beside a model of what it should hold, as a mirror is for memory. */
#ifndef FILE_SHEET_H
#define FILE_SHEET_H

#include "file/cases.h"
#include "file/disk.h"
#include "support/mirror.h"

/* A little more than the least that goes by direct I/O. */
#define LARGE_BYTES (4 * MIB + 100 * KIB + 123)
#define READ_WRITE (GFY_FILE_READ | GFY_FILE_WRITE)

struct path {
    char text[512];
};

/* A name that nothing has yet, on a disk or on tmpfs. */
struct path path_on_disk(void);
struct path path_in_memory(void);

struct sheet {
    struct path path;
    int descriptor;
    gfy_file *file;
    uint8_t *model;
    size_t bytes;
};

/* Holds a fresh pattern, and is cached. Also makes the disk honest and zeroes its counts. */
struct sheet sheet_make(struct rig rig, struct path path, size_t bytes, unsigned flags);
/* Closes `file` unless that is NULL, and removes the file. */
void sheet_free(struct sheet *sheet);
/* Drops it from the page cache, and zeroes the disk's counts. */
void sheet_evict(const struct sheet *sheet);
/* Skips the case where the disk has no direct I/O. */
void sheet_require_direct(void);

/* These queue a transfer, and make it in the models. A write may extend the file. */
void sheet_read(struct rig rig, struct sheet *sheet, struct spot dst, size_t bytes, size_t offset);
void sheet_write(struct rig rig, struct sheet *sheet, struct spot src, size_t bytes, size_t offset);
void sheet_model_write(struct sheet *sheet, const uint8_t *src, size_t bytes, size_t offset);

/* What the above need of each system. plain_read reads from the start. */
void plain_create(struct sheet *sheet);
int64_t plain_read(const struct sheet *sheet, void *to, size_t bytes);
void plain_remove(const struct sheet *sheet);

#define CHECK_SHEET(sheet) sheet_check(TEST_HERE, #sheet, sheet)
void sheet_check(struct test_place place, const char *text, const struct sheet *sheet);

#endif
