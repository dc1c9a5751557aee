/* Builds a scrubbed file over the original, from parts of it taken in order. */
#ifndef DOCTOR_PARSE_KEEP_H
#define DOCTOR_PARSE_KEEP_H

#include "doctor/parse/scan.h"

#include <string.h>

/* Moves a part down to the end of what is kept so far, and returns the new length. */
static inline size_t keep(char *contents, size_t kept, struct slice part)
{
    memmove(contents + kept, part.start, part.length);
    return kept + part.length;
}

/* Keeps the start of a line that scan_line gave. The line's own newline makes the room. */
static inline size_t keep_line(char *contents, size_t kept, struct slice part)
{
    kept = keep(contents, kept, part);
    contents[kept] = '\n';
    return kept + 1;
}

/* Keeps the whole lines of the form "key: value" that have one of these keys. */
static inline size_t keep_fields(char *contents, size_t length, const char *const *keys,
                                 size_t key_count)
{
    struct slice text = {contents, length};
    struct slice line;
    struct slice key;
    struct slice value;
    size_t kept = 0;
    while (scan_line(&text, &line)) {
        bool wanted = false;
        for (size_t i = 0; i < key_count && slice_split_field(line, &key, &value); i++)
            wanted = wanted || slice_is(key, keys[i]);
        if (wanted)
            kept = keep_line(contents, kept, line);
    }
    return kept;
}

#endif
