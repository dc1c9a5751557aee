/* Pinning memory where it is, and allocating it pinned. */
#include "memory/address.h"
#include "memory/cases.h"

gfy_pinned *pin_part(gfy_engine *engine, uint8_t *base, size_t start, size_t end)
{
    gfy_pinned *pinned = NULL;
    test_note("pinning %zu to %zu", start, end);
    CHECK_OK(gfy_pin(engine, base + start, end - start, 0, &pinned));
    return pinned;
}

bool is_registered(const void *address)
{
    struct address_region region;
    CHECK_OK(address_find(gpu_driver(), address, &region));
    return region.kind == ADDRESS_PINNED;
}

void check_all_unregistered(const uint8_t *address, size_t bytes)
{
    CU(cuMemHostRegister, (void *)address, bytes, 0);
    CU(cuMemHostUnregister, (void *)address);
}

TEST_MAIN(interval_cases, overlap_cases, mapping_cases, failure_cases, race_cases, lookup_cases)
