/* The doctor's parsers on files that are cut short, that loop, or that are damaged at random. */
#include "fuzz.h"

#include "doctor/parse/parse.h"
#include "support/harness.h"

#include <string.h>

#define CONFIG_BYTES 4096
#define EXPRESS_AT 0x40
#define ERROR_REPORTING_AT 0x100
#define ACS_AT 0x148

struct config {
    uint8_t bytes[CONFIG_BYTES];
};

static void put_word(struct config *config, size_t offset, size_t word)
{
    config->bytes[offset] = (uint8_t)word;
    config->bytes[offset + 1] = (uint8_t)(word >> 8);
}

static void put_extended(struct config *config, size_t offset, size_t kind, size_t next)
{
    put_word(config, offset, kind);
    put_word(config, offset + 2, next << 4 | 1);
}

static struct config redirecting_port(void)
{
    struct config config = {{0}};
    put_word(&config, 0, 0x8086);
    put_word(&config, 0x06, 0x10);
    put_word(&config, 0x34, EXPRESS_AT);
    put_word(&config, EXPRESS_AT, 0x10);
    put_extended(&config, ERROR_REPORTING_AT, 0x01, ACS_AT);
    put_extended(&config, ACS_AT, 0x0d, 0);
    put_word(&config, ACS_AT + 6, 0x1d);
    return config;
}

static struct acs acs_of(const struct config *config, size_t length)
{
    return parse_acs((struct slice){(const char *)config->bytes, length});
}

static void only_a_whole_configuration_space_is_believed(void)
{
    struct config config = redirecting_port();
    CHECK_EQUAL(acs_of(&config, CONFIG_BYTES).control, 0x1d);
    for (size_t length = 0; length < CONFIG_BYTES; length++)
        CHECK_EQUAL(acs_of(&config, length).state, length == 64 ? ACS_NEEDS_ROOT : ACS_DAMAGED);
}

static void a_list_that_loops_or_strays_is_damaged(void)
{
    static const struct {
        size_t offset, word;
    } edits[] = {
        {EXPRESS_AT, EXPRESS_AT << 8 | 0x10},              /* to itself */
        {EXPRESS_AT, 0x20 << 8 | 0x10},                    /* into the header */
        {ERROR_REPORTING_AT + 2, ERROR_REPORTING_AT << 4}, /* to itself, before ACS */
        {ACS_AT + 2, ERROR_REPORTING_AT << 4},             /* backwards, after ACS */
        {ACS_AT + 2, 0x80 << 4},                           /* out of the extended space */
        {0, 0xffff},                                       /* a port that does not answer */
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        struct config config = redirecting_port();
        test_note("edit %zu", i);
        put_word(&config, edits[i].offset, edits[i].word);
        CHECK_EQUAL(acs_of(&config, CONFIG_BYTES).state, ACS_DAMAGED);
    }
    struct config config = redirecting_port();
    put_extended(&config, ACS_AT, 0x03, CONFIG_BYTES - 4);
    put_extended(&config, CONFIG_BYTES - 4, 0x0d, 0);
    CHECK_EQUAL(acs_of(&config, CONFIG_BYTES).state, ACS_DAMAGED);
}

static const char version_file[] =
    "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.178.04  Release Build  (a@b)\n";
static const char resource_file[] = "0x4002000000 0x4002ffffff 0x14220c\n0x0 0x0 0x0\n"
                                    "0x1000000000 0x103fffffff 0x14220c\n0x0 0x0 0x0\n"
                                    "0x0 0x0 0x0\n0x0 0x0 0x0\n";

static void a_file_cut_short_gives_the_whole_value_or_none(void)
{
    for (size_t length = 0; length < sizeof version_file; length++) {
        struct nvidia_module module = {0};
        parse_nvidia_version((struct slice){version_file, length}, &module);
        CHECK_STRING(module.version, module.open == ANSWER_YES ? "580.178.04" : "");
        CHECK(module.open == ANSWER_YES || length < sizeof version_file - 1);
    }
    for (size_t length = 0; length < sizeof resource_file; length++)
        CHECK_EQUAL(parse_bar1((struct slice){resource_file, length}).bytes,
                    length == sizeof resource_file - 1 ? 1024 * MIB : 0);
    CHECK_EQUAL(parse_link_width(slice_of("1")), 0);
    CHECK_EQUAL(parse_link_width(slice_of("1\n")), 1);
    CHECK_EQUAL(parse_link_speed(slice_of("16.0 G")), 0);
    CHECK_EQUAL(parse_iommu_type(slice_of("identit")), IOMMU_UNREADABLE);
}

static const char *const samples[] = {
    version_file,
    resource_file,
    "00000000:3B:00.0",
    "0x10de\n",
    "16.0 GT/s PCIe\n",
    "./sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0",
    "processor\t: 0\nflags\t\t: fpu hypervisor\n",
    "6.6.87.2-microsoft-standard-WSL2\n",
    "NAME=\"Ubuntu\"\nID=\"ubuntu\"\n",
    "nvidia_drm 1 2 - Live 0x0\nnvidia 9 3 nvidia_uvm,datadev, Live 0x0\nnouveau 1 0 -\n",
    "root=/dev/a iommu=pt x=\"a iommu=off\" rd.driver.blacklist=nouveau -- iommu=off\n",
    "EnableStreamMemOPs: 1\nModel: \t NVIDIA A40\nGPU UUID: GPU-1\n",
    "PCIe[BUS:NUM:SLOT.FUNC] : 0000:03:00.0\nGPU Async En : 1\nGpuAsyncCore Version : 0x4\n",
    "gpu 0:1:0.0 yes no ? A\npair 0 1 yes no yes\nanswered\nprobe 0 63 staged /a/b\nfailed x\n",
};

static size_t damage(uint8_t *bytes, size_t length)
{
    static const char telling[] = "\n\r \t:,.\"/-09f";
    size_t at = test_random_below(length);
    size_t count = test_random_below(length - at);
    switch (test_random_below(4)) {
    case 0:
        bytes[at] = (uint8_t)test_random();
        return length;
    case 1:
        bytes[at] = (uint8_t)telling[test_random_below(sizeof telling)];
        return length;
    case 2:
        memmove(bytes + at, bytes + at + count, length - at - count);
        return length - count;
    default:
        return at + 1;
    }
}

static void damaged_text_breaks_no_promise(void)
{
    uint8_t bytes[256];
    for (size_t round = 0; round < test_scale(3000, 3000, 200); round++) {
        const char *sample = samples[round % COUNT_OF(samples)];
        size_t length = strlen(sample);
        CHECK(length < sizeof bytes);
        memcpy(bytes, sample, length + 1);
        for (size_t edits = test_random_below(4); edits > 0; edits--)
            length = damage(bytes, length);
        test_note("round %zu", round);
        LLVMFuzzerTestOneInput(bytes, length);
    }
}

static void damaged_capability_lists_break_no_promise(void)
{
    static const size_t links[] = {0x34, EXPRESS_AT, ERROR_REPORTING_AT + 2, ACS_AT, ACS_AT + 2};
    for (size_t round = 0; round < test_scale(400, 400, 20); round++) {
        struct config config = redirecting_port();
        for (size_t i = 0; i < round % 2 * CONFIG_BYTES; i++)
            config.bytes[i] = config.bytes[i] ? config.bytes[i] : (uint8_t)test_random();
        put_word(&config, links[test_random_below(COUNT_OF(links))], (size_t)test_random());
        test_note("round %zu", round);
        LLVMFuzzerTestOneInput(config.bytes, round % 8 ? CONFIG_BYTES : 256);
    }
}

static void utf16_gives_a_letter_for_each_whole_unit(void)
{
    char little[] = "\xff\xfex\0\0\xd8y\0\xe9\0\r\0\n\0z\0!";
    char big[] = "\xfe\xff\0x\xd8\0\0y\0\xe9\0\r\0\n\0z!";
    CHECK_EQUAL(mend_text(little, sizeof little - 1), 6);
    CHECK_BYTES(little, "x?y?\nz", 6);
    CHECK_EQUAL(mend_text(big, sizeof big - 1), 6);
    CHECK_BYTES(big, "x?y?\nz", 6);
    CHECK_EQUAL(mend_text((char[]){'\xff', '\xfe', 'x'}, 3), 0);
}

static const struct test_case cases[] = {
    TEST(only_a_whole_configuration_space_is_believed),
    TEST(a_list_that_loops_or_strays_is_damaged),
    TEST(a_file_cut_short_gives_the_whole_value_or_none),
    TEST(utf16_gives_a_letter_for_each_whole_unit),
    TEST(damaged_text_breaks_no_promise),
    TEST(damaged_capability_lists_break_no_promise),
    TEST_END,
};
TEST_MAIN(cases)
