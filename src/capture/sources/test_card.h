/* A test card, in any pixel format: colour bars with a letter F, a ramp from black to white, and a
 * marker that moves to the right. A wrong pitch slants it, and a flip turns the F. */
#ifndef CAPTURE_SOURCES_TEST_CARD_H
#define CAPTURE_SOURCES_TEST_CARD_H

#include "capture/format.h"

/* The image is laid out, and not of floats. This draws all but the marker. */
void test_card_draw(const gfy_image *image, uint8_t *bytes);
void test_card_mark(const gfy_image *image, uint8_t *bytes, uint64_t sequence);

#endif
