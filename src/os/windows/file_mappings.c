/* Finds where this process maps an open file. Windows does not say which part a view shows. */
#include "os/windows/handles.h"

#include <psapi.h>

#define NAME_CHARACTERS 2048
/* Turns a name such as \Device\HarddiskVolume1\weights into one that can be opened. */
#define ROOT L"\\\\?\\GLOBALROOT"
#define ROOT_CHARACTERS (ARRAYSIZE(ROOT) - 1)

/* A view is known only by one of its file's names. */
static bool is_view_of(os_file *file, const MEMORY_BASIC_INFORMATION *region)
{
    if (region->Type != MEM_MAPPED)
        return false;
    wchar_t name[ROOT_CHARACTERS + NAME_CHARACTERS + 1] = ROOT;
    if (!GetMappedFileNameW(GetCurrentProcess(), region->BaseAddress, name + ROOT_CHARACTERS,
                            NAME_CHARACTERS))
        return false;
    /* Wine's names need no root. */
    const wchar_t *path = name[ROOT_CHARACTERS + 1] == L'?' ? name + ROOT_CHARACTERS : name;
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    os_file viewed = {.buffered = CreateFileW(path, 0, sharing, NULL, OPEN_EXISTING, 0, NULL)};
    if (viewed.buffered == INVALID_HANDLE_VALUE)
        return false;
    bool same = os_file_is_same(file, &viewed);
    CloseHandle(viewed.buffered);
    return same;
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
