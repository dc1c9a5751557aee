/* Every byte arrives, at any offset and length, by the route that suits it. */
#include "file/sheet.h"
#include "os/file.h"
#include "os/pages.h"

#include <errno.h>
#include <string.h>

#define SHEET_BYTES (5 * MIB + 777)
#define MAX_PIECES 200
/* Gives slots that are large enough for a batch's direct I/O, whatever the size of a page. */
#define ROOMY_STAGING_BYTES (40 * MIB)

/* Half of all places are aligned, since direct I/O treats those differently. */
static size_t random_place(size_t most)
{
    size_t place = test_random_below(most + 1);
    return test_random_below(2) ? place : place - place % (4 * KIB);
}

static void every_kind_of_memory_is_read_and_written(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 300 * KIB, READ_WRITE);
    for (enum buffer_kind kind = 0; kind < BUFFER_KINDS; kind++) {
        struct mirror mirror = mirror_make(kind, 280 * KIB);
        sheet_write(rig, &sheet, AT(&mirror, 3), 270 * KIB + 1, 5 + kind);
        sheet_read(rig, &sheet, AT(&mirror, 17), 275 * KIB, 1001);
        rig_wait(rig);
        CHECK_MIRROR(&mirror);
        CHECK_SHEET(&sheet);
        mirror_free(&mirror);
    }
    sheet_free(&sheet);
    rig_close(rig);
}

static void random_range(struct rig rig, struct sheet *sheet, struct mirror *mirror)
{
    size_t bytes = test_random_below(3) ? random_size(MIB) : 4 * MIB + test_random_below(MIB);
    struct spot spot = AT(mirror, random_place(mirror->buffer.bytes - bytes));
    if (test_random_below(2))
        sheet_read(rig, sheet, spot, bytes, random_place(sheet->bytes - bytes));
    else
        sheet_write(rig, sheet, spot, bytes, random_place(sheet->bytes - bytes + 20 * KIB));
}

/* The pieces are apart both in memory and in the file, and then shuffled. */
static size_t draw_pieces(gfy_read_piece *pieces, struct mirror **owners, struct mirror *mirrors,
                          size_t mirror_count)
{
    size_t max_bytes = test_random_below(2) ? 20 * KIB : 2 * MIB;
    size_t count = 0;
    for (size_t at = 0; count < MAX_PIECES; count++) {
        size_t bytes = test_random_below(8) ? random_size(max_bytes) : 0;
        size_t offset = at + test_random_below(2) * test_random_below(100);
        size_t place = at + test_random_below(2) * test_random_below(100);
        at = size_max(offset, place) + bytes;
        if (at > SHEET_BYTES)
            break;
        size_t other = test_random_below(count + 1);
        pieces[count] = pieces[other];
        owners[count] = owners[other];
        owners[other] = &mirrors[test_random_below(mirror_count)];
        pieces[other] = (gfy_read_piece){owners[other]->buffer.data + place, bytes, offset};
    }
    return count;
}

static void random_batch(struct rig rig, struct sheet *sheet, struct mirror *mirrors, size_t count)
{
    gfy_read_piece reads[MAX_PIECES] = {0};
    gfy_write_piece writes[MAX_PIECES];
    struct mirror *owners[MAX_PIECES] = {0};
    size_t pieces = draw_pieces(reads, owners, mirrors, count);
    bool writing = test_random_below(2);
    for (size_t i = 0; i < pieces; i++) {
        uint8_t *model = owners[i]->model + ((uint8_t *)reads[i].dst - owners[i]->buffer.data);
        writes[i] = (gfy_write_piece){reads[i].dst, reads[i].bytes, reads[i].offset};
        if (writing)
            sheet_model_write(sheet, model, reads[i].bytes, reads[i].offset);
        else
            memcpy(model, sheet->model + reads[i].offset, reads[i].bytes);
    }
    test_note("a batch of %zu %s", pieces, writing ? "writes" : "reads");
    CHECK_OK(writing ? gfy_write_batch(sheet->file, writes, pieces, rig.stream)
                     : gfy_read_batch(sheet->file, reads, pieces, rig.stream));
}

static void run_against_model(struct rig rig, struct path path, struct mirror *mirrors,
                              size_t count, bool fickle)
{
    struct sheet sheet = sheet_make(rig, path, SHEET_BYTES, READ_WRITE);
    disk.fickle = fickle;
    for (size_t round = 0; round < test_scale(8, 8, 2); round++) {
        if (round % 4)
            sheet_evict(&sheet);
        for (int i = 0; i < 4; i++) {
            if (test_random_below(2))
                random_range(rig, &sheet, &mirrors[test_random_below(count)]);
            else
                random_batch(rig, &sheet, mirrors, count);
        }
        rig_wait(rig);
        CHECK_SHEET(&sheet);
        for (size_t i = 0; i < count; i++)
            CHECK_MIRROR(&mirrors[i]);
    }
    for (size_t i = 0; i < count; i++)
        mirror_free(&mirrors[i]);
    sheet_free(&sheet);
    rig_close(rig);
}

static void run_on(struct path path, size_t staging_bytes, bool fickle)
{
    struct mirror mirrors[] = {mirror_make(BUFFER_DEVICE, SHEET_BYTES),
                               mirror_make(BUFFER_PAGEABLE, SHEET_BYTES)};
    struct rig rig = rig_with(engine_open_with(staging_bytes, 3));
    run_against_model(rig, path, mirrors, COUNT_OF(mirrors), fickle);
}

static void random_ranges_on_a_disk_match_the_model(void)
{
    run_on(path_on_disk(), ENGINE_STAGING_BYTES, false);
}

static void random_ranges_on_tmpfs_match_the_model(void)
{
    run_on(path_in_memory(), MIB, false);
}

static void short_and_interrupted_calls_are_carried_on(void)
{
    run_on(path_on_disk(), ROOMY_STAGING_BYTES, true);
}

static void memory_of_another_gpu_is_served(void)
{
    gpu_use(1);
    struct mirror mirrors[2] = {mirror_make(BUFFER_DEVICE, SHEET_BYTES)};
    gpu_use(0);
    mirrors[1] = mirror_make(BUFFER_DEVICE, SHEET_BYTES);
    run_against_model(rig_open(), path_on_disk(), mirrors, COUNT_OF(mirrors), false);
}

/* A slot must hold several pages, of 64 KiB too. */
static struct rig rig_for_direct_io(void)
{
    return rig_with(engine_open_with(size_max(ROOMY_STAGING_BYTES, 1024 * os_page_bytes()), 3));
}

/* Two ragged ends for each piece, on the largest pages. */
#define CHECK_MOSTLY_DIRECT(bytes, pieces)                                                         \
    (CHECK_EQUAL(disk.direct_bytes + disk.buffered_bytes, bytes),                                  \
     CHECK_AT_MOST(disk.buffered_bytes, (pieces)*2 * os_page_bytes()))

static void large_uncached_writes_go_directly_but_for_their_ends(void)
{
    sheet_require_direct();
    struct rig rig = rig_for_direct_io();
    const enum buffer_kind kinds[] = {BUFFER_DEVICE, BUFFER_PAGEABLE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct mirror mirror = mirror_make(kinds[i], SHEET_BYTES);
        struct sheet sheet = sheet_make(rig, path_on_disk(), SHEET_BYTES, GFY_FILE_WRITE);
        sheet_evict(&sheet);
        sheet_write(rig, &sheet, AT(&mirror, 7), LARGE_BYTES, 100);
        rig_wait(rig);
        CHECK_MOSTLY_DIRECT(LARGE_BYTES, 1);
        CHECK_SHEET(&sheet);
        sheet_free(&sheet);
        mirror_free(&mirror);
    }
    rig_close(rig);
}

/* A ragged end makes the kernel read ahead by any amount, so these ranges have none. */
static void reads_go_directly_only_if_large_and_uncached(void)
{
    sheet_require_direct();
    struct rig rig = rig_for_direct_io();
    struct sheet sheet = sheet_make(rig, path_on_disk(), SHEET_BYTES, GFY_FILE_READ);
    const enum buffer_kind kinds[] = {BUFFER_DEVICE, BUFFER_PAGEABLE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct mirror mirror = mirror_make(kinds[i], SHEET_BYTES);
        sheet_evict(&sheet);
        sheet_read(rig, &sheet, AT(&mirror, 7), 4 * MIB, 64 * KIB);
        rig_wait(rig);
        CHECK_EQUAL(disk.direct_bytes, 4 * MIB);
        CHECK_MIRROR(&mirror);

        disk_reset();
        sheet_read(rig, &sheet, AT(&mirror, 0), MIB, 0);
        rig_wait(rig);
        CHECK_SHEET(&sheet);
        sheet_read(rig, &sheet, AT(&mirror, 1), LARGE_BYTES, 9);
        rig_wait(rig);
        CHECK_EQUAL(disk.direct_bytes == 0, os_cache_is_visible);
        CHECK_MIRROR(&mirror);
        mirror_free(&mirror);
    }
    sheet_free(&sheet);
    rig_close(rig);
}

static void a_batch_of_large_pieces_is_written_directly(void)
{
    sheet_require_direct();
    struct rig rig = rig_for_direct_io();
    struct mirror device = mirror_make(BUFFER_DEVICE, 3 * MIB);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 3 * MIB);
    struct sheet sheet = sheet_make(rig, path_on_disk(), 0, READ_WRITE);
    size_t bytes = 2 * MIB + 5;
    const gfy_write_piece pieces[] = {{host.buffer.data + 1, bytes, 11 + bytes},
                                      {device.buffer.data + 2, bytes, 11}};
    CHECK_OK(gfy_write_batch(sheet.file, pieces, COUNT_OF(pieces), rig.stream));
    sheet_model_write(&sheet, host.model + 1, bytes, 11 + bytes);
    sheet_model_write(&sheet, device.model + 2, bytes, 11);
    rig_wait(rig);
    CHECK_MOSTLY_DIRECT(2 * bytes, 2);
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    mirror_free(&device);
    mirror_free(&host);
    rig_close(rig);
}

static void round_trip_uncached(unsigned flags, int direct_error, bool hides_cache)
{
    struct rig rig = rig_open();
    struct mirror mirror = mirror_make(BUFFER_DEVICE, SHEET_BYTES);
    struct sheet sheet = sheet_make(rig, path_on_disk(), SHEET_BYTES, flags);
    disk.direct_error = direct_error;
    disk.hides_cache = hides_cache;
    sheet_evict(&sheet);
    sheet_write(rig, &sheet, AT(&mirror, 5), LARGE_BYTES, 3);
    sheet_read(rig, &sheet, AT(&mirror, 0), SHEET_BYTES, 0);
    rig_wait(rig);
    CHECK_MIRROR(&mirror);
    CHECK_SHEET(&sheet);
    sheet_free(&sheet);
    mirror_free(&mirror);
    rig_close(rig);
}

static void the_cached_flag_rules_out_direct_io(void)
{
    round_trip_uncached(READ_WRITE | GFY_FILE_CACHED, 0, false);
    CHECK_EQUAL(disk.direct_bytes, 0);
}

static void a_file_system_that_refuses_direct_io_is_served_without(void)
{
    round_trip_uncached(READ_WRITE, EINVAL, false);
    CHECK_EQUAL(disk.buffered_bytes, LARGE_BYTES + SHEET_BYTES);
}

static void a_file_whose_cache_is_hidden_is_served(void)
{
    round_trip_uncached(READ_WRITE, 0, true);
}

static void offsets_may_pass_four_gibibytes(void)
{
    struct rig rig = rig_open();
    struct buffer src = buffer_filled(BUFFER_DEVICE, 70 * KIB, 1);
    struct buffer dst = buffer_filled(BUFFER_DEVICE, src.bytes, 2);
    struct sheet sheet = sheet_make(rig, path_in_memory(), 0, READ_WRITE);
    uint64_t offset = 8 * GIB - 999;
    CHECK_OK(gfy_write(sheet.file, src.data, src.bytes, offset, rig.stream));
    CHECK_OK(gfy_read(sheet.file, dst.data, dst.bytes, offset, rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&dst, 1);
    uint64_t size = 0;
    CHECK_OK(gfy_file_size(sheet.file, &size));
    CHECK_EQUAL(size, offset + src.bytes);
    sheet_free(&sheet);
    buffer_free(&src);
    buffer_free(&dst);
    rig_close(rig);
}

/* A piece this large leaves its batch's list, and on so small a ring the pump finishes it. */
static void a_batch_may_mix_huge_and_tiny_pieces(void)
{
    struct rig rig = rig_open();
    size_t bytes = 32 * MIB + 3;
    struct mirror mirror = mirror_make(BUFFER_DEVICE, bytes + 1);
    struct sheet sheet = sheet_make(rig, path_in_memory(), bytes + 1, GFY_FILE_READ);
    const gfy_read_piece pieces[] = {{mirror.buffer.data + bytes, 1, 0},
                                     {mirror.buffer.data, bytes, 1}};
    CHECK_OK(gfy_read_batch(sheet.file, pieces, COUNT_OF(pieces), rig.stream));
    mirror.model[bytes] = sheet.model[0];
    memcpy(mirror.model, sheet.model + 1, bytes);
    rig_wait(rig);
    CHECK_MIRROR(&mirror);
    CHECK_AT_LEAST(engine_route_bytes(rig.engine, GFY_ROUTE_CHAIN), MIB);
    sheet_free(&sheet);
    mirror_free(&mirror);
    rig_close(rig);
}

/* The refusal spares the test from reading over a gibibyte. */
static void a_batch_is_checked_to_its_end_past_any_number_of_huge_pieces(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), 1, GFY_FILE_READ);
    struct buffer device = buffer_make(BUFFER_DEVICE, 32 * MIB, 0);
    gfy_read_piece pieces[100];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_read_piece){device.data, device.bytes, i * device.bytes};
    pieces[99].dst = NULL;
    CHECK_ERROR(gfy_read_batch(sheet.file, pieces, COUNT_OF(pieces), rig.stream),
                GFY_ERROR_ARGUMENT, "piece 99: dst is NULL");
    rig_wait(rig);
    sheet_free(&sheet);
    buffer_free(&device);
    rig_close(rig);
}

static void a_batch_asks_the_driver_once_about_each_allocation(void)
{
    struct rig rig = rig_open();
    struct sheet sheet = sheet_make(rig, path_in_memory(), KIB, GFY_FILE_READ);
    struct mirror devices[] = {mirror_make(BUFFER_DEVICE, KIB), mirror_make(BUFFER_DEVICE, KIB)};
    gfy_read_piece pieces[KIB / 8];
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = (gfy_read_piece){devices[i % 2].buffer.data + 8 * i, 8, 8 * i};
        memcpy(devices[i % 2].model + 8 * i, sheet.model + 8 * i, 8);
    }
    uint64_t before = gpu_emulator()->calls_of("cuPointerGetAttributes");
    CHECK_OK(gfy_read_batch(sheet.file, pieces, COUNT_OF(pieces), rig.stream));
    CHECK_EQUAL(gpu_emulator()->calls_of("cuPointerGetAttributes") - before, COUNT_OF(devices));
    rig_wait(rig);
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        CHECK_MIRROR(&devices[i]);
        mirror_free(&devices[i]);
    }
    sheet_free(&sheet);
    rig_close(rig);
}

const struct test_case range_cases[] = {
    TEST(every_kind_of_memory_is_read_and_written),
    TEST(random_ranges_on_a_disk_match_the_model),
    TEST_WITH(random_ranges_on_tmpfs_match_the_model, .once = true),
    TEST_WITH(short_and_interrupted_calls_are_carried_on, .once = true),
    TEST_WITH(memory_of_another_gpu_is_served, .machine = "gpus=2"),
    TEST_WITH(large_uncached_writes_go_directly_but_for_their_ends, .once = true),
    TEST_WITH(reads_go_directly_only_if_large_and_uncached, .once = true),
    TEST_WITH(a_batch_of_large_pieces_is_written_directly, .once = true),
    TEST_WITH(the_cached_flag_rules_out_direct_io, .once = true),
    TEST_WITH(a_file_system_that_refuses_direct_io_is_served_without, .once = true),
    TEST_WITH(a_file_whose_cache_is_hidden_is_served, .once = true),
    TEST_WITH(offsets_may_pass_four_gibibytes, .once = true),
    TEST_WITH(a_batch_may_mix_huge_and_tiny_pieces, .needs_waits = true, .once = true),
    TEST_WITH(a_batch_is_checked_to_its_end_past_any_number_of_huge_pieces, .once = true),
    TEST_WITH(a_batch_asks_the_driver_once_about_each_allocation, .emulated_only = true,
              .once = true),
    TEST_END,
};
