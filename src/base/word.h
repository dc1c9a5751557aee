/* Words and numbers in ASCII, read the same way in every locale. */
#ifndef BASE_WORD_H
#define BASE_WORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool word_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline int word_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Equality that ignores case. */
bool word_same(const char *a, const char *b);
/* Cuts the blanks off both ends, in place. */
char *word_trim(char *text);
/* Steps over the digits of a base up to 16, and returns how many there were. A number too large
 * for 64 bits reads as UINT64_MAX. */
size_t word_take_digits(const char **cursor, unsigned base, uint64_t *number);
/* Adds an item to a list for a message. What does not fit is left off. */
void word_list_add(char *list, size_t list_bytes, const char *item);
/* Turns UTF-16 into ASCII in place, one byte for each code unit: `no_break_space` for U+00A0 and
 * U+202F, and '?' for any other that is not ASCII. Drops an odd last byte. Returns false, and sets
 * `bytes` to 0, if the platform's converter cannot be opened. */
bool word_narrow_utf16(char *text, size_t *bytes, bool big_endian, char no_break_space);

#endif
