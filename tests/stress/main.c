/* Everything at once: a random program of copies on 16 threads and 64 streams, beside the chores.
 * It goes on in rounds for GPUFERRY_TEST_SECONDS, if that is set. */
#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"
#include "os/usage.h"
#include "stress/chores.h"
#include "support/program.h"
#include "support/system.h"

#include <stdio.h>
#include <stdlib.h>

#define THREADS 16
#define STREAMS 64
#define MAX_CHORES 16
/* The first round starts threads and prepares the second context. */
#define MIN_ROUNDS 2
#define MAX_SECONDS 3600
#define ROUND_TIMEOUT_NS (120 * OS_SECOND)
/* Each new thread may get another of the C library's arenas, which keeps the most that it ever
 * held. So resident memory creeps up by tens of MiB, and the tight bound is on the rest. */
#define MAX_GROWTH_BYTES (64 * MIB)
#define MAX_GROWTH_IN_USE_BYTES (8 * MIB)

struct stress {
    gfy_engine *engine;
    CUcontext contexts[2];
    _Atomic bool round_over;
    _Atomic uint32_t rounds;
    _Atomic bool finished;
};

struct hand {
    struct stress *stress;
    const struct chore *chore;
    uint64_t turns;
    const char *left_out; /* why */
    os_thread *thread;
};

static _Thread_local struct hand *own_hand;

void chore_leave_out(const char *why)
{
    own_hand->left_out = why;
}

static void do_chore(void *argument)
{
    struct hand *hand = own_hand = argument;
    struct stress *stress = hand->stress;
    CU(cuCtxSetCurrent, stress->contexts[0]);
    do {
        struct rig rig = rig_with(stress->engine);
        hand->chore->take_turn(rig, stress->contexts);
        CU(cuStreamDestroy, rig.stream);
        hand->turns++;
        /* Each free stops the whole GPU, and the copies need some time between them. */
        os_clock_sleep_ns(test_random_below(100) * OS_MILLISECOND);
    } while (!stress->round_over && !hand->left_out);
}

/* The harness limits the whole run, which may be long. This limits a round. */
static void watch(void *argument)
{
    struct stress *stress = argument;
    for (uint32_t rounds; rounds = stress->rounds, !stress->finished;) {
        uint64_t began = os_clock_ns();
        os_word_wait(&stress->rounds, rounds, ROUND_TIMEOUT_NS);
        if (stress->rounds == rounds && os_clock_ns() - began >= ROUND_TIMEOUT_NS)
            FAIL("round %u hung", rounds + 1);
    }
}

static void note_round(struct stress *stress)
{
    stress->rounds++;
    os_word_wake_all(&stress->rounds);
}

static size_t run_round(struct stress *stress, struct hand *hands)
{
    size_t steps = test_scale(400, 40, 10);
    stress->round_over = false;
    for (size_t i = 0; i < chore_count; i++) {
        hands[i].thread = os_thread_start("chore", do_chore, &hands[i]);
        CHECK(hands[i].thread);
    }
    program_run(
        (struct program_plan){stress->engine, stress->contexts, 1, THREADS, STREAMS, steps});
    stress->round_over = true;
    for (size_t i = 0; i < chore_count; i++)
        os_thread_join(hands[i].thread);
    note_round(stress);
    return THREADS * steps;
}

static uint64_t duration_ns(void)
{
    const char *text = os_process_variable("GPUFERRY_TEST_SECONDS");
    char *end = NULL;
    unsigned long seconds = text ? strtoul(text, &end, 10) : 0;
    if (text && (*end || seconds > MAX_SECONDS))
        FAIL("GPUFERRY_TEST_SECONDS is \"%s\", not a number up to %d", text, MAX_SECONDS);
    return seconds * OS_SECOND;
}

static void report(const struct stress *stress, const struct hand *hands, size_t steps)
{
    printf("  %u rounds, %zu steps", (unsigned)stress->rounds, steps);
    for (size_t i = 0; i < chore_count; i++)
        if (hands[i].left_out)
            printf(", %s left out (%s)", chores[i].name, hands[i].left_out);
        else
            printf(", %s %llu", chores[i].name, (unsigned long long)hands[i].turns);
    printf("\n  MiB by route:");
    for (gfy_route route = 0; gfy_route_name(route); route++)
        printf(" %s %llu", gfy_route_name(route),
               (unsigned long long)(engine_route_bytes(stress->engine, route) / MIB));
    printf("\n");
}

struct footprint {
    size_t resident_bytes, in_use_bytes;
};

static struct footprint footprint_now(void)
{
    size_t resident = os_usage_resident_bytes();
    return (struct footprint){resident, resident - size_min(system_spare_heap_bytes(), resident)};
}

static void check_growth(struct footprint settled)
{
    struct footprint now = footprint_now();
    printf("  MiB in the first third and at the end: resident %zu and %zu, in use %zu and %zu\n",
           settled.resident_bytes / MIB, now.resident_bytes / MIB, settled.in_use_bytes / MIB,
           now.in_use_bytes / MIB);
    CHECK_AT_MOST(now.resident_bytes, settled.resident_bytes + MAX_GROWTH_BYTES);
    if (now.in_use_bytes < now.resident_bytes)
        CHECK_AT_MOST(now.in_use_bytes, settled.in_use_bytes + MAX_GROWTH_IN_USE_BYTES);
}

/* Only a long run shows growth, since a sanitizer or the allocator hides it in a short one. */
static void run_rounds(struct stress *stress, struct hand *hands)
{
    uint64_t duration = duration_ns();
    uint64_t began = os_clock_ns();
    size_t steps = 0;
    struct footprint settled = {0};
    for (uint64_t spent = 0; stress->rounds < MIN_ROUNDS || spent < duration;) {
        steps += run_round(stress, hands);
        spent = os_clock_ns() - began;
        if (!settled.resident_bytes || spent < duration / 3) {
            struct footprint now = footprint_now();
            settled.resident_bytes = size_max(settled.resident_bytes, now.resident_bytes);
            settled.in_use_bytes = size_max(settled.in_use_bytes, now.in_use_bytes);
        }
    }
    report(stress, hands, steps);
    if (duration >= 60 * OS_SECOND)
        check_growth(settled);
}

static void check_nothing_is_left(struct emulator_counts before)
{
    struct emulator_counts after = gpu_counts();
    CHECK_EQUAL(after.pinned_bytes, before.pinned_bytes);
    CHECK_EQUAL(after.device_bytes, before.device_bytes);
    CHECK_EQUAL(after.events, before.events);
    CHECK_EQUAL(after.streams, before.streams);
    /* A graph that holds one of the kernels may outlive the engine, so their two modules stay. */
    CHECK_AT_MOST(after.modules, before.modules + 2);
}

static void everything_at_once_loses_no_byte_and_never_hangs(void)
{
    struct stress stress = {0};
    struct hand hands[MAX_CHORES];
    CHECK_AT_MOST(chore_count, MAX_CHORES);
    CU(cuCtxCreate, &stress.contexts[1], 0, 0);
    gpu_prepare();
    stress.contexts[0] = gpu_use(0);
    struct emulator_counts before = test_on_real_gpu() ? (struct emulator_counts){0} : gpu_counts();
    /* On the emulated GPU, the least that lets workers share a slot. */
    stress.engine = engine_open_with(test_scale(0, 16 * MIB, 16 * MIB), test_scale(0, 3, 3));
    for (size_t i = 0; i < chore_count; i++)
        hands[i] = (struct hand){.stress = &stress, .chore = &chores[i]};

    os_thread *watcher = os_thread_start("watcher", watch, &stress);
    CHECK(watcher);
    run_rounds(&stress, hands);
    CHECK_OK(gfy_close(stress.engine));
    stress.finished = true;
    note_round(&stress);
    os_thread_join(watcher);
    if (!test_on_real_gpu())
        check_nothing_is_left(before);
}

static const struct test_case cases[] = {
    TEST_WITH(everything_at_once_loses_no_byte_and_never_hangs, .timeout_s = 2 * MAX_SECONDS),
    TEST_END,
};
TEST_MAIN(cases)
