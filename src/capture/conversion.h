/* A capture that converts its frames. A slot keeps the frame as it arrived, which is what sources
 * and recorders see, and the application is given a converted twin. */
#ifndef CAPTURE_CONVERSION_H
#define CAPTURE_CONVERSION_H

#include "capture/pixels.h"
#include "capture/ring.h"

/* Zeroed converts nothing. */
struct conversion {
    struct pixels_request request;
    bool yuv_is_set; /* by an option or the source, so that it outranks the format's own */
    uint8_t *memory; /* the destination's, with a place for each slot */
    size_t stride;
};

/* Before the source opens: checks the options, and readies the destination. */
gfy_status conversion_begin(gfy_capture *capture);
/* For a source that knows how its YUV is encoded, as it opens. */
void conversion_suggest_yuv(gfy_capture *capture, unsigned yuv);
/* Once the source has opened: refuses its format, or makes room for the converted frames. */
gfy_status conversion_provide(gfy_capture *capture);

/* How an image's YUV is encoded. */
unsigned conversion_yuv(const gfy_capture *capture, const gfy_image *image);

/* After the destination's `deliver`: converts the frame in `order`, and sets the slot's `given`. A
 * frame that cannot be converted is given as damaged, with no bytes. A failure is final. */
gfy_status conversion_deliver(gfy_capture *capture, struct frame_slot *slot, void *order);

#endif
