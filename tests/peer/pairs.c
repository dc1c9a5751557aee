/* Checks that hold for any two contexts, on one GPU or two. */
#include "os/clock.h"
#include "peer/cases.h"

/* More than the largest ring of engine_open's engine. */
#define BYTES (600 * KIB + 3)

static void leave_context(CUcontext expected_below)
{
    CUcontext context = NULL;
    CU(cuCtxPopCurrent, &context);
    CU(cuCtxGetCurrent, &context);
    CHECK(context == expected_below);
}

static CUcontext enter_context(CUcontext context)
{
    CUcontext below = NULL;
    CU(cuCtxGetCurrent, &below);
    CU(cuCtxPushCurrent, context);
    return below;
}

struct mirror mirror_in(CUcontext context, enum buffer_kind kind, size_t bytes)
{
    CUcontext below = enter_context(context);
    struct mirror mirror = mirror_make(kind, bytes);
    leave_context(below);
    return mirror;
}

void check_pair(struct rig rig, CUcontext to, CUcontext from, enum buffer_kind kind,
                gfy_route route)
{
    gfy_route other =
        route == GFY_ROUTE_PEER_DIRECT ? GFY_ROUTE_PEER_STAGED : GFY_ROUTE_PEER_DIRECT;
    uint64_t before = engine_route_bytes(rig.engine, route);
    uint64_t other_before = engine_route_bytes(rig.engine, other);
    struct mirror dst = mirror_in(to, kind, BYTES);
    struct mirror src = mirror_in(from, kind, BYTES);
    CUcontext below = enter_context(from);
    mirror_copy_all(rig, &dst, &src);
    CHECK_EQUAL(engine_route_bytes(rig.engine, route) - before, BYTES);
    for (size_t pieces = 3; pieces <= 300; pieces *= 10) {
        rig_wait(rig);
        CHECK_MIRROR(&dst);
        mirror_random_span(rig, &dst, &src);
        mirror_random_box(rig, &dst, &src);
        mirror_random_batch(rig, (struct batch_plan){&dst, &src, 1, 1, pieces, 10 * KIB});
    }
    rig_wait(rig);
    leave_context(below);
    CHECK_MIRROR(&dst);
    CHECK_MIRROR(&src);
    /* On a direct pair, a batch's small pieces still pass the host unless a side is mapped. */
    if (route == GFY_ROUTE_PEER_STAGED)
        CHECK_EQUAL(engine_route_bytes(rig.engine, other), other_before);
    mirror_free(&dst);
    mirror_free(&src);
}

void check_inner_box(struct rig rig, CUcontext to, CUcontext from, enum buffer_kind kind,
                     gfy_route route)
{
    size_t slices = test_scale(256, 8, 3);
    gfy_pitch pitch = {672 * sizeof(float), 672 * sizeof(float) * 128};
    gfy_extent inner = {600 * sizeof(float), 100, slices - 1};
    struct mirror dst = mirror_in(to, kind, slices * pitch.slice);
    struct mirror src = mirror_in(from, kind, slices * pitch.slice);
    uint64_t before = engine_route_bytes(rig.engine, route);
    mirror_copy_3d(rig, AT(&dst, 27 * pitch.row + 12, pitch),
                   AT(&src, pitch.slice + 3 * pitch.row + 284, pitch), inner);
    rig_wait(rig);
    CHECK_MIRROR(&dst);
    CHECK_EQUAL(engine_route_bytes(rig.engine, route) - before,
                inner.width_bytes * inner.rows * inner.slices);
    mirror_free(&dst);
    mirror_free(&src);
}

void check_guest(struct rig rig, CUcontext context, CUcontext other)
{
    struct mirror device = mirror_in(context, BUFFER_DEVICE, BYTES);
    struct mirror mirrors[] = {
        mirror_make(BUFFER_PAGEABLE, BYTES), mirror_make(BUFFER_PINNED, BYTES),
        mirror_make(BUFFER_REGISTERED_TWICE, BYTES), mirror_in(other, BUFFER_DEVICE, BYTES)};
    CUcontext below = enter_context(context);
    struct array array = array_make(4, 77, 45, 11);
    leave_context(below);
    for (size_t i = 0; i < COUNT_OF(mirrors); i++) {
        mirror_random_span(rig, &device, &mirrors[i]);
        mirror_random_box(rig, &mirrors[i], &device);
        array_random_copy(rig, &array, &mirrors[i], true);
        array_random_copy(rig, &array, &mirrors[i], false);
    }
    mirror_random_batch(rig, (struct batch_plan){&device, mirrors, 1, 4, 100, 10 * KIB});
    mirror_random_batch(rig, (struct batch_plan){mirrors, &device, 4, 1, 100, 10 * KIB});
    rig_wait(rig);
    CHECK_ARRAY(&array);
    CHECK_MIRROR(&device);
    for (size_t i = 0; i < COUNT_OF(mirrors); i++) {
        CHECK_MIRROR(&mirrors[i]);
        mirror_free(&mirrors[i]);
    }
    mirror_free(&device);
    array_free(&array);
}

/* The first trip prepares the GPUs and the pair, which may wait. */
void check_order(struct rig rig, CUcontext first, CUcontext second)
{
    struct mirror stops[] = {
        mirror_make(BUFFER_PAGEABLE, BYTES), mirror_in(first, BUFFER_DEVICE, BYTES),
        mirror_in(second, BUFFER_DEVICE, BYTES), mirror_make(BUFFER_PAGEABLE, BYTES)};
    for (uint64_t trip = 0; trip < 2; trip++) {
        struct gate gate = gate_make();
        buffer_fill(&stops[0].buffer, 0);
        if (trip)
            gate_hold(gate, rig.stream);
        for (size_t i = 1; i < COUNT_OF(stops); i++)
            mirror_copy_all(rig, &stops[i], &stops[i - 1]);
        if (trip) {
            os_clock_sleep_ns(2 * OS_MILLISECOND);
            CHECK_STATUS(gfy_query(rig.engine, rig.stream), GFY_PENDING);
            buffer_fill(&stops[0].buffer, trip);
        }
        gate_open(gate);
        CU(cuStreamSynchronize, rig.stream);
        CHECK_BUFFER(&stops[3].buffer, trip);
    }
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        mirror_free(&stops[i]);
}
