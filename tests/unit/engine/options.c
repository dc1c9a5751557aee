/* Option structs of other releases, and the peer policy as people type it. */
#include "engine/options.h"
#include "engine/peer_policy.h"
#include "support/system.h"
#include "unit/cases.h"

#include <stdio.h>
#include <string.h>

#define GPUS 4

static void zero_is_every_options_default(void)
{
    gfy_options given = GFY_OPTIONS_INIT;
    gfy_options chosen[2];
    CHECK_OK(options_read(NULL, &chosen[0]));
    CHECK_OK(options_read(&given, &chosen[1]));
    for (size_t i = 0; i < COUNT_OF(chosen); i++) {
        CHECK_EQUAL(chosen[i].staging_bytes, 256 * MIB);
        CHECK(!chosen[i].workers && !chosen[i].peers && !chosen[i].no_kernels);
    }
}

static void the_limits_of_options_are_as_documented(void)
{
    gfy_options given = {sizeof given, .staging_bytes = MIB, .workers = 256};
    gfy_options chosen;
    CHECK_OK(options_read(&given, &chosen));
    given.workers++;
    CHECK_ERROR(options_read(&given, &chosen), GFY_ERROR_ARGUMENT, "workers is 257");
    given = (gfy_options){sizeof given, .staging_bytes = MIB - 1};
    CHECK_ERROR(options_read(&given, &chosen), GFY_ERROR_ARGUMENT, "staging_bytes");
}

static void options_of_another_release_are_read_as_far_as_they_are_known(void)
{
    size_t given[4] = {2 * sizeof(size_t), 5, 6, 0};
    size_t copy[3];
    size_t min_bytes = 2 * sizeof(size_t);
    CHECK_OK(options_copy(copy, sizeof copy, given, min_bytes, "INIT"));
    CHECK(copy[1] == 5 && copy[2] == 0);
    given[0] = sizeof given;
    CHECK_OK(options_copy(copy, sizeof copy, given, min_bytes, "INIT"));
    CHECK_EQUAL(copy[2], 6);
    given[3] = 1;
    CHECK_ERROR(options_copy(copy, sizeof copy, given, min_bytes, "INIT"), GFY_ERROR_ARGUMENT,
                "does not have");
    for (size_t size = min_bytes - 1; size; size = size < MIB ? MIB : 0) {
        given[0] = size;
        CHECK_ERROR(options_copy(copy, sizeof copy, given, min_bytes, "INIT"), GFY_ERROR_ARGUMENT,
                    "Begin it with INIT");
    }
}

static CUresult give_address(char *text, int bytes, CUdevice gpu)
{
    static const char *const addresses[GPUS] = {"0000:3B:00.0", "0000:D8:00.0", "0009:01:00.0",
                                                "0019:01:00.0"};
    snprintf(text, (size_t)bytes, "%s", addresses[gpu]);
    return CUDA_SUCCESS;
}

static CUresult give_uuid(CUuuid *uuid, CUdevice gpu)
{
    memcpy(uuid, "\x89\x32\xf9\x30\xd7\x2c\x41\x06\xc1\x2f\x20\xbd\x9f\xae\xd9\xf6", sizeof *uuid);
    uuid->bytes[3] = (char)(0x30 + gpu);
    return CUDA_SUCCESS;
}

static const struct cuda_driver driver = {
    .gpus = GPUS, .cuDeviceGetPCIBusId = give_address, .cuDeviceGetUuid = give_uuid};

static void check_policy(const char *text, enum peer_policy expected, bool lists_pairs)
{
    bool listed[GPUS * GPUS] = {0};
    bool pairs[GPUS * GPUS] = {0};
    enum peer_policy policy = PEER_POLICY_LIST;
    test_note("\"%s\"", text ? text : "(NULL)");
    pairs[peer_pair_index(GPUS, 1, 0)] = pairs[peer_pair_index(GPUS, 2, 3)] = lists_pairs;
    CHECK_OK(peer_policy_read(&driver, text, &policy, listed));
    CHECK_EQUAL(policy, expected);
    CHECK_BYTES(listed, pairs, sizeof pairs);
}

static void the_peer_policy_is_read_as_people_type_it(void)
{
    static const char *const lists[] = {
        "0-1+2-3", "3-2,1-0", " 0 - 1 , 2-3\r\n", "0-1+2-3+0-1+",
        "0000:3b:00.0-0000:d8:00.0+0009:01:00.0-0019:01:00.0",
        "3B:00.0 - 00000000:D8:00.0, 9:1:0.0-3",
        "GPU-8932f930-d72c-4106-c12f-20bd9faed9f6-GPU-8932f931-d72c-4106-c12f-20bd9faed9f6+2-3",
        "gpu-8932F930-GPU-8932f931-d7+2-GPU-8932f933",
        /* Pairs with a GPU that is not there. */
        "0-1+2-3+3-4+4-5+0-af:00.0+GPU-1234-GPU-8932f932"};
    check_policy(NULL, PEER_POLICY_AUTO, false);
    check_policy(" ", PEER_POLICY_AUTO, false);
    check_policy("Auto", PEER_POLICY_AUTO, false);
    check_policy("ALL\n", PEER_POLICY_ALL, false);
    check_policy("\tstaged ", PEER_POLICY_STAGED, false);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        check_policy(lists[i], PEER_POLICY_LIST, true);
}

static void the_variable_counts_where_the_option_is_blank(void)
{
    bool listed[GPUS * GPUS];
    enum peer_policy policy = PEER_POLICY_AUTO;
    system_set_variable("GPUFERRY_PEER", "staged");
    check_policy("", PEER_POLICY_STAGED, false);
    check_policy("all", PEER_POLICY_ALL, false);
    system_set_variable("GPUFERRY_PEER", "none");
    CHECK_ERROR(peer_policy_read(&driver, NULL, &policy, listed), GFY_ERROR_ARGUMENT,
                "GPUFERRY_PEER is \"none\"");
    system_set_variable("GPUFERRY_PEER", NULL);
}

static void a_bad_peer_policy_is_refused(void)
{
    static const char *const slips[] = {
        "al",      "alll",          "0",          "0-",     "-1",   "0-1-2",        "+",
        "0-1 2",   "0:1",           "0-1++2-3",   "1-1",    "4-4",  "0-4294967297", "0-3b:00.0",
        "3b:00-1", "0:0:3b:00.0-1", "100:00.0-1", "GPU--1", "GPU-0"};
    bool listed[GPUS * GPUS];
    enum peer_policy policy = PEER_POLICY_AUTO;
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        test_note("\"%s\"", slips[i]);
        CHECK_ERROR(peer_policy_read(&driver, slips[i], &policy, listed), GFY_ERROR_ARGUMENT,
                    "the option peers");
    }
}

static void a_uuid_that_begins_two_gpus_is_refused(void)
{
    bool listed[GPUS * GPUS];
    enum peer_policy policy = PEER_POLICY_AUTO;
    CHECK_ERROR(peer_policy_read(&driver, "3-GPU-8932", &policy, listed), GFY_ERROR_ARGUMENT,
                "GPUs 0 and 1");
}

const struct test_case option_cases[] = {
    TEST(zero_is_every_options_default),
    TEST(the_limits_of_options_are_as_documented),
    TEST(options_of_another_release_are_read_as_far_as_they_are_known),
    TEST(the_peer_policy_is_read_as_people_type_it),
    TEST(the_variable_counts_where_the_option_is_blank),
    TEST(a_bad_peer_policy_is_refused),
    TEST(a_uuid_that_begins_two_gpus_is_refused),
    TEST_END,
};
