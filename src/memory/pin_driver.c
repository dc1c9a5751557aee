/* Makes and ends registrations. Ranges are not rounded out to pages, since they would then overlap
 * their neighbours' registrations. */
#include "memory/pin_map.h"

#include "base/log.h"
#include "base/number.h"
#include "cuda/green.h"
#include "memory/lookup_guard.h"
#include "os/pages.h"

#include <stdlib.h>

/* Drivers fail on a single range of 512 GiB, and slow down well before. */
#define MAX_REGISTRATION_BYTES (64 * GIB)
/* If the driver refuses this few bytes, a smaller registration will not help. */
#define MIN_RETRIED_BYTES (64 * KIB)

/* The result of cuPointerGetAttributes. */
struct pointer_info {
    unsigned type; /* 0 if the driver does not know it */
    unsigned managed;
    unsigned access;
    CUdeviceptr start;
    size_t bytes;
    unsigned long long buffer_id;
};

static CUresult query_pointer(const struct cuda_driver *cuda, uintptr_t address,
                              struct pointer_info *info)
{
    *info = (struct pointer_info){0};
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,  CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,   CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void *answers[] = {&info->type,  &info->managed, &info->access,
                       &info->start, &info->bytes,   &info->buffer_id};
    return lookup_guard_get_attributes(cuda, COUNT_OF(asked), asked, answers, address);
}

static gfy_status query_pointer_checked(const struct cuda_driver *cuda, uintptr_t address,
                                        struct pointer_info *info)
{
    return cuda_check(cuda, query_pointer(cuda, address, info), "cuPointerGetAttributes");
}

/* The driver may answer for a neighbour that only shares the page. */
static bool holds(const struct pointer_info *info, uintptr_t address)
{
    return info->type && address >= info->start && address - info->start < info->bytes;
}

bool registration_is_alive(const struct cuda_driver *cuda, const struct registration *registration)
{
    struct pointer_info info;
    CUresult result = query_pointer(cuda, registration->start, &info);
    if (result != CUDA_SUCCESS)
        return result != CUDA_ERROR_DEINITIALIZED;
    return holds(&info, registration->start) && info.buffer_id == registration->buffer_id;
}

static gfy_status check_pointer(const struct pin_request *request, uintptr_t address,
                                const struct pointer_info *info)
{
    if (info->managed || info->type != CU_MEMORYTYPE_HOST)
        return error_set(GFY_ERROR_ARGUMENT, "%p is %s memory, which GPUs reach without a pin",
                         cuda_pointer(address), info->managed ? "managed" : "GPU");
    if (request->writable && info->access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ)
        return error_set(GFY_ERROR_BUSY,
                         "%p is already registered for reading only. Pass GFY_PIN_READ_ONLY, or "
                         "release that registration first",
                         cuda_pointer(address));
    return GFY_OK;
}

gfy_status registration_check_access(const struct pin_request *request, uintptr_t address)
{
    struct pointer_info info;
    TRY(query_pointer_checked(request->cuda, address, &info));
    return holds(&info, address) ? check_pointer(request, address, &info) : GFY_OK;
}

gfy_status registration_end(const struct cuda_driver *cuda, struct registration *registration)
{
    gfy_status status = GFY_OK;
    if (registration_is_alive(cuda, registration)) {
        bool pushed = cuda->cuCtxPushCurrent(registration->context) == CUDA_SUCCESS;
        CUresult result = lookup_guard_unregister(cuda, registration->start, registration->end);
        /* A fault is reported once, by the wait for the transfers. */
        if (!cuda_is_fault(result))
            status = cuda_check(cuda, result, "cuMemHostUnregister");
        if (pushed)
            cuda->cuCtxPopCurrent(&registration->context);
    }
    pin_map_detach(registration);
    free(registration);
    return status;
}

/* Adds a range that has just been registered to the pin map. */
static gfy_status record(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end)
{
    struct registration made = {.start = start, .end = end};
    struct pointer_info info;
    TRY(green_current_context(cuda, &made.context));
    TRY(query_pointer_checked(cuda, start, &info));
    made.buffer_id = info.buffer_id;
    struct registration *registration = malloc(sizeof made);
    if (registration) {
        *registration = made;
        if (pin_map_attach(registration))
            return GFY_OK;
    }
    free(registration);
    return error_no_memory("a pin");
}

static const char *advice_for(const struct pin_request *request, CUresult result)
{
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return "Free some pinned memory; Windows and WSL limit it well below the size of RAM";
    if (request->device_memory && !(request->driver_flags & CU_MEMHOSTREGISTER_IOMEMORY))
        return "A device's driver mapped it, so it may need GFY_PIN_IO_MEMORY";
    if (request->device_memory)
        return "Some drivers refuse a device's mapping, or allow it only to root";
    if (request->driver_flags & CU_MEMHOSTREGISTER_IOMEMORY)
        return "GFY_PIN_IO_MEMORY is only for a device's I/O window";
    if (request->driver_flags & CU_MEMHOSTREGISTER_READ_ONLY)
        return "Not every GPU can pin read-only pages";
    return "The pages may be of a kind that cannot be locked";
}

static gfy_status refuse(const struct pin_request *request, uintptr_t at, CUresult result)
{
    if (cuda_is_fault(result))
        return cuda_check(request->cuda, result, "cuMemHostRegister");
    bool spent = result == CUDA_ERROR_OUT_OF_MEMORY;
    return error_set(
        spent ? GFY_ERROR_NO_MEMORY : GFY_ERROR_DRIVER,
        "%scuMemHostRegister gave %s at byte %zu of the %zu from %p, so none is pinned. "
        "%s. gfy_copy needs no pin",
        spent ? "out of pinned host memory: " : "", cuda_result_name(request->cuda, result),
        (size_t)(at - request->start), (size_t)(request->end - request->start),
        cuda_pointer(request->start), advice_for(request, result));
}

static uintptr_t next_page(uintptr_t address)
{
    return (address | (os_page_bytes() - 1)) + 1;
}

/* Moves `end` down to the first registration after `start` that reaches the start of a page. */
static gfy_status stop_at_others(const struct cuda_driver *cuda, uintptr_t start, uintptr_t *end)
{
    size_t page = os_page_bytes();
    for (uintptr_t at = next_page(start); at < *end; at += page) {
        struct pointer_info info;
        TRY(query_pointer_checked(cuda, at, &info));
        if (info.type && info.start > start && info.start < *end)
            *end = info.start;
    }
    return GFY_OK;
}

/* Splits a range at multiples of a power of two, so that no split falls inside a huge page. */
static uintptr_t longest_end(const struct pin_request *request, uintptr_t start, uintptr_t end)
{
    size_t most = request->max_bytes;
    return end - start <= most ? end : (start + most) / most * most;
}

static bool may_be_too_large(CUresult result, size_t bytes)
{
    return (result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_INVALID_VALUE) &&
           bytes > MIN_RETRIED_BYTES;
}

/* Registers as much as the driver will take from an unregistered address, and steps past it. */
static gfy_status register_some(struct pin_request *request, uintptr_t *at, uintptr_t end)
{
    const struct cuda_driver *cuda = request->cuda;
    uintptr_t start = *at;
    end = longest_end(request, start, end);
    for (bool searched = false;;) {
        size_t bytes = end - start;
        CUresult result = lookup_guard_register(cuda, start, end, request->driver_flags);
        bool clashed = result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
        if (result == CUDA_SUCCESS)
            break;
        /* A clash with the driver's own allocation is reported as an invalid value. */
        if (!searched && (clashed || result == CUDA_ERROR_INVALID_VALUE)) {
            searched = true;
            TRY(stop_at_others(cuda, start, &end));
            if (end - start < bytes)
                continue;
        }
        if (clashed && bytes == 1) {
            /* On a driver that registers whole pages, a neighbouring registration has this page. */
            *at = next_page(start);
            return GFY_OK;
        }
        if (clashed) {
            end = start + bytes / 2; /* the other registration hides inside a page */
            continue;
        }
        if (!may_be_too_large(result, bytes))
            return refuse(request, start, result);
        while (request->max_bytes >= bytes)
            request->max_bytes /= 2;
        LOG(LOG_WARN, "the pin at %p falls back to registrations of %zu bytes: %zu gave %s",
            cuda_pointer(request->start), request->max_bytes, bytes,
            cuda_result_name(cuda, result));
        end = longest_end(request, start, end);
    }
    *at = end;
    gfy_status status = record(cuda, start, end);
    if (status != GFY_OK)
        lookup_guard_unregister(cuda, start, end);
    return status;
}

gfy_status registration_cover(struct pin_request *request, uintptr_t start, uintptr_t end)
{
    if (!request->max_bytes)
        request->max_bytes = MAX_REGISTRATION_BYTES;
    for (uintptr_t at = start; at < end;) {
        struct pointer_info info;
        TRY(query_pointer_checked(request->cuda, at, &info));
        if (holds(&info, at)) {
            TRY(check_pointer(request, at, &info));
            at = info.start + info.bytes;
        } else {
            TRY(register_some(request, &at, end));
        }
    }
    return GFY_OK;
}
