/* The option parser and the help that it prints. */
#include "options.h"

#include "base/amount.h"
#include "base/word.h"
#include "command.h"
#include "complete.h"
#include "text.h"

#include <string.h>

#define HELP_COLUMN 22
#define LONGEST_ITEM 63

gfy_status option_flag(const char *value, void *target)
{
    (void)value;
    *(bool *)target = true;
    return GFY_OK;
}

gfy_status option_text(const char *value, void *target)
{
    if (!*value)
        return error_set(GFY_ERROR_ARGUMENT, "the value is empty");
    *(const char **)target = value;
    return GFY_OK;
}

gfy_status option_count(const char *value, void *target)
{
    return amount_parse_count(value, target);
}

gfy_status option_bytes(const char *value, void *target)
{
    return amount_parse_bytes(value, target);
}

gfy_status option_duration(const char *value, void *target)
{
    return amount_parse_duration(value, target);
}

gfy_status option_each(const char *list, gfy_status (*read)(const char *item, void *target),
                       void *target)
{
    static const char gaps[] = ", \t\r\n";
    list += strspn(list, gaps);
    if (!*list)
        return error_set(GFY_ERROR_ARGUMENT, "the list is empty");
    while (*list) {
        size_t length = strcspn(list, ",");
        while (strchr(gaps, list[length - 1]))
            length--;
        if (length > LONGEST_ITEM)
            return error_set(GFY_ERROR_ARGUMENT, "'%.20s...' is too long", list);
        char item[LONGEST_ITEM + 1] = "";
        memcpy(item, list, length);
        TRY(read(item, target));
        list += length;
        list += strspn(list, gaps);
    }
    return GFY_OK;
}

gfy_status option_choose(const char *value, const char *const *names, size_t *index)
{
    for (size_t i = 0; names[i]; i++) {
        if (word_same(value, names[i])) {
            *index = i;
            return GFY_OK;
        }
    }
    error_format("'%s' is not one of", value);
    for (size_t i = 0; names[i]; i++)
        error_format("%s%s %s", gfy_last_error(), i ? "," : "", names[i]);
    return GFY_ERROR_ARGUMENT;
}

const struct option_rule *options_rule_at(const struct usage *usage, size_t index)
{
    const struct option_rule *tables[] = {usage->options, usage->more_options};
    for (size_t table = 0; table < 2; table++)
        for (const struct option_rule *rule = tables[table]; rule && rule->name; rule++)
            if (index-- == 0)
                return rule;
    return NULL;
}

static void print_indented(const char *lines, int indent)
{
    for (; *lines; lines++)
        printf("%c%*s", *lines, *lines == '\n' ? indent : 0, "");
    putchar('\n');
}

static void print_rule(const struct option_rule *rule)
{
    int width = printf("  --%s %s ", rule->name, rule->placeholder ? rule->placeholder : "");
    if (width > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s", HELP_COLUMN - width, "");
    print_indented(rule->help, HELP_COLUMN);
}

static int print_help(const struct usage *usage)
{
    printf("Usage: gpuferry %s %s\n\n%s\n\nOptions:\n", usage->name, usage->synopsis,
           usage->description);
    for (size_t i = 0; options_rule_at(usage, i); i++)
        print_rule(options_rule_at(usage, i));
    print_rule(&(struct option_rule){.name = "help", .help = "show this help"});
    printf("\nExample%s:\n  ", strchr(usage->examples, '\n') ? "s" : "");
    print_indented(usage->examples, 2);
    return COMMAND_GOOD;
}

bool options_is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool names_rule(const char *argument, const struct option_rule *rule)
{
    size_t length = strlen(rule->name);
    return strncmp(argument, "--", 2) == 0 && strcspn(argument + 2, "=") == length &&
           strncmp(argument + 2, rule->name, length) == 0;
}

/* Steps *cursor to the option's value, if that is the next argument. */
static gfy_status read_rule(const struct option_rule *rule, char ***cursor)
{
    const char *value = strchr(**cursor, '=');
    if (value && !rule->placeholder)
        return error_set(GFY_ERROR_ARGUMENT, "--%s takes no value", rule->name);
    if (value) {
        value++;
    } else if (rule->placeholder) {
        /* In `--svg --json`, the file's name was forgotten. */
        value = *++*cursor;
        if (!value || strncmp(value, "--", 2) == 0)
            return error_set(GFY_ERROR_ARGUMENT, "--%s needs a value: --%s %s", rule->name,
                             rule->name, rule->placeholder);
    }
    gfy_status status = rule->read(value, rule->target);
    if (status != GFY_OK)
        error_format("--%s: %s", rule->name, gfy_last_error());
    return status;
}

static gfy_status read_option(const struct usage *usage, char ***cursor)
{
    struct text_guess guess = {.typed = **cursor};
    for (size_t i = 0; options_rule_at(usage, i); i++) {
        const struct option_rule *rule = options_rule_at(usage, i);
        if (names_rule(**cursor, rule))
            return read_rule(rule, cursor);
        text_guess_offer(&guess, "--", rule->name);
    }
    text_guess_offer(&guess, "--", "help");
    return error_set(GFY_ERROR_ARGUMENT, "there is no option '%s'%s", **cursor, guess.advice);
}

int options_parse(const struct usage *usage, int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], COMPLETE_OPTION) == 0)
        return complete_arguments(usage, argv + 2);
    size_t operands = 0;
    bool options_ended = false;
    for (char **cursor = argv + 1; cursor < argv + argc; cursor++) {
        char *argument = *cursor;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            argv[++operands] = argument;
            options_ended |= usage->operand_ends_options;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (options_is_help(argument)) {
            return print_help(usage);
        } else if (read_option(usage, &cursor) != GFY_OK) {
            return command_misused(usage->name, "%s", gfy_last_error());
        }
    }
    argv[operands + 1] = NULL;
    if (operands < usage->min_operands)
        return command_misused(usage->name, "an argument is missing: gpuferry %s %s", usage->name,
                               usage->synopsis);
    if (operands > usage->max_operands)
        return command_misused(usage->name, "unexpected argument '%s'",
                               argv[usage->max_operands + 1]);
    return OPTIONS_PARSED;
}
