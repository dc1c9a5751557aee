/* Picks lines, words and numbers out of text that cannot be trusted. */
#include "doctor/parse/scan.h"

#include "base/number.h"
#include "base/word.h"

#include <string.h>

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

static void skip(struct slice *text, size_t length)
{
    text->start += length;
    text->length -= length;
}

struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

struct slice slice_trim(struct slice text)
{
    while (text.length > 0 && is_blank(text.start[0]))
        skip(&text, 1);
    while (text.length > 0 && is_blank(text.start[text.length - 1]))
        text.length--;
    return text;
}

bool slice_is(struct slice text, const char *word)
{
    return text.length == strlen(word) && slice_starts(text, word);
}

bool slice_starts(struct slice text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.length >= length && memcmp(text.start, prefix, length) == 0;
}

bool slice_has(struct slice text, const char *part)
{
    for (; text.length > 0; skip(&text, 1))
        if (slice_starts(text, part))
            return true;
    return false;
}

void slice_copy(struct slice text, char *copy, size_t copy_bytes)
{
    size_t length = size_min(text.length, copy_bytes - 1);
    memcpy(copy, text.start, length);
    copy[length] = '\0';
}

bool scan_line(struct slice *text, struct slice *line)
{
    const char *end = memchr(text->start, '\n', text->length);
    if (!end)
        return false;
    *line = (struct slice){text->start, (size_t)(end - text->start)};
    skip(text, line->length + 1);
    return true;
}

bool scan_word(struct slice *text, struct slice *word)
{
    while (text->length > 0 && is_blank(text->start[0]))
        skip(text, 1);
    *word = (struct slice){text->start, 0};
    while (word->length < text->length && !is_blank(text->start[word->length]))
        word->length++;
    skip(text, word->length);
    return word->length > 0;
}

bool scan_prefix(struct slice *text, const char *prefix)
{
    if (!slice_starts(*text, prefix))
        return false;
    skip(text, strlen(prefix));
    return true;
}

static unsigned digit_value(char character)
{
    int lower = word_lower(character);
    if (word_is_digit(character))
        return (unsigned)(character - '0');
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a') + 10 : 16;
}

bool scan_number(struct slice *text, unsigned base, uint64_t most, uint64_t *number)
{
    uint64_t value = 0;
    size_t digits = 0;
    for (; digits < text->length && digit_value(text->start[digits]) < base; digits++) {
        unsigned digit = digit_value(text->start[digits]);
        if (digit > most || value > (most - digit) / base)
            return false;
        value = value * base + digit;
    }
    skip(text, digits);
    *number = value;
    return digits > 0;
}

bool slice_split_field(struct slice line, struct slice *key, struct slice *value)
{
    for (size_t i = 0; i < line.length; i++) {
        if (line.start[i] != ':' || (i + 1 < line.length && !is_blank(line.start[i + 1])))
            continue;
        *key = slice_trim((struct slice){line.start, i});
        *value = slice_trim((struct slice){line.start + i + 1, line.length - i - 1});
        return true;
    }
    return false;
}

bool slice_find_field(struct slice text, const char *key, struct slice *value)
{
    struct slice line;
    struct slice found;
    while (scan_line(&text, &line))
        if (slice_split_field(line, &found, value) && slice_is(found, key))
            return true;
    return false;
}
