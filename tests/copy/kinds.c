/* Every kind of memory, at any alignment and size. */
#include "copy/cases.h"
#include "os/pages.h"

#include <string.h>

static void every_kind_of_memory_is_copied_to_every_other(void)
{
    struct rig rig = rig_open();
    struct mirror sources[BUFFER_KINDS];
    for (enum buffer_kind kind = 0; kind < BUFFER_KINDS; kind++)
        sources[kind] = mirror_make(kind, WRAPPING_BYTES);
    for (enum buffer_kind to = 0; to < BUFFER_KINDS; to++) {
        struct mirror dst = mirror_make(to, WRAPPING_BYTES);
        for (enum buffer_kind from = 0; from < BUFFER_KINDS; from++) {
            if (test_random_below(test_scale(1, 1, 6)))
                continue;
            struct mirror *src = &sources[from];
            size_t middle = WRAPPING_BYTES / 2;
            if (test_random_below(2))
                gpu_linger(rig.stream);
            mirror_copy_all(rig, &dst, src);
            mirror_copy(rig, AT(&dst, middle - 3), AT(src, middle - 90), 101);
            mirror_copy(rig, AT(&dst, 1 + test_random_below(64)), AT(src, middle - 70 * KIB),
                        100 * KIB + test_random_below(64));
            rig_wait(rig);
            CHECK_MIRROR(&dst);
        }
        mirror_free(&dst);
    }
    for (enum buffer_kind kind = 0; kind < BUFFER_KINDS; kind++) {
        CHECK_MIRROR(&sources[kind]);
        mirror_free(&sources[kind]);
    }
    rig_close(rig);
}

/* Up, down, and between host buffers. A busy stream rules out the short cut. */
static void check_round_trip(struct rig rig, size_t bytes, bool busy)
{
    static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_DEVICE, BUFFER_PAGEABLE,
                                             BUFFER_PAGEABLE};
    struct buffer stops[COUNT_OF(kinds)];
    uint64_t seed = test_random();
    test_note("%zu bytes on a%s stream", bytes, busy ? " busy" : "n idle");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        stops[i] = buffer_make(kinds[i], bytes, test_random_below(256));
        buffer_fill(&stops[i], seed + i);
    }
    struct gate gate = busy ? gate_close(rig.stream) : gate_make();
    for (size_t i = 1; i < COUNT_OF(kinds); i++) {
        CHECK_OK(gfy_copy(rig.engine, stops[i].data, stops[i - 1].data, bytes, rig.stream));
        if (!busy)
            rig_wait(rig);
    }
    gate_open(gate);
    rig_wait(rig);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        CHECK_BUFFER(&stops[i], seed);
        buffer_free(&stops[i]);
    }
}

static void sizes_around_every_power_of_two_arrive_whole(void)
{
    struct rig rig = rig_open();
    for (size_t power = 1; power <= 2 * MIB; power *= test_scale(2, 2, 16))
        for (size_t bytes = power - 1; bytes <= power + 1; bytes++)
            for (int busy = 0; busy < 2; busy++)
                check_round_trip(rig, bytes, busy);
    rig_close(rig);
}

static void the_default_engine_carries_copies_larger_than_its_rings(void)
{
    struct rig rig = rig_with(engine_open_with(0, 0));
    size_t most = test_scale(200, 35, 2) * MIB;
    for (size_t bytes = most; bytes > KIB; bytes /= 7)
        check_round_trip(rig, bytes + 13, bytes % 2);
    rig_close(rig);
}

static void every_pair_of_alignments_is_exact(void)
{
    struct rig rig = rig_open();
    size_t stride = 768;
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 17 * 17 * stride);
    struct mirror device = mirror_make(BUFFER_DEVICE, host.buffer.bytes);
    struct mirror back = mirror_make(BUFFER_PAGEABLE, host.buffer.bytes);
    for (size_t i = 0; i < 17 * 17; i++) {
        size_t bytes = 600 + test_random_below(64);
        struct spot on_device = AT(&device, i * stride + i / 17);
        mirror_copy(rig, on_device, AT(&host, i * stride + i % 17), bytes);
        mirror_copy(rig, AT(&back, i * stride + i % 17), on_device, bytes);
        if (i % 17 == 0)
            rig_wait(rig);
    }
    rig_wait(rig);
    CHECK_MIRROR(&device);
    CHECK_MIRROR(&back);
    mirror_free(&host);
    mirror_free(&device);
    mirror_free(&back);
    rig_close(rig);
}

static void a_download_fills_pages_that_were_never_touched(void)
{
    struct rig rig = rig_open();
    size_t bytes = 3 * MIB;
    struct buffer device = buffer_filled(BUFFER_DEVICE, bytes, 1);
    for (unsigned flags = 0; flags <= OS_PAGES_HUGE; flags += OS_PAGES_HUGE) {
        void *fresh = os_pages_map(bytes, flags, -1);
        CHECK_OK(gfy_copy(rig.engine, fresh, device.data, bytes, rig.stream));
        rig_wait(rig);
        CHECK_PATTERN(fresh, bytes, 1);
        os_pages_unmap(fresh, bytes);
    }
    buffer_free(&device);
    rig_close(rig);
}

/* Each registration takes a copy of its own, until they are so small that staging is better. */
static void a_copy_crosses_any_number_of_registration_seams(void)
{
    struct rig rig = rig_open();
    for (size_t parts = 3; parts <= 48; parts *= 4) {
        size_t part_bytes = 5000;
        struct mirror host = mirror_make(BUFFER_PAGEABLE, parts * part_bytes);
        struct mirror device = mirror_make(BUFFER_DEVICE, parts * part_bytes);
        for (size_t i = 0; i < parts; i++)
            CU(cuMemHostRegister, host.buffer.data + i * part_bytes, part_bytes,
               CU_MEMHOSTREGISTER_DEVICEMAP);
        for (int turn = 0; turn < 12; turn++) {
            mirror_random_span(rig, turn % 2 ? &host : &device, turn % 2 ? &device : &host);
            mirror_random_box(rig, turn % 2 ? &host : &device, turn % 2 ? &device : &host);
        }
        rig_wait(rig);
        CHECK_MIRROR(&host);
        CHECK_MIRROR(&device);
        for (size_t i = 0; i < parts; i++)
            CU(cuMemHostUnregister, host.buffer.data + i * part_bytes);
        mirror_free(&host);
        mirror_free(&device);
    }
    rig_close(rig);
}

static void a_registered_neighbour_on_the_same_page_does_no_harm(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 300);
    struct mirror device = mirror_make(BUFFER_DEVICE, 300);
    CU(cuMemHostRegister, host.buffer.data + 100, 80, CU_MEMHOSTREGISTER_DEVICEMAP);
    for (size_t start = 80; start <= 180; start += 10) {
        mirror_copy(rig, AT(&device, start + 50), AT(&host, start), 20);
        mirror_copy(rig, AT(&host, start), AT(&device, start - 70), 20);
        /* What a batch learns of its first piece must not mislead it about the second. */
        gfy_piece pieces[] = {{device.buffer.data + 250, host.buffer.data, 20},
                              {device.buffer.data + 270, host.buffer.data + start, 20}};
        CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
        memcpy(device.model + 250, host.model, 20);
        memcpy(device.model + 270, host.model + start, 20);
    }
    rig_wait(rig);
    CHECK_MIRROR(&host);
    CHECK_MIRROR(&device);
    CU(cuMemHostUnregister, host.buffer.data + 100);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void a_download_into_memory_registered_for_reading_is_staged(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 100 * KIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 100 * KIB);
    CU(cuMemHostRegister, host.buffer.data, host.buffer.bytes,
       CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY);
    mirror_copy_all(rig, &host, &device);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), 0);
    CU(cuMemHostUnregister, host.buffer.data);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void nothing_is_remembered_about_an_address(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 200 * KIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 200 * KIB);
    for (int turn = 0; turn < 4; turn++) {
        bool registered = turn % 2;
        uint64_t direct = engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT);
        mirror_scramble(&host);
        if (registered)
            CU(cuMemHostRegister, host.buffer.data, 200 * KIB, CU_MEMHOSTREGISTER_DEVICEMAP);
        mirror_copy_all(rig, &device, &host);
        rig_wait(rig);
        CHECK_MIRROR(&device);
        CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT) - direct,
                    registered ? 200 * KIB : 0);
        if (registered)
            CU(cuMemHostUnregister, host.buffer.data);
    }
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void the_librarys_own_memory_is_copied_directly(void)
{
    struct rig rig = rig_open();
    size_t bytes = 100 * KIB + 1;
    void *pinned = NULL;
    void *devices[100];
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_PINNED, 0, bytes, &pinned));
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 0, bytes, &devices[i]));
    pattern_fill(pinned, bytes, 1);
    CHECK_OK(gfy_copy(rig.engine, devices[0], pinned, bytes, rig.stream));
    rig_wait(rig);
    pattern_fill(pinned, bytes, 2);
    CHECK_OK(gfy_copy(rig.engine, devices[1], devices[0], bytes, rig.stream));
    CHECK_OK(gfy_copy(rig.engine, pinned, devices[1], bytes, rig.stream));
    rig_wait(rig);
    CHECK_PATTERN(pinned, bytes, 1);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), 3 * bytes);
    CHECK_OK(gfy_free(rig.engine, pinned));
    for (size_t i = 0; i < COUNT_OF(devices); i += 2)
        CHECK_OK(gfy_free(rig.engine, devices[i]));
    rig_close(rig);
}

const struct test_case kind_cases[] = {
    TEST(every_kind_of_memory_is_copied_to_every_other),
    TEST(sizes_around_every_power_of_two_arrive_whole),
    TEST_WITH(the_default_engine_carries_copies_larger_than_its_rings, .once = true),
    TEST(every_pair_of_alignments_is_exact),
    TEST_WITH(a_download_fills_pages_that_were_never_touched, .once = true),
    TEST(a_copy_crosses_any_number_of_registration_seams),
    TEST(a_registered_neighbour_on_the_same_page_does_no_harm),
    TEST_WITH(a_download_into_memory_registered_for_reading_is_staged, .once = true),
    TEST_WITH(nothing_is_remembered_about_an_address, .once = true),
    TEST(the_librarys_own_memory_is_copied_directly),
    TEST_END,
};
