/* Reads --convert, --yuv, --mean and --scale. */
#include "capture/convert_options.h"

#include "capture/pixels.h"
#include "options.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

gfy_status convert_read_target(const char *value, void *target)
{
    TRY(pixels_parse_target(value, &(uint32_t){0}));
    return option_text(value, target);
}

gfy_status convert_read_yuv(const char *value, void *target)
{
    TRY(pixels_parse_yuv(value, &(unsigned){0}));
    return option_text(value, target);
}

/* NaN if there is none. */
static double take_number(const char **cursor)
{
    char *end;
    double number = strtod(*cursor, &end);
    bool found = end != *cursor;
    *cursor = end + strspn(end, " ");
    return found ? number : NAN;
}

static bool take_fraction(const char **cursor, float *value)
{
    double number = take_number(cursor);
    if (**cursor == '/') {
        ++*cursor;
        number /= take_number(cursor);
    }
    bool fits = fabs(number) <= FLT_MAX;
    *value = fits ? (float)number : 0;
    return fits;
}

gfy_status convert_read_means(const char *value, void *target)
{
    float *values = target;
    bool good = take_fraction(&value, &values[0]);
    bool has_three = *value != '\0';
    for (size_t c = 1; c < 3; c++) {
        values[c] = values[0];
        good = good && (!has_three || (*value++ == ',' && take_fraction(&value, &values[c])));
    }
    if (good && !*value)
        return GFY_OK;
    return error_set(
        GFY_ERROR_ARGUMENT,
        "give one number, or three between commas, such as 1/255 or 123.7,116.3,103.5");
}

gfy_status convert_read_scales(const char *value, void *target)
{
    const float *values = target;
    TRY(convert_read_means(value, target));
    if (values[0] == 0 || values[1] == 0 || values[2] == 0)
        return error_set(GFY_ERROR_ARGUMENT, "a scale cannot be 0");
    return GFY_OK;
}
