/* A FIFO, and a character device that reads as Xilinx's XDMA driver does. */
#include "capture/pipe.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CARD_FRAME_BYTES 8192
#define HANG 0

static int writer = -1;

struct path pipe_create(void)
{
    struct path path = scratch_path("fifo");
    unlink(path.text);
    CHECK(mkfifo(path.text, 0600) == 0);
    return path;
}

void pipe_write(const void *data, size_t bytes)
{
    if (writer < 0)
        writer = open(scratch_path("fifo").text, O_WRONLY);
    CHECK_EQUAL(write(writer, data, bytes), bytes);
}

void pipe_close(void)
{
    CHECK(close(writer) == 0);
    writer = -1;
}

/* What each read of the card gives: bytes, or an errno negated. */
static const int *_Atomic script;
static _Atomic uint64_t card_frames;
static _Atomic bool hanging, returned;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
ssize_t __real_read(int descriptor, void *data, size_t bytes);
ssize_t __wrap_read(int descriptor, void *data, size_t bytes);

ssize_t __wrap_read(int descriptor, void *data, size_t bytes)
{
    struct stat status;
    if (!script || fstat(descriptor, &status) != 0 || !S_ISCHR(status.st_mode))
        return __real_read(descriptor, data, bytes);
    CHECK((uintptr_t)data % 4096 == 0 && bytes == CARD_FRAME_BYTES);
    int result = *script;
    script = script + 1;
    hanging = result == HANG;
    while (hanging)
        os_clock_sleep_ns(OS_MILLISECOND);
    if (result < 0) {
        errno = -result;
        return -1;
    }
    pattern_fill(data, result ? (size_t)result : bytes, card_frames++);
    returned = result == HANG;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static gfy_capture *open_card(const int *results, const char *options)
{
    char source[600];
    struct path node = scratch_path("xdma0_c2h_0");
    CHECK(symlink("/dev/zero", node.text) == 0);
    snprintf(source, sizeof source, "%s,bytes=%d,%s", node.text, CARD_FRAME_BYTES, options);
    script = results;
    return fixture_open(source, 0, GFY_CAPTURE_EVERY);
}

static void a_cards_time_out_is_no_error_and_its_short_read_is_a_frame(void)
{
    static const int results[] = {-ETIMEDOUT, CARD_FRAME_BYTES, 100, -512, CARD_FRAME_BYTES, -EIO};
    gfy_capture *capture = open_card(results, "");
    fixture_consume(capture, 0);
    const gfy_frame *frame = fixture_next(capture);
    CHECK(frame->status == GFY_FRAME_INCOMPLETE && frame->bytes == 100);
    fixture_release(capture, frame);
    fixture_consume(capture, 2);
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_IO, "xdma0_c2h_0: Input/output");
    CHECK(fixture_count(capture).missed == GFY_COUNT_UNKNOWN);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_read_that_outlasts_the_close_still_has_its_slot(void)
{
    static const int results[] = {100, HANG};
    gfy_capture *capture = open_card(results, "framing=packet,timeout=50ms");
    fixture_consume(capture, 0);
    AWAIT(hanging);
    CHECK_STATUS(fixture_try_next(capture, 150), GFY_ERROR_TIMEOUT);
    CHECK_ERROR(gfy_capture_close(capture), GFY_ERROR_IO, "hangs in read");
    hanging = false;
    AWAIT(returned);
}

const struct test_case device_cases[] = {
    TEST_WITH(a_cards_time_out_is_no_error_and_its_short_read_is_a_frame, .isolated = true),
    TEST_WITH(a_read_that_outlasts_the_close_still_has_its_slot, .isolated = true),
    TEST_END,
};
