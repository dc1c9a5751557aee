/* Loads the plug-in for UCX, and keeps the process's exit from pulling UCX from under a thread. */
#ifndef CAPTURE_SERVE_UCX_H
#define CAPTURE_SERVE_UCX_H

#include "base/error.h"
#include "capture/serve/ucx_plugin.h"

gfy_status ucx_load(const struct ucx_plugin **plugin);
/* Passes a plug-in's result on, with its message. */
gfy_status ucx_check(gfy_status status);

/* `link` starts as NULL. Whatever the result, close it unless it still is. The exit waits a moment
 * for that. Once the exit has begun, ucx_open fails and ucx_exit_descriptor is readable. */
gfy_status ucx_open(const struct ucx_plugin *ucx, const struct ucx_settings *settings,
                    struct ucx_link **link);
void ucx_close(const struct ucx_plugin *ucx, struct ucx_link *link);
int ucx_exit_descriptor(void);

#endif
