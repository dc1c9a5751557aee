/* The checks of what the library finds in its process: cores, and optional libraries. */
#include "doctor/check/checks.h"

#include <stdio.h>

#define NOT_SAID "The snapshot does not say."

static void note_plan(struct judgement *judgement, const struct software *software,
                      const struct worker_plan *plan)
{
    static const struct advice give_cores = {
        REMEDY_BY_HAND, "Give the process more cores (docker --cpus, srun --cpus-per-task, mpirun "
                        "--map-by slot:PE=N), or name others in GPUFERRY_CPUS."};
    char whose[WORD_BYTES] = "A GPU";
    char quota[2 * WORD_BYTES] = "";
    if (plan->node >= 0)
        snprintf(whose, sizeof whose, "Node %d", plan->node);
    if (software->quota)
        snprintf(quota, sizeof quota, ", under a quota of %u core%s", software->quota,
                 software->quota == 1 ? "" : "s");
    note(judgement, software->one_core ? STATUS_WARN : STATUS_OK, NULL,
         software->one_core ? &give_cores : NULL,
         "%s gets %u worker%s on processors %s, from %s%s.%s", whose, plan->count,
         plan->count == 1 ? "" : "s", plan->cpus, software->cpus_from, quota,
         software->one_core ? " The caller shares that one core." : "");
}

void check_workers(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice correct = {REMEDY_BY_HAND, "Correct that variable, or unset it."};
    const struct software *software = &facts->software;
    for (size_t i = 0; i < software->plan_count; i++)
        note_plan(judgement, software, &software->plans[i]);
    if (software->worker_problem[0])
        note(judgement, STATUS_FAIL, NULL, &correct, "gfy_open would fail: %s.",
             software->worker_problem);
    else if (software->plan_count == 0)
        note(judgement, STATUS_SKIPPED, NULL, NULL, NOT_SAID);
}

static bool has_adapter(const struct facts *facts)
{
    for (size_t i = 0; i < facts->device_count; i++)
        if (device_card_kind(&facts->devices[i]) == CARD_ADAPTER)
            return true;
    return false;
}

static const char *with_or_without(enum answer answer)
{
    static const char *const words[] = {"perhaps with", "without", "with"};
    return words[answer];
}

void check_ucx(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice add_rdma = {
        REMEDY_BY_HAND, "To serve frames over the adapter, install a UCX that was built with "
                        "verbs: on RHEL, sudo dnf install ucx-ib ucx-rdmacm."};
    const struct software *software = &facts->software;
    bool wastes_adapter = software->ucx_has_rdma == ANSWER_NO && has_adapter(facts);
    if (software->ucx.loads == ANSWER_UNKNOWN)
        note(judgement, STATUS_SKIPPED, NULL, NULL, NOT_SAID);
    else if (software->ucx.loads == ANSWER_NO)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "Frames cannot be served: %s.",
             software->ucx.problem);
    else
        note(judgement, wastes_adapter ? STATUS_WARN : STATUS_OK, NULL,
             wastes_adapter ? &add_rdma : NULL,
             "UCX %s loads, %s its module for RDMA and %s that for CUDA.%s", software->ucx_version,
             with_or_without(software->ucx_has_rdma), with_or_without(software->ucx_has_cuda),
             software->ucx_has_cuda == ANSWER_NO ? " Served frames pass through host memory." : "");
}

void check_gentl(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice find_producer = {
        REMEDY_BY_HAND, "Install the grabber's driver, or set the variable to the folder of its "
                        ".cti file."};
    static const struct advice add_aravis = {REMEDY_BY_HAND, "Install what the message names."};
    const struct software *software = &facts->software;
    bool has_producers = software->producer_count > 0;
    if (software->aravis.loads == ANSWER_UNKNOWN) {
        note(judgement, STATUS_SKIPPED, NULL, NULL, NOT_SAID);
        return;
    }
    for (size_t i = 0; i < software->producer_count; i++)
        note(judgement, STATUS_OK, NULL, NULL, "The producer %s is installed.",
             software->producers[i]);
    if (!has_producers && software->has_producer_path)
        note(judgement, STATUS_WARN, NULL, &find_producer,
             "No folder of GENICAM_GENTL64_PATH has a producer.");
    else if (!has_producers)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "GENICAM_GENTL64_PATH is not set.");
    if (software->aravis.loads == ANSWER_NO)
        note(judgement, has_producers ? STATUS_WARN : STATUS_SKIPPED, NULL,
             has_producers ? &add_aravis : NULL, "GenICam cameras cannot be set up: %s.",
             software->aravis.problem);
}
