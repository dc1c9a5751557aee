/* Compares, trims and reads words. */
#include "base/word.h"

#include "base/number.h"
#include "os/terminal.h"

#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"

bool word_same(const char *a, const char *b)
{
    while (*a && word_lower(*a) == word_lower(*b))
        a++, b++;
    return !*a && !*b;
}

char *word_trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

size_t word_take_digits(const char **cursor, unsigned base, uint64_t *number)
{
    static const char digits[] = "0123456789abcdef";
    *number = 0;
    for (size_t count = 0;; count++, ++*cursor) {
        const char *digit = memchr(digits, word_lower(**cursor), base);
        if (!digit)
            return count;
        uint64_t value = (uint64_t)(digit - digits);
        *number = *number > (UINT64_MAX - value) / base ? UINT64_MAX : *number * base + value;
    }
}

void word_list_add(char *list, size_t list_bytes, const char *item)
{
    size_t used = strlen(list);
    if (used + strlen(item) + sizeof ", " <= list_bytes)
        snprintf(list + used, list_bytes - used, "%s%s", used ? ", " : "", item);
}

bool word_narrow_utf16(char *text, size_t *bytes, bool big_endian, char no_break_space)
{
    char utf8[3 * OS_TEXT_MAX_UNITS + 1];
    *bytes /= 2;
    for (size_t done = 0; done < *bytes;) {
        size_t units = size_min(*bytes - done, OS_TEXT_MAX_UNITS);
        size_t length = os_text_from_utf16(text + 2 * done, units, big_endian, utf8);
        if (!length) {
            *bytes = 0;
            return false;
        }
        utf8[length] = '\0';
        for (const char *at = utf8; at < utf8 + length; at++) {
            uint8_t byte = (uint8_t)*at;
            if (byte < 0x80)
                text[done++] = *at;
            else if (strncmp(at, "\xc2\xa0", 2) == 0 || strncmp(at, "\xe2\x80\xaf", 3) == 0)
                text[done++] = no_break_space;
            else if (byte >= 0xc0) /* A letter's first byte. One of four bytes was two units. */
                for (int unit = 0; unit <= (byte >= 0xf0); unit++)
                    text[done++] = '?';
        }
    }
    return true;
}
