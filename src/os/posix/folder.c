/* Lists a folder on Linux. */
#include "os/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

const char os_folder_separator = ':';

os_error os_folder_visit(const char *folder, bool (*visit)(const char *name, void *context),
                         void *context)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return errno;
    bool wanted = true;
    for (int i = 0; i < count; i++) {
        wanted = wanted && visit(entries[i]->d_name, context);
        free(entries[i]);
    }
    free((void *)entries);
    return 0;
}
