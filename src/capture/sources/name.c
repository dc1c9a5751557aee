/* Splits a source's name, and reads its options. */
#include "capture/sources/name.h"

#include "base/amount.h"
#include "base/number.h"
#include "base/word.h"
#include "capture/format.h"

#include <inttypes.h>
#include <string.h>

#define EXAMPLE "such as pattern,width=640,height=480 or v4l2:/dev/video0"
/* Six decimal places, with room in 32 bits for thousands of frames a second. */
#define MAX_RATE_DENOMINATOR 1000000

/* Cuts off the text up to the next single comma, and leaves NULL after the last piece. */
static char *take_piece(char **cursor)
{
    char *piece = *cursor;
    char *from = piece;
    char *to = piece;
    while (*from && (from[0] != ',' || from[1] == ',')) {
        from += *from == ',';
        *to++ = *from++;
    }
    *cursor = *from ? from + 1 : NULL;
    *to = '\0';
    return word_trim(piece);
}

/* Ends the text at the mark, and returns what follows, or NULL if it has none. */
static char *split(char *text, char mark)
{
    char *place = strchr(text, mark);
    if (!place)
        return NULL;
    *place = '\0';
    return word_trim(place + 1);
}

static gfy_status add(struct source_name *name, const char *key, const char *value)
{
    if (name->option_count == SOURCE_MAX_OPTIONS)
        return error_set(GFY_ERROR_ARGUMENT, "a source takes at most %d options",
                         SOURCE_MAX_OPTIONS);
    name->options[name->option_count++] = (struct source_option){key, value, false};
    return GFY_OK;
}

/* The sign after the width in a size such as 1920x1080, or NULL. */
static char *find_times(char *text, size_t *sign_bytes)
{
    static const char times[] = "\xc3\x97";
    char *sign = text + strspn(text, "0123456789 ");
    *sign_bytes = strncmp(sign, times, strlen(times)) == 0 ? strlen(times) : 1;
    bool found = *sign_bytes > 1 || word_lower(*sign) == 'x' || *sign == '*';
    return found && *text >= '1' && *text <= '9' ? sign : NULL;
}

static gfy_status add_size(struct source_name *name, char *text)
{
    size_t sign_bytes;
    char *sign = find_times(text, &sign_bytes);
    if (!sign)
        return error_set(GFY_ERROR_ARGUMENT, "'%s' is not a size such as 1920x1080", text);
    const char *rate = split(sign, '@');
    *sign = '\0';
    TRY(add(name, "width", word_trim(text)));
    TRY(add(name, "height", word_trim(sign + sign_bytes)));
    return rate ? add(name, "fps", rate) : GFY_OK;
}

static bool is_rate_unit(const char *text)
{
    text += strspn(text, " ");
    return word_same(text, "fps") || word_same(text, "Hz");
}

static gfy_status refuse_option(const char *key)
{
    return error_set(
        GFY_ERROR_ARGUMENT,
        "the source's option '%s' is not of the form key=value, nor a size, a rate or a "
        "known format. Write a comma that belongs to a name twice",
        key);
}

static gfy_status add_bare_value(struct source_name *name, char *text)
{
    size_t sign_bytes;
    uint32_t format;
    if (find_times(text, &sign_bytes))
        return add_size(name, text);
    if (word_is_digit(*text) && is_rate_unit(text + strspn(text, "0123456789./")))
        return add(name, "fps", text);
    if (format_parse(text, &format) == GFY_OK && format_find(format))
        return add(name, "format", text);
    return refuse_option(text);
}

/* These keys count in lower case only, since a camera may have a feature such as FrameRate. */
static const char *usual_key(const char *key)
{
    static const char *const aliases[][2] = {{"framerate", "fps"},
                                             {"pix_fmt", "format"},
                                             {"pixel_format", "format"},
                                             {"video_size", "size"},
                                             {"resolution", "size"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(key, aliases[i][0]) == 0)
            return aliases[i][1];
    return key;
}

static gfy_status add_option(struct source_name *name, char *piece)
{
    char *value = split(piece, '=');
    if (!value)
        return add_bare_value(name, piece);
    const char *key = usual_key(word_trim(piece));
    if (!*value || !*key)
        return refuse_option(key);
    return strcmp(key, "size") == 0 ? add_size(name, value) : add(name, key, value);
}

gfy_status source_name_parse(const char *text, struct source_name *name)
{
    size_t length = strlen(text);
    if (length >= sizeof name->text)
        return error_set(GFY_ERROR_ARGUMENT, "a source's name has at most %zu bytes, not %zu",
                         sizeof name->text - 1, length);
    char *cursor = memcpy(name->text, text, length + 1);
    char *kind = take_piece(&cursor);
    const char *rest = split(kind, ':');
    name->kind = word_trim(kind);
    name->name = rest ? rest : "";
    name->option_count = 0;
    if (!*name->kind)
        return error_set(GFY_ERROR_ARGUMENT, "'%s' names no source, " EXAMPLE, text);
    while (cursor) {
        char *piece = take_piece(&cursor);
        if (*piece)
            TRY(add_option(name, piece));
    }
    return GFY_OK;
}

static gfy_status read_option(const struct source_name *name, const struct source_option *option,
                              const struct source_rule *rules)
{
    char keys[256] = "";
    for (const struct source_rule *rule = rules; rule->key; rule++) {
        word_list_add(keys, sizeof keys, rule->key);
        if (!word_same(option->key, rule->key))
            continue;
        gfy_status status = rule->read(option->value, rule->target);
        if (status != GFY_OK)
            error_format("the source's option %s: %s", rule->key, gfy_last_error());
        return status;
    }
    return error_set(GFY_ERROR_ARGUMENT, "the source %s has no option '%s'. It has: %s", name->kind,
                     option->key, keys);
}

static gfy_status read_once(const struct source_name *name, size_t index,
                            const struct source_rule *rules)
{
    const struct source_option *option = &name->options[index];
    for (size_t i = 0; i < index; i++)
        if (word_same(option->key, name->options[i].key))
            return error_set(GFY_ERROR_ARGUMENT, "the source's option '%s' is given twice",
                             option->key);
    return read_option(name, option, rules);
}

gfy_status source_name_read(const struct source_name *name, const struct source_rule *rules)
{
    for (size_t i = 0; i < name->option_count; i++)
        TRY(read_once(name, i, rules));
    return GFY_OK;
}

gfy_status source_name_take(struct source_name *name, const struct source_rule *rules)
{
    for (size_t i = 0; i < name->option_count; i++) {
        struct source_option *option = &name->options[i];
        for (const struct source_rule *rule = rules; rule->key; rule++) {
            if (!word_same(option->key, rule->key))
                continue;
            option->taken = true;
            TRY(read_once(name, i, rules));
        }
    }
    return GFY_OK;
}

static gfy_status check_range(const char *value, uint64_t number, uint64_t most)
{
    if (number && number <= most)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "'%s' is not between 1 and %" PRIu64, value, most);
}

gfy_status source_read_count(const char *value, void *target)
{
    uint64_t *count = target;
    TRY(amount_parse_count(value, count));
    return check_range(value, *count, INT64_MAX);
}

gfy_status source_read_bytes(const char *value, void *target)
{
    uint64_t bytes;
    TRY(amount_parse_bytes(value, &bytes));
    TRY(check_range(value, bytes, SIZE_MAX / 2));
    *(size_t *)target = (size_t)bytes;
    return GFY_OK;
}

gfy_status source_read_duration(const char *value, void *target)
{
    TRY(amount_parse_duration(value, target));
    return *(uint64_t *)target ? GFY_OK : error_set(GFY_ERROR_ARGUMENT, "it must be more than 0");
}

/* No units: a width of 4k would not mean 4000. */
gfy_status source_read_side(const char *value, void *target)
{
    uint64_t pixels;
    TRY(amount_parse_plain(value, "a number of pixels such as 640", &pixels));
    TRY(check_range(value, pixels, FORMAT_LONGEST_SIDE));
    *(uint32_t *)target = (uint32_t)pixels;
    return GFY_OK;
}

gfy_status source_read_format(const char *value, void *target)
{
    return format_parse(value, target);
}

/* By hand, since strtod follows the application's locale. */
gfy_status source_read_rate(const char *value, void *target)
{
    const char *cursor = value;
    uint64_t frames = 0;
    uint64_t seconds = 1;
    size_t digits = word_take_digits(&cursor, 10, &frames);
    if (*cursor == '/') {
        cursor++;
        word_take_digits(&cursor, 10, &seconds);
    } else if (*cursor == '.') {
        for (cursor++; word_is_digit(*cursor); cursor++, digits++) {
            if (seconds < MAX_RATE_DENOMINATOR && frames < UINT32_MAX / 10) {
                frames = frames * 10 + (uint64_t)(*cursor - '0');
                seconds *= 10;
            }
        }
    }
    if ((*cursor && !is_rate_unit(cursor)) || !digits || !seconds || frames > UINT32_MAX ||
        seconds > UINT32_MAX)
        return error_set(GFY_ERROR_ARGUMENT, "'%s' is not a rate such as 30, 29.97 or 30000/1001",
                         value);
    *(struct source_rate *)target = (struct source_rate){(uint32_t)frames, (uint32_t)seconds};
    return GFY_OK;
}

gfy_status source_read_choice(const char *value, void *target)
{
    struct source_choice *choice = target;
    char names[128] = "";
    for (choice->index = 0; choice->names[choice->index]; choice->index++) {
        if (word_same(value, choice->names[choice->index]))
            return GFY_OK;
        word_list_add(names, sizeof names, choice->names[choice->index]);
    }
    return error_set(GFY_ERROR_ARGUMENT, "'%s' is not one of: %s", value, names);
}
