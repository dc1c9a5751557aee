/* gfy_copy_3d against a plain loop. */
#include "move/cases.h"

static void check_random_boxes(const enum buffer_kind *kinds, size_t count, size_t bytes,
                               size_t turns)
{
    struct rig rig = rig_open();
    struct mirror sources[BUFFER_KINDS];
    for (size_t i = 0; i < count; i++)
        sources[i] = mirror_make(kinds[i], bytes);
    for (size_t to = 0; to < count; to++) {
        struct mirror dst = mirror_make(kinds[to], bytes);
        for (size_t turn = 0; turn < count * turns; turn++) {
            if (test_random_below(2))
                gpu_linger(rig.stream);
            mirror_random_box(rig, &dst, &sources[turn % count]);
            rig_wait(rig);
            CHECK_MIRROR(&dst);
        }
        mirror_free(&dst);
    }
    for (size_t i = 0; i < count; i++) {
        CHECK_MIRROR(&sources[i]);
        mirror_free(&sources[i]);
    }
    rig_close(rig);
}

static void random_boxes_match_a_plain_loop(void)
{
    static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_PINNED, BUFFER_DEVICE};
    check_random_boxes(kinds, COUNT_OF(kinds), 256 * KIB, test_scale(100, 30, 10));
}

static void boxes_larger_than_a_ring_match_a_plain_loop(void)
{
    static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_DEVICE};
    check_random_boxes(kinds, COUNT_OF(kinds), 3 * MIB, test_scale(40, 6, 2));
}

static void boxes_pass_between_every_two_kinds_of_memory(void)
{
    enum buffer_kind kinds[BUFFER_KINDS];
    for (enum buffer_kind kind = 0; kind < BUFFER_KINDS; kind++)
        kinds[kind] = kind;
    check_random_boxes(kinds, BUFFER_KINDS, 64 * KIB, 2);
}

static void rows_of_every_width_keep_their_padding(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 200 * KIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 200 * KIB);
    for (size_t width = 1; width <= 4096; width += width < 20 ? 1 : width / 3) {
        gfy_extent extent = {width, 80 * KIB / (width + 3), 1};
        struct spot on_device = AT(&device, 0, {width % 4 ? width + 2 : 2 * width, 0});
        mirror_copy_3d(rig, on_device, AT(&host, 1, {width + 1, 0}), extent);
        mirror_copy_3d(rig, AT(&host, 100 * KIB, {width + 3, 0}), on_device, extent);
        rig_wait(rig);
        CHECK_MIRROR(&device);
        CHECK_MIRROR(&host);
    }
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void narrow_rows_take_the_pump_and_contiguous_ones_do_not(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 2 * MIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 2 * MIB);
    gfy_extent extent = {16, 1024, 64};
    struct gate gate = gate_close(rig.stream);
    mirror_copy_3d(rig, AT(&device, 0, {16, 16 * KIB}), AT(&host, 0), extent);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_CHAIN), MIB);
    mirror_copy_3d(rig, AT(&host, MIB), AT(&device, 0, {32, 32 * KIB}), extent);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_PUMP), MIB);
    gate_open(gate);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void a_periodic_halo_is_no_overlap(void)
{
    static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_PINNED, BUFFER_DEVICE};
    struct rig rig = rig_open();
    gfy_pitch pitch = {136, 136 * 20};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct mirror grid = mirror_make(kinds[i], 10 * pitch.slice);
        mirror_copy_3d(rig, AT(&grid, 0, pitch), AT(&grid, 128, pitch), (gfy_extent){4, 20, 10});
        mirror_copy_3d(rig, AT(&grid, 19 * 136, pitch), AT(&grid, 136, pitch),
                       (gfy_extent){136, 1, 10});
        rig_wait(rig);
        CHECK_MIRROR(&grid);
        mirror_free(&grid);
    }
    rig_close(rig);
}

/* The driver's own 2D and 3D copies refuse such a pitch. */
static void a_pitch_of_two_gibibytes_is_served(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, 600, 1);
    struct buffer back = buffer_filled(BUFFER_PINNED, 600, 2);
    void *device = NULL;
    gfy_pitch far = {2 * GIB + 16, 0};
    gfy_extent extent = {300, 2, 1};
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 0, far.row + 300, &device));
    CHECK_OK(gfy_copy_3d(rig.engine, device, far, host.data, (gfy_pitch){0}, extent, rig.stream));
    CHECK_OK(gfy_copy_3d(rig.engine, back.data, (gfy_pitch){0}, device, far, extent, rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&back, 1);
    buffer_free(&host);
    buffer_free(&back);
    rig_close(rig);
}

static void a_bad_box_is_refused_by_the_name_of_its_field(void)
{
    static const struct {
        gfy_pitch dst, src;
        gfy_extent extent;
        const char *words;
    } slips[] = {
        {{63, 0}, {0, 0}, {64, 4, 1}, "dst_pitch.row"},
        {{0, 0}, {63, 0}, {64, 4, 1}, "src_pitch.row"},
        {{64, 255}, {0, 0}, {64, 4, 2}, "dst_pitch.slice"},
        {{0, 0}, {64, 4}, {64, 4, 2}, "src_pitch.slice"},
        {{64, 0}, {0, 0}, {64, 4, 2}, "dst_pitch.slice is 0"},
        {{0, 0}, {0, 0}, {64, 4, 0}, "extent.slices"},
        {{0, 0}, {0, 0}, {SIZE_MAX, 1, 1}, "overflows"},
        {{0, 0}, {0, 0}, {4 * GIB, 4 * GIB, 1}, "overflows"},
        {{0, 0}, {0, 0}, {4, 4, SIZE_MAX / 8}, "overflows"},
        {{SIZE_MAX - 63, 0}, {0, 0}, {64, 2, 1}, "dst_pitch.row"},
        {{0, 0}, {64, SIZE_MAX / 2}, {64, 1, 3}, "src_pitch.slice"},
        {{MIB, 0}, {0, 0}, {64, 9, 1}, "from dst"},
        {{64, MIB}, {0, 0}, {64, 2, 9}, "past the end"},
    };
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 4 * KIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 4 * KIB);
    uint8_t *dst = device.buffer.data;
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        test_note("slip %zu", i);
        CHECK_ERROR(gfy_copy_3d(rig.engine, dst, slips[i].dst, host.buffer.data, slips[i].src,
                                slips[i].extent, rig.stream),
                    GFY_ERROR_ARGUMENT, slips[i].words);
    }
    gfy_pitch pitch = {64, 0};
    CHECK_ERROR(
        gfy_copy_3d(rig.engine, dst + 71, pitch, dst, pitch, (gfy_extent){8, 4, 1}, rig.stream),
        GFY_ERROR_ARGUMENT, "overlap");
    CHECK_OK(gfy_copy_3d(rig.engine, NULL, pitch, NULL, pitch, (gfy_extent){0, 4, 1}, rig.stream));
    CHECK_OK(gfy_copy_3d(rig.engine, NULL, pitch, NULL, pitch, (gfy_extent){4, 0, 0}, rig.stream));
    CHECK_OK(gfy_query(rig.engine, rig.stream));
    CHECK_MIRROR(&device);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

const struct test_case box_cases[] = {
    TEST(random_boxes_match_a_plain_loop),
    TEST(boxes_larger_than_a_ring_match_a_plain_loop),
    TEST(boxes_pass_between_every_two_kinds_of_memory),
    TEST_WITH(rows_of_every_width_keep_their_padding, .once = true),
    TEST_WITH(narrow_rows_take_the_pump_and_contiguous_ones_do_not, .needs_waits = true,
              .once = true),
    TEST(a_periodic_halo_is_no_overlap),
    TEST(a_pitch_of_two_gibibytes_is_served),
    TEST_WITH(a_bad_box_is_refused_by_the_name_of_its_field, .once = true),
    TEST_END,
};
