/* Which stream has which lane. */
#ifndef STAGING_RESERVE_H
#define STAGING_RESERVE_H

#include "staging/submission.h"

/* Gives the call a lane, on which it alone queues until lane_release. If that is another stream's,
 * this stream is first made to wait for it. The shared lane is given only if `may_share`. */
gfy_status lane_reserve(struct submission *submission, bool may_share, struct lane **reserved);
void lane_release(struct submission *submission, struct lane *lane);

#endif
