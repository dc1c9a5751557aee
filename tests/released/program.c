/* Calls every function of the release, with the structs as they were then.
 *
 *     test_released RECORDING SCRATCH_NAME EMULATED_DRIVER
 */
#include "program.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define STAGING_BYTES ((size_t)4 << 20)

static const char *driver_path;

void fail(const char *text, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\nThe last error: %s\n", file, line, text,
            gfy_last_error());
    _Exit(1);
}

void *guard(const void *value, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(bytes <= page && pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - bytes, value, bytes);
}

static void find_in_driver(const char *name, void *function)
{
    void *driver = dlopen(driver_path, RTLD_NOW);
    void *address = driver ? dlsym(driver, name) : NULL;
    CHECK(address != NULL);
    memcpy(function, &address, sizeof address);
}

void *make_array(size_t width, size_t rows)
{
    const struct {
        size_t width, height, depth;
        unsigned format, channels, flags;
    } descriptor = {width, rows, 0, 1 /* CU_AD_FORMAT_UNSIGNED_INT8 */, 1, 0};
    int (*retain)(void **, int) = NULL;
    int (*set_current)(void *) = NULL;
    int (*create)(void **, const void *) = NULL;
    find_in_driver("cuDevicePrimaryCtxRetain", &retain);
    find_in_driver("cuCtxSetCurrent", &set_current);
    find_in_driver("cuArray3DCreate_v2", &create);
    void *context = NULL;
    void *array = NULL;
    CHECK(retain(&context, 0) == 0 && set_current(context) == 0);
    CHECK(create(&array, &descriptor) == 0);
    return array;
}

static void names_keep_their_numbers(void)
{
#define NAMED(status) CHECK(strcmp(gfy_status_name(status), #status) == 0)
    NAMED(GFY_OK);
    NAMED(GFY_PENDING);
    NAMED(GFY_ERROR_ARGUMENT);
    NAMED(GFY_ERROR_NO_GPU);
    NAMED(GFY_ERROR_IO);
    NAMED(GFY_ERROR_NO_MEMORY);
    NAMED(GFY_ERROR_DRIVER);
    NAMED(GFY_ERROR_GPU_FAULT);
    NAMED(GFY_ERROR_UNSUPPORTED);
    NAMED(GFY_ERROR_FORKED);
    NAMED(GFY_ERROR_BUSY);
    NAMED(GFY_ERROR_TIMEOUT);
    NAMED(GFY_ERROR_CANCELLED);
    NAMED(GFY_END);
    static const char *const routes[] = {"direct",   "shortcut", "chain",       "pump",
                                         "callback", "host",     "peer-direct", "peer-staged"};
    for (gfy_route route = GFY_ROUTE_DIRECT; route <= GFY_ROUTE_PEER_STAGED; route++)
        CHECK(strcmp(gfy_route_name(route), routes[route]) == 0);
    CHECK(strtol(gfy_version(), NULL, 10) == GFY_VERSION_MAJOR);
}

static gfy_engine *open_engine(int no_kernels)
{
    gfy_options *options = GUARDED(gfy_options, GFY_OPTIONS_INIT);
    options->staging_bytes = STAGING_BYTES;
    options->workers = 2;
    options->peers = "staged";
    options->no_kernels = no_kernels;
    /* A program may have left anything in the padding at the end, so no new field can be there. */
    size_t used = offsetof(gfy_options, no_kernels) + sizeof options->no_kernels;
    memset((char *)options + used, 0xff, sizeof *options - used);
    gfy_engine *engine = NULL;
    CHECK_OK(gfy_open(options, &engine));
    return engine;
}

static void describe(gfy_engine *engine)
{
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    CHECK(*info->name && *info->reason && gfy_route_name(info->route));
    CHECK(!info->emulated == !getenv("GPUFERRY_DRIVER"));
    CHECK(info->numa_node >= -1 && info->workers == 2);
    CHECK(info->staging_bytes > 0 && info->staging_bytes <= STAGING_BYTES);
    gfy_route route = GFY_ROUTE_DIRECT;
    CHECK(gfy_peer_route(engine, 0, -1, &route, NULL) == GFY_ERROR_ARGUMENT);
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    driver_path = getenv("GPUFERRY_DRIVER") ? argv[3] : "libcuda.so.1";
    names_keep_their_numbers();
    for (int no_kernels = 0; no_kernels < 2; no_kernels++) {
        gfy_engine *engine = open_engine(no_kernels);
        use_copies(engine, argv[2]);
        use_captures(engine, argv[1], argv[2]);
        describe(engine);
        CHECK_OK(gfy_close(engine));
    }
    return 0;
}
