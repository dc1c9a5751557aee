/* File transfers keep their place in a stream, and hold up no other. */
#include "file/sheet.h"
#include "os/clock.h"
#include "os/thread.h"

#define BYTES (200 * KIB + 1)
#define THREADS 4
#define MANY_STREAMS 100

static void the_file_is_touched_only_when_the_stream_gets_there(void)
{
    struct rig rig = rig_open();
    struct mirror src = mirror_make(BUFFER_PAGEABLE, BYTES);
    struct mirror dst = mirror_make(BUFFER_DEVICE, BYTES);
    struct sheet sheet = sheet_make(rig, path_on_disk(), 0, READ_WRITE);
    struct gate gate = gate_close(rig.stream);
    CHECK_OK(gfy_write(sheet.file, src.buffer.data, BYTES, 5, rig.stream));
    CHECK_OK(gfy_file_sync(sheet.file, rig.stream));
    mirror_scramble(&src);
    CHECK_SHEET(&sheet);
    sheet_model_write(&sheet, src.model, BYTES, 5);
    sheet_read(rig, &sheet, AT(&dst, 0), BYTES, 5);
    CHECK_STATUS(gfy_query(rig.engine, rig.stream), GFY_PENDING);
    CHECK_EQUAL(disk.syncs + disk.buffered_bytes, 0);

    gate_open(gate);
    CU(cuStreamSynchronize, rig.stream);
    CHECK_EQUAL(disk.syncs, 1);
    CHECK_SHEET(&sheet);
    CHECK_MIRROR(&dst);
    sheet_free(&sheet);
    mirror_free(&src);
    mirror_free(&dst);
    rig_close(rig);
}

/* The read takes all four threads that work on files. */
static void a_stalled_disk_holds_up_no_copy(void)
{
    struct rig rig = rig_open();
    struct rig other = rig_with(rig.engine);
    struct mirror read = mirror_make(BUFFER_PAGEABLE, MIB);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, MIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, MIB);
    struct sheet sheet = sheet_make(rig, path_in_memory(), MIB, GFY_FILE_READ);
    disk.stalled = true;
    sheet_read(rig, &sheet, AT(&read, 0), MIB, 0);
    AWAIT(disk.waiting == 4);
    mirror_copy_all(other, &device, &host);
    CU(cuStreamSynchronize, other.stream);
    CHECK_STATUS(gfy_query(rig.engine, rig.stream), GFY_PENDING);
    disk.stalled = false;
    rig_wait(rig);
    CHECK_MIRROR(&device);
    CHECK_MIRROR(&read);
    sheet_free(&sheet);
    mirror_free(&read);
    mirror_free(&host);
    mirror_free(&device);
    CU(cuStreamDestroy, other.stream);
    rig_close(rig);
}

static void closing_waits_for_the_files_transfers_and_no_others(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, BYTES);
    struct mirror other = mirror_make(BUFFER_PAGEABLE, BYTES);
    struct sheet sheet = sheet_make(rig, path_in_memory(), BYTES, GFY_FILE_READ);
    if (gpu_has_kernels())
        gpu_delay(20 * OS_MILLISECOND, rig.stream);
    sheet_read(rig, &sheet, AT(&host, 0), BYTES, 0);
    struct gate gate = gate_close(rig.stream);
    mirror_copy_all(rig, &other, &host);
    sheet_free(&sheet);
    CHECK_MIRROR(&host);
    gate_open(gate);
    rig_wait(rig);
    mirror_free(&host);
    mirror_free(&other);
    rig_close(rig);
}

static void closing_the_engine_finishes_and_closes_its_files(void)
{
    struct rig rig = rig_open();
    struct mirror device = mirror_make(BUFFER_DEVICE, BYTES);
    struct sheet sheet = sheet_make(rig, path_in_memory(), 0, GFY_FILE_WRITE);
    sheet_write(rig, &sheet, AT(&device, 0), BYTES, 0);
    rig_close(rig);
    sheet.file = NULL;
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    mirror_free(&device);
}

static void a_file_outlives_the_streams_that_used_it(void)
{
    struct rig rig = rig_open();
    struct mirror device = mirror_make(BUFFER_DEVICE, MANY_STREAMS * KIB);
    struct sheet sheet = sheet_make(rig, path_in_memory(), device.buffer.bytes, GFY_FILE_READ);
    for (size_t i = 0; i < MANY_STREAMS; i++) {
        struct rig brief = rig_with(rig.engine);
        sheet_read(brief, &sheet, AT(&device, i * KIB), KIB, i * KIB);
        CU(cuStreamDestroy, brief.stream);
    }
    sheet_free(&sheet);
    CHECK_MIRROR(&device);
    mirror_free(&device);
    rig_close(rig);
}

/* Neighbours share pages of the file, and every other round of each thread fails. */
struct sharer {
    struct rig rig;
    CUcontext context;
    gfy_file *file;
    struct buffer device, host;
    uint64_t offset;
};

static void share_file(void *argument)
{
    struct sharer *own = argument;
    CUstream stream = own->rig.stream;
    CU(cuCtxSetCurrent, own->context);
    for (uint64_t round = 0; round < 10; round++) {
        buffer_fill(&own->host, own->offset + round);
        CHECK_OK(gfy_write(own->file, own->host.data, BYTES, own->offset, stream));
        CHECK_OK(gfy_read(own->file, own->device.data, BYTES, own->offset, stream));
        if (round % 2)
            CHECK_OK(gfy_read(own->file, own->host.data, 1, GIB, stream));
        CHECK_STATUS(gfy_wait(own->rig.engine, stream), round % 2 ? GFY_ERROR_IO : GFY_OK);
        CHECK_BUFFER(&own->device, own->offset + round);
    }
}

static void threads_share_a_file(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_on_disk(), 0, READ_WRITE);
    struct sharer sharers[THREADS];
    os_thread *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        sharers[i] = (struct sharer){rig_with(rig.engine),
                                     gpu_use(0),
                                     sheet.file,
                                     buffer_make(BUFFER_DEVICE, BYTES, 0),
                                     buffer_make(BUFFER_PAGEABLE, BYTES, 0),
                                     i * BYTES};
    for (size_t i = 0; i < THREADS; i++)
        CHECK(threads[i] = os_thread_start("sharer", share_file, &sharers[i]));
    for (size_t i = 0; i < THREADS; i++)
        os_thread_join(threads[i]);
    for (size_t i = 0; i < THREADS; i++) {
        buffer_free(&sharers[i].device);
        buffer_free(&sharers[i].host);
        CU(cuStreamDestroy, sharers[i].rig.stream);
    }
    sheet_free(&sheet);
    rig_close(rig);
}

const struct test_case order_cases[] = {
    TEST(the_file_is_touched_only_when_the_stream_gets_there),
    TEST_WITH(a_stalled_disk_holds_up_no_copy, .needs_waits = true, .once = true),
    TEST(closing_waits_for_the_files_transfers_and_no_others),
    TEST(closing_the_engine_finishes_and_closes_its_files),
    TEST(a_file_outlives_the_streams_that_used_it),
    TEST(threads_share_a_file),
    TEST_END,
};
