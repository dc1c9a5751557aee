/* Memory in use and to spare on Windows. */
#include "os/usage.h"

#include "os/windows/win32.h"

#include <psapi.h>
#include <stdbool.h>

size_t os_usage_resident_bytes(void)
{
    PROCESS_MEMORY_COUNTERS counters;
    bool known = GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return known ? counters.WorkingSetSize : 0;
}

/* The lesser of free RAM and what the process may still commit, which a job object can limit. */
size_t os_usage_available_bytes(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    if (!GlobalMemoryStatusEx(&status))
        return SIZE_MAX;
    return status.ullAvailPhys < status.ullAvailPageFile ? status.ullAvailPhys
                                                         : status.ullAvailPageFile;
}
