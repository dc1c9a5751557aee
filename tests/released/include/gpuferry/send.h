/* Sending frames to a capture's card. A source that can send does so if opened with send=BYTES. */
#ifndef GPUFERRY_SEND_H
#define GPUFERRY_SEND_H

#include "capture.h"

/* Queues one frame. `src` is any memory, and is read in the order of `stream` as by gfy_copy; a
 * capture to the host or Vulkan takes host memory, and reads it in the call. Frames leave in the
 * order of the calls. `tags` is NULL for the source's defaults, or GFY_FRAME_TAGS words as in its
 * frames.
 *
 * The call waits only while as many frames as the capture has slots are on their way, and after
 * GFY_ERROR_TIMEOUT nothing was queued. If the card refuses a frame, later calls report that. */
GFY_API gfy_status gfy_capture_send(gfy_capture *capture, const void *src, size_t bytes,
                                    const uint32_t *tags, int timeout_ms, gfy_stream stream);

/* Waits until the card, or its driver, has taken every frame queued before the call.
 *
 * gfy_capture_close does the same unless the capture was cancelled. If the card takes none for a
 * second, it closes all the same and returns GFY_ERROR_TIMEOUT. */
GFY_API gfy_status gfy_capture_flush(gfy_capture *capture, int timeout_ms);

#endif
