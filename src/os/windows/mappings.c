/* Asks Windows what lies behind addresses. */
#include "os/pages.h"

#include "os/windows/win32.h"

#include <psapi.h>

#define WRITABLE (PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)
#define READABLE (WRITABLE | PAGE_READONLY | PAGE_EXECUTE_READ)

static bool is_readable(const MEMORY_BASIC_INFORMATION *region)
{
    return region->State == MEM_COMMIT && region->Protect & READABLE &&
           !(region->Protect & PAGE_GUARD);
}

/* Shared memory is mapped too, but has no name. */
static bool name_file(const MEMORY_BASIC_INFORMATION *region, struct os_survey *survey)
{
    wchar_t name[sizeof survey->file_name] = {0};
    if (region->Type != MEM_MAPPED)
        return false;
    GetMappedFileNameW(GetCurrentProcess(), region->BaseAddress, name, ARRAYSIZE(name) - 1);
    win32_narrow_into(name, survey->file_name, sizeof survey->file_name);
    return name[0];
}

bool os_mappings_survey(const void *address, size_t bytes, struct os_survey *survey)
{
    *survey = (struct os_survey){0};
    MEMORY_BASIC_INFORMATION region;
    for (const char *at = address; (uintptr_t)at - (uintptr_t)address < bytes;
         at = (char *)region.BaseAddress + region.RegionSize) {
        survey->stopped_at = (uintptr_t)at;
        survey->hole = !VirtualQuery(at, &region, sizeof region) || !is_readable(&region);
        if (survey->hole)
            break;
        survey->read_only |= !(region.Protect & WRITABLE);
        survey->file |= region.Type != MEM_PRIVATE;
        survey->disk_file = name_file(&region, survey);
        if (survey->disk_file)
            break;
    }
    return true;
}

bool os_mappings_are_anonymous(const void *address, size_t bytes)
{
    struct os_survey survey;
    return os_mappings_survey(address, bytes, &survey) && !survey.file && !survey.hole;
}

bool os_mappings_allow_reading(const void *address)
{
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery(address, &region, sizeof region) && is_readable(&region);
}
