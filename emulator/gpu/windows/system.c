/* The emulator's needs on Windows. */
#include "emulator/gpu/system.h"

#include "os/pages.h"
#include "os/process.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>

const bool system_has_rdma = false;

static DWORD thread_key;
static void (*thread_ended)(void);

/* When the process ends, the other threads are gone, and may have left the lock held. */
static void WINAPI end_thread(void *value)
{
    typedef BOOLEAN(WINAPI * asker)(void);
    asker is_ending =
        (asker)os_library_find(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
    if (value && is_ending && !is_ending())
        thread_ended();
}

bool system_watch(void (*in_forked_child)(void), void (*at_thread_end)(void))
{
    (void)in_forked_child;
    thread_ended = at_thread_end;
    thread_key = FlsAlloc(end_thread);
    return thread_key != FLS_OUT_OF_INDEXES;
}

void system_watch_thread(void)
{
    FlsSetValue(thread_key, &thread_key);
}

void system_own_memory(void **start, size_t *bytes)
{
    ULONG_PTR low;
    ULONG_PTR high;
    GetCurrentThreadStackLimits(&low, &high);
    *start = (void *)low; /* NOLINT(performance-no-int-to-ptr) */
    *bytes = high - low;
}

bool system_can_access(const void *address, size_t bytes, bool write)
{
    struct os_survey survey;
    os_mappings_survey(address, bytes, &survey);
    return !survey.hole && !(write && survey.read_only);
}

/* Windows cannot map over part of an allocation. So shared memory is in one place at a time, and
 * its contents are copied there and back. The driver's lock guards the list. */
static struct shared {
    struct shared *next;
    void *home;
    void *mapped_at; /* or NULL */
    size_t bytes;
} * all_shared;

static struct shared **link_to(intptr_t shared)
{
    struct shared **link = &all_shared;
    while ((intptr_t)*link != shared)
        link = &(*link)->next;
    return link;
}

intptr_t system_shared_create(size_t bytes)
{
    struct shared *shared = malloc(sizeof *shared);
    void *home = shared ? os_pages_map(bytes, OS_PAGES_SPARSE, -1) : NULL;
    if (!home) {
        free(shared);
        return -1;
    }
    *shared = (struct shared){.next = all_shared, .home = home, .bytes = bytes};
    all_shared = shared;
    return (intptr_t)shared;
}

void system_shared_close(intptr_t shared)
{
    struct shared **link = link_to(shared);
    struct shared *closed = *link;
    *link = closed->next;
    os_pages_unmap(closed->home, closed->bytes);
    free(closed);
}

intptr_t system_shared_to_dma_buf(intptr_t shared, size_t bytes)
{
    (void)bytes;
    system_shared_close(shared);
    return -1;
}

bool system_shared_fill(intptr_t shared, const void *pages, size_t bytes)
{
    memcpy((*link_to(shared))->home, pages, bytes);
    return true;
}

bool system_shared_map(intptr_t shared, void *pages, size_t bytes)
{
    struct shared *mapped = *link_to(shared);
    if (mapped->mapped_at)
        return false;
    mapped->mapped_at = memcpy(pages, mapped->home, bytes);
    return true;
}

void system_shared_unmap(void *pages, size_t bytes)
{
    for (struct shared *shared = all_shared; shared; shared = shared->next) {
        if (shared->mapped_at == pages) {
            memcpy(shared->home, pages, bytes);
            shared->mapped_at = NULL;
        }
    }
}
