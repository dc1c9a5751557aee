/* A pipe with a name, for the source "raw" to read. */
#ifndef CAPTURE_PIPE_H
#define CAPTURE_PIPE_H

#include "capture/fixture.h"

struct path pipe_create(void);
/* Call these once the reader has it open. */
void pipe_write(const void *data, size_t bytes);
void pipe_close(void);

extern const struct test_case device_cases[];

#endif
