/* Reads the status files of NVIDIA's and SLAC's kernel drivers. */
#include "doctor/parse/parse.h"

#include "base/number.h"
#include "doctor/parse/keep.h"

/* Finds the version in "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  ...",
 * or in "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.95.05  ..." from the closed module. */
static int find_version(struct slice text, struct slice *version)
{
    if (!scan_prefix(&text, "NVRM version:"))
        return 0;
    const char *end = memchr(text.start, '\n', text.length);
    if (end)
        text.length = (size_t)(end - text.start) + 1;
    while (scan_word(&text, version) && text.length > 0) {
        struct slice digits = *version;
        uint64_t branch = 0;
        uint64_t part = 0;
        if (!scan_number(&digits, 10, 9999, &branch) || !slice_starts(digits, "."))
            continue;
        while (scan_prefix(&digits, ".") && scan_number(&digits, 10, 9999, &part))
            if (digits.length == 0 && version->length < WORD_BYTES)
                return (int)branch;
    }
    return 0;
}

void parse_nvidia_version(struct slice text, struct nvidia_module *module)
{
    struct slice version;
    module->branch = find_version(text, &version);
    if (module->branch == 0)
        return;
    slice_copy(version, module->version, sizeof module->version);
    struct slice title = {text.start, (size_t)(version.start - text.start)};
    if (slice_has(title, "Kernel Module"))
        module->open = slice_has(title, "Open Kernel Module") ? ANSWER_YES : ANSWER_NO;
}

/* After the version come the user and the machine that built the module. */
size_t scrub_nvidia_version(char *contents, size_t length)
{
    struct slice version;
    if (find_version((struct slice){contents, length}, &version) == 0)
        return 0;
    size_t end = (size_t)(version.start - contents) + version.length;
    return keep_line(contents, 0, (struct slice){contents, end});
}

static struct reading read_field(struct slice text, const char *key)
{
    struct slice value;
    return slice_find_field(text, key, &value) ? parse_integer(value) : (struct reading){0};
}

enum {
    STREAM_OPERATIONS,
    UNSUPPORTED_GPUS
};

static const char *const option_keys[] = {
    [STREAM_OPERATIONS] = "EnableStreamMemOPs",
    [UNSUPPORTED_GPUS] = "OpenRmEnableUnsupportedGpus",
};

void parse_nvidia_options(struct slice text, struct nvidia_module *module)
{
    module->stream_operations = read_field(text, option_keys[STREAM_OPERATIONS]);
    module->unsupported_gpus = read_field(text, option_keys[UNSUPPORTED_GPUS]);
}

size_t scrub_nvidia_options(char *contents, size_t length)
{
    return keep_fields(contents, length, option_keys, COUNT_OF(option_keys));
}

static const char *const model_key = "Model";

void parse_gpu_model(struct slice text, char model[NAME_BYTES])
{
    struct slice value;
    if (slice_find_field(text, model_key, &value) && !slice_is(value, "Unknown"))
        slice_copy(value, model, NAME_BYTES);
}

/* The next lines hold the GPU's UUID. */
size_t scrub_gpu_information(char *contents, size_t length)
{
    return keep_fields(contents, length, &model_key, 1);
}

enum {
    CARD_ADDRESS,
    GPU_ENABLED,
    CORE_VERSION,
    INTERFACE_VERSION,
    BUILT_FOR_GPU
};

static const char *const datadev_keys[] = {
    [CARD_ADDRESS] = "PCIe[BUS:NUM:SLOT.FUNC]", [GPU_ENABLED] = "GPU Async En",
    [CORE_VERSION] = "GpuAsyncCore Version",    [INTERFACE_VERSION] = "DMA Driver's API Version",
    [BUILT_FOR_GPU] = "GPUAsync Support",
};

struct datadev_status parse_datadev(struct slice text)
{
    struct datadev_status status = {.found = true};
    struct slice value;
    if (slice_find_field(text, datadev_keys[CARD_ADDRESS], &value))
        parse_address(value, status.address);
    if (slice_find_field(text, datadev_keys[BUILT_FOR_GPU], &value)) {
        if (slice_is(value, "Enabled"))
            status.built_for_gpu = ANSWER_YES;
        if (slice_is(value, "Disabled"))
            status.built_for_gpu = ANSWER_NO;
    }
    struct reading enabled = read_field(text, datadev_keys[GPU_ENABLED]);
    if (enabled.known)
        status.gpu_enabled = enabled.value ? ANSWER_YES : ANSWER_NO;
    status.core_version = read_field(text, datadev_keys[CORE_VERSION]);
    status.interface_version = read_field(text, datadev_keys[INTERFACE_VERSION]);
    return status;
}

/* Other lines hold the FPGA's serial number, and the machine that built its firmware. */
size_t scrub_datadev(char *contents, size_t length)
{
    return keep_fields(contents, length, datadev_keys, COUNT_OF(datadev_keys));
}
