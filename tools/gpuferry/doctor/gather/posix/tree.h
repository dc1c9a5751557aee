/* Reads files beneath one folder, as if it were the root, and can copy all that it reads. */
#ifndef DOCTOR_GATHER_POSIX_TREE_H
#define DOCTOR_GATHER_POSIX_TREE_H

#include "base/error.h"
#include "doctor/parse/parse.h"
#include "os/process.h"

#include <stdio.h>

struct tree;

gfy_status tree_open(const char *root, struct tree **opened);
/* From now on, copies what is read into a folder that must be new or empty. */
gfy_status tree_start_snapshot(struct tree *tree, const char *folder);
/* Returns the first failure to write the snapshot. */
gfy_status tree_close(struct tree *tree);

/* Paths are relative to the root. No link or ".." leads out of it. */

/* The path with no link in it. Fails, with errno set, if there is no such thing. */
bool tree_resolve(struct tree *tree, const char *path, char resolved[OS_PATH_BYTES]);
/* Whether anything has this name. A snapshot gets its name and kind, and nothing in it. */
bool tree_has(struct tree *tree, const char *path);
/* The last part of what a link points at, whether or not that exists. */
bool tree_link_name(struct tree *tree, const char *path, char *name, size_t name_bytes);
/* A plain file's contents, after `scrub` unless that is NULL. Valid until the next read. */
bool tree_read(struct tree *tree, const char *path, scrubber *scrub, struct slice *contents);
/* The same, but a snapshot gets no trace of it. */
bool tree_peek(struct tree *tree, const char *path, struct slice *contents);
/* Opens a plain file that is too long for tree_read, or gives NULL. A snapshot gets no trace of it.
 */
FILE *tree_open_long(struct tree *tree, const char *path);
/* Adds a file to the top of the snapshot, if one is being made. */
void tree_add(struct tree *tree, const char *name, struct slice contents);

/* Calls `visit` for each name in a folder, until it returns false. Fails with errno set. */
bool tree_list(struct tree *tree, const char *path, bool (*visit)(void *context, const char *name),
               void *context);

/* Formats a path. One that does not fit comes out empty, and so names nothing. */
const char *tree_path(char path[OS_PATH_BYTES], const char *format, ...) OS_PRINTF(2, 3);

#endif
