/* What the scripts in packaging/completion ask: `gpuferry --complete WORD...`, with the words of a
 * line up to the cursor. It runs nothing, and prints a line "CANDIDATE<tab>HELP" for each way to
 * finish the last word. No line means any file, and the line ":program" the name of a program. */
#ifndef COMPLETE_H
#define COMPLETE_H

#include "options.h"

#define COMPLETE_OPTION "--complete"

/* Prints PREFIXNAME and the first line of its help, if it begins with what was typed. */
void complete_offer(const char *typed, const char *prefix, const char *name, const char *help);
/* For a subcommand's words, which end with NULL. Returns the exit status. */
int complete_arguments(const struct usage *usage, char **words);

#endif
