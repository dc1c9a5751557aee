/* Asks the library's own code what it would do in this process. */
#include "doctor/gather/gather.h"

#include "capture/sources/genicam.h"
#include "capture/sources/gentl/producer.h"
#include "engine/workers.h"

#include <stdarg.h>
#include <string.h>

OS_PRINTF(2, 3) static void say(char *text, const char *format, ...)
{
    char line[SENTENCE_BYTES];
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    snprintf(text + used, SOFTWARE_BYTES - used, "%.*s\n", (int)strcspn(line, "\r\n"), line);
}

static int node_of(const struct gpu *gpu)
{
    return gpu->device && gpu->device->node.known ? gpu->device->node.value : -1;
}

static void say_plan(char *text, const struct workers *workers, int node)
{
    struct os_cpus cpus;
    size_t count = workers_plan(workers, node, &cpus);
    say(text, "workers %d %zu %s", node, count, os_cpus_describe(&cpus).text);
}

static void ask_about_workers(char *text, const struct facts *facts)
{
    struct workers workers = {0};
    if (workers_init(&workers, 0) != GFY_OK) {
        say(text, "cpus-refused %s", gfy_last_error());
        return;
    }
    say(text, "cpus-from %s", workers.cpus_from);
    if (workers.quota != SIZE_MAX)
        say(text, "quota %zu", workers.quota);
    if (workers_have_one_core(&workers))
        say(text, "one-core");
    for (size_t i = 0; i < facts->gpu_count; i++) {
        size_t first = 0;
        while (node_of(&facts->gpus[first]) != node_of(&facts->gpus[i]))
            first++;
        if (first == i)
            say_plan(text, &workers, node_of(&facts->gpus[i]));
    }
    if (facts->gpu_count == 0)
        say_plan(text, &workers, -1);
}

/* Its folder is left out, since that may name a user. */
static gfy_status say_producer(const char *path, void *text)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    say(text, "producer %s", name);
    return GFY_PENDING;
}

/* No producer is loaded, since one may search the network as it starts. */
static void ask_about_libraries(char *text)
{
    char ucx[NAME_BYTES];
    if (ask_ucx(ucx) == GFY_OK)
        say(text, "ucx %s", ucx);
    else
        say(text, "no-ucx %s", gfy_last_error());
    if (genicam_load(&(struct genicam){0}) == GFY_OK)
        say(text, "aravis");
    else
        say(text, "no-aravis %s", gfy_last_error());
    if (os_process_variable(GENTL_PATH_VARIABLE))
        say(text, "producer-path");
    gentl_visit_files("", say_producer, text);
}

size_t ask_software(const struct facts *facts, char text[SOFTWARE_BYTES])
{
    text[0] = '\0';
    ask_about_workers(text, facts);
    ask_about_libraries(text);
    return strlen(text);
}
