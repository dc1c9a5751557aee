/* The check of copies between GPUs: what the driver offers, and what a live test found. */
#include "doctor/check/checks.h"

#include <stdio.h>
#include <string.h>

static const struct advice probe = {
    REMEDY_BY_HAND, "gpuferry doctor --probe tests each pair. Save your work first: a faulty path "
                    "can hang the machine."};
static const struct advice mend = {
    REMEDY_BY_HAND, "Settle the iommu and acs checks, and update the driver. Until then, "
                    "GPUFERRY_PEER=staged keeps gpuferry off this path; other programs may still "
                    "take it."};
static const struct advice link_them = {
    REMEDY_BY_HAND,
    "None is needed for right results. A direct path takes NVLink, or data-centre or "
    "workstation GPUs on one root complex."};
static const struct advice widen = {
    REMEDY_BY_HAND, "If that is not what you meant, unset GPUFERRY_PEER or add the pairs to it."};
static const struct advice try_far = {
    REMEDY_BY_HAND, "None is needed for right results. On some hosts such a path crashes the "
                    "machine: save your work, test it with gpuferry doctor --probe, and list the "
                    "pairs that pass in GPUFERRY_PEER."};
static const struct advice list_far = {
    REMEDY_BY_HAND, "To use these paths, set that variable. Unlike CUDA's numbers, PCI addresses "
                    "hold under any CUDA_VISIBLE_DEVICES."};
static const struct advice correct = {REMEDY_BY_HAND, "Correct GPUFERRY_PEER, or unset it."};
static const struct advice retry = {
    REMEDY_BY_HAND, "Check that gpuferry bench --quick runs, and that the GPUs have free memory."};

struct tally {
    size_t pairs, direct, not_offered, not_allowed, untested, far;
};

static const char *why_it_ended(const struct driver_answers *driver)
{
    return driver->problem[0] ? driver->problem : "its answers break off";
}

static void note_pair(struct judgement *judgement, size_t a, size_t b, struct tally *tally)
{
    const struct driver_answers *driver = &judgement->facts->driver;
    const struct driver_pair *pair = &driver->pairs[a][b];
    tally->pairs++;
    switch (pair->probe) {
    case PROBE_DIRECT:
        if (pair->allowed == ANSWER_YES)
            tally->direct++;
        else
            tally->far++;
        break;
    case PROBE_UNFINISHED:
        note(judgement, STATUS_FAIL, NULL, &mend, "The test of pair %zu-%zu never ended: %s.", a, b,
             why_it_ended(driver));
        break;
    case PROBE_STAGED:
        note(judgement, STATUS_FAIL, NULL, &mend, "Pair %zu-%zu is offered as direct, but %s.", a,
             b, pair->reason);
        break;
    case PROBE_ERROR:
        note(judgement, STATUS_UNKNOWN, NULL, &retry, "Pair %zu-%zu could not be tested: %s.", a, b,
             pair->reason);
        break;
    case PROBE_NOT_RUN:
        if (pair->offered == ANSWER_NO)
            tally->not_offered++;
        else if (pair->offered == ANSWER_YES && pair->allowed == ANSWER_NO)
            tally->not_allowed++;
        else
            tally->untested++;
        break;
    }
}

static const char *shortest_address(const struct driver_gpu *gpu)
{
    return gpu->address + (strncmp(gpu->address, "0000:", 5) == 0 ? 5 : 0);
}

/* A list replaces the default, so it names the near pairs too. False if it does not fit. */
static bool list_passed(const struct driver_answers *driver, char *list, size_t list_bytes)
{
    size_t used = 0;
    for (size_t a = 0; a < driver->gpu_count; a++) {
        for (size_t b = a + 1; b < driver->gpu_count && used < list_bytes; b++)
            if (driver->pairs[a][b].probe == PROBE_DIRECT)
                used += (size_t)snprintf(list + used, list_bytes - used, "%s%s-%s", used ? "+" : "",
                                         shortest_address(&driver->gpus[a]),
                                         shortest_address(&driver->gpus[b]));
    }
    return used < list_bytes;
}

static void note_far(struct judgement *judgement, const struct driver_answers *driver,
                     const struct tally *tally)
{
    char list[SENTENCE_BYTES - WORD_BYTES] = "";
    bool all_passed = tally->direct + tally->far + tally->not_offered == tally->pairs;
    bool fits = list_passed(driver, list, sizeof list);
    if (!fits && all_passed)
        snprintf(list, sizeof list, "all");
    else if (!fits)
        *strrchr(list, '+') = '\0';
    note(judgement, STATUS_WARN, NULL, &list_far,
         "Pairs that passed, but share neither NVLink nor a PCIe switch and so are staged: %zu of "
         "%zu. GPUFERRY_PEER=%s allows %s that passed.",
         tally->far, tally->pairs, list, fits || all_passed ? "those" : "the first");
}

static void note_pairs(struct judgement *judgement, const struct driver_answers *driver)
{
    const char *pairs = driver->emulated ? "Emulated pairs" : "Pairs";
    struct tally tally = {0};
    for (size_t a = 0; a < driver->gpu_count; a++)
        for (size_t b = a + 1; b < driver->gpu_count; b++)
            note_pair(judgement, a, b, &tally);
    if (tally.direct > 0)
        note(judgement, STATUS_OK, NULL, NULL,
             "%s that carried a test pattern directly, both ways: %zu of %zu.", pairs, tally.direct,
             tally.pairs);
    if (tally.far > 0)
        note_far(judgement, driver, &tally);
    if (tally.untested > 0 && driver->probed)
        note(judgement, STATUS_UNKNOWN, NULL, &retry,
             "%s that the test did not reach, since %s: %zu of %zu.", pairs, why_it_ended(driver),
             tally.untested, tally.pairs);
    else if (tally.untested > 0)
        note(judgement, STATUS_UNKNOWN, NULL, &probe,
             "%s that may copy directly, but were not tested: %zu of %zu.", pairs, tally.untested,
             tally.pairs);
    if (tally.not_allowed > 0)
        note(judgement, STATUS_WARN, NULL, driver->policy_given ? &widen : &try_far,
             "%s that are staged because %s: %zu of %zu.", pairs,
             driver->policy_given ? "GPUFERRY_PEER leaves them out"
                                  : "they share neither NVLink nor a PCIe switch",
             tally.not_allowed, tally.pairs);
    if (tally.not_offered > 0)
        note(judgement, STATUS_WARN, NULL, &link_them,
             "%s that are staged because the driver offers no direct way: %zu of %zu.", pairs,
             tally.not_offered, tally.pairs);
}

void check_peer(struct judgement *judgement, const struct facts *facts)
{
    size_t gpus = count_usable_gpus(facts);
    if (facts->driver.policy_problem[0])
        note(judgement, STATUS_FAIL, NULL, &correct, "gfy_open would fail: %s.",
             facts->driver.policy_problem);
    else if (gpus < 2)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "%s.",
             gpus == 0 ? "No GPU was found" : "There is one GPU to use");
    else if (facts->driver.state == DRIVER_ANSWERED)
        note_pairs(judgement, &facts->driver);
    else
        note(judgement, STATUS_UNKNOWN, NULL, &probe,
             "There are %zu GPUs, and the driver has not said which reach each other.", gpus);
}
