/* Copies to and from CUDA arrays against a plain loop. */
#include "move/cases.h"

static void check_random_parts(struct rig rig, struct array *array, enum buffer_kind kind)
{
    gfy_extent extent = array->extent;
    struct mirror mirror = mirror_make(kind, 4 * extent.width_bytes * extent.rows * extent.slices);
    for (int turn = 0; turn < 2; turn++) {
        array_random_copy(rig, array, &mirror, true);
        rig_wait(rig);
        CHECK_ARRAY(array);
        array_random_copy(rig, array, &mirror, false);
        rig_wait(rig);
        CHECK_MIRROR(&mirror);
    }
    mirror_free(&mirror);
}

static void random_parts_of_arrays_match_a_plain_loop(void)
{
    static const size_t sides[][3] = {{5003, 0, 0}, {131, 67, 0}, {37, 19, 11}};
    static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_PINNED,
                                             BUFFER_REGISTERED_TWICE, BUFFER_DEVICE};
    struct rig rig = rig_open();
    for (size_t element_bytes = 1; element_bytes <= 16; element_bytes *= 2) {
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            struct array array = array_make(element_bytes, sides[i][0], sides[i][1], sides[i][2]);
            for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
                check_random_parts(rig, &array, kinds[kind]);
            array_free(&array);
        }
    }
    rig_close(rig);
}

static void an_array_larger_than_a_ring_is_exact(void)
{
    static const size_t sides[][3] = {{672, 40, 9}, {20001, 11, 0}};
    struct rig rig = rig_open();
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        struct array array = array_make(4, sides[i][0], sides[i][1], sides[i][2]);
        check_random_parts(rig, &array, BUFFER_PAGEABLE);
        array_free(&array);
    }
    rig_close(rig);
}

static void check_fed_in_order(gfy_engine *engine, size_t width, size_t height)
{
    struct rig rig = rig_with(engine);
    struct array array = array_make(4, width, height, 0);
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, 4 * width * height, 1);
    struct buffer back = buffer_filled(BUFFER_PAGEABLE, host.bytes, 2);
    gfy_pitch packed = {0};
    struct gate gate = gate_close(rig.stream);
    CHECK_OK(gfy_copy_to_array(engine, array.origin, host.data, packed, array.extent, rig.stream));
    CHECK_OK(
        gfy_copy_from_array(engine, back.data, packed, array.origin, array.extent, rig.stream));
    buffer_fill(&host, 3);
    CHECK_BUFFER(&back, 2);
    gate_open(gate);
    CU(cuStreamSynchronize, rig.stream);
    CHECK_BUFFER(&back, 3);
    array_free(&array);
    buffer_free(&host);
    buffer_free(&back);
    rig_close(rig);
}

static void a_texture_is_fed_in_stream_order_without_waiting(void)
{
    check_fed_in_order(engine_open(), 672, 400);
}

static void a_box_that_does_not_fit_its_array_is_refused_by_name(void)
{
    static const struct {
        size_t x_bytes, row, slice;
        gfy_extent extent;
        const char *words;
    } slips[] = {
        {4, 0, 0, {64, 8, 1}, "x_bytes"},     {0, 1, 0, {64, 8, 1}, ".row"},
        {0, 0, 1, {64, 8, 1}, ".slice"},      {0, 0, 0, {64, 8, 2}, "extent.slices"},
        {2, 0, 0, {8, 8, 1}, "multiples"},    {0, 0, 0, {6, 8, 1}, "multiples"},
        {0, SIZE_MAX, 0, {64, 2, 1}, ".row"}, {0, 0, 0, {64, 8, 0}, "extent.slices"},
    };
    struct rig rig = rig_open();
    struct array array = array_make(4, 16, 8, 0);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 4 * KIB);
    uint8_t *memory = host.buffer.data;
    gfy_pitch packed = {0};
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        test_note("slip %zu", i);
        gfy_array at = {array.origin.handle, 0, slips[i].x_bytes, slips[i].row, slips[i].slice};
        CHECK_ERROR(gfy_copy_to_array(rig.engine, at, memory, packed, slips[i].extent, rig.stream),
                    GFY_ERROR_ARGUMENT, slips[i].words);
        CHECK_ERROR(
            gfy_copy_from_array(rig.engine, memory, packed, at, slips[i].extent, rig.stream),
            GFY_ERROR_ARGUMENT, slips[i].words);
    }
    gfy_array stray = {.handle = array.origin.handle, .gpu = 99};
    CHECK_ERROR(gfy_copy_to_array(rig.engine, stray, memory, packed, array.extent, rig.stream),
                GFY_ERROR_ARGUMENT, "dst.gpu");
    CHECK_ERROR(
        gfy_copy_from_array(rig.engine, memory, packed, (gfy_array){0}, array.extent, rig.stream),
        GFY_ERROR_ARGUMENT, "src.handle");
    CHECK_OK(gfy_query(rig.engine, rig.stream));
    CHECK_ARRAY(&array);
    CHECK_MIRROR(&host);
    array_free(&array);
    mirror_free(&host);
    rig_close(rig);
}

const struct test_case array_cases[] = {
    TEST(random_parts_of_arrays_match_a_plain_loop),
    TEST(an_array_larger_than_a_ring_is_exact),
    TEST(a_texture_is_fed_in_stream_order_without_waiting),
    TEST_WITH(a_box_that_does_not_fit_its_array_is_refused_by_name, .once = true),
    TEST_END,
};
