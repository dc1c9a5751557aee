/* The names of pixel formats, and their samples as PFNC and V4L2 define them. */
#include "capture/pixels.h"
#include "capture/sources/test_card.h"
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

static uint32_t parse(const char *name)
{
    uint32_t code;
    CHECK_OK(format_parse(name, &code));
    return code;
}

static void each_tool_s_name_gives_the_same_format(void)
{
    static const char *const kin[][5] = {
        {"GREY", "mono8", "gray", "GRAY8", "V4L2_PIX_FMT_GREY"},
        {"Y16", "Mono16", "gray16le", "GRAY16_LE", "y16"},
        {"RGGB", "BayerRG8", "bayer_rggb8", "rggb", "v4l2_pix_fmt_srggb8"},
        {"BYR2", "bayerbg16", "bayer_bggr16le", "bggr16le", "SBGGR16"},
        {"AR24", "BGRa8", "bgra", "BGRA", "ABGR32"},
        {"YUYV", "YUV422_8", "yuyv422", "YUY2", "yuyv"},
        {"YU12", "I420", "yuv420p", "i420", "YUV420"},
        {"0x010c0047", "Mono12p", "MONO12P", "mono12p", "0x010C0047"}};
    for (size_t i = 0; i < COUNT_OF(kin); i++)
        for (size_t j = 0; j < COUNT_OF(kin[i]); j++)
            CHECK_STRING(format_name(parse(kin[i][j])).text, kin[i][0]);
    CHECK_EQUAL(format_prefer_v4l2(0x01080001), parse("GREY"));
    CHECK_ERROR(format_parse("Mono12pp", &(uint32_t){0}), GFY_ERROR_ARGUMENT, "'Mono12pp'");
}

static void no_two_formats_share_a_name_or_a_code(void)
{
    for (const struct format *format = format_table; format->names; format++) {
        uint32_t code = format_code(format);
        CHECK(format_find(code) == format &&
              (!format->pfnc || format_find(format->pfnc) == format));
        CHECK_EQUAL(parse(format_name(code).text), code);
        CHECK_EQUAL(parse(format_title(code).text), code);
        /* A PFNC value holds the bits that a pixel takes. */
        CHECK(!format->pfnc || (format->pfnc >> 16 & 0xff) == format->stored_bits);
        for (const char *rest = format->names; *rest; rest += strspn(rest, " ")) {
            char name[32] = "";
            memcpy(name, rest, strcspn(rest, " "));
            rest += strlen(name);
            test_note("%s", name);
            CHECK_EQUAL(parse(name), code);
        }
    }
}

static gfy_image image_of(const char *format, uint32_t width, uint32_t height, size_t *bytes)
{
    gfy_image image = {.format = parse(format), .width = width, .height = height};
    *bytes = format_lay_out(&image, 0);
    return image;
}

static void convert(const char *to, unsigned yuv, void *dst, const gfy_image *image,
                    const void *src, size_t bytes)
{
    struct pixels_request request = {parse(to), yuv, .scale = {1, 1, 1}};
    struct pixels_task task;
    CHECK_OK(pixels_plan(&request, image, bytes, &(gfy_image){0}, &task));
    pixels_convert(&task, dst, src);
}

static void packed_samples_are_read_as_defined(void)
{
    static const struct {
        const char *format;
        uint8_t bytes[9];
        uint16_t samples[6];
    } known[] = {{"Mono12p",
                  {0x23, 0x61, 0x45, 0x89, 0xc7, 0xab, 0xef, 0x1d, 0xf0},
                  {0x123, 0x456, 0x789, 0xabc, 0xdef, 0xf01}},
                 {"Mono12Packed",
                  {0x12, 0x63, 0x45, 0x78, 0xc9, 0xab, 0xde, 0x1f, 0xf0},
                  {0x123, 0x456, 0x789, 0xabc, 0xdef, 0xf01}},
                 {"Mono10p",
                  {0xff, 0x07, 0x00, 0x60, 0x55, 0x02, 0x00, 0x0c},
                  {0x3ff, 0x001, 0x200, 0x155, 0x002, 0x300}},
                 {"Mono10Packed",
                  {0xff, 0x13, 0x00, 0x80, 0x10, 0x55, 0x00, 0x02, 0xc0},
                  {0x3ff, 0x001, 0x200, 0x155, 0x002, 0x300}}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        /* Most of these widths end a row within a byte. */
        for (uint32_t width = 1; width <= 6; width += width < 3 ? 1 : 3) {
            size_t bytes;
            uint16_t samples[6];
            test_note("%s, %u wide", known[i].format, width);
            gfy_image image = image_of(known[i].format, width, 6 / width, &bytes);
            convert("gray16", 0, samples, &image, known[i].bytes, bytes);
            CHECK_BYTES(samples, known[i].samples, sizeof samples);
        }
    }
}

/* The bars of full saturation, as the standards tabulate them. */
static void each_standard_s_red_is_red(void)
{
    static const struct {
        const char *name;
        uint8_t y, u, v;
    } reds[] = {{"bt601", 81, 90, 240},
                {"BT709", 63, 102, 240},
                {"bt2020", 74, 97, 240},
                {"bt601-full", 76, 85, 255},
                {"bt709-full", 54, 99, 255}};
    for (size_t i = 0; i < COUNT_OF(reds); i++) {
        size_t bytes;
        unsigned yuv;
        uint8_t rgb[6], pair[] = {reds[i].y, reds[i].u, reds[i].y, reds[i].v};
        gfy_image image = image_of("YUYV", 2, 1, &bytes);
        CHECK_OK(pixels_parse_yuv(reds[i].name, &yuv));
        convert("rgb8", yuv, rgb, &image, pair, bytes);
        test_note("%s", reds[i].name);
        CHECK(rgb[0] >= 254 && rgb[1] <= 1 && rgb[2] <= 1);
    }
}

static void the_test_card_looks_the_same_in_every_format(void)
{
    enum {
        WIDTH = 130,
        HEIGHT = 96
    };
    /* Within cells: white, the F, yellow, red, blue, and the marker. */
    static const struct {
        size_t x, y;
        uint8_t rgb[3], gray;
    } places[] = {{4, 4, {255, 255, 255}, 255}, {28, 12, {0, 0, 0}, 0},
                  {28, 52, {255, 255, 0}, 226}, {88, 30, {255, 0, 0}, 76},
                  {104, 30, {0, 0, 255}, 29},   {66, 92, {255, 255, 255}, 255}};
    static uint8_t card[WIDTH * HEIGHT * 4], rgb[HEIGHT][WIDTH][3];
    for (const struct format *format = format_table; format->names; format++) {
        if (format->family == FORMAT_COMPRESSED || format->family == FORMAT_FLOAT)
            continue;
        size_t bytes;
        test_note("%s", format_title(format_code(format)).text);
        gfy_image image = image_of(format_name(format_code(format)).text, WIDTH, HEIGHT, &bytes);
        test_card_draw(&image, card);
        test_card_mark(&image, card, 32);
        convert("rgb8", format->yuv, rgb, &image, card, bytes);
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            for (size_t c = 0; c < 3; c++) {
                int expected = format->family == FORMAT_GRAY ? places[i].gray : places[i].rgb[c];
                CHECK_AT_MOST(abs(rgb[places[i].y][places[i].x][c] - expected), 1);
            }
        }
    }
}

const struct test_case format_cases[] = {
    TEST(each_tool_s_name_gives_the_same_format),       TEST(no_two_formats_share_a_name_or_a_code),
    TEST(packed_samples_are_read_as_defined),           TEST(each_standard_s_red_is_red),
    TEST(the_test_card_looks_the_same_in_every_format), TEST_END,
};
