/* Pins may overlap each other and other people's registrations, and go in any order. */
#include "memory/cases.h"
#include "os/clock.h"
#include "os/thread.h"

#define BYTES (96 * KIB)
#define MAX_LIVE 12
#define MANY_PINS 3000
#define THREADS 3

struct scene {
    struct rig rig;
    struct mirror host, device;
    uint8_t *data;
};

static struct scene scene_open(enum buffer_kind kind, size_t bytes)
{
    struct scene scene = {rig_open(), mirror_make(kind, bytes), mirror_make(BUFFER_DEVICE, bytes),
                          NULL};
    scene.data = scene.host.buffer.data;
    return scene;
}

static void scene_close(struct scene *scene)
{
    if (scene->host.buffer.kind == BUFFER_PAGEABLE)
        check_all_unregistered(scene->data, scene->host.buffer.bytes);
    mirror_free(&scene->host);
    mirror_free(&scene->device);
    rig_close(scene->rig);
}

/* Up, and down again one byte further on. Gives how many bytes needed no staging. */
static uint64_t copy_both_ways(struct scene *scene, size_t start, size_t end)
{
    uint64_t before = engine_route_bytes(scene->rig.engine, GFY_ROUTE_DIRECT);
    mirror_scramble(&scene->host);
    mirror_copy(scene->rig, AT(&scene->device, start), AT(&scene->host, start), end - start);
    mirror_copy(scene->rig, AT(&scene->host, start), AT(&scene->device, start ? start - 1 : 0),
                end - start);
    rig_wait(scene->rig);
    CHECK_MIRROR(&scene->device);
    CHECK_MIRROR(&scene->host);
    return engine_route_bytes(scene->rig.engine, GFY_ROUTE_DIRECT) - before;
}

struct range {
    size_t start, end;
};

static void pin_in_every_order(struct scene *scene, const struct range ranges[3])
{
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    for (size_t order = 0; order < COUNT_OF(orders); order++) {
        gfy_pinned *pins[3];
        for (size_t i = 0; i < 3; i++)
            pins[i] = pin_part(scene->rig.engine, scene->data, ranges[i].start, ranges[i].end);
        for (size_t gone = 0; gone < 3; gone++) {
            for (size_t i = gone; i < 3; i++) {
                struct range live = ranges[orders[order][i]];
                for (size_t at = live.start; at < live.end; at += 499)
                    CHECK(is_registered(scene->data + at));
                CHECK(is_registered(scene->data + live.end - 1));
                copy_both_ways(scene, live.start, live.end);
            }
            CHECK_OK(gfy_unpin(pins[orders[order][gone]]));
            copy_both_ways(scene, 0, BYTES);
        }
        check_all_unregistered(scene->data, BYTES);
    }
}

static void pins_of_any_overlap_go_in_any_order(void)
{
    static const struct range ranges[][3] = {
        {{100, 9000}, {100, 9000}, {100, 9000}},       /* equal */
        {{1, 90000}, {5000, 70000}, {6001, 6002}},     /* nested, outermost first */
        {{6001, 6002}, {5000, 70000}, {1, 90000}},     /* and innermost first */
        {{10, 30000}, {50000, 80000}, {20001, 60003}}, /* overlapping */
        {{0, 80}, {80, 100}, {101, 102}},              /* in one page */
    };
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        pin_in_every_order(&scene, ranges[i]);
    scene_close(&scene);
}

/* Freeing the buffer unregisters it, and checks that this works. */
static void registrations_of_others_survive(void)
{
    for (enum buffer_kind kind = BUFFER_PINNED; kind <= BUFFER_REGISTERED_TWICE; kind++) {
        struct scene scene = scene_open(kind, BYTES);
        gfy_pinned *pinned = pin_part(scene.rig.engine, scene.data, 3, BYTES - 3);
        CHECK_EQUAL(copy_both_ways(&scene, 3, BYTES - 3), 2 * (BYTES - 6));
        CHECK_OK(gfy_unpin(pinned));
        copy_both_ways(&scene, 0, BYTES);
        scene_close(&scene);
    }
}

static void a_small_registration_inside_a_page_is_stepped_around(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    uint8_t *theirs = scene.data + 8 * KIB - (uintptr_t)scene.data % (4 * KIB) + 1000;
    CU(cuMemHostRegister, theirs, 20, 0);
    gfy_pinned *pinned = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    for (int i = -1100; i < 100; i++)
        CHECK(is_registered(theirs + i));
    copy_both_ways(&scene, 0, BYTES);
    CHECK_OK(gfy_unpin(pinned));
    CU(cuMemHostUnregister, theirs);
    scene_close(&scene);
}

static void random_pins_and_copies_match_the_model(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    gfy_pinned *pins[MAX_LIVE] = {0};
    for (int step = 0; step < 400; step++) {
        gfy_pinned **pin = &pins[test_random_below(MAX_LIVE)];
        size_t bytes = random_size(BYTES);
        size_t start = test_random_below(BYTES - bytes + 1);
        CHECK_OK(gfy_unpin(*pin));
        *pin = test_random_below(2) ? pin_part(scene.rig.engine, scene.data, start, start + bytes)
                                    : NULL;
        bool up = test_random_below(2);
        struct mirror *dst = up ? &scene.device : &scene.host;
        struct mirror *src = up ? &scene.host : &scene.device;
        if (step % 3 == 0)
            mirror_random_span(scene.rig, dst, src);
        else if (step % 3 == 1)
            mirror_random_box(scene.rig, dst, src);
        else
            mirror_random_batch(scene.rig, (struct batch_plan){dst, src, 1, 1, 20, 4 * KIB});
        if (step % 10 == 9) {
            rig_wait(scene.rig);
            CHECK_MIRROR(&scene.host);
            CHECK_MIRROR(&scene.device);
            mirror_scramble(&scene.host);
        }
    }
    for (size_t i = 0; i < MAX_LIVE; i++)
        CHECK_OK(gfy_unpin(pins[i]));
    scene_close(&scene);
}

static void closing_the_engine_releases_thousands_of_pins(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    gfy_engine *other = engine_open();
    pin_part(other, scene.data, 0, BYTES / 2);
    for (size_t i = 0; i < MANY_PINS; i++)
        pin_part(other, scene.data, i * 16, i * 16 + 24);
    gfy_pinned *kept = pin_part(scene.rig.engine, scene.data, 100, 200);
    CHECK_EQUAL(copy_both_ways(&scene, 0, BYTES / 2), BYTES);
    CHECK_OK(gfy_close(other));
    CHECK_EQUAL(copy_both_ways(&scene, 100, 200), 200);
    CHECK_OK(gfy_unpin(kept));
    scene_close(&scene);
}

static void unpinning_waits_for_the_transfers_on_the_range(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    /* With this one the driver is not called, whose own wait would hide the want of ours. */
    gfy_pinned *outer = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    gfy_pinned *pinned = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    gpu_delay(30 * OS_MILLISECOND, scene.rig.stream);
    mirror_copy_all(scene.rig, &scene.host, &scene.device);
    CHECK_OK(gfy_unpin(pinned));
    CHECK_MIRROR(&scene.host);
    CHECK_OK(gfy_unpin(outer));
    scene_close(&scene);
}

static void unpinning_waits_for_a_batch_that_reaches_the_range_late(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    gfy_piece pieces[16];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){scene.data + 64 * i, scene.device.buffer.data + 64 * i, 64};
    gfy_pinned *outer = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    uint8_t *last = pieces[COUNT_OF(pieces) - 1].dst = scene.data + BYTES - 64;
    gfy_pinned *pinned = NULL;
    CHECK_OK(gfy_pin(scene.rig.engine, last, 64, 0, &pinned));
    gpu_delay(30 * OS_MILLISECOND, scene.rig.stream);
    CHECK_OK(gfy_copy_batch(scene.rig.engine, pieces, COUNT_OF(pieces), scene.rig.stream));
    CHECK_OK(gfy_unpin(pinned));
    CHECK_BYTES(last, scene.device.model + 64 * (COUNT_OF(pieces) - 1), 64);
    CHECK_OK(gfy_unpin(outer));
    scene_close(&scene);
}

static void unpinning_waits_for_a_batch_whose_last_piece_is_on_the_range(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    gfy_piece pieces[16];
    size_t each = BYTES / COUNT_OF(pieces);
    gfy_pinned *outer = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    gfy_pinned *pinned = pin_part(scene.rig.engine, scene.data, BYTES - 1, BYTES);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){scene.data + i * each, scene.device.buffer.data + i * each, each};
    gpu_delay(30 * OS_MILLISECOND, scene.rig.stream);
    CHECK_OK(gfy_copy_batch(scene.rig.engine, pieces, COUNT_OF(pieces), scene.rig.stream));
    CHECK_OK(gfy_unpin(pinned));
    CHECK_BUFFER_BYTES(&scene.host.buffer, scene.device.model);
    CHECK_OK(gfy_unpin(outer));
    scene_close(&scene);
}

static void open_gate_soon(void *gate)
{
    os_clock_sleep_ns(20 * OS_MILLISECOND);
    gate_open(*(struct gate *)gate);
}

/* With so many, the records of finished streams are given to new ones. */
static void unpinning_waits_for_a_stalled_stream_though_many_others_came_and_went(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    struct buffer spare = buffer_make(BUFFER_DEVICE, 2, 0);
    gfy_pinned *outer = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    gfy_pinned *pinned = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    struct gate gate = gate_close(scene.rig.stream);
    mirror_copy_all(scene.rig, &scene.host, &scene.device);
    for (int turn = 0; turn < 200; turn++) {
        struct rig other = rig_with(scene.rig.engine);
        CHECK_OK(gfy_copy(other.engine, spare.data, spare.data + 1, 1, other.stream));
        rig_wait(other);
        CU(cuStreamDestroy, other.stream);
    }
    os_thread *opener = os_thread_start("opener", open_gate_soon, &gate);
    CHECK_OK(gfy_unpin(pinned));
    CHECK_MIRROR(&scene.host);
    os_thread_join(opener);
    CHECK_OK(gfy_unpin(outer));
    buffer_free(&spare);
    scene_close(&scene);
}

static void pinning_does_not_wait_for_the_gpu(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    struct gate gate = gate_close(scene.rig.stream);
    gfy_pinned *pinned = pin_part(scene.rig.engine, scene.data, 0, BYTES);
    CHECK_STATUS(gfy_query(scene.rig.engine, scene.rig.stream), GFY_PENDING);
    gate_open(gate);
    CHECK_OK(gfy_unpin(pinned));
    scene_close(&scene);
}

static void a_kernel_works_in_place_at_the_pins_address(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_make(BUFFER_PAGEABLE, BYTES, 8);
    gfy_pinned *first = pin_part(rig.engine, host.data, 0, 100);
    gfy_pinned *whole = pin_part(rig.engine, host.data, 0, BYTES);
    void *address = NULL;
    if (test_machine_has("host-address=different")) {
        CHECK_ERROR(gfy_pinned_address(whole, &address), GFY_ERROR_UNSUPPORTED, "several pieces");
        CHECK_OK(gfy_unpin(whole));
        CHECK_OK(gfy_unpin(first));
        whole = pin_part(rig.engine, host.data, 0, BYTES);
    }
    CHECK_OK(gfy_pinned_address(whole, &address));
    gpu_fill(address, BYTES, 5, rig.stream);
    rig_close(rig);
    gpu_synchronize();
    CHECK_BUFFER(&host, 5);
    buffer_free(&host);
}

struct pinner {
    gfy_engine *engine;
    uint8_t *data;
    _Atomic bool stopping;
};

static void pin_at_random(void *argument)
{
    struct pinner *pinner = argument;
    while (!pinner->stopping) {
        size_t start = test_random_below(2) ? 0 : test_random_below(BYTES);
        gfy_pinned *pinned = pin_part(pinner->engine, pinner->data, start, BYTES);
        os_clock_sleep_ns(test_random_below(300) * OS_MICROSECOND);
        CHECK_OK(gfy_unpin(pinned));
    }
}

static void copies_are_right_while_other_threads_pin_and_unpin(void)
{
    struct scene scene = scene_open(BUFFER_PAGEABLE, BYTES);
    struct pinner pinner = {.engine = scene.rig.engine, .data = scene.data};
    os_thread *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(threads[i] = os_thread_start("pinner", pin_at_random, &pinner));
    for (size_t i = 0; i < test_scale(100, 100, 30); i++)
        copy_both_ways(&scene, test_random_below(BYTES), BYTES);
    pinner.stopping = true;
    for (size_t i = 0; i < THREADS; i++)
        os_thread_join(threads[i]);
    scene_close(&scene);
}

const struct test_case overlap_cases[] = {
    TEST(pins_of_any_overlap_go_in_any_order),
    TEST(registrations_of_others_survive),
    TEST(a_small_registration_inside_a_page_is_stepped_around),
    TEST(random_pins_and_copies_match_the_model),
    TEST_WITH(closing_the_engine_releases_thousands_of_pins, .once = true),
    TEST_WITH(unpinning_waits_for_the_transfers_on_the_range, .once = true),
    TEST_WITH(unpinning_waits_for_a_batch_that_reaches_the_range_late, .once = true),
    TEST_WITH(unpinning_waits_for_a_batch_whose_last_piece_is_on_the_range, .once = true),
    TEST_WITH(unpinning_waits_for_a_stalled_stream_though_many_others_came_and_went,
              .emulated_only = true, .once = true),
    TEST_WITH(pinning_does_not_wait_for_the_gpu, .once = true),
    TEST(a_kernel_works_in_place_at_the_pins_address),
    TEST(copies_are_right_while_other_threads_pin_and_unpin),
    TEST_END,
};
