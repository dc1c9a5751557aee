/* What the capture tests share. The same cases run for each destination, which defines place_*. */
#ifndef CAPTURE_FIXTURE_H
#define CAPTURE_FIXTURE_H

#include "gpuferry.h"
#include "support/pattern.h"

#define FOREVER (-1)

gfy_status place_open(const char *source, const gfy_capture_options *options,
                      gfy_capture **capture);
/* The stream that place_check is ordered in. */
gfy_stream place_stream(void);
/* Checks that the frame holds the pattern of `seed`, at its address in the destination. */
void place_check(const gfy_frame *frame, uint64_t seed);

/* Zero slots is the default. */
gfy_capture *fixture_open(const char *source, size_t slots, gfy_capture_policy policy);
const gfy_capture_info *fixture_describe(gfy_capture *capture);
/* Also checks that the counts add up. */
gfy_capture_counts fixture_count(gfy_capture *capture);

const gfy_frame *fixture_next(gfy_capture *capture);
void fixture_release(gfy_capture *capture, const gfy_frame *frame);
/* Takes a frame, checks that it is good and has that number and its pattern, and releases it. */
void fixture_consume(gfy_capture *capture, uint64_t sequence);
gfy_status fixture_try_next(gfy_capture *capture, int timeout_ms);

void *fixture_take(gfy_capture *capture);
/* Fills a buffer with the pattern of `id`, and describes it. */
gfy_commit fixture_fill(void *buffer, size_t bytes, uint64_t id);
/* Takes one of our slots, fills all of it and commits it. */
void fixture_feed(gfy_capture *capture, uint64_t id);

struct path {
    char text[512];
};

/* A path in a folder that is removed when the process exits. */
struct path scratch_path(const char *name);
void scratch_write(const char *name, const void *contents, size_t bytes);
/* The contents and a zero byte, for the caller to free, or NULL if there is no such file. */
char *scratch_read(const char *name, size_t *bytes);
/* "replay:PATH" */
struct path scratch_replay(const char *name);

extern const struct test_case ring_cases[], control_cases[], raw_cases[], feed_cases[],
    record_cases[], system_cases[];

#endif
