/* The names in a folder. */
#ifndef OS_FOLDER_H
#define OS_FOLDER_H

#include "os/file.h"

/* What parts the folders of a variable such as PATH. */
extern const char os_folder_separator;

/* Visits the names in alphabetical order, until the visitor returns false. */
os_error os_folder_visit(const char *folder, bool (*visit)(const char *name, void *context),
                         void *context);

#endif
