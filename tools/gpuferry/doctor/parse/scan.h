/* Picks lines, words and numbers out of text that cannot be trusted. */
#ifndef DOCTOR_PARSE_SCAN_H
#define DOCTOR_PARSE_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice {
    const char *start;
    size_t length;
};

struct slice slice_of(const char *text);
struct slice slice_trim(struct slice text);
bool slice_is(struct slice text, const char *word);
bool slice_starts(struct slice text, const char *prefix);
bool slice_has(struct slice text, const char *part);
/* Cuts the text short if there is not room. */
void slice_copy(struct slice text, char *copy, size_t copy_bytes);

/* Each of these takes something from the front of `text`, or returns false. */

/* A last line with no newline may have been cut short, so it is left in `text`. */
bool scan_line(struct slice *text, struct slice *line);
bool scan_word(struct slice *text, struct slice *word);
bool scan_prefix(struct slice *text, const char *prefix);
bool scan_number(struct slice *text, unsigned base, uint64_t most, uint64_t *number);

/* Splits "key : value" at the first colon that ends a word, and trims both. */
bool slice_split_field(struct slice line, struct slice *key, struct slice *value);
/* The value on the first whole line that has this key. */
bool slice_find_field(struct slice text, const char *key, struct slice *value);

#endif
