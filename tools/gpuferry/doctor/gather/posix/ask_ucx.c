/* Finds out what the system's UCX was built with. */
#include "doctor/gather/gather.h"

#include "capture/serve/ucx.h"
#include "os/process.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

/* Asking UCX itself would open the GPUs and adapters. Its modules lie in ucx/ beside the library.
 */
static const char *has_module(const char *library, const char *module)
{
    char path[OS_PATH_BYTES];
    const char *name = library ? strrchr(library, '/') : NULL;
    if (!name)
        return "?";
    snprintf(path, sizeof path, "%.*s/ucx/libuct_%s.so.0", (int)(name - library), library, module);
    return access(path, F_OK) == 0 ? "yes" : "no";
}

gfy_status ask_ucx(char answer[NAME_BYTES])
{
    const struct ucx_plugin *plugin;
    TRY(ucx_load(&plugin));
    /* The text is a constant of UCX's library, so its address tells where that is. */
    const char *version = plugin->version();
    Dl_info owner;
    const char *library = dladdr(version, &owner) ? owner.dli_fname : NULL;
    snprintf(answer, NAME_BYTES, "%s %s %s", version, has_module(library, "cuda"),
             has_module(library, "ib"));
    return GFY_OK;
}
