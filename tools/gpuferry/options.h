/* Options and --help, from one table. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* `--name`, or with a placeholder `--name VALUE` and `--name=VALUE`. A table ends with {0}. */
struct option_rule {
    const char *name;        /* without the dashes */
    const char *placeholder; /* "FILE" or "N"; NULL for a flag */
    const char *help;        /* may have several lines */
    /* Stores the value, or sets an error. Called each time that the option is given. */
    gfy_status (*read)(const char *value, void *target);
    void *target;
};

gfy_status option_flag(const char *value, void *target);     /* bool */
gfy_status option_text(const char *value, void *target);     /* const char *, never empty */
gfy_status option_count(const char *value, void *target);    /* uint64_t */
gfy_status option_bytes(const char *value, void *target);    /* uint64_t */
gfy_status option_duration(const char *value, void *target); /* uint64_t, in nanoseconds */

/* Calls `read` for each item of a list separated by commas. */
gfy_status option_each(const char *list, gfy_status (*read)(const char *item, void *target),
                       void *target);
/* Finds a value, in any case, among names that end with NULL. The error lists them. */
gfy_status option_choose(const char *value, const char *const *names, size_t *index);

/* A subcommand's line. The texts have no final newline, and `examples` has one example a line. */
struct usage {
    const char *name;     /* "capture" */
    const char *synopsis; /* "SOURCE [OPTIONS]" */
    const char *description;
    const char *examples;
    const struct option_rule *options;
    const struct option_rule *more_options; /* a second table, or NULL */
    const char *const *first_operands; /* for completion; ends with NULL, or is NULL for files */
    size_t min_operands, max_operands;
    bool operand_ends_options; /* for a line that ends in another program's */
};

#define OPTIONS_PARSED (-1)

/* Reads the options, and moves the operands to argv[1] onwards, followed by NULL. Returns
 * OPTIONS_PARSED, or else the exit status, having printed the help or the mistake. */
int options_parse(const struct usage *usage, int argc, char **argv);

/* The rules of both tables in turn, then NULL. */
const struct option_rule *options_rule_at(const struct usage *usage, size_t index);
bool options_is_help(const char *argument);

#endif
