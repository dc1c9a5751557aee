/* Opening and adopting files, and what is refused at the call. */
#include "file/sheet.h"

#include <fcntl.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

static void check_refused(gfy_engine *engine, const char *path, unsigned flags, const char *cause)
{
    gfy_file *file = (gfy_file *)engine;
    CHECK_ERROR(gfy_file_open(engine, path, flags, &file), GFY_ERROR_IO, cause);
    CHECK_CONTAINS(gfy_last_error(), path);
    CHECK(!file);
}

static void what_is_no_file_is_refused_by_path_and_cause(void)
{
    gfy_engine *engine = engine_open();
    struct path path = path_in_memory();
    check_refused(engine, path.text, GFY_FILE_READ, "No such file");
    check_refused(engine, "", GFY_FILE_READ, "an empty path");
    CHECK(mkdir(path.text, 0700) == 0);
    check_refused(engine, path.text, GFY_FILE_READ, "directory");
    CHECK(rmdir(path.text) == 0 && mkfifo(path.text, 0600) == 0);
    check_refused(engine, path.text, GFY_FILE_READ, "pipe");
    check_refused(engine, path.text, GFY_FILE_WRITE, "pipe");
    CHECK(unlink(path.text) == 0);

    char long_path[5000] = {0};
    memset(long_path, 'x', sizeof long_path - 1);
    gfy_file *file;
    CHECK_ERROR(gfy_file_open(engine, long_path, GFY_FILE_READ, &file), GFY_ERROR_IO, "too long");
    CHECK_OK(gfy_close(engine));
}

static void a_file_without_permission_is_refused(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 10, GFY_FILE_READ);
    CHECK(fchmod(sheet.descriptor, 0) == 0);
    /* This changes only the calling thread, and for any user but root nothing. */
    int user = setfsuid(NOBODY);
    check_refused(rig.engine, sheet.path.text, GFY_FILE_READ, "Permission denied");
    setfsuid((uid_t)user);
    sheet_free(&sheet);
    rig_close(rig);
}

static void flags_work_as_in_open(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 10, GFY_FILE_WRITE | GFY_FILE_CREATE);
    const char *path = sheet.path.text;
    unsigned afresh = GFY_FILE_WRITE | GFY_FILE_CREATE | GFY_FILE_TRUNCATE;
    gfy_file *file;
    check_refused(rig.engine, path, afresh | GFY_FILE_EXCLUSIVE, "exists");
    const unsigned senseless[] = {0, GFY_FILE_READ | GFY_FILE_TRUNCATE,
                                  GFY_FILE_WRITE | GFY_FILE_EXCLUSIVE, afresh | 1U << 20};
    for (size_t i = 0; i < COUNT_OF(senseless); i++)
        CHECK_STATUS(gfy_file_open(rig.engine, path, senseless[i], &file), GFY_ERROR_ARGUMENT);
    CHECK_SHEET(&sheet);

    CHECK_OK(gfy_file_open(rig.engine, path, afresh, &file));
    sheet.bytes = 0;
    CHECK_SHEET(&sheet);
    CHECK(unlink(path) == 0);
    CHECK_OK(gfy_file_open(rig.engine, path, afresh | GFY_FILE_EXCLUSIVE, &file));
    sheet_free(&sheet);
    rig_close(rig);
}

static void an_adopted_descriptor_is_left_as_it_was(void)
{
    struct rig rig = rig_open();
    struct mirror mirror = mirror_make(BUFFER_DEVICE, 50 * KIB);
    const int modes[] = {O_RDWR, O_RDWR | O_APPEND, O_RDWR | O_DIRECT};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct sheet sheet = sheet_make(rig, path_on_disk(), 60 * KIB, GFY_FILE_READ);
        int descriptor = open(sheet.path.text, modes[i] | O_CLOEXEC);
        if (descriptor < 0) /* the disk has no direct I/O */
            descriptor = open(sheet.path.text, O_RDWR | O_CLOEXEC);
        int mode = fcntl(descriptor, F_GETFL);
        CHECK_OK(gfy_file_close(sheet.file));
        CHECK_OK(gfy_file_adopt(rig.engine, descriptor, READ_WRITE, &sheet.file));
        sheet_write(rig, &sheet, AT(&mirror, 1), 40 * KIB + 1, 33);
        rig_wait(rig);
        CHECK_EQUAL(fcntl(descriptor, F_GETFL), mode);
        CHECK_EQUAL(lseek(descriptor, 0, SEEK_CUR), 0);
        CHECK(close(descriptor) == 0);
        sheet_read(rig, &sheet, AT(&mirror, 0), 45 * KIB, 7);
        rig_wait(rig);
        CHECK_MIRROR(&mirror);
        CHECK_SHEET(&sheet);
        sheet_free(&sheet);
    }
    mirror_free(&mirror);
    rig_close(rig);
}

static void an_unfit_descriptor_is_refused(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 10, GFY_FILE_READ);
    int reading = open(sheet.path.text, O_RDONLY | O_CLOEXEC);
    int ends[2];
    gfy_file *file;
    CHECK(reading >= 0 && pipe2(ends, O_CLOEXEC) == 0);
    CHECK_ERROR(gfy_file_adopt(rig.engine, -1, GFY_FILE_READ, &file), GFY_ERROR_IO, "-1");
    CHECK_ERROR(gfy_file_adopt(rig.engine, ends[0], GFY_FILE_READ, &file), GFY_ERROR_IO, "pipe");
    CHECK_ERROR(gfy_file_adopt(rig.engine, reading, READ_WRITE, &file), GFY_ERROR_IO, "access");
    CHECK_STATUS(
        gfy_file_adopt(rig.engine, sheet.descriptor, READ_WRITE | GFY_FILE_TRUNCATE, &file),
        GFY_ERROR_ARGUMENT);
    CHECK(close(reading) == 0 && close(ends[0]) == 0 && close(ends[1]) == 0);
    sheet_free(&sheet);
    rig_close(rig);
}

static void bad_arguments_queue_nothing(void)
{
    struct rig rig = rig_open();
    struct mirror mirror = mirror_make(BUFFER_DEVICE, KIB);
    struct sheet sheet = sheet_make(rig, path_in_memory(), KIB, READ_WRITE);
    gfy_file *file = sheet.file;
    uint8_t *data = mirror.buffer.data;
    const gfy_status refused = GFY_ERROR_ARGUMENT;
    CHECK_ERROR(gfy_read(NULL, data, 1, 0, rig.stream), refused, "file is NULL");
    CHECK_ERROR(gfy_read(file, NULL, 1, 0, rig.stream), refused, "dst is NULL");
    CHECK_ERROR(gfy_write(file, data, GIB, 0, rig.stream), refused, "past the end of its alloc");
    CHECK_ERROR(gfy_write(file, data, SIZE_MAX, 0, rig.stream), refused, "negative");
    CHECK_ERROR(gfy_write(file, data, 1, UINT64_MAX, rig.stream), refused, "negative");
    CHECK_ERROR(gfy_write(file, data, 2, INT64_MAX - 1, rig.stream), refused, "largest");
    const gfy_write_piece pieces[] = {{data, KIB, 0}, {NULL, 0, 0}, {NULL, 1, 0}};
    CHECK_ERROR(gfy_write_batch(file, pieces, 3, rig.stream), refused, "piece 2: src is NULL");
    CHECK_ERROR(gfy_write_batch(file, pieces, GFY_MOST_PIECES + 1, rig.stream), refused, "at most");
    CHECK_ERROR(gfy_read_batch(file, NULL, 1, rig.stream), refused, "pieces is NULL");
    CHECK_ERROR(gfy_file_size(file, NULL), refused, "bytes is NULL");
    CHECK_ERROR(gfy_file_open(rig.engine, NULL, GFY_FILE_READ, &file), refused, "path is NULL");

    CHECK_OK(gfy_file_open(rig.engine, sheet.path.text, GFY_FILE_READ, &file));
    CHECK_ERROR(gfy_write(file, data, 1, 0, rig.stream), refused, "without GFY_FILE_WRITE");
    CHECK_OK(gfy_file_open(rig.engine, sheet.path.text, GFY_FILE_WRITE, &file));
    CHECK_ERROR(gfy_read(file, data, 1, 0, rig.stream), refused, sheet.path.text);

    CHECK_OK(gfy_write(sheet.file, NULL, 0, GIB, rig.stream));
    CHECK_OK(gfy_read(sheet.file, NULL, 0, GIB, rig.stream));
    CHECK_OK(gfy_write_batch(sheet.file, &pieces[1], 1, rig.stream));
    CHECK_OK(gfy_read_batch(sheet.file, NULL, 0, rig.stream));
    rig_wait(rig);
    CHECK_MIRROR(&mirror);
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    mirror_free(&mirror);
    rig_close(rig);
}

static void a_capturing_stream_is_refused_and_left_intact(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 1, READ_WRITE);
    char byte;
    CUgraph graph;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_ERROR(gfy_read(sheet.file, &byte, 1, 0, rig.stream), GFY_ERROR_UNSUPPORTED, "graph");
    CHECK_ERROR(gfy_file_sync(sheet.file, rig.stream), GFY_ERROR_UNSUPPORTED, "graph");
    CHECK_OK(gfy_read(sheet.file, &byte, 1, 0, gpu_fixture_stream()));
    sheet_free(&sheet);
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphDestroy, graph);
    rig_close(rig);
}

static void a_child_process_cannot_use_the_file(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 1, READ_WRITE);
    pid_t child = fork();
    if (child == 0)
        _exit(gfy_write(sheet.file, "x", 1, 1, NULL) != GFY_ERROR_FORKED ||
              gfy_file_close(sheet.file) != GFY_ERROR_FORKED);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    sheet_free(&sheet);
    rig_close(rig);
}

const struct test_case opening_cases[] = {
    TEST_WITH(what_is_no_file_is_refused_by_path_and_cause, .once = true),
    TEST_WITH(a_file_without_permission_is_refused, .once = true),
    TEST_WITH(flags_work_as_in_open, .once = true),
    TEST_WITH(an_adopted_descriptor_is_left_as_it_was, .once = true),
    TEST_WITH(an_unfit_descriptor_is_refused, .once = true),
    TEST_WITH(bad_arguments_queue_nothing, .once = true),
    TEST_WITH(a_capturing_stream_is_refused_and_left_intact, .once = true),
    TEST_WITH(a_child_process_cannot_use_the_file, .once = true),
    TEST_END,
};
