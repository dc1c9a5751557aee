/* The live peer test, in its child process, on the emulated GPU's sound and faulty machines. */
#include "doctor/check/judge.h"
#include "doctor/gather/posix/gathering.h"

#include "gpuferry/route.h"
#include "os/clock.h"
#include "support/engine.h"
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

#define AMPLE_NS (50 * OS_SECOND)

static struct facts *facts;
static struct judgement *judgement;

static void examine(bool probe, uint64_t patience_ns)
{
    char *answers = NULL;
    size_t length = 0;
    judgement_free(judgement);
    facts_free(facts);
    facts = calloc(1, sizeof *facts);
    CHECK(facts != NULL);
    CHECK_OK(gather_answers(&(struct gather_options){.probe = probe, .patience_ns = patience_ns},
                            &answers, &length));
    test_note("the answers were:\n%.*s", (int)length, answers);
    parse_driver_answers((struct slice){answers, length}, &facts->driver);
    free(answers);
    CHECK_OK(judge(facts, &judgement));
}

static void expect(const char *status, const char *outcome, const char *words)
{
    CHECK_STRING(status_name(judgement->statuses[CHECK_PEER]), status);
    CHECK_STRING(outcome_name(judgement->verdicts[CAPABILITY_PEER_COPIES].outcome), outcome);
    for (size_t i = 0; i < judgement->finding_count; i++)
        if (judgement->findings[i].check == CHECK_PEER &&
            strstr(judgement->findings[i].seen, words))
            return;
    FAIL("no finding says \"%s\"", words);
}

/* Last in a case, since a child of a process that has started CUDA cannot use it. */
static void expect_the_library_to_agree(void)
{
    gfy_engine *engine = engine_open();
    int gpus = (int)facts->driver.gpu_count;
    CHECK_AT_LEAST(gpus, 2);
    for (int a = 0; a < gpus; a++) {
        for (int b = a + 1; b < gpus; b++) {
            const struct driver_pair *pair = &facts->driver.pairs[a][b];
            gfy_route route;
            CHECK_OK(gfy_peer_route(engine, a, b, &route, NULL));
            CHECK_EQUAL(route == GFY_ROUTE_PEER_DIRECT,
                        pair->allowed == ANSWER_YES && pair->probe == PROBE_DIRECT);
        }
    }
    CHECK_OK(gfy_close(engine));
}

static void one_gpu_is_skipped(void)
{
    examine(true, AMPLE_NS);
    expect("skipped", "n/a", "one GPU");
}

static void a_sound_pair_is_unknown_until_it_is_tested(void)
{
    examine(false, AMPLE_NS);
    expect("unknown", "unknown", "not tested: 1 of 1");
    examine(true, AMPLE_NS);
    expect("ok", "yes", "directly, both ways: 1 of 1");
    expect_the_library_to_agree();
}

static void unlinked_pairs_limit_the_verdict(void)
{
    examine(true, AMPLE_NS);
    expect("warn", "limited", "no direct way: 2 of 3");
    expect_the_library_to_agree();
}

static void a_far_pair_is_staged_even_if_it_passes(void)
{
    examine(false, AMPLE_NS);
    expect("warn", "no", "neither NVLink nor a PCIe switch: 1 of 1");
    examine(true, AMPLE_NS);
    expect("warn", "no", "GPUFERRY_PEER=eeee:00:00.0-eeee:01:00.0 allows");
    expect_the_library_to_agree();
}

static void only_listed_pairs_are_touched(void)
{
    examine(true, AMPLE_NS);
    expect("warn", "limited", "GPUFERRY_PEER leaves them out: 2 of 3");
    expect_the_library_to_agree();
}

static void a_mistyped_policy_fails_as_it_does_in_the_library(void)
{
    gfy_engine *engine = NULL;
    examine(true, AMPLE_NS);
    expect("fail", "no", "GPUFERRY_PEER is \"nvlink\"");
    CHECK_EQUAL(judgement->verdicts[CAPABILITY_FAST_COPIES].outcome, OUTCOME_NO);
    CHECK_STATUS(gfy_open(NULL, &engine), GFY_ERROR_ARGUMENT);
}

static void lost_bytes_fail(void)
{
    examine(true, AMPLE_NS);
    expect("fail", "no", "did not arrive");
    expect_the_library_to_agree();
}

static void a_copy_that_hangs_fails(void)
{
    examine(true, AMPLE_NS);
    expect("fail", "no", "hung");
}

/* The library gives a copy 2 s. Whichever step this deadline cuts short, it must be named. */
static void a_silent_child_is_ended(void)
{
    examine(true, OS_SECOND / 2);
    CHECK_CONTAINS(facts->driver.problem, "no answer in 0.5 s");
    CHECK(judgement->verdicts[CAPABILITY_PEER_COPIES].outcome != OUTCOME_YES);
}

static void a_crash_takes_only_the_child(void)
{
    examine(false, AMPLE_NS);
    CHECK_STRING(facts->driver.problem, "");
    examine(true, AMPLE_NS);
    expect("fail", "no", "pair 0-1 never ended");
    CHECK_CONTAINS(facts->driver.problem, "its process");
}

static void a_driver_that_does_not_start_is_quoted(void)
{
    examine(true, AMPLE_NS);
    CHECK_EQUAL(facts->driver.state, DRIVER_FAILED);
    CHECK_CONTAINS(facts->driver.problem, "GPU");
}

static const struct test_case cases[] = {
    TEST_WITH(one_gpu_is_skipped, .machine = "gpus=1"),
    TEST_WITH(a_sound_pair_is_unknown_until_it_is_tested, .machine = "gpus=2,peers=all"),
    TEST_WITH(unlinked_pairs_limit_the_verdict, .machine = "gpus=3,peers=1-2"),
    TEST_WITH(a_far_pair_is_staged_even_if_it_passes, .machine = "gpus=2,peers=all,peer-link=pcie"),
    TEST_WITH(only_listed_pairs_are_touched,
              .machine = "gpus=3,peers=0-2,peer-link=pcie,peer-claims=all",
              .environment = "GPUFERRY_PEER=2-0"),
    TEST_WITH(a_mistyped_policy_fails_as_it_does_in_the_library, .machine = "gpus=2,peers=all",
              .environment = "GPUFERRY_PEER=nvlink"),
    TEST_WITH(lost_bytes_fail, .machine = "gpus=2,peers=all,peer-writes=lost"),
    TEST_WITH(a_copy_that_hangs_fails, .machine = "gpus=2,peers=all,peer-writes=hang"),
    TEST_WITH(a_silent_child_is_ended, .machine = "gpus=2,peers=all,peer-writes=hang"),
    TEST_WITH(a_crash_takes_only_the_child, .machine = "gpus=2,peer-claims=all"),
    TEST_WITH(a_driver_that_does_not_start_is_quoted, .machine = "gpus=0"),
    TEST_END,
};
TEST_MAIN(cases)
