/* The release's copies, memory, pins and files. */
#include "program.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define ROW_BYTES ((size_t)2048)
#define ROWS ((size_t)1024)
#define BYTES (ROWS * ROW_BYTES)
#define HALF (BYTES / 2)

typedef gfy_piece two_pieces[2];
typedef gfy_read_piece two_reads[2];
typedef gfy_write_piece two_writes[2];

static char *sent, *received;

/* So that no check passes on what an earlier step left. */
static void renew_sent(void)
{
    static uint32_t state = 1;
    for (size_t i = 0; i < BYTES; i++) {
        state = state * 1664525 + 1013904223;
        sent[i] = (char)(state >> 24);
    }
}

static void download(gfy_engine *engine, const char *device)
{
    CHECK_OK(gfy_copy(engine, received, device, BYTES, NULL));
    CHECK_OK(gfy_wait(engine, NULL));
    CHECK_OK(gfy_query(engine, NULL));
}

static bool halves_are_swapped(void)
{
    return memcmp(received, sent + HALF, HALF) == 0 && memcmp(received + HALF, sent, HALF) == 0;
}

static void copy_spans(gfy_engine *engine, char *device)
{
    renew_sent();
    CHECK_OK(gfy_copy(engine, device, sent, BYTES, NULL));
    download(engine, device);
    CHECK(memcmp(received, sent, BYTES) == 0);
    two_pieces *pieces =
        GUARDED(two_pieces, {{device, sent + HALF, HALF}, {device + HALF, sent, HALF}});
    CHECK_OK(gfy_copy_batch(engine, *pieces, 2, NULL));
    download(engine, device);
    CHECK(halves_are_swapped());
}

/* The left half of each row, to packed memory and then through a CUDA array. */
static void copy_boxes(gfy_engine *engine, char *device)
{
    gfy_extent extent = {ROW_BYTES / 2, ROWS, 1};
    gfy_pitch packed = {0, 0};
    gfy_array array = {make_array(ROW_BYTES, ROWS + 2), 0, 16, 2, 0};
    renew_sent();
    CHECK_OK(gfy_copy_3d(engine, device, packed, sent, (gfy_pitch){ROW_BYTES, 0}, extent, NULL));
    CHECK_OK(gfy_copy_to_array(engine, array, device, packed, extent, NULL));
    array.row++;
    extent.rows--;
    CHECK_OK(gfy_copy_from_array(engine, received, packed, array, extent, NULL));
    CHECK_OK(gfy_wait(engine, NULL));
    for (size_t row = 0; row < extent.rows; row++)
        CHECK(memcmp(received + row * extent.width_bytes, sent + (row + 1) * ROW_BYTES,
                     extent.width_bytes) == 0);
}

static void pin(gfy_engine *engine, char *device)
{
    gfy_pinned *pinned = NULL;
    void *address = NULL;
    uint64_t before = 0;
    uint64_t after = 0;
    renew_sent();
    CHECK_OK(gfy_pin(engine, sent, BYTES, 0, &pinned));
    CHECK_OK(gfy_pinned_address(pinned, &address));
    CHECK(address != NULL);
    CHECK_OK(gfy_route_bytes(engine, GFY_ROUTE_DIRECT, &before));
    CHECK_OK(gfy_copy(engine, device, sent, BYTES, NULL));
    CHECK_OK(gfy_route_bytes(engine, GFY_ROUTE_DIRECT, &after));
    CHECK_OK(gfy_unpin(pinned));
    download(engine, device);
    CHECK(after - before == BYTES && memcmp(received, sent, BYTES) == 0);
}

static void write_file(gfy_engine *engine, char *device, const char *path)
{
    unsigned flags = GFY_FILE_WRITE | GFY_FILE_CREATE;
    gfy_file *file = NULL;
    uint64_t bytes = 0;
    renew_sent();
    CHECK_OK(gfy_file_open(engine, path, flags | GFY_FILE_TRUNCATE | GFY_FILE_CACHED, &file));
    CHECK_OK(gfy_copy(engine, device, sent, BYTES, NULL));
    CHECK_OK(gfy_write(file, device, BYTES, 1, NULL));
    two_writes *writes =
        GUARDED(two_writes, {{device, HALF, 1 + BYTES + HALF}, {sent + HALF, HALF, 1 + BYTES}});
    CHECK_OK(gfy_write_batch(file, *writes, 2, NULL));
    CHECK_OK(gfy_file_sync(file, NULL));
    CHECK_OK(gfy_wait(engine, NULL));
    CHECK_OK(gfy_file_size(file, &bytes));
    CHECK(bytes == 1 + 2 * BYTES);
    CHECK_OK(gfy_file_close(file));
    CHECK(gfy_file_open(engine, path, flags | GFY_FILE_EXCLUSIVE, &file) == GFY_ERROR_IO);
}

static void read_file(gfy_engine *engine, char *device, const char *path)
{
    gfy_file *file = NULL;
    int descriptor = open(path, O_RDONLY);
    CHECK_OK(gfy_file_adopt(engine, descriptor, GFY_FILE_READ, &file));
    CHECK(close(descriptor) == 0);
    CHECK_OK(gfy_read(file, device, BYTES, 1 + BYTES, NULL));
    download(engine, device);
    CHECK(halves_are_swapped());
    two_reads *reads = GUARDED(two_reads, {{device + HALF, HALF, 1 + HALF}, {device, HALF, 1}});
    CHECK_OK(gfy_read_batch(file, *reads, 2, NULL));
    download(engine, device);
    CHECK(memcmp(received, sent, BYTES) == 0);
    CHECK_OK(gfy_file_close(file));
    CHECK(unlink(path) == 0);
}

static void use_other_memory(gfy_engine *engine)
{
    void *memory = NULL;
    CHECK_OK(gfy_alloc(engine, GFY_MEMORY_PINNED, 0, BYTES, &memory));
    memset(memory, 0, BYTES);
    copy_spans(engine, memory);
    CHECK_OK(gfy_free(engine, memory));
    /* Not every GPU and driver offers these. */
    gfy_status status = gfy_alloc(engine, GFY_MEMORY_RDMA, 0, BYTES, &memory);
    if (status == GFY_ERROR_UNSUPPORTED)
        return;
    CHECK_OK(status);
    int descriptor = -1;
    status = gfy_rdma_export(engine, memory, BYTES, &descriptor);
    CHECK(status == GFY_ERROR_UNSUPPORTED || (status == GFY_OK && close(descriptor) == 0));
    CHECK_OK(gfy_rdma_flush(engine, memory));
    CHECK_OK(gfy_free(engine, memory));
}

void use_copies(gfy_engine *engine, const char *scratch)
{
    void *device = NULL;
    sent = malloc(BYTES);
    received = malloc(BYTES);
    CHECK(sent && received);
    CHECK_OK(gfy_alloc(engine, GFY_MEMORY_DEVICE, 0, BYTES, &device));
    copy_spans(engine, device);
    copy_boxes(engine, device);
    pin(engine, device);
    write_file(engine, device, scratch);
    read_file(engine, device, scratch);
    CHECK_OK(gfy_free(engine, device));
    use_other_memory(engine);
    free(received);
    free(sent);
}
