/* Which devices share a PCIe switch, by their paths in sysfs. */
#include "os/device.h"
#include "unit/cases.h"

#define ROOT "/sys/devices/pci0000:17"
#define SWITCH ROOT "/0000:17:00.0/0000:18:00.0"

static void check_pair(const char *a, const char *b, bool shared)
{
    test_note("%s and %s", a, b);
    CHECK_EQUAL(pci_paths_share_switch(a, b), shared);
    CHECK_EQUAL(pci_paths_share_switch(b, a), shared);
}

static void only_devices_on_the_ports_of_one_switch_share_it(void)
{
    const char *gpu = SWITCH "/0000:19:08.0/0000:1a:00.0";
    check_pair(gpu, SWITCH "/0000:19:10.0/0000:1b:00.0", true);
    check_pair(gpu, ROOT "/0000:17:02.0/0000:20:00.0/0000:21:08.0/0000:22:00.0", false);
    check_pair(gpu, SWITCH "/0000:19:10.0/0000:1b:00.0/0000:1c:00.0/0000:1d:00.0", false);
    check_pair(gpu, ROOT "/0000:17:02.0/0000:20:00.0", false);
    check_pair(gpu, "", false);
}

static void a_root_complex_is_no_switch(void)
{
    check_pair(ROOT "/0000:17:00.0/0000:18:00.0", ROOT "/0000:17:02.0/0000:19:00.0", false);
    check_pair(ROOT "/0000:17:05.0", ROOT "/0000:17:06.0", false);
    check_pair(ROOT "/0000:17:00.0/0000:18:01.0/0000:19:00.0",
               ROOT "/0000:17:00.0/0000:18:02.0/0000:1a:00.0", false);
}

const struct test_case pci_cases[] = {
    TEST(only_devices_on_the_ports_of_one_switch_share_it),
    TEST(a_root_complex_is_no_switch),
    TEST_END,
};
