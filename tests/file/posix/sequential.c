/* File systems that take a new file only from start to end. */
#include "file/sheet.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_PIECES 64
#define SOURCE_BYTES test_scale(LARGE_BYTES, LARGE_BYTES, 550 * KIB)

struct output {
    struct rig rig;
    struct path path;
    gfy_file *file;
    uint8_t *model;
    size_t bytes;
};

static struct output output_open(unsigned flags)
{
    struct output output = {.rig = rig_with(engine_open_with(ENGINE_STAGING_BYTES, 4)),
                            .path = path_on_disk()};
    CHECK_OK(gfy_file_open(output.rig.engine, output.path.text,
                           GFY_FILE_WRITE | GFY_FILE_CREATE | flags, &output.file));
    return output;
}

static gfy_write_piece next_piece(struct output *output, const struct mirror *from, size_t bytes)
{
    gfy_write_piece piece = {from->buffer.data, bytes, output->bytes};
    output->model = realloc(output->model, output->bytes + bytes);
    CHECK(output->model);
    model_copy_3d(output->model + output->bytes, (gfy_pitch){0}, from->model, (gfy_pitch){0},
                  (gfy_extent){bytes, 1, 1});
    output->bytes += bytes;
    return piece;
}

static void output_check(struct output *output)
{
    CHECK_OK(gfy_file_sync(output->file, output->rig.stream));
    CHECK_OK(gfy_file_close(output->file));
    uint8_t *contents = malloc(output->bytes + 1);
    int descriptor = open(output->path.text, O_RDONLY);
    CHECK(contents && descriptor >= 0);
    CHECK_EQUAL(read(descriptor, contents, output->bytes + 1), output->bytes);
    CHECK_BYTES(contents, output->model, output->bytes);
    CHECK_EQUAL(disk.written_to, output->bytes);
    close(descriptor);
    unlink(output->path.text);
    free(contents);
    free(output->model);
    rig_close(output->rig);
    disk_reset();
}

/* Plain tensors take turns with transposed ones. */
static void write_tensors(struct output *output, const struct mirror *sources, size_t source_count)
{
    static const int64_t shape[] = {700, 150};
    static const int64_t transposed[] = {1, 700};
    const gfy_type type = {GFY_TYPE_UINT, 8, 1, 0};
    gfy_stored_tensor tensors[12];
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        const struct mirror *from = &sources[test_random_below(source_count)];
        gfy_write_piece piece = next_piece(output, from, (size_t)(shape[0] * shape[1]));
        tensors[i] = (gfy_stored_tensor){
            {from->buffer.data, type, 2, shape, i % 2 ? transposed : NULL, 0}, type, piece.offset};
        for (size_t at = 0, width = (size_t)shape[1]; i % 2 && at < piece.bytes; at++)
            output->model[piece.offset + at] = from->model[at / width + at % width * 700];
    }
    CHECK_OK(gfy_write_tensors(output->file, tensors, COUNT_OF(tensors), 0, output->rig.stream));
}

/* Single writes, and then a batch whose pieces are large and small, and in every kind of memory. */
static void write_from_start_to_end(unsigned flags)
{
    struct output output = output_open(flags);
    CUcontext own = gpu_use(0);
    struct mirror sources[4] = {mirror_make(BUFFER_PAGEABLE, SOURCE_BYTES),
                                mirror_make(BUFFER_DEVICE, SOURCE_BYTES),
                                mirror_make(BUFFER_PINNED, SOURCE_BYTES)};
    gpu_use(gpu_driver()->gpus - 1);
    sources[3] = mirror_make(BUFFER_DEVICE, SOURCE_BYTES);
    CU(cuCtxSetCurrent, own);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gfy_write_piece piece = next_piece(&output, &sources[i], SOURCE_BYTES - i);
        CHECK_OK(gfy_write(output.file, piece.src, piece.bytes, piece.offset, output.rig.stream));
    }
    for (size_t count = 6; count <= MAX_PIECES; count *= 8) {
        gfy_write_piece pieces[MAX_PIECES];
        for (size_t i = 0; i < count; i++)
            pieces[i] = next_piece(&output, &sources[test_random_below(COUNT_OF(sources))],
                                   i % 32 == 3 ? SOURCE_BYTES : random_size(100 * KIB));
        CHECK_OK(gfy_write_batch(output.file, pieces, count, output.rig.stream));
    }
    write_tensors(&output, sources, COUNT_OF(sources));
    output_check(&output);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        mirror_free(&sources[i]);
}

static void an_object_store_gets_a_new_file_in_order(void)
{
    disk.is_object_store = true;
    write_from_start_to_end(0);
}

static void any_file_system_gets_a_new_cached_file_in_order(void)
{
    disk.needs_order = true;
    write_from_start_to_end(GFY_FILE_CACHED);
}

static void a_descriptor_may_be_adopted_after_its_header(void)
{
    disk.is_object_store = true;
    struct output output = {.rig = rig_with(engine_open_with(ENGINE_STAGING_BYTES, 4)),
                            .path = path_on_disk()};
    struct mirror host = mirror_make(BUFFER_PAGEABLE, SOURCE_BYTES);
    int descriptor = open(output.path.text, O_WRONLY | O_CREAT, 0600);
    gfy_write_piece header = next_piece(&output, &host, 100);
    CHECK_EQUAL(pwrite(descriptor, header.src, header.bytes, 0), header.bytes);
    CHECK_OK(gfy_file_adopt(output.rig.engine, descriptor, GFY_FILE_WRITE, &output.file));
    gfy_write_piece rest = next_piece(&output, &host, SOURCE_BYTES);
    CHECK_OK(gfy_write(output.file, rest.src, rest.bytes, rest.offset, output.rig.stream));
    output_check(&output);
    close(descriptor);
    mirror_free(&host);
}

static void a_write_that_leaves_a_gap_gets_the_object_stores_error(void)
{
    disk.is_object_store = true;
    struct output output = output_open(0);
    CHECK_OK(gfy_write(output.file, "late", 4, 100, output.rig.stream));
    CHECK_ERROR(gfy_file_close(output.file), GFY_ERROR_IO, "Invalid argument, at byte 100");
    unlink(output.path.text);
    rig_close(output.rig);
    disk_reset();
}

static const struct test_case cases[] = {
    TEST(an_object_store_gets_a_new_file_in_order),
    TEST_WITH(an_object_store_gets_a_new_file_in_order, .machine = "gpus=2"),
    TEST_WITH(an_object_store_gets_a_new_file_in_order, .machine = "stream-waits=no,kernels=no"),
    TEST(any_file_system_gets_a_new_cached_file_in_order),
    TEST(a_descriptor_may_be_adopted_after_its_header),
    TEST(a_write_that_leaves_a_gap_gets_the_object_stores_error),
    TEST_END,
};
TEST_MAIN(cases)
