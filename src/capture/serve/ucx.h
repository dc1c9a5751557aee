/* Loads the plug-in for UCX, and keeps the process's exit from pulling UCX from under a thread. */
#ifndef CAPTURE_SERVE_UCX_H
#define CAPTURE_SERVE_UCX_H

#include "base/error.h"
#include "capture/serve/ucx_plugin.h"

gfy_status ucx_load(const struct ucx_plugin **plugin);
/* Passes a plug-in's result on, with its message. */
gfy_status ucx_check(gfy_status status);

/* The exit waits a moment for whoever is between these two calls. ucx_enter fails once the exit has
 * begun, and ucx_exit_descriptor is readable from then on. */
gfy_status ucx_enter(void);
void ucx_leave(void);
int ucx_exit_descriptor(void);

#endif
