/* What goes wrong after the call is reported once, with its path and cause, and spreads no further.
 */
#include "file/sheet.h"
#include "os/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define BYTES (600 * KIB + 5)

struct scene {
    struct rig rig;
    struct mirror mirror;
    struct sheet sheet;
    uint8_t *data;
};

static struct scene scene_open(enum buffer_kind kind, size_t bytes)
{
    struct scene scene = {.rig = rig_open(), .mirror = mirror_make(kind, bytes)};
    scene.sheet = sheet_make(scene.rig, path_on_disk(), bytes, READ_WRITE);
    scene.data = scene.mirror.buffer.data;
    return scene;
}

static void scene_close(struct scene *scene)
{
    sheet_free(&scene->sheet);
    mirror_free(&scene->mirror);
    rig_close(scene->rig);
}

static void check_reported_once(const struct scene *scene, const char *cause)
{
    struct rig rig = scene->rig;
    CU(cuStreamSynchronize, rig.stream);
    CHECK_ERROR(gfy_query(rig.engine, rig.stream), GFY_ERROR_IO, cause);
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO, cause);
    CHECK_CONTAINS(gfy_last_error(), scene->sheet.path.text);
    rig_wait(rig);
}

/* The file shrinks after the call, and the ring holds its old bytes. */
static void read_past_end(enum buffer_kind kind, size_t bytes, bool as_batch)
{
    struct scene scene = scene_open(kind, bytes);
    sheet_read(scene.rig, &scene.sheet, AT(&scene.mirror, 0), bytes, 0);
    rig_wait(scene.rig);
    size_t left = bytes / 3;
    struct gate gate = gate_close(scene.rig.stream);
    const gfy_read_piece pieces[] = {{scene.data + 9, bytes - 19, 10}, {scene.data, 9, 1}};
    CHECK_OK(as_batch ? gfy_read_batch(scene.sheet.file, pieces, 2, scene.rig.stream)
                      : gfy_read(scene.sheet.file, scene.data, bytes - 10, 1, scene.rig.stream));
    CHECK(ftruncate(scene.sheet.descriptor, (off_t)left) == 0);
    sheet_evict(&scene.sheet);
    gate_open(gate);
    check_reported_once(&scene, "past the end of the file");
    memset(scene.mirror.model, 0, bytes - 10);
    memcpy(scene.mirror.model, scene.sheet.model + 1, left - 1);
    CHECK_MIRROR(&scene.mirror);
    scene_close(&scene);
}

static void a_shrunken_file_gives_what_is_left_and_then_zeros(void)
{
    for (int i = 0; i < 8; i++)
        read_past_end(i & 1 ? BUFFER_DEVICE : BUFFER_PAGEABLE, i & 2 ? LARGE_BYTES : BYTES, i & 4);
}

static void a_failing_disk_gives_zeros_and_its_error(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, BYTES);
    disk.read_error = EIO;
    CHECK_OK(gfy_read(scene.sheet.file, scene.data + 1, BYTES - 2, 0, scene.rig.stream));
    check_reported_once(&scene, "Input/output error");
    memset(scene.mirror.model + 1, 0, BYTES - 2);
    CHECK_MIRROR(&scene.mirror);

    disk_reset();
    sheet_read(scene.rig, &scene.sheet, AT(&scene.mirror, 0), BYTES, 0);
    rig_wait(scene.rig);
    CHECK_MIRROR(&scene.mirror);
    scene_close(&scene);
}

static void a_full_disk_changes_nothing_outside_the_range(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, LARGE_BYTES);
    struct sheet *sheet = &scene.sheet;
    sheet_evict(sheet);
    disk.bad_offset = 2 * MIB;
    disk.write_error = ENOSPC;
    CHECK_OK(gfy_write(sheet->file, scene.data, LARGE_BYTES - 20, 10, scene.rig.stream));
    CHECK_OK(gfy_file_sync(sheet->file, scene.rig.stream));
    check_reported_once(&scene, "No space left");
    CHECK_EQUAL(disk.syncs, 0);

    disk_reset();
    sheet_write(scene.rig, sheet, AT(&scene.mirror, 0), 2 * MIB - 10, 10);
    rig_wait(scene.rig);
    CHECK_SHEET(sheet);
    scene_close(&scene);
}

static void a_failed_flush_is_reported(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, 1);
    disk.sync_error = EIO;
    CHECK_OK(gfy_file_sync(scene.sheet.file, scene.rig.stream));
    check_reported_once(&scene, "cannot flush");
    scene_close(&scene);
}

/* gfy_wait lends this thread, which does not block SIGXFSZ, to the writes. */
static void the_limit_on_file_size_raises_no_signal(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, LARGE_BYTES);
    struct rlimit limit = {LARGE_BYTES + 1, LARGE_BYTES + 1};
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    for (size_t i = 0; i < 20; i++) {
        CHECK_OK(gfy_write(scene.sheet.file, scene.data, i % 2 ? LARGE_BYTES : 2, LARGE_BYTES,
                           scene.rig.stream));
        CHECK_ERROR(gfy_wait(scene.rig.engine, scene.rig.stream), GFY_ERROR_IO, "too large");
    }
    scene_close(&scene);
}

static void a_small_memlock_limit_is_enough(void)
{
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 * KIB, 64 * KIB}) == 0);
    struct scene scene = scene_open(BUFFER_DEVICE, LARGE_BYTES);
    sheet_evict(&scene.sheet);
    sheet_read(scene.rig, &scene.sheet, AT(&scene.mirror, 0), LARGE_BYTES, 0);
    sheet_write(scene.rig, &scene.sheet, AT(&scene.mirror, 0), LARGE_BYTES, 1);
    rig_wait(scene.rig);
    CHECK_MIRROR(&scene.mirror);
    CHECK_SHEET(&scene.sheet);
    scene_close(&scene);
}

static void memory_that_is_not_there_raises_no_signal(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    void *closed = os_pages_map(BYTES, OS_PAGES_NO_ACCESS, -1);
    CHECK_OK(gfy_read(scene.sheet.file, closed, BYTES, 0, scene.rig.stream));
    check_reported_once(&scene, "Is the memory mapped");
    os_pages_unmap(closed, BYTES);
    scene_close(&scene);
}

/* A read fails, and a write of its zeros to another file follows. */
static struct sheet queue_failed_relay(struct scene *scene)
{
    struct sheet target = sheet_make(scene->rig, path_in_memory(), BYTES, GFY_FILE_WRITE);
    CHECK_OK(gfy_read(scene->sheet.file, scene->data, BYTES, 1, scene->rig.stream));
    CHECK_OK(gfy_write(target.file, scene->data, BYTES, 0, scene->rig.stream));
    memcpy(scene->mirror.model, scene->sheet.model + 1, BYTES - 1);
    scene->mirror.model[BYTES - 1] = 0;
    return target;
}

static void writes_are_skipped_until_the_failure_is_reported(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, BYTES);
    struct rig other = rig_with(scene.rig.engine);
    struct sheet target = queue_failed_relay(&scene);
    CU(cuStreamSynchronize, scene.rig.stream);
    sheet_write(other, &target, AT(&scene.mirror, 0), 10, 0);
    rig_wait(other);
    CHECK_OK(gfy_write(target.file, scene.data, 10, BYTES, scene.rig.stream));
    check_reported_once(&scene, "past the end");
    CHECK_SHEET(&target);

    sheet_write(scene.rig, &target, AT(&scene.mirror, 0), BYTES, 0);
    rig_wait(scene.rig);
    CHECK_SHEET(&target);
    CU(cuStreamDestroy, other.stream);
    sheet_free(&target);
    scene_close(&scene);
}

static void closing_reports_the_files_own_failure(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, BYTES);
    struct sheet target = queue_failed_relay(&scene);
    CHECK_ERROR(gfy_file_close(target.file), GFY_ERROR_IO, "skipped");
    CHECK_CONTAINS(gfy_last_error(), target.path.text);
    CHECK_ERROR(gfy_file_close(scene.sheet.file), GFY_ERROR_IO, "past the end");
    target.file = scene.sheet.file = NULL;
    rig_wait(scene.rig);
    CHECK_SHEET(&target);
    sheet_free(&target);
    scene_close(&scene);
}

static void a_write_queued_before_the_report_stays_skipped(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, BYTES);
    struct sheet target = sheet_make(scene.rig, path_in_memory(), BYTES, GFY_FILE_WRITE);
    CHECK_OK(gfy_read(scene.sheet.file, scene.data, BYTES, 1, scene.rig.stream));
    struct gate gate = gate_close(scene.rig.stream);
    CHECK_OK(gfy_write(target.file, scene.data, BYTES, 0, scene.rig.stream));
    CHECK_ERROR(gfy_file_close(scene.sheet.file), GFY_ERROR_IO, "past the end");
    scene.sheet.file = NULL;
    gate_open(gate);
    CHECK_ERROR(gfy_wait(scene.rig.engine, scene.rig.stream), GFY_ERROR_IO, "skipped");
    CHECK_SHEET(&target);
    sheet_free(&target);
    scene_close(&scene);
}

/* With so many, the records of finished streams are given to new ones. */
static void a_failure_stays_with_its_stream_while_many_others_come_and_go(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, 2);
    CHECK_OK(gfy_read(scene.sheet.file, scene.data, 1, 2, scene.rig.stream));
    CU(cuStreamSynchronize, scene.rig.stream);
    for (int turn = 0; turn < 200; turn++) {
        struct rig other = rig_with(scene.rig.engine);
        CHECK_OK(gfy_copy(other.engine, scene.data, scene.data + 1, 1, other.stream));
        rig_wait(other);
        CU(cuStreamDestroy, other.stream);
    }
    check_reported_once(&scene, "past the end");
    scene_close(&scene);
}

static void closing_the_engine_reports_what_is_left(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, 1);
    CHECK_OK(gfy_read(scene.sheet.file, scene.data, 1, 1, scene.rig.stream));
    CHECK_ERROR(gfy_close(scene.rig.engine), GFY_ERROR_IO, scene.sheet.path.text);
    scene.rig.engine = NULL;
    scene.sheet.file = NULL;
    scene_close(&scene);
}

static void a_gpu_fault_writes_nothing_and_closing_says_so(void)
{
    struct scene scene = scene_open(BUFFER_DEVICE, BYTES);
    struct gate gate = gate_close(scene.rig.stream);
    gpu_fault(scene.rig.stream);
    CHECK_OK(gfy_write(scene.sheet.file, scene.data, BYTES, 0, scene.rig.stream));
    gate_open(gate);
    CHECK_STATUS(gfy_file_close(scene.sheet.file), GFY_ERROR_GPU_FAULT);
    scene.sheet.file = NULL;
    CHECK_SHEET(&scene.sheet);
    CHECK_STATUS(gfy_close(scene.rig.engine), GFY_ERROR_GPU_FAULT);
    sheet_free(&scene.sheet);
    free(scene.mirror.model);
}

static void a_file_survives_a_device_reset(void)
{
    struct rig rig = {engine_open(), NULL};
    struct sheet sheet = sheet_make(rig, path_in_memory(), 2, GFY_FILE_READ);
    uint8_t bytes[2] = {0};
    CHECK_OK(gfy_read(sheet.file, &bytes[0], 1, 0, NULL));
    rig_wait(rig);
    CUcontext context;
    CU(cuDevicePrimaryCtxReset, 0);
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    CHECK_OK(gfy_read(sheet.file, &bytes[1], 1, 1, NULL));
    rig_wait(rig);
    CHECK_BYTES(bytes, sheet.model, 2);
    sheet_free(&sheet);
    CHECK_OK(gfy_close(rig.engine));
}

const struct test_case fault_cases[] = {
    TEST(a_shrunken_file_gives_what_is_left_and_then_zeros),
    TEST(a_failing_disk_gives_zeros_and_its_error),
    TEST(a_full_disk_changes_nothing_outside_the_range),
    TEST(a_failed_flush_is_reported),
    TEST_WITH(the_limit_on_file_size_raises_no_signal, .isolated = true),
    TEST_WITH(a_small_memlock_limit_is_enough, .isolated = true),
    TEST(memory_that_is_not_there_raises_no_signal),
    TEST(writes_are_skipped_until_the_failure_is_reported),
    TEST(closing_reports_the_files_own_failure),
    TEST(a_write_queued_before_the_report_stays_skipped),
    TEST_WITH(a_failure_stays_with_its_stream_while_many_others_come_and_go, .once = true),
    TEST(closing_the_engine_reports_what_is_left),
    TEST_WITH(a_gpu_fault_writes_nothing_and_closing_says_so, .isolated = true),
    TEST_WITH(a_file_survives_a_device_reset, .isolated = true),
    TEST_END,
};
