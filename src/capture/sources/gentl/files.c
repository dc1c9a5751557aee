/* Finds the .cti files that a source's name means. */
#include "capture/sources/gentl/producer.h"

#include "base/word.h"
#include "os/folder.h"

#include <stdio.h>
#include <string.h>

struct walk {
    const char *wanted; /* a file's name, or empty for all */
    gentl_file_visitor *visit;
    void *context;
    const char *folder;
    bool found;
    gfy_status status;
};

static bool visit_entry(const char *name, void *argument)
{
    struct walk *walk = argument;
    char path[OS_PATH_BYTES];
    const char *ending = strrchr(name, '.');
    if (!ending || !word_same(ending, ".cti") ||
        (*walk->wanted && !word_same(name, walk->wanted)) ||
        (size_t)snprintf(path, sizeof path, "%s/%s", walk->folder, name) >= sizeof path)
        return true;
    walk->found = true;
    walk->status = walk->visit(path, walk->context);
    return walk->status == GFY_PENDING;
}

static os_error walk_folder(struct walk *walk, const char *folder)
{
    walk->folder = folder;
    return os_folder_visit(folder, visit_entry, walk);
}

/* Installers leave empty entries, quotes and folders that are gone. */
static void walk_variable(struct walk *walk, const char *folders)
{
    const char separators[] = {os_folder_separator, '"', '\0'};
    while (*folders && walk->status == GFY_PENDING) {
        char folder[OS_PATH_BYTES];
        size_t length = strcspn(folders, separators);
        snprintf(folder, sizeof folder, "%.*s", (int)length, folders);
        if (length)
            walk_folder(walk, folder);
        folders += length + (folders[length] != '\0');
    }
    walk->folder = NULL;
}

static os_error check_file(const char *path)
{
    os_file *file;
    os_error error = os_file_open(path, OS_FILE_READ | OS_FILE_CACHED, &file);
    return error ? error : os_file_close(file);
}

gfy_status gentl_visit_files(const char *name, gentl_file_visitor *visit, void *context)
{
    struct walk walk = {"", visit, context, .status = GFY_PENDING};
    const char *folders = os_process_variable(GENTL_PATH_VARIABLE);
    os_error error = check_file(name);
    if (*name && !error)
        return visit(name, context);
    if (*name && error == OS_ERROR_DIRECTORY) {
        walk_folder(&walk, name);
        if (walk.found)
            return walk.status;
        return error_set(GFY_ERROR_IO, "the folder %s has no .cti file", name);
    }
    walk.wanted = name;
    if (folders && !strpbrk(name, "/\\"))
        walk_variable(&walk, folders);
    if (walk.found)
        return walk.status;
    if (*name)
        return error_set(GFY_ERROR_IO, "cannot open the GenTL producer %s: %s", name,
                         os_error_describe(error).text);
    return error_set(GFY_ERROR_IO,
                     "there is no GenTL producer in " GENTL_PATH_VARIABLE " (%s). Install the "
                     "vendor's driver, or name its file, as in gentl:/opt/vendor/producer.cti",
                     folders ? folders : "it is not set");
}
