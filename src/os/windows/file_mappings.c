/* Finds where this process maps an open file. Windows does not say which part a view shows. */
#include "os/windows/handles.h"

#include <psapi.h>
#include <wchar.h>

#define NAME_CHARACTERS 2048

/* A view is known only by its file's name, such as \Device\HarddiskVolume1\weights. */
static bool is_view_of(const os_file *file, const MEMORY_BASIC_INFORMATION *region)
{
    wchar_t viewed[NAME_CHARACTERS] = {0};
    wchar_t ours[NAME_CHARACTERS] = {0};
    return region->Type == MEM_MAPPED &&
           GetMappedFileNameW(GetCurrentProcess(), region->BaseAddress, viewed,
                              NAME_CHARACTERS - 1) &&
           GetFinalPathNameByHandleW(file->buffered, ours, NAME_CHARACTERS - 1, VOLUME_NAME_NT) &&
           _wcsicmp(viewed, ours) == 0;
}

void os_file_visit_mappings(os_file *file, uintptr_t start, uintptr_t end,
                            void (*visit)(void *context, struct os_file_mapping), void *context)
{
    MEMORY_BASIC_INFORMATION region;
    while (start < end && VirtualQuery(win32_handle((intptr_t)start), &region, sizeof region)) {
        uintptr_t base = (uintptr_t)region.BaseAddress;
        start = base + region.RegionSize;
        bool copies = region.AllocationProtect & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY);
        if (is_view_of(file, &region))
            visit(context, (struct os_file_mapping){base, start, OS_OFFSET_UNKNOWN, !copies});
    }
}

static void note_mapping(void *found, struct os_file_mapping mapping)
{
    (void)mapping;
    *(bool *)found = true;
}

bool os_file_may_be_mapped(os_file *file, uintptr_t start, uintptr_t end, bool written)
{
    (void)written;
    bool found = false;
    os_file_visit_mappings(file, start, end, note_mapping, &found);
    return found;
}
