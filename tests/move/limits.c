/* The edges of the ways in which a batch's pieces are checked and sorted. */
#include "move/cases.h"

#include <string.h>

#define LARGE_BYTES (8 * MIB)
#define MAX_LARGE_PIECES 34
#define STRETCH_BYTES (64 * KIB)
#define STRETCHES 2048
#define ALLOCATIONS 32
#define PIECES_IN_EACH 512

/* Pieces after the first are checked by shorter code, once their memory is known. */
static void a_late_piece_may_touch_its_source_but_not_share_a_byte_with_it(void)
{
    struct rig rig = rig_open();
    struct buffer device = buffer_filled(BUFFER_DEVICE, 4 * KIB, 1);
    gfy_piece pieces[16];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){device.data + 256 * i, device.data + 256 * i + 64, 64};
    uint8_t *src = device.data + 256 * 15 + 64;
    for (int side = -1; side <= 1; side += 2) {
        pieces[15].dst = src + 64 * side;
        CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
        pieces[15].dst = src + 63 * side;
        CHECK_ERROR(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream),
                    GFY_ERROR_ARGUMENT, "overlap");
    }
    rig_wait(rig);
    buffer_free(&device);
    rig_close(rig);
}

/* Only 32 go by themselves, and the others join the list. */
static void a_batch_may_have_any_number_of_large_pieces(void)
{
    size_t count = test_scale(MAX_LARGE_PIECES, MAX_LARGE_PIECES, 5);
    struct rig rig = rig_open();
    struct mirror src = mirror_make(BUFFER_DEVICE, LARGE_BYTES + 64 * count);
    struct buffer dst = buffer_make(BUFFER_DEVICE, count * LARGE_BYTES, 0);
    gfy_piece pieces[MAX_LARGE_PIECES];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (gfy_piece){dst.data + i * LARGE_BYTES, src.buffer.data + 64 * i, LARGE_BYTES};
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, count, rig.stream));
    rig_wait(rig);
    for (size_t i = 0; i < count; i++) {
        uint8_t tail[64];
        size_t at = LARGE_BYTES - sizeof tail;
        CU(cuMemcpy, cuda_address(tail), cuda_address(pieces[i].dst) + at, sizeof tail);
        CHECK_BYTES(tail, src.model + 64 * i + at, sizeof tail);
    }
    mirror_free(&src);
    buffer_free(&dst);
    rig_close(rig);
}

/* A question takes ten times as long as checking a piece. */
static void a_shuffled_batch_asks_the_driver_about_its_memory_and_not_its_pieces(void)
{
    static gfy_piece pieces[ALLOCATIONS * PIECES_IN_EACH];
    struct rig rig = rig_open();
    struct buffer host = buffer_make(BUFFER_PAGEABLE, STRETCHES * STRETCH_BYTES, 0);
    struct mirror devices[ALLOCATIONS];
    for (size_t i = 0; i < STRETCHES; i++)
        memcpy(host.data + i * STRETCH_BYTES, &i, sizeof i);
    for (size_t i = 0; i < ALLOCATIONS; i++)
        devices[i] = mirror_make(BUFFER_DEVICE, PIECES_IN_EACH * sizeof i);
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        struct mirror *device = &devices[i % ALLOCATIONS];
        size_t offset = i / ALLOCATIONS * sizeof i;
        pieces[i] = (gfy_piece){device->buffer.data + offset,
                                host.data + test_random_below(STRETCHES) * STRETCH_BYTES, sizeof i};
        memcpy(device->model + offset, pieces[i].src, sizeof i);
    }
    uint64_t before = gpu_emulator()->calls_of("cuPointerGetAttributes");
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    CHECK_AT_MOST(gpu_emulator()->calls_of("cuPointerGetAttributes") - before,
                  STRETCHES + ALLOCATIONS);
    rig_wait(rig);
    for (size_t i = 0; i < ALLOCATIONS; i++) {
        CHECK_MIRROR(&devices[i]);
        mirror_free(&devices[i]);
    }
    buffer_free(&host);
    rig_close(rig);
}

const struct test_case limit_cases[] = {
    TEST_WITH(a_late_piece_may_touch_its_source_but_not_share_a_byte_with_it, .once = true),
    TEST_WITH(a_batch_may_have_any_number_of_large_pieces, .once = true),
    TEST_WITH(a_shuffled_batch_asks_the_driver_about_its_memory_and_not_its_pieces,
              .emulated_only = true, .once = true),
    TEST_END,
};
