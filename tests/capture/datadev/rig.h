/* The model of a card with a capture on it, for the tests of the source datadev. */
#ifndef CAPTURE_DATADEV_RIG_H
#define CAPTURE_DATADEV_RIG_H

#include "capture/fixture.h"
#include "emulator/datadev/model.h"
#include "os/thread.h"
#include "support/engine.h"

#define CARD "datadev:" MODEL_PATH
#define RIG_SLOTS 4
/* The model's default, and registers of its GPU core. */
#define BUFFER_BYTES (128 * KIB)
#define AT_CONTROL 0x08
#define AT_FRAMES 0x10
#define AT_STEERING 0x38
#define AT_LIMIT 0x60
#define AT_FIRST_ADDRESS 0x4000

struct rig {
    gfy_engine *engine; /* kept from case to case */
    CUstream stream;
    gfy_capture_options options;
    gfy_capture *capture;
    const gfy_capture_info *info;
};

extern struct rig rig;

/* Starts the model alone. Its newest core and driver are the default, since they stop quickly. */
void rig_plug(struct model_plan plan);
/* The same for exactly this plan. */
void rig_plug_exactly(struct model_plan plan);
/* `options` follows the card's name, as in ",bytes=64K". */
gfy_status rig_try_open(const char *options, gfy_capture **capture);
void rig_open(const char *options);
void rig_close(void);
/* Closes the capture if it is open, and checks that the model has no complaint. */
void rig_unplug(void);

/* Runs a scenario once on each route, with the card open. */
void rig_on_each_route(const char *options, void (*scenario)(void));

void rig_offer(struct model_frame frame);
const gfy_frame *rig_next(void);
void rig_check(const gfy_frame *frame, size_t bytes, uint64_t seed);
void rig_release(const gfy_frame *frame);
/* Takes a frame, checks that it is good and holds this pattern, and releases it. */
void rig_consume(size_t bytes, uint64_t seed);
/* Offers a frame and consumes it. */
void rig_pass(size_t bytes, uint64_t seed);
gfy_status rig_try_next(int timeout_ms);
/* Cancels the capture in a moment, from a thread for the caller to join. */
os_thread *rig_cancel_soon(void);

extern const struct test_case frame_cases[], direct_cases[], host_cases[], send_cases[],
    refusal_cases[], platform_cases[];

#endif
