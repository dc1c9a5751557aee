/* Searches PATH, and reads a program's header and mode. */
#include "run/posix/program.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on a script's first line, and on scripts that interpret scripts. */
#define FIRST_LINE_BYTES 256
#define MAX_INTERPRETERS 5

/* Returns 0, or the errno that says why not. */
static int why_not_runnable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return errno;
    if (!S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    return access(path, X_OK) == 0 ? 0 : errno;
}

static gfy_status search_path(const char *name, char path[OS_PATH_BYTES])
{
    const char *folders = getenv("PATH");
    for (const char *rest = folders ? folders : "/bin:/usr/bin"; rest;) {
        int length = (int)strcspn(rest, ":");
        if (snprintf(path, OS_PATH_BYTES, "%.*s/%s", length ? length : 1, length ? rest : ".",
                     name) < OS_PATH_BYTES &&
            why_not_runnable(path) == 0)
            return GFY_OK;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    if (why_not_runnable(name) == 0)
        return error_set(GFY_ERROR_IO, "cannot run '%s': it is not in PATH. Did you mean './%s'?",
                         name, name);
    if (strchr(name, '='))
        return error_set(GFY_ERROR_IO,
                         "cannot run '%s': there is no such program. Set variables before the "
                         "word 'gpuferry'",
                         name);
    return error_set(GFY_ERROR_IO, "cannot run '%s': there is no such program in PATH", name);
}

gfy_status program_find(const char *name, char path[OS_PATH_BYTES])
{
    if (!strchr(name, '/'))
        return search_path(name, path);
    int problem = why_not_runnable(name);
    if (problem)
        return error_set(GFY_ERROR_IO, "cannot run '%s': %s", name, strerror(problem));
    snprintf(path, OS_PATH_BYTES, "%s", name);
    return GFY_OK;
}

static bool read_at(int file, void *target, size_t bytes, uint64_t offset)
{
    return pread(file, target, bytes, (off_t)offset) == (ssize_t)bytes;
}

/* Replaces `path` if it names a script. */
static bool follow_script(char path[OS_PATH_BYTES])
{
    char line[FIRST_LINE_BYTES + 1] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_script = read(file, line, FIRST_LINE_BYTES) > 2 && strncmp(line, "#!", 2) == 0;
    close(file);
    const char *name = line + 2 + strspn(line + 2, " \t");
    int length = (int)strcspn(name, " \t\n");
    if (is_script && length)
        snprintf(path, OS_PATH_BYTES, "%.*s", length, name);
    return is_script && length;
}

struct image {
    ElfW(Ehdr) header;
    char loader[OS_PATH_BYTES]; /* empty in a static program */
};

/* False unless the file is readable, and ELF. */
static bool read_image(const char *path, struct image *image)
{
    *image = (struct image){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_elf = read_at(file, &image->header, sizeof image->header, 0) &&
                  memcmp(image->header.e_ident, ELFMAG, SELFMAG) == 0;
    ElfW(Phdr) segment;
    for (size_t i = 0; is_elf && i < image->header.e_phnum; i++) {
        if (!read_at(file, &segment, sizeof segment, image->header.e_phoff + i * sizeof segment))
            break;
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof image->loader)
            read_at(file, image->loader, segment.p_filesz, segment.p_offset);
    }
    close(file);
    return is_elf;
}

static void inspect_image(struct obstacle *obstacle)
{
    struct image own;
    struct image image;
    if (!read_image("/proc/self/exe", &own) || !read_image(obstacle->path, &image))
        return;
    if (image.header.e_ident[EI_CLASS] != own.header.e_ident[EI_CLASS] ||
        image.header.e_machine != own.header.e_machine)
        obstacle->words = "is built for another kind of processor, so it gets no speed-up";
    else if (strstr(image.loader, "ld-musl"))
        obstacle->words = "is built for another C library (musl), so it gets no speed-up";
    obstacle->refuses_library = obstacle->words != NULL;
    if (!obstacle->words && !image.loader[0])
        obstacle->words =
            "is linked statically, so it takes no preloaded library and gets no speed-up";
}

static const char *privilege_of(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    if (file.st_mode & S_ISUID)
        return "is set-uid, so it takes a preloaded library and the speed-up only from its owner";
    if ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP))
        return "is set-gid, so it takes a preloaded library and the speed-up only from its group";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so it takes no preloaded library and gets no speed-up";
    return NULL;
}

void program_inspect(const char *path, struct obstacle *obstacle)
{
    *obstacle = (struct obstacle){0};
    snprintf(obstacle->path, sizeof obstacle->path, "%s", path);
    for (int depth = 0; depth < MAX_INTERPRETERS && follow_script(obstacle->path); depth++)
        continue;
    inspect_image(obstacle);
    if (!obstacle->words)
        obstacle->words = privilege_of(obstacle->path);
}
