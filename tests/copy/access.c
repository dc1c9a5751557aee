/* Addresses that the GPU or the CPU may not use as it likes. */
#include "copy/cases.h"

#include <stdio.h>

#define PART_BYTES (2 * MIB)
#define PARTS 6
#define PIECES 16
#define PIECE_BYTES ((size_t)100)

static const CUmemLocation first_gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0};

static void map_part(CUdeviceptr address, CUmemLocation location)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    CUmemGenericAllocationHandle handle = 0;
    CU(cuMemCreate, &handle, PART_BYTES, &properties, 0);
    CU(cuMemMap, address, PART_BYTES, 0, handle, 0);
    CU(cuMemRelease, handle);
}

/* One reserved range, with a mapping for each part that GPU 0 may read and write. */
static uint8_t *map_parts(CUmemLocation location, size_t parts)
{
    CUmemAccessDesc access = {first_gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr address = 0;
    CU(cuMemAddressReserve, &address, parts * PART_BYTES, 0, 0, 0);
    for (size_t i = 0; i < parts; i++)
        map_part(address + i * PART_BYTES, location);
    CU(cuMemSetAccess, address, parts * PART_BYTES, &access, 1);
    return cuda_pointer(address);
}

static void restrict_part(const uint8_t *part, CUmemAccess_flags flags)
{
    CU(cuMemSetAccess, cuda_address(part), PART_BYTES, &(CUmemAccessDesc){first_gpu, flags}, 1);
}

/* Enough pieces to go through the pump, where a stray access would fault the context. The odd one
 * comes second, so that what is known of the first and of it could mislead about the others. */
static gfy_status copy_among_others(struct rig rig, gfy_piece odd, void *dst, const uint8_t *src)
{
    gfy_piece pieces[PIECES];
    for (size_t i = 0; i < PIECES; i++)
        pieces[i] =
            (gfy_piece){(uint8_t *)dst + i * PIECE_BYTES, src + i * PIECE_BYTES, PIECE_BYTES};
    pieces[1] = odd;
    return gfy_copy_batch(rig.engine, pieces, PIECES, rig.stream);
}

static void a_mapping_without_access_is_refused(void)
{
    struct rig rig = rig_open();
    uint8_t *open = map_parts(first_gpu, 2);
    uint8_t *shut = open + PART_BYTES;
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, PIECES * PIECE_BYTES, 1);
    restrict_part(shut, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    for (uint8_t *start = shut - 4; start <= shut; start += 4) {
        CHECK_ERROR(copy_among_others(rig, (gfy_piece){start, host.data, 8}, open, host.data),
                    GFY_ERROR_ARGUMENT, "cuMemSetAccess");
        CHECK_ERROR(gfy_copy(rig.engine, host.data, start, 8, rig.stream), GFY_ERROR_ARGUMENT,
                    "cuMemSetAccess");
    }
    rig_wait(rig);
    CHECK_BUFFER(&host, 1);
    rig_close(rig);
}

static void a_range_that_runs_into_a_read_only_mapping_is_read_but_not_written(void)
{
    struct rig rig = rig_open();
    uint8_t *writable = map_parts(first_gpu, 2);
    uint8_t *seam = writable + PART_BYTES;
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, PIECES * PIECE_BYTES, 1);
    uint8_t found[8] = {0};
    CHECK_OK(gfy_copy(rig.engine, seam - 4, host.data, 8, rig.stream));
    rig_wait(rig);
    restrict_part(seam, CU_MEM_ACCESS_FLAGS_PROT_READ);
    CHECK_ERROR(copy_among_others(rig, (gfy_piece){seam - 4, host.data, 8}, writable, host.data),
                GFY_ERROR_ARGUMENT, "read-only");
    CHECK_OK(copy_among_others(rig, (gfy_piece){found, seam - 4, 8}, writable, host.data));
    rig_wait(rig);
    CHECK_BYTES(found, host.data, 8);
    rig_close(rig);
}

static void a_late_piece_may_not_write_a_read_only_mapping_that_earlier_ones_read(void)
{
    struct rig rig = rig_open();
    uint8_t *read_only = map_parts(first_gpu, 2);
    uint8_t *writable = read_only + PART_BYTES;
    restrict_part(read_only, CU_MEM_ACCESS_FLAGS_PROT_READ);
    gfy_piece backward = {read_only, writable, PIECE_BYTES};
    CHECK_ERROR(copy_among_others(rig, backward, writable, read_only), GFY_ERROR_ARGUMENT,
                "read-only");
    rig_close(rig);
}

/* Pieces lie before, across and after the seams, so what is known of the mappings keeps changing.
 */
static void a_batch_is_refused_at_its_first_piece_that_writes_a_read_only_byte(void)
{
    struct rig rig = rig_open();
    uint8_t *start = map_parts(first_gpu, PARTS);
    size_t read_only = 2;
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, PIECES * PIECE_BYTES, 1);
    restrict_part(start + read_only * PART_BYTES, CU_MEM_ACCESS_FLAGS_PROT_READ);
    for (int round = 0; round < 200; round++) {
        gfy_piece pieces[PIECES];
        char refused[32] = "";
        for (size_t i = 0; i < PIECES; i++) {
            size_t at = (1 + test_random_below(PARTS - 1)) * PART_BYTES - 4 * test_random_below(3);
            uint8_t *own = host.data + i * PIECE_BYTES;
            bool writes = test_random_below(4) == 0;
            pieces[i] = writes ? (gfy_piece){start + at, own, 8} : (gfy_piece){own, start + at, 8};
            if (writes && !refused[0] &&
                (at / PART_BYTES == read_only || (at + 7) / PART_BYTES == read_only))
                snprintf(refused, sizeof refused, "piece %zu: dst", i);
        }
        if (refused[0])
            CHECK_ERROR(gfy_copy_batch(rig.engine, pieces, PIECES, rig.stream), GFY_ERROR_ARGUMENT,
                        refused);
        else
            CHECK_OK(gfy_copy_batch(rig.engine, pieces, PIECES, rig.stream));
        rig_wait(rig);
    }
    rig_close(rig);
}

/* Reads across the seam, and then writes after it, where GPU 0 may only read. */
static gfy_status write_after_seam(struct rig rig, CUmemLocation before, CUmemLocation after)
{
    static uint8_t host[PIECES * PIECE_BYTES];
    CUmemAccessDesc access[] = {{before, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                                {after, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    CUdeviceptr address = 0;
    CU(cuMemAddressReserve, &address, 2 * PART_BYTES, 0, 0, 0);
    map_part(address, before);
    map_part(address + PART_BYTES, after);
    CU(cuMemSetAccess, address, 2 * PART_BYTES, access, COUNT_OF(access));
    uint8_t *seam = cuda_pointer(address + PART_BYTES);
    restrict_part(seam, CU_MEM_ACCESS_FLAGS_PROT_READ);
    gfy_piece pieces[PIECES];
    for (size_t i = 0; i < PIECES - 1; i++)
        pieces[i] = (gfy_piece){host + i * PIECE_BYTES, seam - 4, 8};
    pieces[PIECES - 1] = (gfy_piece){seam + MIB, host + (PIECES - 1) * PIECE_BYTES, 8};
    return gfy_copy_batch(rig.engine, pieces, PIECES, rig.stream);
}

static void a_piece_across_two_gpus_mappings_does_not_decide_whose_the_second_is(void)
{
    const CUmemLocation second_gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 1};
    struct rig rig = rig_open();
    CHECK_ERROR(write_after_seam(rig, second_gpu, first_gpu), GFY_ERROR_ARGUMENT, "read-only");
    CHECK_OK(write_after_seam(rig, first_gpu, second_gpu));
    rig_close(rig);
}

static void check_round_trips_through(struct rig rig, uint8_t *address, size_t bytes)
{
    for (enum buffer_kind kind = BUFFER_PAGEABLE; kind < BUFFER_KINDS; kind++) {
        test_note("%s memory", buffer_kind_name(kind));
        struct buffer src = buffer_filled(kind, bytes, 10 + kind);
        struct buffer dst = buffer_filled(kind, bytes, 1);
        gfy_piece rest = {address + PIECE_BYTES, src.data + PIECE_BYTES, PIECE_BYTES};
        CHECK_OK(gfy_copy(rig.engine, address, src.data, bytes, rig.stream));
        CHECK_OK(copy_among_others(rig, rest, address, src.data));
        CHECK_OK(gfy_copy(rig.engine, dst.data, address, bytes, rig.stream));
        rig_wait(rig);
        CHECK_BUFFER(&dst, 10 + kind);
        buffer_free(&src);
        buffer_free(&dst);
    }
}

static void the_gpus_address_of_a_pin_is_copied_like_any_other(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_make(BUFFER_PAGEABLE, WRAPPING_BYTES, 5);
    gfy_pinned *pinned = NULL;
    void *address = NULL;
    CHECK_OK(gfy_pin(rig.engine, host.data, host.bytes, 0, &pinned));
    CHECK_OK(gfy_pinned_address(pinned, &address));
    check_round_trips_through(rig, address, host.bytes);
    CHECK_BUFFER(&host, 10 + BUFFER_KINDS - 1);
    CHECK_OK(gfy_unpin(pinned));
    buffer_free(&host);
    rig_close(rig);
}

static void host_memory_that_is_mapped_only_for_the_gpu_is_copied(void)
{
    struct rig rig = rig_open();
    int supported = 0;
    gpu_driver()->cuDeviceGetAttribute(
        &supported, CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
    if (!supported)
        test_skip("cuMemCreate makes no host memory here");
    uint8_t *start = map_parts((CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}, 2);
    check_round_trips_through(rig, start + PART_BYTES - KIB, WRAPPING_BYTES);
    rig_close(rig);
}

const struct test_case access_cases[] = {
    TEST_WITH(a_mapping_without_access_is_refused, .isolated = true),
    TEST_WITH(a_range_that_runs_into_a_read_only_mapping_is_read_but_not_written, .isolated = true),
    TEST_WITH(a_late_piece_may_not_write_a_read_only_mapping_that_earlier_ones_read,
              .isolated = true),
    TEST_WITH(a_batch_is_refused_at_its_first_piece_that_writes_a_read_only_byte, .isolated = true),
    TEST_WITH(a_piece_across_two_gpus_mappings_does_not_decide_whose_the_second_is,
              .machine = "gpus=2,peers=all"),
    TEST(the_gpus_address_of_a_pin_is_copied_like_any_other),
    TEST_WITH(host_memory_that_is_mapped_only_for_the_gpu_is_copied, .real_only = true,
              .isolated = true),
    TEST_END,
};
