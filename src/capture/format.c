/* Finds pixel formats by code and by name. */
#include "capture/format.h"

#include "base/word.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define V4L2_PREFIX "V4L2_PIX_FMT_"

/* A short name is padded with spaces. */
static uint32_t code_of(const char *name)
{
    uint32_t code = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        code |= (uint32_t)(uint8_t)(*name ? *name++ : ' ') << shift;
    return code;
}

static bool is_code_name(const char *text)
{
    size_t length = strlen(text);
    return length >= 1 && length <= 4 &&
           strspn(text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz") == length;
}

uint32_t format_code(const struct format *format)
{
    return *format->letters ? code_of(format->letters) : format->pfnc;
}

const struct format *format_find(uint32_t code)
{
    for (const struct format *format = format_table; code && format->names; format++)
        if (format_code(format) == code || format->pfnc == code)
            return format;
    return NULL;
}

uint32_t format_prefer_v4l2(uint32_t code)
{
    const struct format *format = format_find(code);
    return format ? format_code(format) : code;
}

/* Takes the first of some names between spaces. */
static struct format_name take_name(const char **names)
{
    struct format_name name;
    size_t length = strcspn(*names, " ");
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, *names);
    *names += length + ((*names)[length] == ' ');
    return name;
}

static const struct format *find_by_name(const char *text)
{
    char start[sizeof V4L2_PREFIX];
    snprintf(start, sizeof start, "%.*s", (int)sizeof start - 1, text);
    text += word_same(start, V4L2_PREFIX) ? strlen(start) : 0;
    for (const struct format *format = format_table; *text && format->names; format++) {
        bool named = word_same(text, format->letters);
        for (const char *names = format->names; !named && *names;)
            named = word_same(text, take_name(&names).text);
        if (named)
            return format;
    }
    return NULL;
}

/* Above UINT32_MAX if the text names no format. */
static uint64_t read_code(const char *text)
{
    const struct format *format = find_by_name(text);
    if (format)
        return format_code(format);
    if (word_same(text, "none"))
        return 0;
    if (text[0] != '0' || (text[1] != 'x' && text[1] != 'X'))
        return is_code_name(text) ? code_of(text) : UINT64_MAX;
    uint64_t number;
    text += 2;
    return word_take_digits(&text, 16, &number) && !*text ? number : UINT64_MAX;
}

struct format_name format_name(uint32_t format)
{
    struct format_name name = {"none"};
    for (unsigned i = 0; format && i < 4; i++)
        name.text[i] = (char)(format >> 8 * i);
    name.text[strcspn(name.text, " ")] = '\0';
    /* A spreadsheet would take a name such as 1E10 for a number. */
    bool numeric = word_is_digit(name.text[0]) && !format_find(format);
    if (numeric || read_code(name.text) != format)
        snprintf(name.text, sizeof name.text, "0x%08" PRIx32, format);
    return name;
}

struct format_name format_title(uint32_t format)
{
    const struct format *known = format_find(format);
    if (!known || (known->pfnc != format && known->family != FORMAT_FLOAT))
        return format_name(format);
    const char *names = known->names;
    return take_name(&names);
}

gfy_status format_parse(const char *text, uint32_t *format)
{
    uint64_t code = read_code(text);
    if (code > UINT32_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "'%s' is not a pixel format such as GREY, Mono12p, BayerRG8, rgb24, YUYV, "
                         "NV12 or 0x01080001",
                         text);
    *format = (uint32_t)code;
    return GFY_OK;
}
