/* Dealings with the dynamic loader. */
#ifndef LOADER_H
#define LOADER_H

#include "os/process.h"

typedef void *loader_lookup(void *handle, const char *symbol);

loader_lookup *loader_system_dlsym(void);
/* The dlsym that ours stands before: the C library's, or another preloaded library's. */
loader_lookup *loader_next_dlsym(void);
/* The function that is to answer this call of dlsym, for a symbol that may be the driver's. */
loader_lookup *loader_choose(void *handle, const char *symbol);

/* The definition of a symbol that follows this library's in the search order, or NULL. */
void *loader_next(const char *symbol);
/* What a call to one of the driver's symbols would have reached. Loads the driver if need be. */
void *loader_load_successor(const char *symbol);

/* The file of a library whose dlsym stands before ours, or NULL. */
const char *loader_earlier_dlsym(void);

/* POSIX allows these conversions, and ISO C has no cast for them. */
os_function loader_function(void *address);
void *loader_address(os_function function);

#endif
