/* Draws the test card. */
#include "capture/sources/test_card.h"

#include "base/number.h"
#include "capture/pixels.h"

/* The card is a grid of cells, each a digit whose bits are red, green and blue, or the ramp. */
#define COLUMNS 16
#define ROWS 12
#define RAMP '-'
static const char cells[ROWS][COLUMNS + 1] = {
    "7766332255441100", "7000032255441100", "7066332255441100", "7000332255441100",
    "7066332255441100", "7066332255441100", "7766332255441100", "7766332255441100",
    "----------------", "----------------", "----------------", "0000000000000000"};
/* The marker crosses the last row in this many frames. */
#define MARKER_STEPS 64

struct canvas {
    const struct format *format;
    struct pixel_map map;
    uint8_t *bytes;
};

/* From red, green and blue in 0 to 1. */
static void to_yuv(double colour[3], unsigned yuv)
{
    const double *weights = pixels_luma_weights(yuv);
    double luma = weights[0] * colour[0] + weights[1] * colour[1] + weights[2] * colour[2];
    double u = (colour[2] - luma) / (2 - 2 * weights[2]),
           v = (colour[0] - luma) / (2 - 2 * weights[0]);
    bool full = yuv & YUV_FULL_RANGE;
    colour[0] = full ? luma : (16 + 219 * luma) / 255;
    colour[1] = (128 + (full ? 255 : 224) * u) / 255;
    colour[2] = (128 + (full ? 255 : 224) * v) / 255;
}

static uint32_t to_sample(const struct canvas *canvas, double level)
{
    uint32_t most = (1U << canvas->map.bits) - 1;
    return (uint32_t)size_min((size_t)(level * most + 0.5), most);
}

static void put_sample(const struct canvas *canvas, uint32_t x, uint32_t y, uint32_t sample)
{
    const struct pixel_map *map = &canvas->map;
    uint64_t bit = y * map->row_bits + (uint64_t)x * map->stored_bits;
    uint8_t *bytes = canvas->bytes + map->channels[0].offset + bit / 8;
    if (map->packing == PACKING_PAIRS) {
        uint32_t high = sample >> (map->bits - 8), low = sample - (high << (map->bits - 8));
        sample = bit % 8 ? high << 4 | low : low << 8 | high;
    }
    uint32_t mask = ((1U << map->stored_bits) - 1) << bit % 8;
    for (sample <<= bit % 8; mask; mask >>= 8, sample >>= 8, bytes++)
        *bytes = (uint8_t)((*bytes & ~mask) | sample);
}

static void put_pixel(const struct canvas *canvas, uint32_t x, uint32_t y, double colour[3])
{
    const struct pixel_map *map = &canvas->map;
    enum format_family family = canvas->format->family;
    if (family == FORMAT_BAYER) {
        size_t c = (size_t)(x % 2 != map->red_x) + (y % 2 != map->red_y);
        put_sample(canvas, x, y, to_sample(canvas, colour[c]));
        return;
    }
    if (family != FORMAT_RGB)
        to_yuv(colour, family == FORMAT_GRAY ? YUV_FULL_RANGE : canvas->format->yuv);
    if (family == FORMAT_GRAY) {
        put_sample(canvas, x, y, to_sample(canvas, colour[0]));
        return;
    }
    for (size_t c = 0; c < 3; c++) {
        const struct pixel_channel *channel = &map->channels[c];
        canvas->bytes[channel->offset + (y >> channel->y_shift) * channel->pitch +
                      (x >> channel->x_shift) * channel->step] =
            (uint8_t)to_sample(canvas, colour[c]);
    }
}

static struct canvas canvas_of(const gfy_image *image, uint8_t *bytes)
{
    return (struct canvas){format_find(image->format), format_map(image), bytes};
}

void test_card_draw(const gfy_image *image, uint8_t *bytes)
{
    struct canvas canvas = canvas_of(image, bytes);
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++) {
            char cell = cells[y * ROWS / image->height][x * COLUMNS / image->width];
            double colour[3];
            for (int c = 0; c < 3; c++)
                colour[c] = cell == RAMP ? (double)x / image->width : (cell - '0') >> (2 - c) & 1;
            put_pixel(&canvas, x, y, colour);
        }
    }
}

void test_card_mark(const gfy_image *image, uint8_t *bytes, uint64_t sequence)
{
    struct canvas canvas = canvas_of(image, bytes);
    uint32_t step = (uint32_t)(sequence % MARKER_STEPS);
    uint32_t left = step * image->width / MARKER_STEPS;
    uint32_t right = (uint32_t)size_divide_up((step + 1) * image->width, MARKER_STEPS);
    for (uint32_t y = (ROWS - 1) * image->height / ROWS; y < image->height; y++)
        for (uint32_t x = left; x < right; x++)
            put_pixel(&canvas, x, y, (double[]){1, 1, 1});
}
