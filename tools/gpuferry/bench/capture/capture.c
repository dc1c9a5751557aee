/* gpuferry bench capture: the frame ring's rate, its latency, and its memory over time. */
#include "bench/capture/card.h"

static const struct bench_section sections[] = {{"rate", capture_rate},
                                                {"raw", capture_raw},
                                                {"latency", capture_latency},
                                                {"steady", capture_steady},
                                                {"convert", capture_convert},
                                                {"vulkan", capture_vulkan},
                                                {0}};

static const struct option_rule options[] = {{"vulkan-device", "N",
                                              "as vulkaninfo numbers them (default: the GPU's own)",
                                              option_count, &capture_vulkan_device},
                                             {0}};

const struct bench_kind capture_bench = {
    .summary = "frames through the capture ring, each checked by a kernel",
    .sections = sections,
    .options = options};
