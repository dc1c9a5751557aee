/* Gives the doctor's parsers any bytes, and aborts if what they make of them breaks a promise. */
#include "fuzz.h"

#include "base/number.h"
#include "doctor/parse/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROMISE(condition) ((condition) ? (void)0 : broken(#condition))

_Noreturn static void broken(const char *promise)
{
    fprintf(stderr, "not true: %s\n", promise);
    abort();
}

/* With no spare byte, so that a sanitizer sees any overrun. */
static char *copy_of(struct slice text)
{
    char *copy = malloc(size_max(text.length, 1));
    PROMISE(copy != NULL);
    return memcpy(copy, text.start, text.length);
}

static void parse_pci_files(struct slice text)
{
    struct device device = {.address = "0000:01:00.0"};
    char address[ADDRESS_BYTES] = "";
    char again[ADDRESS_BYTES] = "";
    unsigned identifier = 0;
    if (parse_address(text, address))
        PROMISE(parse_address(slice_of(address), again) && strcmp(address, again) == 0);
    if (parse_identifier(text, 4, &identifier))
        PROMISE(identifier <= 0xffff);
    if (parse_place(text, &device, address))
        PROMISE(slice_starts(slice_of(device.root), "pci") && (device.depth > 0) == !!address[0]);
    struct bar bar = parse_bar1(text);
    PROMISE((bar.state == BAR_ASSIGNED) == (bar.bytes > 0));
    PROMISE(parse_link_width(text) <= 32);
    parse_link_speed(text);
    parse_iommu_type(text);
}

static void parse_other_files(struct slice text)
{
    static struct facts facts;
    char name[NAME_BYTES];
    parse_cpuinfo(text, &facts);
    parse_machine_maker(text);
    parse_several_nodes(text);
    parse_kernel_release(text, &facts);
    parse_distribution(text, name);
    PROMISE(parse_modules(text).outside_uses.value >= 0);
    parse_nvidia_version(text, &facts.nvidia);
    parse_nvidia_options(text, &facts.nvidia);
    parse_gpu_model(text, name);
    parse_datadev(text);
    struct device device = {.address = "0000:01:00.0", .identified = true, .vendor = 0x10de};
    facts.devices = &device;
    facts.device_count = 1;
    parse_device_names(text, &facts);
    parse_pci_ids_line(text, &(struct pci_ids_place){true, device.vendor, ""}, &facts);
    facts.devices = NULL;
    facts.software = (struct software){0};
    parse_software(text, &facts.software);
    facts.driver.gpu_count = 0;
    parse_driver_answers(text, &facts.driver);
    PROMISE(facts.driver.gpu_count <= MAX_DRIVER_GPUS);
}

/* A snapshot is scrubbed again when it is read, and must then say what the host said. */
static void scrub_twice(scrubber *scrub, struct slice text)
{
    char *first = copy_of(text);
    struct slice once = {first, scrub(first, text.length)};
    PROMISE(once.length <= text.length);
    char *second = copy_of(once);
    PROMISE(scrub(second, once.length) == once.length);
    PROMISE(memcmp(first, second, once.length) == 0);
    if (scrub == scrub_config) {
        struct acs before = parse_acs(text);
        struct acs after = parse_acs(once);
        PROMISE(before.state == after.state && before.control == after.control);
    }
    free(second);
    free(first);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static scrubber *const scrubbers[] = {
        scrub_config,          scrub_cpuinfo,   scrub_kernel_release, scrub_distribution,
        scrub_modules,         scrub_boot_line, scrub_nvidia_version, scrub_nvidia_options,
        scrub_gpu_information, scrub_datadev,   scrub_driver_answers};
    char *copy = copy_of((struct slice){(const char *)bytes, length});
    struct slice text = {copy, length};
    parse_pci_files(text);
    parse_other_files(text);
    for (size_t i = 0; i < COUNT_OF(scrubbers); i++)
        scrub_twice(scrubbers[i], text);
    PROMISE(mend_text(copy, length) <= length);
    free(copy);
    return 0;
}
