/* Drivers that cannot compile PTX, load a cubin or register memory. */
#include "cuda/module.h"
#include "hosts/cases.h"
#include "kernels/pump.h"

#include <string.h>

static bool loads_kernels(void)
{
    gfy_engine *engine = engine_open();
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    bool loaded = !strstr(info->reason, "would not load");
    CHECK_OK(gfy_close(engine));
    return loaded;
}

static bool has_cubin(int architecture)
{
    const struct module_cubin *cubin = pump_image.cubins;
    while (cubin->code && cubin->architecture != architecture)
        cubin++;
    return cubin->code != NULL;
}

static void a_cubin_serves_the_later_gpus_of_its_version_with_no_compiler(void)
{
    CHECK_EQUAL(loads_kernels(), has_cubin(80));
}

static void no_cubin_serves_a_gpu_of_another_version(void)
{
    CHECK(!loads_kernels());
}

static void the_ptx_is_compiled_where_no_cubin_loads(void)
{
    CHECK(loads_kernels());
}

static void where_registering_is_forbidden_opening_says_so(void)
{
    gfy_engine *engine = NULL;
    CHECK_ERROR(gfy_open(NULL, &engine), GFY_ERROR_UNSUPPORTED, "confidential computing");
    CHECK_EQUAL(gpu_counts().primary_retains, 0);
}

const struct test_case driver_cases[] = {
    TEST_WITH(a_cubin_serves_the_later_gpus_of_its_version_with_no_compiler,
              .machine = "architecture=89,kernels=no"),
    TEST_WITH(no_cubin_serves_a_gpu_of_another_version, .machine = "architecture=250,kernels=no"),
    TEST_WITH(the_ptx_is_compiled_where_no_cubin_loads, .machine = "architecture=250"),
    TEST_WITH(the_ptx_is_compiled_where_no_cubin_loads, .machine = "architecture=90,cubins=no"),
    TEST_WITH(where_registering_is_forbidden_opening_says_so, .machine = "register=fail-all"),
    TEST_END,
};
