/* Reads a size exactly, with no floating point. */
#include "emulator/gpu/size.h"

#include <string.h>

#define DIGITS "0123456789"

/* digits x 10^exponent */
struct number {
    uint64_t digits;
    int exponent;
    bool too_large;
};

static void scale(struct number *number, uint64_t factor, uint64_t added)
{
    number->too_large |= number->digits > (UINT64_MAX - added) / factor;
    number->digits = number->digits * factor + added;
}

static int take_digits(const char **text, unsigned base, struct number *number)
{
    static const char digits[] = DIGITS "abcdef";
    int count = 0;
    for (const char *digit; (digit = memchr(digits, **text, base)); ++*text, count++)
        scale(number, base, (uint64_t)(digit - digits));
    return count;
}

static bool take_decimal(const char **text, struct number *number)
{
    int count = take_digits(text, 10, number);
    while (number->digits && (**text == '_' || **text == '\'') && strspn(*text + 1, DIGITS) == 3) {
        ++*text;
        take_digits(text, 10, number);
    }
    if (**text == '.') {
        ++*text;
        number->exponent = -take_digits(text, 10, number);
    }
    bool has_digits = count || number->exponent;
    if (**text != 'e')
        return has_digits;
    struct number power = {0};
    ++*text;
    int length = take_digits(text, 10, &power);
    number->exponent += (int)(power.digits % 100);
    return has_digits && length >= 1 && length <= 2;
}

/* K, Ki and KiB are 1024, and KB is 1000. Gives 0 for what is no unit. */
static uint64_t factor_of(const char *unit)
{
    if (!*unit || strcmp(unit, "b") == 0 || strcmp(unit, "bytes") == 0)
        return 1;
    const char *rest = unit + 1;
    bool binary = !*rest || strcmp(rest, "i") == 0 || strcmp(rest, "ib") == 0;
    uint64_t step = binary ? 1024 : strcmp(rest, "b") == 0 ? 1000 : 0;
    uint64_t factor = step;
    for (const char *prefix = "kmgt"; *prefix; prefix++, factor *= step)
        if (*prefix == *unit)
            return factor;
    return 0;
}

bool size_read(const char *text, uint64_t *bytes)
{
    struct number number = {0};
    text += *text == '+';
    bool hexadecimal = strncmp(text, "0x", 2) == 0;
    text += hexadecimal ? 2 : 0;
    bool taken = hexadecimal ? take_digits(&text, 16, &number) > 0 : take_decimal(&text, &number);
    uint64_t factor = taken ? factor_of(text) : 0;
    if (!factor)
        return false;
    scale(&number, factor, 0);
    for (; number.exponent > 0; number.exponent--)
        scale(&number, 10, 0);
    bool whole = true;
    for (; number.exponent < 0; number.exponent++, number.digits /= 10)
        whole &= number.digits % 10 == 0;
    *bytes = number.digits;
    /* A fraction of a larger unit is rounded down, but not to nothing. */
    return !number.too_large && (whole || (factor > 1 && number.digits));
}
