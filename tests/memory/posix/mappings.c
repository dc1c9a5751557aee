/* What may be pinned depends on what is mapped there. */
#include "memory/cases.h"
#include "os/pages.h"
#include "support/sweep/wrap.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTES (300 * KIB + 17)
#define WRITABLE (PROT_READ | PROT_WRITE)
#define SEED 3

/* Gives whether the upload needed no staging. */
static bool check_upload(struct rig rig, const void *host, size_t bytes, uint64_t seed)
{
    struct buffer device = buffer_make(BUFFER_DEVICE, bytes, 0);
    uint64_t before = engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT);
    CHECK_OK(gfy_copy(rig.engine, device.data, host, bytes, rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&device, seed);
    buffer_free(&device);
    return engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT) == before + bytes;
}

static void check_pinnable(struct rig rig, uint8_t *address, size_t bytes, unsigned flags)
{
    gfy_pinned *pinned;
    CHECK_OK(gfy_pin(rig.engine, address, bytes, flags, &pinned));
    CHECK(check_upload(rig, address, bytes, SEED));
    CHECK_OK(gfy_unpin(pinned));
    CHECK(!is_registered(address));
}

static uint8_t *map(void *place, size_t bytes, int protection, int flags, int descriptor)
{
    void *address = mmap(place, bytes, protection, flags, descriptor, 0);
    CHECK(address != MAP_FAILED);
    return address;
}

static int fill_file(int descriptor)
{
    uint8_t *contents = malloc(BYTES);
    CHECK(contents && descriptor >= 0);
    pattern_fill(contents, BYTES, SEED);
    CHECK_EQUAL(write(descriptor, contents, BYTES), BYTES);
    free(contents);
    return descriptor;
}

static void a_disk_files_mapping_never_reaches_the_driver(void)
{
    struct statfs system;
    if (statfs("/var/tmp", &system) != 0 || system.f_type == TMPFS_MAGIC)
        test_skip("/var/tmp is not on a disk");
    char path[] = "/var/tmp/gpuferry-pin-XXXXXX";
    int descriptor = fill_file(mkstemp(path));
    struct rig rig = rig_open();
    uint64_t calls = test_on_real_gpu() ? 0 : gpu_emulator()->calls_of("cuMemHostRegister");
    for (unsigned way = 0; way < 8; way++) {
        /* Ordinary memory comes first, so looking at the range's start is not enough. */
        size_t lead = os_page_bytes();
        uint8_t *start = map(NULL, lead + BYTES, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        map(start + lead, BYTES, way & 1 ? WRITABLE : PROT_READ,
            MAP_FIXED | (way & 2 ? MAP_SHARED : MAP_PRIVATE), descriptor);
        gfy_pinned *pinned;
        CHECK_ERROR(gfy_pin(rig.engine, start, lead + BYTES, GFY_PIN_READ_ONLY, &pinned),
                    GFY_ERROR_UNSUPPORTED, path);
        CHECK_CONTAINS(gfy_last_error(), "gfy_read");
        check_upload(rig, start + lead, BYTES, SEED);
        CHECK(munmap(start, lead + BYTES) == 0 && (way != 3 || unlink(path) == 0));
    }
    CHECK(test_on_real_gpu() || gpu_emulator()->calls_of("cuMemHostRegister") == calls);
    CHECK(close(descriptor) == 0);
    rig_close(rig);
}

static void shared_memory_of_every_kind_is_pinned(void)
{
    struct rig rig = rig_open();
    char path[] = "/dev/shm/gpuferry-pin-XXXXXX";
    const int descriptors[] = {fill_file(mkstemp(path)), fill_file(memfd_create("pin", 0))};
    CHECK(unlink(path) == 0);
    for (size_t i = 0; i < 2 * COUNT_OF(descriptors); i++) {
        test_note("mapping %zu", i);
        uint8_t *address =
            map(NULL, BYTES, WRITABLE, i % 2 ? MAP_PRIVATE : MAP_SHARED, descriptors[i / 2]);
        check_pinnable(rig, address, BYTES, 0);
        CHECK(munmap(address, BYTES) == 0 && (i % 2 == 0 || close(descriptors[i / 2]) == 0));
    }
    uint8_t *anonymous = map(NULL, BYTES, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1);
    pattern_fill(anonymous, BYTES, SEED);
    check_pinnable(rig, anonymous, BYTES, 0);
    CHECK(munmap(anonymous, BYTES) == 0);

    int id = shmget(IPC_PRIVATE, BYTES, 0600);
    uint8_t *segment = shmat(id, NULL, 0);
    CHECK(id >= 0 && shmctl(id, IPC_RMID, NULL) == 0);
    pattern_fill(segment, BYTES, SEED);
    check_pinnable(rig, segment, BYTES, 0);
    CHECK(shmdt(segment) == 0);
    rig_close(rig);
}

static void read_only_shared_memory_is_pinned_for_reading(void)
{
    struct rig rig = rig_open();
    int descriptor = fill_file(memfd_create("pin", 0));
    for (int shared = 0; shared < 2; shared++) {
        uint8_t *address =
            map(NULL, BYTES, PROT_READ, shared ? MAP_SHARED : MAP_PRIVATE, descriptor);
        check_upload(rig, address, BYTES, SEED);
        /* The real driver hangs on such a mapping of a disk file, and is untried on this one. */
        if (!test_on_real_gpu())
            check_pinnable(rig, address, BYTES, GFY_PIN_READ_ONLY);
        CHECK(munmap(address, BYTES) == 0);
    }
    CHECK(close(descriptor) == 0);
    rig_close(rig);
}

/* Reserved huge pages where the host has some, and else transparent ones. */
static uint8_t *map_huge_pages(size_t bytes)
{
    uint8_t *pages = mmap(NULL, bytes, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
    return pages == MAP_FAILED ? os_pages_map(bytes, OS_PAGES_HUGE, -1) : pages;
}

static void huge_pages_are_pinned_from_any_byte(void)
{
    struct rig rig = rig_open();
    size_t bytes = 2 * OS_HUGE_PAGE_BYTES;
    uint8_t *pages = map_huge_pages(bytes);
    uint8_t *start = pages + OS_HUGE_PAGE_BYTES - 1001;
    gfy_pinned *neighbour = pin_part(rig.engine, pages, 5, 50);
    pattern_fill(start, BYTES, SEED);
    check_pinnable(rig, start, BYTES, 0);
    CHECK_OK(gfy_unpin(neighbour));
    CHECK(munmap(pages, bytes) == 0);
    rig_close(rig);
}

static void huge_pages_are_pinned_in_pieces_or_not_at_all(void)
{
    struct rig rig = rig_with(engine_open_with(MIB, 1));
    size_t bytes = 3 * OS_HUGE_PAGE_BYTES;
    uint8_t *pages = map_huge_pages(bytes);
    pattern_fill(pages + 1, bytes - 2, SEED);
    uint64_t registrations = gpu_counts().registrations;
    uint64_t calls = gpu_emulator()->calls_of("cuMemHostRegister");
    check_pinnable(rig, pages + 1, bytes - 2, 0);
    calls = gpu_emulator()->calls_of("cuMemHostRegister") - calls;
    CHECK_AT_LEAST(calls, 3);
    for (uint64_t nth = 1; nth <= calls; nth++) {
        gfy_pinned *pinned;
        gpu_emulator()->fail((struct emulator_failure){
            .nth = nth, .only = "cuMemHostRegister", .result = CUDA_ERROR_NOT_PERMITTED});
        CHECK_ERROR(gfy_pin(rig.engine, pages + 1, bytes - 2, 0, &pinned), GFY_ERROR_DRIVER,
                    "none is pinned");
        CHECK_EQUAL(gpu_counts().registrations, registrations);
    }
    CHECK(munmap(pages, bytes) == 0);
    rig_close(rig);
}

static void read_only_pages_need_the_flag(void)
{
    struct rig rig = rig_open();
    uint8_t *address = map(NULL, BYTES, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    pattern_fill(address, BYTES, SEED);
    CHECK(mprotect(address, BYTES, PROT_READ) == 0);
    gfy_pinned *pinned;
    CHECK_ERROR(gfy_pin(rig.engine, address, BYTES, 0, &pinned), GFY_ERROR_ARGUMENT,
                "GFY_PIN_READ_ONLY");
    check_pinnable(rig, address, BYTES, GFY_PIN_READ_ONLY);

    gfy_pinned *reading;
    CHECK_OK(gfy_pin(rig.engine, address, BYTES, GFY_PIN_READ_ONLY, &reading));
    CHECK(mprotect(address, BYTES, WRITABLE) == 0);
    CHECK_ERROR(gfy_pin(rig.engine, address, BYTES, 0, &pinned), GFY_ERROR_BUSY, "reading only");
    CHECK_OK(gfy_unpin(reading));

    CHECK_OK(gfy_pin(rig.engine, address, BYTES, GFY_PIN_READ_ONLY, &reading));
    CHECK_OK(gfy_pin(rig.engine, address, BYTES, 0, &pinned));
    rig_close(rig);
    CHECK(munmap(address, BYTES) == 0);
}

static void a_hole_is_named(void)
{
    gfy_engine *engine = engine_open();
    size_t page = os_page_bytes();
    uint8_t *address = map(NULL, 3 * page, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    gfy_pinned *pinned;
    CHECK(mprotect(address + page, page, PROT_NONE) == 0);
    CHECK_ERROR(gfy_pin(engine, address, 3 * page, 0, &pinned), GFY_ERROR_ARGUMENT, "not mapped");
    CHECK(munmap(address + page, page) == 0);
    CHECK_ERROR(gfy_pin(engine, address, page + 1, 0, &pinned), GFY_ERROR_ARGUMENT, "not mapped");
    CHECK(munmap(address, page) == 0 && munmap(address + 2 * page, page) == 0);
    CHECK_OK(gfy_close(engine));
}

/* The driver would go on reading the old pages, since the first page keeps its registration. */
static void memory_replaced_after_its_unpin_gives_its_new_bytes(void)
{
    struct rig rig = rig_open();
    size_t page = os_page_bytes();
    uint8_t *start = map(NULL, page + BYTES, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    pattern_fill(start, page, SEED);
    gfy_pinned *whole = pin_part(rig.engine, start, 0, page + BYTES);
    gfy_pinned *first = pin_part(rig.engine, start, 0, page);
    CHECK_OK(gfy_unpin(whole));
    map(start + page, BYTES, WRITABLE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1);
    pattern_fill(start, page + BYTES, SEED + 1);
    CHECK(!check_upload(rig, start, page + BYTES, SEED + 1));
    CHECK(check_upload(rig, start, page, SEED + 1));
    /* So small an upload on an idle stream is otherwise left to the driver. */
    pattern_fill(start + page, KIB, SEED + 2);
    CHECK(!check_upload(rig, start + page, KIB, SEED + 2));
    pattern_fill(start, page + BYTES, SEED + 1);

    void *address;
    whole = pin_part(rig.engine, start, 0, page + BYTES);
    CHECK(!check_upload(rig, start, page + BYTES, SEED + 1));
    CHECK_ERROR(gfy_pinned_address(whole, &address), GFY_ERROR_BUSY, "Release all");
    CHECK_OK(gfy_unpin(first));
    CHECK_OK(gfy_unpin(whole));
    pattern_fill(start, page + BYTES, SEED);
    check_pinnable(rig, start, page + BYTES, 0);
    CHECK(munmap(start, page + BYTES) == 0);
    rig_close(rig);
}

static void pinned_allocations_are_not_rounded_up(void)
{
    struct rig rig = rig_open();
    const size_t sizes[] = {1, BYTES, test_scale(1024, 16, 16) * MIB + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int64_t before = wrap_mapped_bytes();
        void *address = NULL;
        CHECK_OK(gfy_alloc(rig.engine, GFY_MEMORY_PINNED, 0, sizes[i], &address));
        CHECK_AT_MOST(wrap_mapped_bytes() - before, sizes[i] + os_page_bytes());
        CHECK(sizes[i] < OS_HUGE_PAGE_BYTES || (uintptr_t)address % OS_HUGE_PAGE_BYTES == 0);
        pattern_fill(address, sizes[i], SEED);
        CHECK_OK(gfy_unpin(pin_part(rig.engine, address, 0, sizes[i])));
        CHECK(check_upload(rig, address, sizes[i], SEED));
        CHECK_OK(gfy_free(rig.engine, address));
        CHECK(!is_registered(address));
        CHECK_EQUAL(wrap_mapped_bytes(), before);
    }
    rig_close(rig);
}

static void a_child_process_cannot_use_the_pin(void)
{
    static uint8_t memory[100];
    gfy_engine *engine = engine_open();
    gfy_pinned *pinned = pin_part(engine, memory, 0, sizeof memory);
    pid_t child = fork();
    if (child == 0)
        _exit(gfy_unpin(pinned) != GFY_ERROR_FORKED);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_OK(gfy_close(engine));
}

const struct test_case mapping_cases[] = {
    TEST_WITH(a_disk_files_mapping_never_reaches_the_driver, .once = true),
    TEST_WITH(shared_memory_of_every_kind_is_pinned, .once = true),
    TEST_WITH(read_only_shared_memory_is_pinned_for_reading, .once = true),
    TEST_WITH(huge_pages_are_pinned_from_any_byte, .once = true),
    TEST_WITH(huge_pages_are_pinned_in_pieces_or_not_at_all, .machine = "register-limit=2MiB"),
    TEST(read_only_pages_need_the_flag),
    TEST_WITH(a_hole_is_named, .once = true),
    TEST(memory_replaced_after_its_unpin_gives_its_new_bytes),
    TEST(pinned_allocations_are_not_rounded_up),
    TEST_WITH(a_child_process_cannot_use_the_pin, .emulated_only = true, .once = true),
    TEST_END,
};
