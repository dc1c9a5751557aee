/* What the files of the plug-in for UCX share. */
#ifndef UCX_PLUGIN_H
#define UCX_PLUGIN_H

#include "capture/serve/ucx_plugin.h"

#include <signal.h>
#include <ucp/api/ucp.h>

/* config.c */

void config_apply(ucp_config_t *config, const struct ucx_settings *settings);

/* guest.c */

/* Between these two calls the threads that UCX starts take no signals.
 * Whatever makes a context, a worker or a registration goes between them. */
void guest_begin(sigset_t *mask);
void guest_end(const sigset_t *mask);
/* UCX's messages are diverted while a link is open. */
void guest_count_links(int change);
void guest_divert_log(void (*log)(const char *message));
/* GFY_OK for UCS_OK. Otherwise keeps the cause for guest_problem. */
gfy_status guest_check(ucs_status_t status, const char *action);
const char *guest_problem(void);

#define TRY_UCX(call, action)                                                                      \
    do {                                                                                           \
        gfy_status tried = guest_check((call), (action));                                          \
        if (tried != GFY_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

/* plain.c */

gfy_status plain_time_loop(void *const *src, void *const *dst, size_t slots, size_t bytes,
                           size_t count, double *time_ns);

#endif
