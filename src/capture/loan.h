/* Lends a held frame's bytes to a thread of the library's, such as a recorder's. Where the capture
 * converts, they are those of the slot's `frame`, as it arrived. */
#ifndef CAPTURE_LOAN_H
#define CAPTURE_LOAN_H

#include "capture/capture.h"

/* Whether frames are only in GPU memory, and so must come back from there. */
bool loan_needs_mirrors(const gfy_capture *capture);
/* Makes room for that. Call it before the first loan. */
gfy_status loan_prepare(gfy_capture *capture);
/* ring_borrow, which also starts the frame's way back if it is only in GPU memory. End the loan
 * with ring_return. */
gfy_status loan_begin(gfy_capture *capture, const gfy_frame *frame, void *order, uint32_t *turns,
                      const char *deed, struct frame_slot **slot);
/* The bytes in host memory, or NULL until they are there. Makes no driver call. */
const void *loan_bytes(gfy_capture *capture, const struct frame_slot *slot, const gfy_frame *frame);

#endif
