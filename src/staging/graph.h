/* Jobs in CUDA graphs.
 *
 * Each stream of a capture gets a lane of its own, which it keeps until the graph and all its
 * instances are destroyed. The job's chain becomes the graph's nodes. Three things differ from a
 * stream:
 *
 *   - The nodes hold fixed counter values, so each launch first sets the counters back and writes
 *     the job's number in the word `launched`. Whoever sees that word lists a new run of the job.
 *   - No worker polls between launches, so a host function, in a branch beside the first job, wakes
 *     one. That takes some 200 us, so a worker stays on for a moment after each launch.
 *   - Instances of one graph share the lane, so an event that outlives the capture runs their
 *     launches one after another.
 */
#ifndef STAGING_GRAPH_H
#define STAGING_GRAPH_H

#include "staging/launch.h"

/* Captures a job on the lane that submission_make_room has reserved. */
gfy_status graph_capture_job(struct submission *submission, struct job *job);
/* For a call that fails after some of its nodes were captured: invalidates the capture. */
void graph_cancel(struct submission *submission);
/* Lets other calls capture on the submission's lane again. */
void graph_release_lane(struct submission *submission);

/* Whether a graph that can still be launched needs the context's workers. */
bool graphs_are_alive(const struct gpu_context *context);
/* For a context that has failed or gone: no job of its graphs runs again. */
void graphs_abandon(struct gpu_context *context);
/* Call it before the pools are destroyed. */
void graphs_stop_sentry(struct gpu_context *context);
/* After graphs_abandon, frees their rings. */
void graphs_free_rings(struct gpu_context *context);
/* After that, and once the workers are gone. `cuda` is NULL if the context is gone too. */
void graphs_destroy(struct gpu_context *context, const struct cuda_driver *cuda);
void graphs_report_stalls(struct gpu_context *context, uint64_t now_ns, uint64_t patience_ns);

#endif
