/* Checks the calls that send, and passes them to the source. */
#include "capture/sources/source.h"

#include "gpuferry/send.h"

static gfy_status check_sender(const gfy_capture *capture)
{
    TRY(capture_check(capture));
    if (capture->max_sent_bytes)
        return GFY_OK;
    if (capture->kind->send)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the capture was not opened for sending: add send=BYTES, the size of the "
                         "longest frame, to the source's name");
    return error_set(GFY_ERROR_UNSUPPORTED, "the source %s cannot send", capture->kind->name);
}

gfy_status gfy_capture_send(gfy_capture *capture, const void *src, size_t bytes,
                            const uint32_t *tags, int timeout_ms, gfy_stream stream)
{
    TRY(check_sender(capture));
    if (!src)
        return error_set(GFY_ERROR_ARGUMENT, "src is NULL");
    if (!bytes || bytes > capture->max_sent_bytes)
        return error_set(GFY_ERROR_ARGUMENT,
                         "a frame of %zu bytes cannot be sent: the source was opened for frames of "
                         "1 to %zu bytes",
                         bytes, capture->max_sent_bytes);
    TRY(capture_admit(capture, stream));
    return capture->kind->send(capture, src, bytes, tags, ring_deadline(timeout_ms), stream);
}

gfy_status gfy_capture_flush(gfy_capture *capture, int timeout_ms)
{
    TRY(check_sender(capture));
    return capture->kind->flush(capture, ring_deadline(timeout_ms));
}
