/* The driver must not be asked about an address while it registers or unregisters it. */
#include "memory/address.h"
#include "memory/cases.h"
#include "memory/lookup_guard.h"
#include "os/clock.h"
#include "os/thread.h"

#define BYTES (96 * KIB)
#define INSIDE 20000
#define ASKERS 3
/* Long enough for a thread that is not held back to get through. */
#define CHANCE_NS (20 * OS_MILLISECOND)

/* A driver whose calls stay inside until the test lets them go. */
static struct {
    struct cuda_driver cuda;
    _Atomic unsigned lookups, changes; /* begun */
    _Atomic bool holds_lookups, holds_changes;
    char memory[BYTES];
} slow;

static CUresult slow_lookup(void)
{
    slow.lookups++;
    AWAIT(!slow.holds_lookups);
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature */
static CUresult slow_get_attributes(unsigned count, CUpointer_attribute *asked, void **answers,
                                    CUdeviceptr address)
{
    (void)count, (void)asked, (void)answers, (void)address;
    return slow_lookup();
}

static CUresult slow_upload(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream)
{
    (void)dst, (void)src, (void)bytes, (void)stream;
    return slow_lookup();
}

static CUresult slow_unregister(void *address)
{
    (void)address;
    slow.changes++;
    AWAIT(!slow.holds_changes);
    return CUDA_SUCCESS;
}

static CUresult slow_register(void *address, size_t bytes, unsigned flags)
{
    (void)bytes, (void)flags;
    return slow_unregister(address);
}

static void slow_reset(void)
{
    slow.cuda = (struct cuda_driver){.cuPointerGetAttributes = slow_get_attributes,
                                     .cuMemcpyHtoDAsync = slow_upload,
                                     .cuMemHostRegister = slow_register,
                                     .cuMemHostUnregister = slow_unregister};
    slow.lookups = slow.changes = 0;
}

static void find(void *address)
{
    struct address_region region;
    CHECK_OK(address_find(&slow.cuda, address, &region));
}

static void upload(void *address)
{
    CHECK_CUDA(lookup_guard_upload(&slow.cuda, 0, address, 1, NULL), CUDA_SUCCESS);
}

static void register_inside(void *address)
{
    uintptr_t start = (uintptr_t)address;
    CHECK_CUDA(lookup_guard_register(&slow.cuda, start, start + INSIDE, 0), CUDA_SUCCESS);
}

static void unregister_inside(void *address)
{
    uintptr_t start = (uintptr_t)address;
    CHECK_CUDA(lookup_guard_unregister(&slow.cuda, start, start + INSIDE), CUDA_SUCCESS);
}

static os_thread *start(void (*run)(void *), void *argument)
{
    os_thread *thread = os_thread_start("rival", run, argument);
    CHECK(thread);
    return thread;
}

static void a_change_waits_for_the_lookups_in_its_range_and_no_others(void)
{
    for (unsigned i = 0; i < 4; i++) {
        slow_reset();
        slow.holds_lookups = true;
        os_thread *asker = start(i % 2 ? find : upload, slow.memory);
        AWAIT(slow.lookups);
        void (*change)(void *) = i / 2 ? register_inside : unregister_inside;
        change(slow.memory + 1);
        os_thread *changer = start(change, slow.memory);
        os_clock_sleep_ns(CHANCE_NS);
        CHECK_EQUAL(slow.changes, 1);
        slow.holds_lookups = false;
        os_thread_join(asker);
        os_thread_join(changer);
        CHECK_EQUAL(slow.changes, 2);
    }
}

static void only_lookups_in_its_range_wait_for_a_registration(void)
{
    slow_reset();
    slow.holds_changes = true;
    os_thread *changer = start(register_inside, slow.memory + 1);
    AWAIT(slow.changes);
    os_thread *askers[] = {start(find, slow.memory + 1), start(upload, slow.memory + INSIDE)};
    find(slow.memory);
    find(slow.memory + INSIDE + 1);
    os_clock_sleep_ns(CHANCE_NS);
    CHECK_EQUAL(slow.lookups, 2);
    slow.holds_changes = false;
    os_thread_join(changer);
    for (size_t i = 0; i < COUNT_OF(askers); i++)
        os_thread_join(askers[i]);
    CHECK_EQUAL(slow.lookups, 4);
}

static void unpin(void *pinned)
{
    CHECK_OK(gfy_unpin(pinned));
}

static void a_range_is_pageable_while_its_unpin_waits_for_the_gpu(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_make(BUFFER_PAGEABLE, BYTES, 0);
    gfy_pinned *pinned = pin_part(rig.engine, host.data, 0, BYTES);
    uint64_t spoiled = gpu_counts().spoiled_lookups;
    uint64_t calls = gpu_emulator()->calls_of("cuMemHostUnregister");
    struct gate gate = gate_close(rig.stream);
    os_thread *unpinner = start(unpin, pinned);
    AWAIT(gpu_emulator()->calls_of("cuMemHostUnregister") > calls);
    struct address_region region;
    CHECK_OK(address_find(gpu_driver(), host.data + INSIDE, &region));
    CHECK_EQUAL(region.kind, ADDRESS_PAGEABLE);
    CHECK_EQUAL(gpu_counts().spoiled_lookups, spoiled);
    gate_open(gate);
    os_thread_join(unpinner);
    buffer_free(&host);
    rig_close(rig);
}

static void unregister_as_application(void *address)
{
    gpu_use(0);
    CU(cuMemHostUnregister, address);
}

/* The application's own calls pass no fence. */
static void an_answer_about_another_byte_is_not_trusted(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_make(BUFFER_PAGEABLE, BYTES, 0);
    CU(cuMemHostRegister, host.data, BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    uint64_t spoiled = gpu_counts().spoiled_lookups;
    uint64_t calls = gpu_emulator()->calls_of("cuMemHostUnregister");
    struct gate gate = gate_close(rig.stream);
    os_thread *rival = start(unregister_as_application, host.data);
    AWAIT(gpu_emulator()->calls_of("cuMemHostUnregister") > calls);
    struct address_region region;
    CHECK_OK(address_find(gpu_driver(), host.data + INSIDE, &region));
    CHECK_EQUAL(region.kind, ADDRESS_PAGEABLE);
    CHECK_EQUAL(gpu_counts().spoiled_lookups, spoiled + 1);
    gate_open(gate);
    os_thread_join(rival);
    buffer_free(&host);
    rig_close(rig);
}

struct watch {
    CUcontext context;
    const uint8_t *start;
    _Atomic bool stopping;
};

static void keep_asking(void *argument)
{
    struct watch *watch = argument;
    CU(cuCtxSetCurrent, watch->context);
    for (; !watch->stopping; os_thread_yield()) {
        struct address_region region;
        CHECK_OK(address_find(gpu_driver(), watch->start + INSIDE, &region));
        if (region.kind == ADDRESS_PAGEABLE)
            continue;
        CHECK_EQUAL(region.kind, ADDRESS_PINNED);
        CHECK_EQUAL(region.start, (uintptr_t)watch->start);
        CHECK_EQUAL(region.end - region.start, BYTES);
    }
}

static void an_address_is_pinned_or_pageable_while_its_pin_comes_and_goes(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_make(BUFFER_PAGEABLE, BYTES, 0);
    struct watch watch = {.start = host.data};
    uint64_t spoiled = test_on_real_gpu() ? 0 : gpu_counts().spoiled_lookups;
    CU(cuCtxGetCurrent, &watch.context);
    os_thread *askers[ASKERS];
    for (size_t i = 0; i < ASKERS; i++)
        askers[i] = start(keep_asking, &watch);
    for (size_t i = 0; i < test_scale(1000, 100, 30); i++)
        unpin(pin_part(rig.engine, host.data, 0, BYTES));
    watch.stopping = true;
    for (size_t i = 0; i < ASKERS; i++)
        os_thread_join(askers[i]);
    CHECK(test_on_real_gpu() || gpu_counts().spoiled_lookups == spoiled);
    buffer_free(&host);
    rig_close(rig);
}

const struct test_case lookup_cases[] = {
    TEST_WITH(a_change_waits_for_the_lookups_in_its_range_and_no_others, .once = true),
    TEST_WITH(only_lookups_in_its_range_wait_for_a_registration, .once = true),
    TEST_WITH(a_range_is_pageable_while_its_unpin_waits_for_the_gpu, .emulated_only = true,
              .once = true),
    TEST_WITH(an_answer_about_another_byte_is_not_trusted, .emulated_only = true, .once = true),
    TEST_WITH(an_address_is_pinned_or_pageable_while_its_pin_comes_and_goes, .once = true),
    TEST_END,
};
