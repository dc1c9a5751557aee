/* Another thread's gfy_unpin, at any moment of a copy. */
#include "memory/cases.h"
#include "os/clock.h"
#include "os/thread.h"

#define BYTES (96 * KIB)
#define SEAM 1001
/* Long enough for an unpin that does not wait to finish. */
#define CHANCE_NS (5 * OS_MILLISECOND)

static _Thread_local unsigned lookups_left;
static gfy_pinned *victim;
static os_thread *unpinner;
static _Atomic bool unpinned;

static void unpin_victim(void *argument)
{
    (void)argument;
    CHECK_OK(gfy_unpin(victim));
    unpinned = true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
bool __real_pin_map_has_lapsed(void);
bool __wrap_pin_map_has_lapsed(void);

/* Every look-up begins here. The unpin gets as far as it can while the call is under way. */
bool __wrap_pin_map_has_lapsed(void)
{
    if (lookups_left && --lookups_left == 0) {
        CHECK(unpinner = os_thread_start("unpinner", unpin_victim, NULL));
        AWAIT(__real_pin_map_has_lapsed() || unpinned);
        os_clock_sleep_ns(CHANCE_NS);
        CHECK(!unpinned);
    }
    return __real_pin_map_has_lapsed();
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void unpin_at_each_moment(struct rig rig, gfy_engine *pinner)
{
    struct mirror host = mirror_make(BUFFER_PAGEABLE, BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, BYTES);
    gfy_pinned *kept = pin_part(pinner, host.buffer.data, SEAM, BYTES);
    unsigned nth = 0;
    do {
        victim = pin_part(pinner, host.buffer.data, 0, SEAM);
        unpinned = false;
        mirror_scramble(&host);
        lookups_left = ++nth;
        mirror_copy_all(rig, &device, &host);
        if (!lookups_left)
            os_thread_join(unpinner);
        rig_wait(rig);
        CHECK_MIRROR(&device);
    } while (!lookups_left);
    lookups_left = 0;
    CHECK_AT_LEAST(nth, 4);
    CHECK_OK(gfy_unpin(victim));
    CHECK_OK(gfy_unpin(kept));
    mirror_free(&host);
    mirror_free(&device);
}

static void a_copy_survives_an_unpin_at_any_moment(void)
{
    struct rig rig = rig_open();
    unpin_at_each_moment(rig, rig.engine);
    rig_close(rig);
}

static void a_copy_survives_another_engines_unpin(void)
{
    struct rig rig = rig_open();
    gfy_engine *other = engine_open();
    unpin_at_each_moment(rig, other);
    CHECK_OK(gfy_close(other));
    rig_close(rig);
}

struct guest {
    struct mirror host, device;
    _Atomic bool gone;
};

/* Each engine is closed with its copy still queued. */
static void copy_through_fresh_engines(void *argument)
{
    struct guest *guest = argument;
    gpu_use(0);
    CUstream stream = gpu_stream();
    for (int i = 0; i < 20; i++) {
        struct rig rig = {engine_open(), stream};
        mirror_random_batch(rig, (struct batch_plan){&guest->device, &guest->host, 1, 1, 50, KIB});
        CHECK_OK(gfy_close(rig.engine));
        CHECK_MIRROR(&guest->device);
    }
    CU(cuStreamDestroy, stream);
    guest->gone = true;
}

static void other_engines_may_come_and_go_under_an_unpin(void)
{
    struct rig rig = rig_open();
    struct guest guest = {.host = mirror_make(BUFFER_PAGEABLE, BYTES),
                          .device = mirror_make(BUFFER_DEVICE, BYTES)};
    os_thread *thread = os_thread_start("guest", copy_through_fresh_engines, &guest);
    CHECK(thread);
    for (; !guest.gone; os_clock_sleep_ns(50 * OS_MICROSECOND)) {
        gfy_pinned *pinned = pin_part(rig.engine, guest.host.buffer.data, 0, BYTES);
        os_thread_yield();
        CHECK_OK(gfy_unpin(pinned));
    }
    os_thread_join(thread);
    mirror_free(&guest.host);
    mirror_free(&guest.device);
    rig_close(rig);
}

const struct test_case race_cases[] = {
    TEST(a_copy_survives_an_unpin_at_any_moment),
    TEST(a_copy_survives_another_engines_unpin),
    TEST_WITH(other_engines_may_come_and_go_under_an_unpin, .once = true),
    TEST_END,
};
