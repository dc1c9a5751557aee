/* Lists a folder on Windows, whose file system keeps the names in order. */
#include "os/folder.h"

#include "os/process.h"
#include "os/windows/win32.h"

#include <stdio.h>

const char os_folder_separator = ';';

os_error os_folder_visit(const char *folder, bool (*visit)(const char *name, void *context),
                         void *context)
{
    char text[OS_PATH_BYTES];
    WIN32_FIND_DATAW entry;
    snprintf(text, sizeof text, "%s\\*", folder);
    wchar_t *pattern = win32_path(text);
    HANDLE search = pattern ? FindFirstFileW(pattern, &entry) : INVALID_HANDLE_VALUE;
    win32_free(pattern);
    if (search == INVALID_HANDLE_VALUE)
        return (os_error)GetLastError();
    do
        win32_narrow_into(entry.cFileName, text, sizeof text);
    while (visit(text, context) && FindNextFileW(search, &entry));
    FindClose(search);
    return 0;
}
