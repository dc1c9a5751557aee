/* Copies whose slots several workers share. That takes larger rings than the other tests have. */
#include "copy/cases.h"
#include "os/pages.h"

#include <string.h>

#define STAGING_BYTES (32 * MIB)
#define WORKERS 8
/* More than its largest ring, and ragged. */
#define LONG_BYTES (4 * MIB + 300 * KIB + 3)
/* More than there are lanes. */
#define STREAMS 10

/* As mirror_copy_3d, with as many rows as fit and padding of any length. */
static void copy_rows(struct rig rig, struct mirror *dst, struct mirror *src, size_t width_bytes)
{
    size_t pitches[] = {width_bytes + test_random_below(2) * test_random_below(300),
                        width_bytes + test_random_below(2) * test_random_below(300)};
    size_t rows = (LONG_BYTES - KIB) / (width_bytes + 300);
    mirror_copy_3d(rig, AT(dst, test_random_below(KIB), .pitch = {pitches[0], 0}),
                   AT(src, test_random_below(KIB), .pitch = {pitches[1], 0}),
                   (gfy_extent){width_bytes, rows, 1});
}

static void spans_and_wide_rows_arrive_whole(void)
{
    static const size_t widths[] = {2 * KIB, 2688, 8 * KIB - 1, 8 * KIB, 70 * KIB + 1, MIB};
    struct rig rig = rig_with(engine_open_with(STAGING_BYTES, WORKERS));
    struct mirror ends[] = {mirror_make(BUFFER_PAGEABLE, LONG_BYTES),
                            mirror_make(BUFFER_DEVICE, LONG_BYTES)};
    for (size_t turn = 0; turn < test_scale(24, 12, 2); turn++) {
        struct mirror *dst = &ends[turn % 2];
        struct mirror *src = &ends[!(turn % 2)];
        size_t bytes = 300 * KIB + test_random_below(4 * MIB - KIB);
        mirror_scramble(src);
        if (test_random_below(2))
            gpu_linger(rig.stream);
        copy_rows(rig, dst, src, widths[turn / 2 % COUNT_OF(widths)]);
        rig_wait(rig);
        CHECK_MIRROR(dst);
        mirror_copy(rig, AT(dst, test_random_below(KIB)), AT(src, test_random_below(KIB)), bytes);
        rig_wait(rig);
        CHECK_MIRROR(dst);
    }
    mirror_free(&ends[0]);
    mirror_free(&ends[1]);
    rig_close(rig);
}

/* A batch has stripes only if all its large pieces go one way. The last turn's go both ways. */
static void large_pieces_arrive_whole(void)
{
    struct rig rig = rig_with(engine_open_with(STAGING_BYTES, WORKERS));
    gfy_piece pieces[6];
    size_t share = 900 * KIB;
    struct mirror ends[] = {mirror_make(BUFFER_PAGEABLE, COUNT_OF(pieces) * share),
                            mirror_make(BUFFER_DEVICE, COUNT_OF(pieces) * share)};
    for (size_t turn = 0; turn < 3; turn++) {
        mirror_scramble(&ends[turn % 2]);
        for (size_t i = 0; i < COUNT_OF(pieces); i++) {
            size_t from = turn < 2 ? turn : i % 2;
            size_t src = i * share + test_random_below(KIB);
            size_t dst = i * share + test_random_below(KIB);
            pieces[i] = (gfy_piece){ends[!from].buffer.data + dst, ends[from].buffer.data + src,
                                    512 * KIB + test_random_below(380 * KIB)};
            memcpy(ends[!from].model + dst, ends[from].model + src, pieces[i].bytes);
        }
        CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
        rig_wait(rig);
        CHECK_MIRROR(&ends[0]);
        CHECK_MIRROR(&ends[1]);
    }
    mirror_free(&ends[0]);
    mirror_free(&ends[1]);
    rig_close(rig);
}

/* The workers fault pages in ahead of the copy. */
static void a_download_into_untouched_pages_writes_only_its_own(void)
{
    struct rig rig = rig_with(engine_open_with(STAGING_BYTES, WORKERS));
    size_t bytes = test_scale(70 * MIB, 35 * MIB, 9 * MIB) + 123;
    size_t margin = MIB + 77;
    static const uint8_t zeros[MIB + 77];
    struct buffer device = buffer_filled(BUFFER_DEVICE, bytes, 5);
    uint8_t *pages = os_pages_map(bytes + 2 * margin, 0, -1);
    CHECK(pages);
    CHECK_OK(gfy_copy(rig.engine, pages + margin, device.data, bytes, rig.stream));
    rig_wait(rig);
    CHECK_PATTERN(pages + margin, bytes, 5);
    CHECK_BYTES(pages, zeros, margin);
    CHECK_BYTES(pages + margin + bytes, zeros, margin);
    os_pages_unmap(pages, bytes + 2 * margin);
    buffer_free(&device);
    rig_close(rig);
}

static void stalled_streams_share_the_workers_and_the_last_lane(void)
{
    gfy_engine *engine = engine_open_with(STAGING_BYTES, WORKERS);
    size_t bytes = MIB + 300 * KIB;
    struct buffer stops[STREAMS][3];
    CUstream streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        streams[i] = gpu_stream();
        for (size_t stop = 0; stop < 3; stop++)
            stops[i][stop] =
                buffer_filled(stop == 1 ? BUFFER_DEVICE : BUFFER_PAGEABLE, bytes, 3 * i + stop);
    }
    struct gate gate = gate_make();
    for (size_t i = 0; i < STREAMS; i++) {
        gate_hold(gate, streams[i]);
        for (size_t stop = 1; stop < 3; stop++)
            CHECK_OK(
                gfy_copy(engine, stops[i][stop].data, stops[i][stop - 1].data, bytes, streams[i]));
    }
    gate_open(gate);
    CHECK_OK(gfy_close(engine));
    for (size_t i = 0; i < STREAMS; i++) {
        CHECK_BUFFER(&stops[i][2], 3 * i);
        for (size_t stop = 0; stop < 3; stop++)
            buffer_free(&stops[i][stop]);
        CU(cuStreamDestroy, streams[i]);
    }
}

const struct test_case striped_cases[] = {
    TEST(spans_and_wide_rows_arrive_whole),
    TEST(large_pieces_arrive_whole),
    TEST_WITH(a_download_into_untouched_pages_writes_only_its_own, .once = true),
    TEST(stalled_streams_share_the_workers_and_the_last_lane),
    TEST_END,
};
