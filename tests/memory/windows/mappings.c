/* What may be pinned on Windows depends on what is mapped there. */
#include "memory/cases.h"
#include "os/pages.h"
#include "os/windows/win32.h"
#include "support/system.h"

#define BYTES (300 * KIB + 17)
#define SEED 3

static void check_pinned_upload(struct rig rig, uint8_t *address, unsigned flags)
{
    gfy_pinned *pinned;
    struct buffer device = buffer_make(BUFFER_DEVICE, BYTES, 0);
    uint64_t before = engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT);
    CHECK_OK(gfy_pin(rig.engine, address, BYTES, flags, &pinned));
    CHECK_OK(gfy_copy(rig.engine, device.data, address, BYTES, rig.stream));
    CHECK_OK(gfy_unpin(pinned));
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT) - before, BYTES);
    CHECK_BUFFER(&device, SEED);
    CHECK(!is_registered(address));
    buffer_free(&device);
}

static void shared_and_static_memory_are_pinned(void)
{
    static uint8_t in_program[BYTES];
    struct rig rig = rig_open();
    HANDLE mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, BYTES, NULL);
    uint8_t *places[] = {MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, BYTES), in_program};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        pattern_fill(places[i], BYTES, SEED);
        check_pinned_upload(rig, places[i], 0);
    }
    CHECK(UnmapViewOfFile(places[0]) && CloseHandle(mapping));
    rig_close(rig);
}

static void a_disk_files_mapping_is_refused(void)
{
    gfy_engine *engine = engine_open();
    gfy_pinned *pinned;
    void *mapped = system_map_file(BYTES);
    CHECK_ERROR(gfy_pin(engine, mapped, BYTES, 0, &pinned), GFY_ERROR_UNSUPPORTED, "gfy_read");
    system_unmap_file(mapped, BYTES);
    CHECK_OK(gfy_close(engine));
}

static void read_only_pages_need_the_flag_and_holes_are_refused(void)
{
    struct rig rig = rig_open();
    gfy_pinned *pinned;
    DWORD before;
    uint8_t *pages = os_pages_map(BYTES, 0, -1);
    pattern_fill(pages, BYTES, SEED);
    CHECK(VirtualProtect(pages + 64 * KIB, 1, PAGE_READONLY, &before));
    CHECK_ERROR(gfy_pin(rig.engine, pages, BYTES, 0, &pinned), GFY_ERROR_ARGUMENT, "READ_ONLY");
    check_pinned_upload(rig, pages, GFY_PIN_READ_ONLY);
    CHECK(VirtualProtect(pages + 128 * KIB, 1, PAGE_NOACCESS, &before));
    CHECK_STATUS(gfy_pin(rig.engine, pages, BYTES, GFY_PIN_READ_ONLY, &pinned), GFY_ERROR_ARGUMENT);
    os_pages_unmap(pages, BYTES);
    rig_close(rig);
}

const struct test_case mapping_cases[] = {
    TEST(shared_and_static_memory_are_pinned),
    TEST_WITH(a_disk_files_mapping_is_refused, .once = true),
    TEST(read_only_pages_need_the_flag_and_holes_are_refused),
    TEST_END,
};
