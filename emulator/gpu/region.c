/* Keeps regions in order of address, and counts their bytes. */
#include "emulator/gpu/region.h"

#include "os/pages.h"

#include <stdlib.h>
#include <string.h>

/* Huge pages make first touches far cheaper, but a larger region may be meant to stay sparse. */
#define MAX_HUGE_STORAGE_BYTES (256 * MIB)

struct list {
    struct region **regions;
    size_t count, room;
};

static struct list addressed;
static struct list reservations;
static uint64_t device_bytes[MAX_GPUS];
static uint64_t last_id;

/* The position of the first region that ends past the address. */
static size_t position(const struct list *list, uint64_t address)
{
    size_t low = 0;
    size_t high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->regions[middle]->start + list->regions[middle]->bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct region *find_in(const struct list *list, uint64_t address, size_t bytes)
{
    size_t at = position(list, address);
    struct region *region = at < list->count ? list->regions[at] : NULL;
    return region && (region->start <= address || region->start - address < bytes) ? region : NULL;
}

struct region *region_find(uint64_t address)
{
    return find_in(&addressed, address, 1);
}

struct region *region_find_overlap(uint64_t address, size_t bytes)
{
    return find_in(&addressed, address, bytes);
}

struct region *region_find_reservation(uint64_t address)
{
    return find_in(&reservations, address, 1);
}

static struct list *list_of(const struct region *region)
{
    if (region->kind == REGION_ARRAY)
        return NULL;
    return region->kind == REGION_RESERVATION ? &reservations : &addressed;
}

static bool make_room(struct list *list)
{
    if (list->count < list->room)
        return true;
    size_t room = size_max(2 * list->room, 64);
    struct region **grown = realloc(list->regions, room * sizeof(struct region *));
    if (grown)
        *list = (struct list){grown, list->count, room};
    return grown;
}

struct region *region_make(enum region_kind kind, size_t bytes, struct context *context, int gpu)
{
    struct region *region = bytes <= SIZE_MAX / 4 ? malloc(sizeof *region) : NULL;
    if (region)
        *region = (struct region){.kind = kind,
                                  .bytes = bytes,
                                  .context = context,
                                  .gpu = gpu,
                                  .id = ++last_id,
                                  .references = 1};
    return region;
}

bool region_give_addresses(struct region *region, size_t offset, size_t alignment)
{
    size_t slack = alignment > GPU_PAGE_BYTES ? alignment : 0;
    size_t bytes = size_round_up(offset + region->bytes, GPU_PAGE_BYTES) + slack;
    char *start = os_pages_map(bytes, OS_PAGES_NO_ACCESS | OS_PAGES_HUGE, -1);
    region->addresses = (struct pages){start, bytes};
    region->start = size_round_up((uintptr_t)start, size_max(slack, 1)) + offset;
    return start;
}

bool region_give_storage(struct region *region, size_t offset)
{
    size_t bytes = size_round_up(offset + region->bytes, os_page_bytes());
    bool huge = bytes >= OS_HUGE_PAGE_BYTES && bytes <= MAX_HUGE_STORAGE_BYTES;
    char *start = os_pages_map(bytes, OS_PAGES_SPARSE | (huge ? OS_PAGES_HUGE : 0), -1);
    region->storage = (struct pages){start, bytes};
    region->contents = start ? start + offset : NULL;
    return start;
}

struct region *region_retain(struct region *region)
{
    if (region)
        region->references++;
    return region;
}

void region_release(struct region *region)
{
    while (region && --region->references == 0) {
        struct region *reservation = region->reservation;
        os_pages_unmap(region->addresses.start, region->addresses.bytes);
        os_pages_unmap(region->storage.start, region->storage.bytes);
        if (region->kind == REGION_MAPPING)
            free(region->access);
        free(region);
        region = reservation;
    }
}

size_t region_free_device_bytes(int gpu)
{
    return machine.memory_bytes - device_bytes[gpu];
}

CUresult region_claim_device_bytes(int gpu, size_t bytes)
{
    REQUIRE(bytes <= region_free_device_bytes(gpu), CUDA_ERROR_OUT_OF_MEMORY);
    device_bytes[gpu] += bytes;
    counts.device_bytes += bytes;
    return CUDA_SUCCESS;
}

void region_return_device_bytes(int gpu, size_t bytes)
{
    device_bytes[gpu] -= bytes;
    counts.device_bytes -= bytes;
}

static bool takes_device_bytes(const struct region *region)
{
    return !region_on_host(region) && region->kind != REGION_MAPPING &&
           region->kind != REGION_RESERVATION;
}

static bool takes_pinned_bytes(const struct region *region)
{
    return region_on_host(region) && region->kind != REGION_ALIAS;
}

static CUresult claim(const struct region *region)
{
    if (takes_device_bytes(region))
        return region_claim_device_bytes(region->gpu, region->bytes);
    if (!takes_pinned_bytes(region))
        return CUDA_SUCCESS;
    REQUIRE(region->bytes <= machine.pin_budget_bytes - counts.pinned_bytes,
            CUDA_ERROR_OUT_OF_MEMORY);
    counts.pinned_bytes += region->bytes;
    counts.max_pinned_bytes = size_max(counts.max_pinned_bytes, counts.pinned_bytes);
    counts.registrations += region->kind == REGION_REGISTERED;
    return CUDA_SUCCESS;
}

CUresult region_add(struct region *region)
{
    struct list *list = list_of(region);
    /* Only a registration whose memory was unmapped can lie where fresh pages do. */
    bool fits = !list || (make_room(list) && !find_in(list, region->start, region->bytes));
    CUresult result = fits ? claim(region) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
        region_release(region);
    } else if (list) {
        size_t at = position(list, region->start);
        memmove(list->regions + at + 1, list->regions + at,
                (list->count++ - at) * sizeof(struct region *));
        list->regions[at] = region;
    }
    return result;
}

static void remove_one(struct region *region)
{
    struct list *list = list_of(region);
    if (list) {
        size_t at = position(list, region->start);
        memmove(list->regions + at, list->regions + at + 1,
                (--list->count - at) * sizeof(struct region *));
    }
    if (takes_device_bytes(region))
        region_return_device_bytes(region->gpu, region->bytes);
    if (takes_pinned_bytes(region))
        counts.pinned_bytes -= region->bytes;
    counts.registrations -= region->kind == REGION_REGISTERED;
    region->gone = true;
    region_release(region);
}

void region_remove(struct region *region)
{
    if (region->gone)
        return;
    if (region->alias)
        remove_one(region->alias);
    remove_one(region);
}

void region_remove_all(const struct context *context)
{
    for (size_t at = 0; at < addressed.count;) {
        struct region *region = addressed.regions[at++];
        if (region->context == context && region->kind != REGION_ALIAS) {
            uint64_t start = region->start;
            region_remove(region);
            at = position(&addressed, start);
        }
    }
}

bool region_spans(const struct region *region, uint64_t address, size_t bytes)
{
    while (!region_holds(region, address, bytes)) {
        uint64_t end = region->start + region->bytes;
        const struct region *next = region->reservation ? region_find(end) : NULL;
        if (!next || next->reservation != region->reservation)
            return false;
        bytes -= end - address;
        address = end;
        region = next;
    }
    return true;
}

CUmemAccess_flags region_access(const struct region *region, const struct context *context)
{
    if (region->access)
        return region->access->of_gpu[context->gpu];
    bool is_private = region->kind == REGION_DEVICE || region->kind == REGION_ARRAY;
    bool is_foreign = region->context != context && !context_has_peer(context, region->context);
    if (region->alias || (is_private && is_foreign))
        return CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return region->read_only ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

bool region_is_remote(const struct region *region, int gpu)
{
    return region->kind < REGION_MANAGED && region->gpu != gpu;
}
