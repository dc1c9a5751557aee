/* A source's name, KIND[:NAME][,key=value...], in which two commas stand for one. */
#ifndef CAPTURE_SOURCES_NAME_H
#define CAPTURE_SOURCES_NAME_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SOURCE_NAME_MAX_BYTES 8192
#define SOURCE_MAX_OPTIONS 128

struct source_option {
    const char *key;
    const char *value;
    bool taken; /* by source_name_take */
};

/* Its strings point into `text`, so it must not be copied. */
struct source_name {
    const char *kind;
    const char *name; /* empty if there is none */
    struct source_option options[SOURCE_MAX_OPTIONS];
    size_t option_count;
    char text[SOURCE_NAME_MAX_BYTES];
};

/* Turns 1920x1080, 30fps, a bare format and ffmpeg's keys into width, height, fps and format. */
gfy_status source_name_parse(const char *text, struct source_name *name);

/* An option that a source takes. A table ends with {0}. */
struct source_rule {
    const char *key;
    gfy_status (*read)(const char *value, void *target);
    void *target;
};

/* Reads every option by its rule, and refuses one that has none or is given twice. */
gfy_status source_name_read(const struct source_name *name, const struct source_rule *rules);

/* The same for a source that has other options too: marks those that have a rule as taken. */
gfy_status source_name_take(struct source_name *name, const struct source_rule *rules);

/* Frames a second, as a fraction. */
struct source_rate {
    uint32_t frames;
    uint32_t seconds; /* 0 until a rate is read */
};

struct source_choice {
    const char *const *names; /* ends with NULL */
    size_t index;
};

gfy_status source_read_count(const char *value, void *target);    /* uint64_t, not 0 */
gfy_status source_read_bytes(const char *value, void *target);    /* size_t, not 0 */
gfy_status source_read_duration(const char *value, void *target); /* uint64_t in ns, not 0 */
gfy_status source_read_side(const char *value, void *target);     /* uint32_t, in pixels */
gfy_status source_read_format(const char *value, void *target);   /* uint32_t */
gfy_status source_read_rate(const char *value, void *target);     /* 30, 29.97fps or 30000/1001 */
gfy_status source_read_choice(const char *value, void *target);   /* struct source_choice */

/* The rules for a struct with the fields `width`, `height` and `format`. */
/* clang-format off */
#define SOURCE_IMAGE_RULES(image)                     \
    {"width", source_read_side, &(image)->width},     \
    {"height", source_read_side, &(image)->height},   \
    {"format", source_read_format, &(image)->format}
/* clang-format on */

static inline double source_rate_value(struct source_rate rate)
{
    return rate.seconds ? (double)rate.frames / rate.seconds : 0;
}

#endif
