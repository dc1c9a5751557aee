/* Aravis's fake GigE Vision camera, on the loopback of a private network. */
#ifndef CAPTURE_POSIX_GIGE_H
#define CAPTURE_POSIX_GIGE_H

#include "capture/fixture.h"

#include <arv.h>

/* GLib's warnings would be printed in the application's terminal, so here they are fatal. */
#define CAMERA_TEST(function) TEST_WITH(function, .environment = "G_DEBUG=fatal-warnings")

/* Leaves the machine's network, and starts a camera at 127.0.0.1. */
ArvGvFakeCamera *gige_plug_in(void);

extern const struct test_case packet_cases[];

#endif
