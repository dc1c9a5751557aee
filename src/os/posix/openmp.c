/* Asks the loaded OpenMP runtimes which processors the job had before they bound its threads. */
#include "os/posix/affinity.h"
#include "os/process.h"
#include "os/thread.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* omp_get_place_num is left out on purpose: libgomp binds any thread that calls it. */
struct runtime {
    int (*get_proc_bind)(void);
    int (*get_num_places)(void);
    int (*get_place_num_procs)(int place);
    void (*get_place_proc_ids)(int place, int *ids);
    /* Both empty unless the runtime binds threads. */
    struct os_cpus first_place, all_places;
};

static void add_place(const struct runtime *runtime, int place, struct os_cpus *cpus)
{
    int count = runtime->get_place_num_procs(place);
    int *ids = count > 0 ? calloc((size_t)count, sizeof *ids) : NULL;
    if (!ids)
        return;
    runtime->get_place_proc_ids(place, ids);
    for (int i = 0; i < count; i++)
        os_cpus_add(cpus, (size_t)ids[i]);
    free(ids);
}

static void read_places(void *argument)
{
    struct runtime *runtime = argument;
    int places = runtime->get_proc_bind() ? runtime->get_num_places() : 0;
    if (places > 0)
        add_place(runtime, 0, &runtime->first_place);
    for (int place = 0; place < places; place++)
        add_place(runtime, place, &runtime->all_places);
}

static bool find_functions(void *library, struct runtime *runtime)
{
    runtime->get_proc_bind = (int (*)(void))os_library_find(library, "omp_get_proc_bind");
    runtime->get_num_places = (int (*)(void))os_library_find(library, "omp_get_num_places");
    runtime->get_place_num_procs =
        (int (*)(int))os_library_find(library, "omp_get_place_num_procs");
    runtime->get_place_proc_ids =
        (void (*)(int, int *))os_library_find(library, "omp_get_place_proc_ids");
    return runtime->get_proc_bind && runtime->get_num_places && runtime->get_place_num_procs &&
           runtime->get_place_proc_ids;
}

/* libgomp only reads its variables. LLVM's and Intel's runtimes start at the first question and
 * bind the thread that asks, so they are asked only once they have threads, and by one of ours. */
static void ask(void *library, struct runtime *runtime)
{
    int (*count_threads)(void *) =
        (int (*)(void *))os_library_find(library, "__kmpc_global_num_threads");
    if (!count_threads) {
        read_places(runtime);
    } else if (count_threads(NULL) > 0) {
        os_thread *thread = os_thread_start("gpuferry-cpus", read_places, runtime);
        if (thread)
            os_thread_join(thread);
    }
}

/* A runtime binds its initial thread to the first place. Any other mask is the program's own. */
static bool has_bound(const struct runtime *runtime, pid_t thread)
{
    struct os_cpus mask;
    affinity_read(thread, &mask);
    return os_cpus_equal(&mask, &runtime->first_place);
}

/* A NULL path stands for the program and the libraries that it links. */
static void add_places_of(const char *path, struct os_cpus *cpus)
{
    struct runtime runtime = {0};
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    if (find_functions(library, &runtime))
        ask(library, &runtime);
    if (has_bound(&runtime, getpid()) || has_bound(&runtime, 0))
        os_cpus_unite(cpus, &runtime.all_places);
    dlclose(library);
}

struct search {
    size_t to_skip;
    char path[OS_PATH_BYTES];
};

/* Matches libgomp, libomp and libiomp5, and the renamed copies in Python's wheels. */
static int match_library(struct dl_phdr_info *library, size_t info_bytes, void *argument)
{
    (void)info_bytes;
    struct search *search = argument;
    const char *name = strrchr(library->dlpi_name, '/');
    if (!strstr(name ? name : library->dlpi_name, "omp") || search->to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

bool os_cpus_add_openmp_places(struct os_cpus *cpus)
{
    size_t count = os_cpus_count(cpus);
    add_places_of(NULL, cpus);
    /* One library a pass, since dlopen within dl_iterate_phdr can deadlock. */
    for (size_t found = 0;; found++) {
        struct search search = {.to_skip = found};
        if (!dl_iterate_phdr(match_library, &search))
            break;
        add_places_of(search.path, cpus);
    }
    dlerror(); /* or the program would find one of our failed lookups there */
    return os_cpus_count(cpus) > count;
}
