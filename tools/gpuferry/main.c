/* The command's entry: chooses a subcommand. */
#include "command.h"
#include "complete.h"
#include "os/terminal.h"
#include "progress.h"
#include "text.h"

#include <errno.h>
#include <string.h>

#define X(name) extern const struct command name##_command;
#include "commands.inc"
#undef X

static const struct entry {
    const char *name;
    const struct command *command;
} entries[] = {
#define X(name) {#name, &name##_command},
#include "commands.inc"
#undef X
    {NULL, NULL}};

static void print_help(FILE *file)
{
    fputs("Usage: gpuferry COMMAND [OPTIONS]\n\n"
          "Moves data to, from and between GPUs at the speed of the link.\n\n"
          "Commands:\n",
          file);
    for (const struct entry *entry = entries; entry->name; entry++)
        fprintf(file, "  %-10s %s\n", entry->name, entry->command->summary);
    fputs("\nOptions:\n"
          "  --help     show this help, or after a command its own\n"
          "  --version  show the version\n\n"
          "Examples:\n"
          "  gpuferry bench --quick\n"
          "  GPUFERRY_DRIVER=emulated gpuferry bench    # without a GPU\n",
          file);
}

static int run_subcommand(int argc, char **argv)
{
    struct text_guess guess = {.typed = argv[0]};
    for (const struct entry *entry = entries; entry->name; entry++) {
        if (strcmp(argv[0], entry->name) == 0)
            return entry->command->run(argc, argv);
        text_guess_offer(&guess, "", entry->name);
    }
    text_guess_offer(&guess, "--", "help");
    text_guess_offer(&guess, "--", "version");
    return command_misused(NULL, "there is no %s '%s'%s", argv[0][0] == '-' ? "option" : "command",
                           argv[0], guess.advice);
}

/* argv is COMPLETE_OPTION and at least one word. */
static int complete(int argc, char **argv)
{
    bool names_command = argc == 2 || (argc == 3 && strcmp(argv[1], "help") == 0);
    for (const struct entry *entry = entries; entry->name; entry++) {
        if (names_command) {
            complete_offer(argv[argc - 1], "", entry->name, entry->command->summary);
        } else if (strcmp(argv[1], entry->name) == 0) {
            /* options_parse takes it from there, since the subcommand has the tables. */
            char *option = argv[0];
            argv[0] = argv[1];
            argv[1] = option;
            return entry->command->run(argc, argv);
        }
    }
    if (argc == 2 && argv[1][0] == '-') {
        complete_offer(argv[1], "--", "help", "show the help");
        complete_offer(argv[1], "--", "version", "show the version");
    }
    return COMMAND_GOOD;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return COMMAND_MISUSED;
    }
    const char *first = argv[1];
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        printf("gpuferry %s\n", gfy_version());
        return COMMAND_GOOD;
    }
    if (strcmp(first, COMPLETE_OPTION) == 0 && argc > 2)
        return complete(argc - 1, argv + 1);
    if (strcmp(first, "help") != 0 && !options_is_help(first))
        return run_subcommand(argc - 1, argv + 1);
    if (argc == 2 || options_is_help(argv[2])) {
        print_help(stdout);
        return COMMAND_GOOD;
    }
    char help[] = "--help";
    return run_subcommand(2, (char *[]){argv[2], help, NULL});
}

int main(int argc, char **argv)
{
    os_terminal_begin(&argc, &argv);
    int status = run(argc, argv);
    progress_clear();
    /* A report lost to a full disk is a failure. */
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    command_note("cannot write the output: %s", strerror(errno ? errno : EIO));
    return status == COMMAND_GOOD ? COMMAND_FAILED : status;
}
