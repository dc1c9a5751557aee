/* The checks of what the library finds in its process: cores, and optional libraries. */
#include "doctor/check/checks.h"

#include <stdio.h>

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
        note(judgement, STATUS_SKIPPED, NULL, NULL, "The snapshot does not say.");
}
