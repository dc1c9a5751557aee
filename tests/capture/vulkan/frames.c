/* Every byte of a frame reaches its place, whatever memory carries it. */
#include "capture/vulkan/rig.h"

#include "os/pages.h"

#include <stdlib.h>

static void check_tally(uint32_t frames, uint32_t wrong_bytes)
{
    struct vulkan_tally tally;
    CHECK_OK(vulkan_app_tally(rig_app(), &tally));
    CHECK_EQUAL(tally.frames, frames);
    CHECK_EQUAL(tally.wrong_bytes, wrong_bytes);
}

static void the_validation_layer_is_listening(void)
{
    const struct vulkan *vulkan = rig_vulkan();
    if (!shim_is_validating())
        test_skip("the validation layer is not installed");
    _Atomic int complaints = 0;
    VkBuffer buffer;
    VkBufferCreateInfo empty = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
    shim_complaints = &complaints;
    CHECK(vulkan->vkCreateBuffer(vulkan->device, &empty, NULL, &buffer) != VK_SUCCESS);
    shim_complaints = NULL;
    CHECK_AT_LEAST(complaints, 1);
}

static void a_shader_finds_every_frame_whole_with_no_cuda_driver(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=100003,fps=0", 3, GFY_CAPTURE_EVERY);
    const gfy_capture_info *info = fixture_describe(capture);
    CHECK_EQUAL(info->route, GFY_CAPTURE_PINNED);
    CHECK_CONTAINS(info->reason, rig_imports() ? "the slots are imported host memory"
                                               : "VK_EXT_external_memory_host is not enabled");
    CHECK_EQUAL(shim_imports, rig_imports());
    for (uint64_t i = 0; i < 200; i++)
        CHECK_OK(vulkan_app_check(rig_app(), capture, fixture_next(capture), i));
    check_tally(200, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void the_shader_counts_exactly_the_wrong_bytes(void)
{
    const uint64_t seed = 0x1ffffffff;
    gfy_capture *capture = fixture_open("fed,bytes=70001", 2, GFY_CAPTURE_EVERY);
    uint8_t *bytes = fixture_take(capture);
    gfy_commit commit = fixture_fill(bytes, 70001, seed);
    bytes[0] ^= 1;
    bytes[40007] ^= 0x80;
    bytes[70000] ^= 0xff;
    CHECK_OK(gfy_feed_commit(capture, &commit));
    CHECK_OK(vulkan_app_check(rig_app(), capture, fixture_next(capture), seed));
    check_tally(1, 3);
    CHECK_OK(gfy_capture_close(capture));
}

static void feed_part(gfy_capture *capture, uint8_t *buffer, size_t offset, size_t bytes,
                      uint64_t id)
{
    gfy_commit commit = fixture_fill(buffer + offset, bytes, id);
    commit.buffer = buffer;
    commit.offset = offset;
    CHECK_OK(gfy_feed_commit(capture, &commit));
}

static void frames_of_any_length_and_offset_arrive(void)
{
    const size_t room = 9001;
    uint8_t *own = malloc(room);
    for (int staged = 0; staged < 2; staged++) {
        gfy_capture *capture = fixture_open(staged ? "fed,bytes=9001,memory=own" : "fed,bytes=9001",
                                            3, GFY_CAPTURE_EVERY);
        CHECK_EQUAL(fixture_describe(capture)->route,
                    staged ? GFY_CAPTURE_STAGED : GFY_CAPTURE_PINNED);
        for (uint64_t id = 0; id < 40; id++) {
            size_t bytes = id < 2 ? id * room : test_random_below(room);
            uint8_t *buffer = staged && !id ? own : fixture_take(capture);
            CHECK(staged || (uintptr_t)buffer % os_page_bytes() == 0);
            feed_part(capture, buffer, test_random_below(room - bytes + 1), bytes, id);
            fixture_consume(capture, id);
        }
        CHECK_OK(gfy_capture_close(capture));
    }
    free(own);
}

static void a_large_ring_spans_several_buffers(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=86MiB", 3, GFY_CAPTURE_EVERY);
    const gfy_frame *frames[3];
    for (uint64_t i = 0; i < 3; i++) {
        feed_part(capture, fixture_take(capture), 86 * MIB - 5000, 5000, i);
        frames[i] = fixture_next(capture);
        const gfy_vulkan_place *place = rig_locate(capture, frames[i]);
        CHECK_EQUAL(place->index, i);
        CHECK_EQUAL(place->offset, i % 2 * 86 * MIB);
        CHECK_EQUAL(place->range, 86 * MIB);
    }
    CHECK(rig_locate(capture, frames[0])->buffer != rig_locate(capture, frames[2])->buffer);
    for (uint64_t i = 0; i < 3; i++) {
        rig_check(capture, frames[i], i);
        fixture_release(capture, frames[i]);
    }
    CHECK_OK(gfy_capture_close(capture));
}

static void check_reason(const char *source, const char *words)
{
    gfy_capture *capture = fixture_open(source, 2, GFY_CAPTURE_EVERY);
    CHECK_EQUAL(fixture_describe(capture)->route, GFY_CAPTURE_PINNED);
    CHECK_CONTAINS(fixture_describe(capture)->reason, words);
    for (uint64_t id = 0; id < 3; id++) {
        fixture_feed(capture, id);
        fixture_consume(capture, id);
    }
    CHECK_OK(gfy_capture_close(capture));
}

static void each_route_that_fails_gives_way_and_says_why(void)
{
    check_reason("fed,bytes=100,memory=rdma", "through host memory only");
    if (!rig_imports())
        return;
    shim.import_alignment = 64 * KIB;
    check_reason("fed,bytes=100", "are imported");
    shim.refuses_imports = true;
    check_reason("fed,bytes=100", "not imported: vkAllocateMemory gave VK_ERROR_INVALID_EXTERNAL");
    shim.disowns_imports = true;
    check_reason("fed,bytes=100", "not imported: the driver imports no host memory");
    shim = (struct shim_faults){0};
}

static void vulkan_1_1_serves_with_the_timeline_extension(void)
{
    shim.version = VK_API_VERSION_1_1;
    check_reason("fed,bytes=100", "the slots are");
}

static void the_buffers_take_the_usage_asked_for(void)
{
    const struct vulkan *vulkan = rig_vulkan();
    gfy_vulkan_device device = vulkan->given;
    device.buffer_usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
    gfy_capture *capture;
    CHECK_OK(rig_open(&device, "pattern,bytes=64", 2, &capture));
    const gfy_frame *frame = fixture_next(capture);
    const gfy_vulkan_place *place = rig_locate(capture, frame);
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = place->buffer,
                                   .format = VK_FORMAT_R8_UNORM,
                                   .offset = place->offset,
                                   .range = frame->bytes};
    VkBufferView view;
    CHECK_EQUAL(((PFN_vkCreateBufferView)shim_loader(device.instance, "vkCreateBufferView"))(
                    device.device, &info, NULL, &view),
                VK_SUCCESS);
    ((PFN_vkDestroyBufferView)shim_loader(device.instance, "vkDestroyBufferView"))(device.device,
                                                                                   view, NULL);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
}

const struct test_case frame_cases[] = {
    TEST(the_validation_layer_is_listening),
    TEST_WITH(a_shader_finds_every_frame_whole_with_no_cuda_driver,
              .environment = "GPUFERRY_DRIVER=/no/such/driver"),
    TEST(the_shader_counts_exactly_the_wrong_bytes),
    TEST(frames_of_any_length_and_offset_arrive),
    TEST(a_large_ring_spans_several_buffers),
    TEST(each_route_that_fails_gives_way_and_says_why),
    TEST_WITH(vulkan_1_1_serves_with_the_timeline_extension, .isolated = true),
    TEST(the_buffers_take_the_usage_asked_for),
    TEST_END,
};
