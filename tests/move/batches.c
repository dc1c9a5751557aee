/* gfy_copy_batch against a plain loop. */
#include "move/cases.h"

static void check_batch(struct rig rig, struct batch_plan plan)
{
    mirror_random_batch(rig, plan);
    rig_wait(rig);
    for (size_t i = 0; i < plan.dst_count; i++)
        CHECK_MIRROR(&plan.dsts[i]);
}

static void random_batches_of_mixed_kinds_match_a_plain_loop(void)
{
    struct rig rig = rig_open();
    struct mirror dsts[BUFFER_KINDS];
    struct mirror srcs[BUFFER_KINDS];
    for (enum buffer_kind kind = 0; kind < BUFFER_KINDS; kind++) {
        dsts[kind] = mirror_make(kind, 128 * KIB);
        srcs[kind] = mirror_make(kind, 128 * KIB);
    }
    for (size_t pieces = 1; pieces < 3000; pieces += 1 + pieces / 2) {
        if (pieces % 2)
            gpu_linger(rig.stream);
        check_batch(rig, (struct batch_plan){dsts, srcs, BUFFER_KINDS, BUFFER_KINDS, pieces,
                                             size_min(128 * KIB, 8 * MIB / pieces)});
    }
    for (enum buffer_kind kind = 0; kind < BUFFER_KINDS; kind++) {
        CHECK_MIRROR(&srcs[kind]);
        mirror_free(&dsts[kind]);
        mirror_free(&srcs[kind]);
    }
    rig_close(rig);
}

static void batches_that_go_one_way_match_a_plain_loop(void)
{
    static const enum buffer_kind kinds[] = {BUFFER_PAGEABLE, BUFFER_PINNED, BUFFER_DEVICE};
    struct rig rig = rig_open();
    for (size_t pair = 0; pair < 9; pair++) {
        struct mirror dst = mirror_make(kinds[pair / 3], MIB);
        struct mirror src = mirror_make(kinds[pair % 3], MIB);
        check_batch(rig, (struct batch_plan){&dst, &src, 1, 1, 20, 100});
        check_batch(rig, (struct batch_plan){&dst, &src, 1, 1, 600, 100});
        check_batch(rig, (struct batch_plan){&dst, &src, 1, 1, 100, 400 * KIB});
        mirror_free(&dst);
        mirror_free(&src);
    }
    rig_close(rig);
}

/* With a queue entry for each piece, these calls would wait at the gate. */
static void a_million_pieces_take_a_few_queue_entries(void)
{
    size_t count = test_scale(1000000, 200000, 20000);
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 24 * count);
    struct mirror device = mirror_make(BUFFER_DEVICE, 24 * count);
    struct mirror back = mirror_make(BUFFER_PAGEABLE, 24 * count);
    struct gate gate = gate_close(rig.stream);
    size_t bytes = mirror_random_batch(rig, (struct batch_plan){&device, &host, 1, 1, count, 24});
    bytes += mirror_random_batch(rig, (struct batch_plan){&back, &device, 1, 1, count, 24});
    gate_open(gate);
    CU(cuStreamSynchronize, rig.stream);
    CHECK_MIRROR(&back);
    CHECK_MIRROR(&device);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_PUMP), bytes);
    mirror_free(&host);
    mirror_free(&device);
    mirror_free(&back);
    rig_close(rig);
}

static void a_large_piece_among_small_ones_takes_the_copy_engine(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_filled(BUFFER_PINNED, 9 * MIB, 1);
    struct buffer device = buffer_filled(BUFFER_DEVICE, 9 * MIB, 2);
    gfy_piece pieces[10];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){device.data + 100 * i, host.data + 100 * i, 100};
    pieces[9].bytes = host.bytes - 900;
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&device, 1);
    CHECK_AT_LEAST(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), pieces[9].bytes);
    buffer_free(&host);
    buffer_free(&device);
    rig_close(rig);
}

/* Copies 8 MiB as pieces of 4 KiB, the last first, on a stream that is idle. */
static void check_long_batch(struct rig rig, enum buffer_kind dst_kind, enum buffer_kind src_kind)
{
    static gfy_piece pieces[2048];
    struct buffer dst = buffer_filled(dst_kind, COUNT_OF(pieces) * 4 * KIB, 1);
    struct buffer src = buffer_filled(src_kind, dst.bytes, 2);
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        size_t offset = dst.bytes - (i + 1) * 4 * KIB;
        pieces[i] = (gfy_piece){dst.data + offset, src.data + offset, 4 * KIB};
    }
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&dst, 2);
    buffer_free(&dst);
    buffer_free(&src);
}

static void a_long_batch_of_pinned_pieces_arrives_whole(void)
{
    struct rig rig = rig_with(engine_open_with(0, 0));
    check_long_batch(rig, BUFFER_DEVICE, BUFFER_PINNED);
    check_long_batch(rig, BUFFER_PINNED, BUFFER_DEVICE);
    rig_close(rig);
}

/* A single kernel could start only when the caller had written out every piece. */
static void a_long_batch_of_pinned_pieces_goes_in_chunks(void)
{
    struct rig rig = rig_with(engine_open_with(0, 0));
    check_long_batch(rig, BUFFER_DEVICE, BUFFER_PINNED); /* preparing a GPU launches kernels too */
    uint64_t launches = gpu_counts().launches;
    check_long_batch(rig, BUFFER_DEVICE, BUFFER_PINNED);
    CHECK_AT_LEAST(gpu_counts().launches - launches, 2);
    rig_close(rig);
}

static void a_bad_piece_is_named_and_nothing_of_its_batch_is_queued(void)
{
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 4 * KIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 4 * KIB);
    uint8_t *dst = device.buffer.data;
    uint8_t *src = host.buffer.data;
    const struct {
        gfy_piece piece;
        const char *words;
    } slips[] = {
        {{NULL, src, 8}, "dst is NULL"},       {{dst, NULL, 8}, "src is NULL"},
        {{dst, src, 8 * MIB}, "past the end"}, {{src, dst, SIZE_MAX}, "wrap"},
        {{dst + 4, dst, 8}, "overlap"},        {{dst, dst + 4, 8}, "overlap"},
    };
    gfy_piece pieces[40];
    for (size_t slip = 0; slip < COUNT_OF(slips); slip++) {
        for (size_t count = 3; count <= COUNT_OF(pieces); count += 37) {
            for (size_t i = 0; i < count; i++)
                pieces[i] = (gfy_piece){dst + 64 * i + 64, src + 64 * i, 64};
            pieces[count - 1] = slips[slip].piece;
            CHECK_ERROR(gfy_copy_batch(rig.engine, pieces, count, rig.stream), GFY_ERROR_ARGUMENT,
                        slips[slip].words);
            CHECK_CONTAINS(gfy_last_error(), count == 3 ? "piece 2:" : "piece 39:");
        }
    }
    CHECK_ERROR(gfy_copy_batch(rig.engine, NULL, 1, rig.stream), GFY_ERROR_ARGUMENT, "pieces");
    CHECK_ERROR(gfy_copy_batch(rig.engine, pieces, GFY_MOST_PIECES + 1, rig.stream),
                GFY_ERROR_ARGUMENT, "at most");
    CHECK_OK(gfy_copy_batch(rig.engine, NULL, 0, rig.stream));
    CHECK_OK(gfy_copy_batch(rig.engine, &(gfy_piece){NULL, NULL, 0}, 1, rig.stream));
    CHECK_OK(gfy_query(rig.engine, rig.stream));
    CHECK_MIRROR(&device);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void a_late_piece_may_reach_its_allocations_end_and_no_further(void)
{
    static char host[KIB];
    struct rig rig = rig_open();
    void *device = NULL;
    gfy_piece pieces[16];
    CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 0, KIB, &device));
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){(char *)device + 64 * i, host, 64};
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    pieces[15].bytes++;
    CHECK_ERROR(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream),
                GFY_ERROR_ARGUMENT, "run 1 past the end");
    rig_close(rig);
}

/* The first 32 large pieces go by themselves, and only the next reaches a list. */
static void a_batch_of_absurd_size_is_refused_quickly(void)
{
    struct rig rig = rig_open();
    static char host[2];
    gfy_piece pieces[33];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){host, cuda_pointer(cuda_address(host) + ((size_t)1 << 61)),
                                (size_t)1 << 60};
    CHECK_ERROR(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream),
                GFY_ERROR_ARGUMENT, "Is the size right?");
    rig_close(rig);
}

const struct test_case batch_cases[] = {
    TEST(random_batches_of_mixed_kinds_match_a_plain_loop),
    TEST(batches_that_go_one_way_match_a_plain_loop),
    TEST_WITH(a_million_pieces_take_a_few_queue_entries, .needs_waits = true, .once = true),
    TEST_WITH(a_large_piece_among_small_ones_takes_the_copy_engine, .once = true),
    TEST(a_long_batch_of_pinned_pieces_arrives_whole),
    TEST_WITH(a_long_batch_of_pinned_pieces_goes_in_chunks, .emulated_only = true, .once = true),
    TEST_WITH(a_bad_piece_is_named_and_nothing_of_its_batch_is_queued, .once = true),
    TEST_WITH(a_late_piece_may_reach_its_allocations_end_and_no_further, .once = true),
    TEST_WITH(a_batch_of_absurd_size_is_refused_quickly, .once = true),
    TEST_END,
};
