/* Finds the kind of source that a name means, and lists the devices of every kind. */
#include "capture/sources/source.h"

#include "base/word.h"
#include "capture/record/index.h"

#include <stdio.h>
#include <string.h>

static gfy_status check_name(const struct source_kind *kind, const struct source_name *name)
{
    bool takes_name = strchr(kind->example, ':') != NULL;
    if (takes_name && !*name->name && !kind->name_is_optional)
        return error_set(GFY_ERROR_ARGUMENT, "the source %s needs a name after a colon, as in %s",
                         kind->name, kind->example);
    if (!takes_name && *name->name)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the source %s takes no name: its options follow a comma, as in %s",
                         kind->name, kind->example);
    return GFY_OK;
}

static const struct source_kind *find_kind(const char *name)
{
    const struct source_kind *const *kind = source_kinds;
    while (*kind && !word_same(name, (*kind)->name))
        kind++;
    return *kind;
}

static gfy_status refuse_kind(const char *name)
{
    char examples[512] = "";
    for (size_t i = 0; source_kinds[i]; i++) {
        size_t used = strlen(examples);
        snprintf(examples + used, sizeof examples - used, "%s%s", used ? "; " : "",
                 source_kinds[i]->example);
    }
    return error_set(GFY_ERROR_ARGUMENT, "'%s' is no kind of source. Name one like these: %s", name,
                     examples);
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_ip_address(const char *text)
{
    uint64_t number;
    for (int part = 0; word_take_digits(&text, 10, &number) && number < 256; part++, text++)
        if (*text != '.')
            return !*text && part == 3;
    return false;
}

/* Looks for the index alone, since merely opening a FIFO or a device has effects. */
static bool is_recording(const char *path)
{
    struct index_paths paths;
    os_file *index;
    if (index_name_files(path, &paths) != GFY_OK ||
        os_file_open(paths.index, OS_FILE_READ | OS_FILE_CACHED, &index))
        return false;
    os_file_close(index);
    return true;
}

static bool gives_geometry(const struct source_name *name)
{
    for (size_t i = 0; i < name->option_count; i++)
        if (!word_same(name->options[i].key, "fps"))
            return true;
    return false;
}

/* The kind that a bare path or address means, or NULL. */
static const char *guess_kind(const struct source_name *name)
{
    char path[OS_PATH_BYTES];
    bool has_folder = strpbrk(name->kind, "/\\") != NULL;
    /* After a word, as opposed to a drive's letter or a folder, a colon ends a kind. */
    if (*name->name && name->kind[1] && !has_folder)
        return NULL;
    snprintf(path, sizeof path, "%s%s%s", name->kind, *name->name ? ":" : "", name->name);
    const char *ending = strrchr(path, '.');
    if (begins_with(path, "/dev/video") || begins_with(path, "/dev/v4l/"))
        return "v4l2";
    if (begins_with(path, "/dev/datadev"))
        return "datadev";
    if (is_ip_address(path))
        return "aravis";
    if (ending && word_same(ending, ".cti"))
        return "gentl";
    if ((ending && word_same(ending, ".csv")) || (!gives_geometry(name) && is_recording(path)))
        return "replay";
    return strpbrk(path, "/\\.") || strcmp(path, "-") == 0 ? "raw" : NULL;
}

gfy_status source_resolve(const char *text, struct source_name *name,
                          const struct source_kind **kind)
{
    TRY(source_name_parse(text, name));
    const char *guess = (*kind = find_kind(name->kind)) ? NULL : guess_kind(name);
    if (guess && (*kind = find_kind(guess))) {
        char whole[SOURCE_NAME_MAX_BYTES + 16];
        snprintf(whole, sizeof whole, "%s:%s", guess, text);
        TRY(source_name_parse(whole, name));
    }
    return *kind ? check_name(*kind, name) : refuse_kind(name->kind);
}

gfy_status capture_check_source(const char *text)
{
    const struct source_kind *kind;
    struct source_name name;
    return source_resolve(text, &name, &kind);
}

gfy_status capture_list(const char *source, capture_visitor *visit, void *context)
{
    if (!source) {
        for (size_t i = 0; source_kinds[i]; i++)
            if (source_kinds[i]->list)
                source_kinds[i]->list(visit, context);
        return GFY_OK;
    }
    const struct source_kind *kind;
    struct source_name name;
    TRY(source_resolve(source, &name, &kind));
    if (!kind->search)
        return error_set(
            GFY_ERROR_ARGUMENT,
            "only a GenTL producer can be named to list its cameras, not the source %s",
            kind->name);
    return kind->search(&name, visit, context);
}
