/* The edges of the ways in which a batch's pieces are checked and sorted. */
#include "shapes/cases.h"

#define LARGE_BYTES (8 * MIB)
#define MOST_LARGE_PIECES 34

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
    size_t count = test_scale(MOST_LARGE_PIECES, MOST_LARGE_PIECES, 5);
    struct rig rig = rig_open();
    struct mirror src = mirror_make(BUFFER_DEVICE, LARGE_BYTES + 64 * count);
    struct buffer dst = buffer_make(BUFFER_DEVICE, count * LARGE_BYTES, 0);
    gfy_piece pieces[MOST_LARGE_PIECES];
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

const struct test_case limit_cases[] = {
    TEST_WITH(a_late_piece_may_touch_its_source_but_not_share_a_byte_with_it, .once = true),
    TEST_WITH(a_batch_may_have_any_number_of_large_pieces, .once = true),
    TEST_END,
};
