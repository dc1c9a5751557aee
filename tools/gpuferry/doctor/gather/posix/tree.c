/* Reads files beneath one folder, as if it were the root, and can copy all that it reads. */
#include "doctor/gather/posix/tree.h"

#include "base/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Holds any file that is judged, /proc/modules being the longest. Of /proc/cpuinfo, which can be
 * longer, only the first processor matters. */
#define MAX_FILE_BYTES (128 * KIB)
/* The kernel's own limit. */
#define MAX_LINKS 40

struct tree {
    int root;
    int snapshot; /* -1 if none is being made */
    const char *snapshot_name;
    struct error failure;
    char contents[MAX_FILE_BYTES];
};

const char *tree_path(char path[OS_PATH_BYTES], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, OS_PATH_BYTES, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= OS_PATH_BYTES)
        path[0] = '\0';
    return path;
}

gfy_status tree_open(const char *root, struct tree **opened)
{
    struct tree *tree = calloc(1, sizeof *tree);
    if (!tree)
        return error_no_memory("reading the host's files");
    tree->snapshot = -1;
    tree->root = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tree->root < 0) {
        const char *cause = strerror(errno);
        free(tree);
        return error_set(GFY_ERROR_IO,
                         "cannot open the folder %s (%s). --root takes a folder that --snapshot "
                         "made; unpack an archive first",
                         root, cause);
    }
    *opened = tree;
    return GFY_OK;
}

static bool list_folder(int parent, const char *path, bool (*visit)(void *, const char *),
                        void *context)
{
    int descriptor = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return false;
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !visit(context, entry->d_name))
            break;
    closedir(folder);
    return true;
}

static bool note_occupied(void *occupied, const char *name)
{
    (void)name;
    *(bool *)occupied = true;
    return false;
}

gfy_status tree_start_snapshot(struct tree *tree, const char *folder)
{
    bool occupied = false;
    if (mkdir(folder, 0777) == 0 || errno == EEXIST)
        tree->snapshot = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tree->snapshot < 0 || !list_folder(tree->snapshot, ".", note_occupied, &occupied))
        return error_set(GFY_ERROR_IO,
                         "cannot make the folder %s (%s). Give --snapshot a new name inside a "
                         "folder that you can write to",
                         folder, strerror(errno));
    if (occupied)
        return error_set(GFY_ERROR_IO,
                         "%s is not empty, and a snapshot overwrites nothing. Give --snapshot a "
                         "new or empty folder",
                         folder);
    tree->snapshot_name = folder;
    return GFY_OK;
}

gfy_status tree_close(struct tree *tree)
{
    gfy_status status = tree->failure.status == GFY_OK ? GFY_OK : error_raise(&tree->failure);
    if (tree->snapshot >= 0)
        close(tree->snapshot);
    close(tree->root);
    free(tree);
    return status;
}

/* Many paths pass through the same folders and links, so finding one there already is no fault. */
static void check_copied(struct tree *tree, bool copied, const char *path)
{
    if (copied || errno == EEXIST)
        return;
    error_keep(&tree->failure,
               error_set(GFY_ERROR_IO,
                         "cannot write %s/%s (%s), so the snapshot is incomplete. It needs free "
                         "space on a file system that has symbolic links",
                         tree->snapshot_name, path, strerror(errno)));
}

static bool write_all(int file, struct slice contents)
{
    for (size_t done = 0; done < contents.length;) {
        ssize_t count = write(file, contents.start + done, contents.length - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

void tree_add(struct tree *tree, const char *name, struct slice contents)
{
    if (tree->snapshot < 0)
        return;
    int file = openat(tree->snapshot, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check_copied(tree, file >= 0 && write_all(file, contents), name);
    if (file >= 0)
        check_copied(tree, close(file) == 0, name);
}

/* A path being resolved. `done` has no link in it, and "." stands for the root. */
struct walk {
    char done[OS_PATH_BYTES];
    char rest[OS_PATH_BYTES];
    int links;
    mode_t kind;
};

static bool fail(int number)
{
    errno = number;
    return false;
}

static void step_up(struct walk *walk)
{
    char *slash = strrchr(walk->done, '/');
    if (slash)
        *slash = '\0';
}

static bool read_link(const struct tree *tree, const char *path, char target[OS_PATH_BYTES])
{
    ssize_t length = readlinkat(tree->root, path, target, OS_PATH_BYTES - 1);
    if (length <= 0)
        return false;
    target[length] = '\0';
    return true;
}

static bool follow_link(struct tree *tree, struct walk *walk)
{
    char target[OS_PATH_BYTES];
    char rest[OS_PATH_BYTES];
    if (++walk->links > MAX_LINKS)
        return fail(ELOOP);
    if (!read_link(tree, walk->done, target))
        return false;
    if (tree->snapshot >= 0)
        check_copied(tree, symlinkat(target, tree->snapshot, walk->done) == 0, walk->done);
    step_up(walk);
    if (target[0] == '/')
        tree_path(walk->done, ".");
    if (!*tree_path(rest, "%s/%s", target, walk->rest))
        return fail(ENAMETOOLONG);
    tree_path(walk->rest, "%s", rest);
    walk->kind = S_IFDIR;
    return true;
}

static bool step_into(struct tree *tree, struct walk *walk, const char *name)
{
    struct stat found;
    size_t used = strlen(walk->done);
    if (used + strlen(name) + 2 > sizeof walk->done)
        return fail(ENAMETOOLONG);
    walk->done[used] = '/';
    memcpy(walk->done + used + 1, name, strlen(name) + 1);
    if (fstatat(tree->root, walk->done, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    walk->kind = found.st_mode;
    if (S_ISDIR(found.st_mode) && tree->snapshot >= 0)
        check_copied(tree, mkdirat(tree->snapshot, walk->done, 0777) == 0, walk->done);
    return !S_ISLNK(found.st_mode) || follow_link(tree, walk);
}

/* Follows links by hand, so that none can lead out, and copies each link and folder on the way. */
static bool walk_path(struct tree *tree, const char *path, struct walk *walk)
{
    tree_path(walk->done, ".");
    walk->links = 0;
    walk->kind = S_IFDIR;
    if (!*tree_path(walk->rest, "%s", path))
        return fail(ENAMETOOLONG);
    while (walk->rest[0]) {
        char name[OS_PATH_BYTES];
        size_t length = strcspn(walk->rest, "/");
        slice_copy((struct slice){walk->rest, length}, name, sizeof name);
        const char *next = walk->rest + length + (walk->rest[length] == '/');
        memmove(walk->rest, next, strlen(next) + 1);
        if (!S_ISDIR(walk->kind))
            return fail(ENOTDIR);
        if (strcmp(name, "..") == 0)
            step_up(walk);
        else if (name[0] && strcmp(name, ".") != 0 && !step_into(tree, walk, name))
            return false;
    }
    return true;
}

bool tree_resolve(struct tree *tree, const char *path, char resolved[OS_PATH_BYTES])
{
    struct walk walk;
    return walk_path(tree, path, &walk) && *tree_path(resolved, "%s", walk.done);
}

bool tree_has(struct tree *tree, const char *path)
{
    struct walk walk;
    if (!walk_path(tree, path, &walk))
        return false;
    if (!S_ISDIR(walk.kind))
        tree_add(tree, walk.done, slice_of(""));
    return true;
}

bool tree_link_name(struct tree *tree, const char *path, char *name, size_t name_bytes)
{
    char link[OS_PATH_BYTES];
    char target[OS_PATH_BYTES];
    struct walk walk;
    const char *slash = strrchr(path, '/');
    if (!slash || !walk_path(tree, tree_path(link, "%.*s", (int)(slash - path), path), &walk) ||
        !read_link(tree, tree_path(link, "%s%s", walk.done, slash), target))
        return false;
    if (tree->snapshot >= 0)
        check_copied(tree, symlinkat(target, tree->snapshot, link) == 0, link);
    slash = strrchr(target, '/');
    slice_copy(slice_of(slash ? slash + 1 : target), name, name_bytes);
    return true;
}

static bool read_all(struct tree *tree, int file, size_t *length)
{
    for (*length = 0; *length < sizeof tree->contents;) {
        ssize_t count = read(file, tree->contents + *length, sizeof tree->contents - *length);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return false;
        *length += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

/* Opening a pipe would wait, and opening a device may do anything. */
static int open_plain(struct tree *tree, const char *path, struct walk *walk)
{
    if (!walk_path(tree, path, walk) || !S_ISREG(walk->kind))
        return -1;
    return openat(tree->root, walk->done, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

FILE *tree_open_long(struct tree *tree, const char *path)
{
    struct walk walk;
    int snapshot = tree->snapshot;
    tree->snapshot = -1;
    int descriptor = open_plain(tree, path, &walk);
    tree->snapshot = snapshot;
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

bool tree_read(struct tree *tree, const char *path, scrubber *scrub, struct slice *contents)
{
    struct walk walk;
    size_t length = 0;
    *contents = (struct slice){tree->contents, 0};
    int file = open_plain(tree, path, &walk);
    if (file < 0)
        return false;
    bool complete = read_all(tree, file, &length);
    close(file);
    if (!complete)
        return false;
    /* The only file that is not text. */
    if (scrub != scrub_config)
        length = mend_text(tree->contents, length);
    contents->length = scrub ? scrub(tree->contents, length) : length;
    tree_add(tree, walk.done, *contents);
    return true;
}

bool tree_peek(struct tree *tree, const char *path, struct slice *contents)
{
    int snapshot = tree->snapshot;
    tree->snapshot = -1;
    bool found = tree_read(tree, path, NULL, contents);
    tree->snapshot = snapshot;
    return found;
}

bool tree_list(struct tree *tree, const char *path, bool (*visit)(void *context, const char *name),
               void *context)
{
    struct walk walk;
    return walk_path(tree, path, &walk) && list_folder(tree->root, walk.done, visit, context);
}
