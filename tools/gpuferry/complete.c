/* Completes a subcommand's line from its table of options. */
#include "complete.h"

#include "command.h"

#include <stdio.h>
#include <string.h>

void complete_offer(const char *typed, const char *prefix, const char *name, const char *help)
{
    char word[64];
    snprintf(word, sizeof word, "%s%s", prefix, name);
    if (strncmp(word, typed, strlen(typed)) == 0)
        printf("%s\t%.*s\n", word, (int)strcspn(help, "\n"), help);
}

static bool takes_value(const struct usage *usage, const char *word)
{
    const struct option_rule *rule;
    for (size_t i = 0; (rule = options_rule_at(usage, i)) != NULL; i++)
        if (strncmp(word, "--", 2) == 0 && strcmp(word + 2, rule->name) == 0)
            return rule->placeholder != NULL;
    return false;
}

static void offer_options(const struct usage *usage, const char *typed)
{
    const struct option_rule *rule;
    for (size_t i = 0; (rule = options_rule_at(usage, i)) != NULL; i++)
        complete_offer(typed, "--", rule->name, rule->help);
    complete_offer(typed, "--", "help", "show the help");
}

int complete_arguments(const struct usage *usage, char **words)
{
    bool has_operand = false;
    bool options_ended = false;
    for (; words[1]; words++) {
        bool is_operand = options_ended || **words != '-';
        has_operand |= is_operand;
        options_ended |= is_operand ? usage->operand_ends_options : strcmp(*words, "--") == 0;
        if (!is_operand && takes_value(usage, *words) && !(++words)[1])
            return COMMAND_GOOD;
    }
    if (**words == '-' && !options_ended)
        offer_options(usage, *words);
    else if (!has_operand && usage->operand_ends_options)
        puts(":program");
    else if (!has_operand)
        for (const char *const *name = usage->first_operands; name && *name; name++)
            complete_offer(*words, "", *name, "");
    return COMMAND_GOOD;
}
