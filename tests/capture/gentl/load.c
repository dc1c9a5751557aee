/* Loads the tests' GenTL producer. */
#include "capture/gentl/load.h"

#include "os/clock.h"
#include "os/process.h"

#include <stdio.h>

struct plan *plan;

struct path rig_path(const char *name)
{
    char folder[OS_PATH_BYTES];
    struct path path;
    CHECK(os_process_own_folder(folder));
    snprintf(path.text, sizeof path.text, "%.400s/../gentl/%s", folder, name);
    return path;
}

static void pause_briefly(void)
{
    os_clock_sleep_ns(OS_MILLISECOND);
}

static void write_pattern(void *buffer, size_t bytes, uint64_t id)
{
    pattern_fill(buffer, bytes, id);
}

void rig_load(void)
{
    char problem[256];
    if (plan)
        return;
    void *library = os_library_open_foreign(rig_path("test.cti").text, problem, sizeof problem);
    if (!library)
        FAIL("%s", problem);
    plan = ((plan_getter *)os_library_find(library, "gpuferry_test_plan"))();
    plan->pause = pause_briefly;
    plan->write = write_pattern;
    plan->registers[REGISTER_WIDTH] = PLAN_WIDTH;
}
