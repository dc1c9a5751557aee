/* Opens captures on the tests' producer. Each case needs a process of its own. */
#ifndef CAPTURE_GENTL_RIG_H
#define CAPTURE_GENTL_RIG_H

#include "capture/gentl/load.h"
#include "capture/place_cuda.h"
#include "capture/sources/gentl/api.h"

#define GENTL_TEST(function) TEST_WITH(function, .isolated = true)

/* The caller frees it. */
void *rig_read(const char *name, size_t *bytes);
gfy_status rig_try_open(const char *options, const gfy_capture_options *more,
                        gfy_capture **capture);
gfy_capture *rig_open(const char *options);
/* Also checks that nothing of the producer is left open. */
void rig_close(gfy_capture *capture);
/* Has the camera send a frame with this id, and takes it. */
const gfy_frame *rig_send(gfy_capture *capture, uint64_t id);
/* The same, and checks that it is good and has that number. */
void rig_pass(gfy_capture *capture, uint64_t id, uint64_t sequence);

#endif
