/* The fixture for the tests' GenTL producer. */
#include "capture/gentl/rig.h"

#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>

void *rig_read(const char *name, size_t *bytes)
{
    os_file *file;
    void *data = malloc(MIB);
    CHECK(!os_file_open(rig_path(name).text, OS_FILE_READ | OS_FILE_CACHED, &file));
    CHECK(!os_file_read(file, data, MIB, 0, false, bytes) && *bytes < MIB && !os_file_close(file));
    return data;
}

gfy_status rig_try_open(const char *options, const gfy_capture_options *more, gfy_capture **capture)
{
    char source[1024];
    rig_load();
    snprintf(source, sizeof source, "gentl:%s,%s", rig_path("test.cti").text, options);
    return place_open(source, more, capture);
}

gfy_capture *rig_open(const char *options)
{
    gfy_capture *capture;
    CHECK_OK(rig_try_open(options, NULL, &capture));
    return capture;
}

void rig_close(gfy_capture *capture)
{
    CHECK_OK(gfy_capture_close(capture));
    CHECK_EQUAL(plan->open, 0);
}

const gfy_frame *rig_send(gfy_capture *capture, uint64_t id)
{
    plan->next_id = id;
    plan->due++;
    return fixture_next(capture);
}

void rig_pass(gfy_capture *capture, uint64_t id, uint64_t sequence)
{
    const gfy_frame *frame = rig_send(capture, id);
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    CHECK_EQUAL(frame->sequence, sequence);
    place_check(frame, id);
    fixture_release(capture, frame);
}
