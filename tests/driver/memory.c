/* What the driver says of each kind of memory, and its rules for registration. */
#include "driver/conformance.h"
#include "os/pages.h"

struct attributes {
    unsigned type, managed, access;
    int gpu;
    CUcontext context;
    CUdeviceptr device_address, host_address, range_start, mapping_start;
    size_t range_bytes, mapping_bytes;
    CUmemoryPool pool;
};

static struct attributes attributes_of(const void *address)
{
    struct attributes found = {0};
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,       CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_CONTEXT,           CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,    CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *answers[] = {&found.type,          &found.managed,     &found.access,
                       &found.gpu,           &found.context,     &found.device_address,
                       &found.range_start,   &found.range_bytes, &found.mapping_start,
                       &found.mapping_bytes, &found.pool,        &found.host_address};
    EXPECT(DRIVER(cuPointerGetAttributes, COUNT_OF(asked), asked, answers, cuda_address(address)),
           CUDA_SUCCESS);
    return found;
}

static const enum buffer_kind known_kinds[] = {BUFFER_PINNED, BUFFER_REGISTERED, BUFFER_MANAGED,
                                               BUFFER_DEVICE, BUFFER_POOL,       BUFFER_MAPPED};

static bool outlives_contexts(enum buffer_kind kind)
{
    return kind == BUFFER_POOL || kind == BUFFER_MAPPED;
}

CONFORMANCE(each_kind_of_memory_has_its_attributes)
{
    CUcontext current = NULL;
    CU(cuCtxGetCurrent, &current);
    for (size_t i = 0; i < COUNT_OF(known_kinds); i++) {
        enum buffer_kind kind = known_kinds[i];
        const char *name = buffer_kind_name(kind);
        struct buffer buffer = buffer_make(kind, 5000, 3);
        CUdeviceptr address = cuda_address(buffer.data);
        struct attributes found = attributes_of(buffer.data);
        EXPECT_OF(name, found.type,
                  buffer_on_host(kind) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        EXPECT_OF(name, found.managed, kind == BUFFER_MANAGED);
        EXPECT_OF(name, found.access, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
        EXPECT_OF(name, found.gpu, 0);
        EXPECT_OF(name, found.context == (outlives_contexts(kind) ? NULL : current), true);
        EXPECT_OF(name, found.pool != NULL, kind == BUFFER_POOL);
        EXPECT_OF(name, found.device_address - address, 0);
        if (buffer_on_host(kind))
            EXPECT_OF(name, found.host_address - address, 0);
        EXPECT_OF(name, found.range_start - cuda_address(buffer.base), 0);
        EXPECT_OF(name, found.range_bytes, buffer.base_bytes);
        EXPECT_OF(name, address - found.mapping_start < found.mapping_bytes, true);
        if (kind == BUFFER_MAPPED)
            EXPECT(found.mapping_bytes, buffer.base_bytes / 2);
        buffer_free(&buffer);
    }
}

static void expect_unknown(const char *subject, const void *address)
{
    struct attributes found = attributes_of(address);
    EXPECT_OF(subject, found.type, 0);
    EXPECT_OF(subject, found.gpu, -2);
    EXPECT_OF(subject, found.access, 0);
    EXPECT_OF(subject, found.device_address, 0);
    EXPECT_OF(subject, found.range_bytes, 0);
}

CONFORMANCE(other_addresses_have_none)
{
    char *pages = os_pages_map(os_page_bytes(), 0, -1);
    CUdeviceptr device = 0;
    expect_unknown("NULL", NULL);
    expect_unknown("pageable", pages);
    CU(cuMemHostRegister, pages + 100, 100, 0);
    expect_unknown("before a registration", pages + 99);
    expect_unknown("after a registration", pages + 200);
    CU(cuMemHostUnregister, pages + 100);
    CU(cuMemAlloc, &device, 100);
    expect_unknown("after an allocation", cuda_pointer(device + 100));
    CU(cuMemFree, device);
    expect_unknown("freed", cuda_pointer(device));
    CU(cuMemAddressReserve, &device, 2 * MIB, 0, 0, 0);
    EXPECT(attributes_of(cuda_pointer(device)).type, 0);
    EXPECT(attributes_of(cuda_pointer(device)).range_bytes, 2 * MIB);
    CU(cuMemAddressFree, device, 2 * MIB);
}

CONFORMANCE(a_device_address_is_given_in_any_context_but_not_in_none)
{
    struct buffer buffers[COUNT_OF(known_kinds)];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = buffer_make(known_kinds[i], KIB, 0);
    CUcontext first = NULL;
    CUcontext second = NULL;
    CU(cuCtxGetCurrent, &first);
    CU(cuCtxCreate, &second, 0, 0);
    EXPECT(DRIVER(cuCtxEnablePeerAccess, first, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        const char *name = buffer_kind_name(known_kinds[i]);
        struct attributes found = attributes_of(buffers[i].data);
        EXPECT_OF(name, found.device_address != 0, true);
        EXPECT_OF(name, found.access != 0, true);
    }
    CU(cuCtxDestroy, second);
    CU(cuCtxSetCurrent, NULL);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        const char *name = buffer_kind_name(known_kinds[i]);
        struct attributes in_no_context = attributes_of(buffers[i].data);
        EXPECT_OF(name, in_no_context.type != 0, true);
        EXPECT_OF(name, in_no_context.device_address, 0);
    }
    CU(cuCtxSetCurrent, first);
}

CONFORMANCE(registrations_may_share_a_page_but_no_byte)
{
    char *pages = os_pages_map(4 * os_page_bytes(), 0, -1);
    const CUresult clash = CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    EXPECT(DRIVER(cuMemHostRegister, pages + 101, 100, 0), CUDA_SUCCESS);
    EXPECT(DRIVER(cuMemHostRegister, pages + 201, 5000, 0), CUDA_SUCCESS);
    EXPECT(DRIVER(cuMemHostRegister, pages + 101, 100, 0), clash);
    EXPECT(DRIVER(cuMemHostRegister, pages + 110, 1, 0), clash);
    EXPECT(DRIVER(cuMemHostRegister, pages, 102, 0), clash);
    EXPECT(DRIVER(cuMemHostRegister, pages, 4 * os_page_bytes(), 0), clash);
    EXPECT(DRIVER(cuMemHostUnregister, pages + 102), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemFreeHost, pages + 101), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemHostUnregister, pages + 101), CUDA_SUCCESS);
    EXPECT(DRIVER(cuMemHostUnregister, pages + 101), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    EXPECT(DRIVER(cuMemHostUnregister, pages + 201), CUDA_SUCCESS);
}

CONFORMANCE(only_ordinary_memory_registers)
{
    struct buffer pinned = buffer_make(BUFFER_PINNED, KIB, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, KIB, 0);
    char *forbidden = os_pages_map(os_page_bytes(), OS_PAGES_NO_ACCESS, -1);
    char *pages = os_pages_map(os_page_bytes(), 0, -1);
    EXPECT(DRIVER(cuMemHostRegister, NULL, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemHostRegister, pages, 0, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemHostRegister, forbidden, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemHostRegister, device.data, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemHostRegister, pinned.data, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuMemHostUnregister, pinned.base), CUDA_ERROR_INVALID_VALUE);
}

CONFORMANCE(a_read_only_registration_says_so)
{
    char *pages = os_pages_map(os_page_bytes(), 0, -1);
    struct buffer device = buffer_make(BUFFER_DEVICE, KIB, 0);
    CU(cuMemHostRegister, pages, KIB, CU_MEMHOSTREGISTER_READ_ONLY);
    EXPECT(attributes_of(pages).access, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ);
    EXPECT(DRIVER(cuMemcpyHtoDAsync, cuda_address(device.data), pages, KIB, NULL), CUDA_SUCCESS);
    EXPECT(DRIVER(cuMemcpyDtoHAsync, pages, cuda_address(device.data), KIB, NULL),
           CUDA_ERROR_INVALID_VALUE);
    gpu_synchronize();
}

CONFORMANCE(two_mappings_of_one_allocation_share_their_bytes)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr address = 0;
    CU(cuMemAddressReserve, &address, 4 * MIB, 0, 0, 0);
    EXPECT(DRIVER(cuMemCreate, &handle, MIB, &properties, 0), CUDA_ERROR_INVALID_VALUE);
    CU(cuMemCreate, &handle, 2 * MIB, &properties, 0);
    CU(cuMemMap, address, 2 * MIB, 0, handle, 0);
    CU(cuMemMap, address + 2 * MIB, 2 * MIB, 0, handle, 0);
    CU(cuMemRelease, handle);
    EXPECT(attributes_of(cuda_pointer(address)).access, 0);
    unsigned long long flags = 1;
    EXPECT(DRIVER(cuMemGetAccess, &flags, &properties.location, address), CUDA_SUCCESS);
    EXPECT(flags, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    CU(cuMemSetAccess, address, 4 * MIB, &access, 1);
    gpu_fill(cuda_pointer(address), MIB, 4, NULL);
    gpu_check(cuda_pointer(address + 2 * MIB), MIB, 4, NULL);
    gpu_synchronize();
    EXPECT(gpu_mismatches(), 0);
    EXPECT(DRIVER(cuMemFree, address), CUDA_ERROR_INVALID_VALUE);
    CU(cuMemUnmap, address, 4 * MIB);
    CU(cuMemAddressFree, address, 4 * MIB);
}

const struct test_case memory_cases[] = {
    TEST(each_kind_of_memory_has_its_attributes),
    TEST(other_addresses_have_none),
    TEST(a_device_address_is_given_in_any_context_but_not_in_none),
    TEST(registrations_may_share_a_page_but_no_byte),
    TEST(only_ordinary_memory_registers),
    TEST(a_read_only_registration_says_so),
    TEST_WITH(two_mappings_of_one_allocation_share_their_bytes, .posix_only = true),
    TEST_END,
};
