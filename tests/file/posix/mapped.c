/* Transfers whose memory maps the file that they read or write. */
#include "file/sheet.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BYTES (256 * KIB)
#define HALF (BYTES / 2)
#define PIECES 128

struct mapped {
    struct rig rig;
    struct sheet sheet;
    uint8_t *bytes;
};

static void on_each_system(int sharing, void (*check)(struct mapped *))
{
    struct mapped file = {.rig = rig_open()};
    for (int round = 0; round < 4; round++) {
        struct path path = round % 2 ? path_on_disk() : path_in_memory();
        file.sheet = sheet_make(file.rig, path, BYTES, READ_WRITE);
        disk.old_kernel = round / 2;
        file.bytes = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, sharing, file.sheet.descriptor, 0);
        CHECK(file.bytes != MAP_FAILED);
        check(&file);
        rig_wait(file.rig);
        CHECK_SHEET(&file.sheet);
        CHECK(munmap(file.bytes, BYTES) == 0);
        sheet_free(&file.sheet);
    }
    disk_reset();
    rig_close(file.rig);
}

static gfy_status write_part(struct mapped *file, size_t from, size_t bytes, size_t to)
{
    return gfy_write(file->sheet.file, file->bytes + from, bytes, to, file->rig.stream);
}

static gfy_status write_pieces(struct mapped *file, const gfy_write_piece *pieces, size_t count)
{
    return gfy_write_batch(file->sheet.file, pieces, count, file->rig.stream);
}

static void write_over_the_source(struct mapped *file)
{
    CHECK_ERROR(write_part(file, 128, HALF, 0), GFY_ERROR_ARGUMENT, "maps bytes of this same file");
    CHECK_CONTAINS(gfy_last_error(), file->sheet.path.text);
    CHECK_STATUS(write_part(file, 0, HALF, HALF - 1), GFY_ERROR_ARGUMENT);

    static const char header[64];
    gfy_write_piece under_header[] = {{header, 64, 0}, {file->bytes + 63, 100, BYTES}};
    CHECK_STATUS(write_pieces(file, under_header, 2), GFY_ERROR_ARGUMENT);

    gfy_write_piece reversed[PIECES];
    for (size_t i = 0; i < PIECES; i++)
        reversed[i] = (gfy_write_piece){file->bytes + i * KIB, 10, (PIECES - 1 - i) * KIB};
    CHECK_STATUS(write_pieces(file, reversed, PIECES), GFY_ERROR_ARGUMENT);
}

static void a_write_over_its_own_source_is_refused(void)
{
    on_each_system(MAP_PRIVATE, write_over_the_source);
    on_each_system(MAP_SHARED, write_over_the_source);
}

static void write_beside_the_source(struct mapped *file)
{
    file->bytes[5000] = ++file->sheet.model[5000];
    CHECK_OK(write_part(file, 100, HALF, 100));
    CHECK_OK(write_part(file, 0, HALF, HALF));
    memcpy(file->sheet.model + HALF, file->sheet.model, HALF);

    gfy_write_piece between[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        between[i] = (gfy_write_piece){file->bytes + i * KIB, 512, i * KIB + 512};
        memcpy(file->sheet.model + i * KIB + 512, file->sheet.model + i * KIB, 512);
    }
    CHECK_OK(write_pieces(file, between, PIECES));
}

static void a_mapping_is_written_in_place_or_to_other_bytes(void)
{
    on_each_system(MAP_PRIVATE, write_beside_the_source);
    on_each_system(MAP_SHARED, write_beside_the_source);
}

static void write_to_another_file(struct mapped *file)
{
    bool old_kernel = disk.old_kernel;
    struct sheet other = sheet_make(file->rig, path_on_disk(), BYTES, READ_WRITE);
    disk.old_kernel = old_kernel;
    CHECK_OK(gfy_write(other.file, file->bytes, HALF, 64, file->rig.stream));
    sheet_model_write(&other, file->sheet.model, HALF, 64);
    rig_wait(file->rig);
    CHECK_SHEET(&other);
    sheet_free(&other);
}

static void a_mapping_of_another_file_is_written_anywhere(void)
{
    on_each_system(MAP_SHARED, write_to_another_file);
}

static void write_after_truncating(struct mapped *file)
{
    CHECK(ftruncate(file->sheet.descriptor, 0) == 0);
    file->sheet.bytes = 0;
    CHECK_ERROR(write_part(file, 0, BYTES, 0), GFY_ERROR_ARGUMENT, "truncated");
}

static void a_mapping_of_a_truncated_file_is_not_taken_for_zeros(void)
{
    on_each_system(MAP_PRIVATE, write_after_truncating);
}

static void read_over_the_file(struct mapped *file)
{
    CHECK_BYTES(file->bytes, file->sheet.model, BYTES);
    CHECK_ERROR(gfy_read(file->sheet.file, file->bytes + 64, HALF, 0, file->rig.stream),
                GFY_ERROR_ARGUMENT, "the destination maps");
    CHECK_OK(gfy_read(file->sheet.file, file->bytes + HALF, HALF, 0, file->rig.stream));
    memcpy(file->sheet.model + HALF, file->sheet.model, HALF);
}

static void read_into_a_copy(struct mapped *file)
{
    CHECK_OK(gfy_read(file->sheet.file, file->bytes + 64, HALF, 0, file->rig.stream));
    rig_wait(file->rig);
    CHECK_BYTES(file->bytes + 64, file->sheet.model, HALF);
}

static void a_read_is_refused_only_if_it_would_change_what_it_reads(void)
{
    on_each_system(MAP_SHARED, read_over_the_file);
    on_each_system(MAP_PRIVATE, read_into_a_copy);
}

static void pinned_memory_that_maps_the_file_is_seen_too(void)
{
    struct mapped file = {.rig = rig_open()};
    file.sheet = sheet_make(file.rig, path_in_memory(), BYTES, READ_WRITE);
    file.bytes = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file.sheet.descriptor, 0);
    gfy_pinned *pinned;
    CHECK_OK(gfy_pin(file.rig.engine, file.bytes, BYTES, 0, &pinned));
    write_over_the_source(&file);
    CHECK_OK(gfy_unpin(pinned));
    CHECK_SHEET(&file.sheet);
    CHECK(munmap(file.bytes, BYTES) == 0);
    sheet_free(&file.sheet);
    rig_close(file.rig);
}

const struct test_case mapped_cases[] = {
    TEST_WITH(a_write_over_its_own_source_is_refused, .once = true),
    TEST_WITH(a_mapping_is_written_in_place_or_to_other_bytes, .once = true),
    TEST_WITH(a_mapping_of_another_file_is_written_anywhere, .once = true),
    TEST_WITH(a_mapping_of_a_truncated_file_is_not_taken_for_zeros, .once = true),
    TEST_WITH(a_read_is_refused_only_if_it_would_change_what_it_reads, .once = true),
    TEST_WITH(pinned_memory_that_maps_the_file_is_seen_too, .once = true),
    TEST_END,
};
