/* A GPU that uses the host's page tables, and must never be handed a mapped file. */
#include "file/disk.h"
#include "hosts/cases.h"
#include "os/pages.h"

#define GRACE "pageable-access=yes,mapped-files=fault"
#define BYTES (2 * MIB)

static uint64_t direct_bytes_of_round_trip(struct rig rig, enum buffer_kind kind)
{
    struct mirror host = mirror_make(kind, BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, BYTES);
    uint64_t before = engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT);
    mirror_copy_all(rig, &device, &host);
    rig_wait(rig);
    CHECK_MIRROR(&device);
    mirror_scramble(&device);
    mirror_copy_all(rig, &host, &device);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    mirror_free(&host);
    mirror_free(&device);
    return engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT) - before;
}

static void a_mapped_file_is_staged_and_other_memory_is_not(void)
{
    struct rig rig = rig_open();
    CHECK_EQUAL(direct_bytes_of_round_trip(rig, BUFFER_FILE), 0);
    CHECK_EQUAL(direct_bytes_of_round_trip(rig, BUFFER_PAGEABLE), 2 * BYTES);
    rig_close(rig);
}

static void no_span_box_or_piece_of_a_mapped_file_reaches_the_driver(void)
{
    struct rig rig = rig_open();
    struct mirror hosts[] = {mirror_make(BUFFER_FILE, BYTES), mirror_make(BUFFER_PAGEABLE, BYTES)};
    struct mirror device = mirror_make(BUFFER_DEVICE, BYTES);
    CHECK_CUDA(gpu_driver()->cuMemcpyHtoDAsync(cuda_address(device.buffer.data),
                                               hosts[0].buffer.data, KIB, rig.stream),
               CUDA_ERROR_ILLEGAL_ADDRESS);
    mirror_copy(rig, AT(&device, 0), AT(&hosts[0], 0), KIB);
    for (size_t round = 0; round < test_scale(8, 8, 2); round++) {
        mirror_random_span(rig, &device, &hosts[0]);
        mirror_random_box(rig, &hosts[0], &device);
        mirror_random_batch(rig, (struct batch_plan){&device, hosts, 1, 2, 20, BYTES / 2});
        mirror_random_batch(rig, (struct batch_plan){hosts, &device, 2, 1, 20, BYTES / 2});
    }
    rig_wait(rig);
    CHECK_MIRROR(&device);
    mirror_free(&device);
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        CHECK_MIRROR(&hosts[i]);
        mirror_free(&hosts[i]);
    }
    rig_close(rig);
}

static void memory_is_told_from_a_file_whether_or_not_it_was_touched(void)
{
    static const char in_program[64] = {1};
    char *pages = os_pages_map(BYTES, 0, -1);
    CHECK(pages && os_mappings_are_anonymous(pages, BYTES));
    os_pages_touch(pages, BYTES);
    CHECK(os_mappings_are_anonymous(pages + 1, BYTES - 1));
    os_pages_unmap(pages, BYTES);
    CHECK(!os_mappings_are_anonymous(in_program, sizeof in_program));
}

static void before_linux_6_11_the_pages_tell(void)
{
    disk.old_kernel = true;
    memory_is_told_from_a_file_whether_or_not_it_was_touched();
    a_mapped_file_is_staged_and_other_memory_is_not();
}

static void the_variable_forces_staging(void)
{
    struct rig rig = rig_open();
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(rig.engine, 0, &info));
    CHECK_EQUAL(info->route, GFY_ROUTE_CHAIN);
    CHECK_EQUAL(direct_bytes_of_round_trip(rig, BUFFER_PAGEABLE), 0);
    rig_close(rig);
}

static void a_mistyped_variable_is_refused(void)
{
    gfy_engine *engine = NULL;
    CHECK_ERROR(gfy_open(NULL, &engine), GFY_ERROR_ARGUMENT, "GPUFERRY_PAGEABLE is \"stage\"");
}

const struct test_case grace_cases[] = {
    TEST_WITH(a_mapped_file_is_staged_and_other_memory_is_not, .machine = GRACE),
    TEST_WITH(no_span_box_or_piece_of_a_mapped_file_reaches_the_driver, .machine = GRACE),
    TEST(memory_is_told_from_a_file_whether_or_not_it_was_touched),
    TEST_WITH(before_linux_6_11_the_pages_tell, .machine = GRACE),
    TEST_WITH(the_variable_forces_staging, .machine = GRACE,
              .environment = "GPUFERRY_PAGEABLE=Staged"),
    TEST_WITH(a_mistyped_variable_is_refused, .environment = "GPUFERRY_PAGEABLE=stage"),
    TEST_END,
};
