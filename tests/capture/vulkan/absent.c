/* What a build without Vulkan's headers says. This program is linked with that build's files. */
#include "support/harness.h"
#include "vulkan_app.h"

static void the_library_and_the_command_say_what_to_install(void)
{
    gfy_vulkan_device device = GFY_VULKAN_DEVICE_INIT;
    gfy_capture *capture;
    struct vulkan_app *app;
    CHECK_ERROR(gfy_capture_open_vulkan(&device, "pattern", NULL, &capture), GFY_ERROR_UNSUPPORTED,
                "built without Vulkan");
    CHECK(!capture);
    CHECK_ERROR(vulkan_app_open(&(struct vulkan_request){0}, &app), GFY_ERROR_UNSUPPORTED,
                "libvulkan-dev");
}

static const struct test_case cases[] = {
    TEST(the_library_and_the_command_say_what_to_install),
    TEST_END,
};
TEST_MAIN(cases)
