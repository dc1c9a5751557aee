/* GPUFERRY_WORKERS and GPUFERRY_CPUS. */
#include "sharing/cases.h"
#include "support/system.h"

static void lists_of_processors_are_read_as_people_type_them(void)
{
    static const char *const lists[][2] = {{"0-3,8", "0-3,8"},    {" 8, 0 - 3 ,\n", "0-3,8"},
                                           {"0 1 2 5", "0-2,5"},  {"0-7:2", "0,2,4,6"},
                                           {"63-64,64", "63-64"}, {"08", "8"},
                                           {"8191", "8191"}};
    static const char *const slips[] = {"",
                                        " ",
                                        "all",
                                        "3-1",
                                        "0-",
                                        "-1",
                                        ",1",
                                        "1,,2",
                                        "0xf",
                                        "0-3:0",
                                        "1.5",
                                        "8192",
                                        "99999999999999999999999"};
    struct os_cpus cpus;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        CHECK(os_cpus_parse(lists[i][0], &cpus));
        CHECK_STRING(os_cpus_describe(&cpus).text, lists[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (os_cpus_parse(slips[i], &cpus))
            FAIL("'%s' was taken for a list", slips[i]);
}

static size_t workers_with_option(size_t option)
{
    gfy_engine *engine = engine_open_with(ENGINE_STAGING_BYTES, option);
    size_t workers = workers_of(engine);
    CHECK_OK(gfy_close(engine));
    return workers;
}

static void the_variable_gives_the_number_of_workers_unless_the_option_does(void)
{
    size_t by_default = workers_with_option(0);
    system_set_variable("GPUFERRY_WORKERS", " 19 ");
    CHECK_EQUAL(workers_with_option(0), 19);
    CHECK_EQUAL(workers_with_option(2), 2);
    system_set_variable("GPUFERRY_WORKERS", "0");
    CHECK_EQUAL(workers_with_option(0), by_default);
}

static void check_refused(const char *name, const char *value, const char *words)
{
    gfy_engine *engine = NULL;
    system_set_variable(name, value);
    CHECK_ERROR(gfy_open(NULL, &engine), GFY_ERROR_ARGUMENT, words);
    CHECK_CONTAINS(gfy_last_error(), name);
    system_set_variable(name, NULL);
}

static void a_bad_value_is_refused_by_name(void)
{
    check_refused("GPUFERRY_WORKERS", "many", "'many'");
    check_refused("GPUFERRY_WORKERS", "-1", "from 1 to 256");
    check_refused("GPUFERRY_WORKERS", "257", "from 1 to 256");
    check_refused("GPUFERRY_CPUS", "3-1", "as in 0-3,8");
    check_refused("GPUFERRY_CPUS", "8191", "may use none");
}

const struct test_case variable_cases[] = {
    TEST(lists_of_processors_are_read_as_people_type_them),
    TEST_WITH(the_variable_gives_the_number_of_workers_unless_the_option_does, .isolated = true),
    TEST_WITH(a_bad_value_is_refused_by_name, .isolated = true),
    TEST_END,
};
