/* UTF-8, terminal-safe output and spelling guesses. */
#include "text.h"

#include "base/number.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* No command or option is longer, so nothing longer is a slip for one. */
#define LONGEST_NAME 40

uint32_t text_next(const char **cursor)
{
    static const uint32_t min_for_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*cursor)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return TEXT_INVALID;
    unsigned length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (unsigned i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_INVALID;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < min_for_length[length] || point > 0x10ffff || surrogate)
        return TEXT_INVALID;
    *cursor += length - 1;
    return point;
}

bool text_is_control(uint32_t point)
{
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || reorders;
}

static void put(FILE *file, const char *text, bool keep_newlines)
{
    while (*text) {
        const char *byte = text;
        uint32_t point = text_next(&text);
        bool plain =
            point != TEXT_INVALID && (!text_is_control(point) || (keep_newlines && point == '\n'));
        for (; byte < text; byte++)
            fprintf(file, plain ? "%c" : "\\x%02x", (unsigned char)*byte);
    }
}

void text_put(FILE *file, const char *text)
{
    put(file, text, false);
}

void text_print(FILE *file, const char *format, ...)
{
    char start[1024];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(start, sizeof start, format, arguments);
    va_end(arguments);
    char *whole = length >= (int)sizeof start ? malloc((size_t)length + 1) : NULL;
    if (whole) {
        va_start(arguments, format);
        vsnprintf(whole, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    if (length >= 0)
        put(file, whole ? whole : start, true);
    free(whole);
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, at one each. */
static size_t edits_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = size_min(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = size_min(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = size_min(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_length][b_length];
}

void text_guess_offer(struct text_guess *guess, const char *prefix, const char *name)
{
    const char *typed = guess->typed + strspn(guess->typed, "-");
    size_t typed_length = strcspn(typed, "=");
    size_t name_length = strlen(name);
    if (typed_length == 0 || typed_length > LONGEST_NAME || name_length > LONGEST_NAME)
        return;
    size_t edits = edits_between(typed, typed_length, name, name_length);
    bool one_begins_the_other = strncmp(typed, name, size_min(typed_length, name_length)) == 0;
    bool close = one_begins_the_other || edits <= (name_length + 1) / 3;
    if (!close || (guess->advice[0] && edits >= guess->edits))
        return;
    guess->edits = edits;
    snprintf(guess->advice, sizeof guess->advice, ". Did you mean '%s%s'?", prefix, name);
}
