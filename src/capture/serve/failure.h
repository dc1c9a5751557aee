/* What the command and the Python package need of a server, beyond its public calls. */
#ifndef CAPTURE_SERVE_FAILURE_H
#define CAPTURE_SERVE_FAILURE_H

#include "gpuferry/serve.h"

#define SERVER_MAX_RECEIVERS 64

/* When the server closes, its receivers get an error with this cause, and not GFY_END. */
void server_note_failure(gfy_server *server, const char *cause);

#endif
