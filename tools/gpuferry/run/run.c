/* gpuferry run: an unmodified program, with its pageable copies sped up. */
#include "command.h"
#include "options.h"
#include "run/launch.h"

#include <stdint.h>

static int run(int argc, char **argv)
{
    bool report = false;
    const struct option_rule options[] = {
        {"report", NULL, "say at exit how many bytes went which way, and why", option_flag,
         &report},
        {0},
    };
    const struct usage usage = {
        .name = "run",
        .synopsis = "[--report] -- PROGRAM [ARGUMENTS]",
        .description = "Runs a CUDA program as it is, and sends its large copies of pageable "
                       "memory through\ngpuferry, in its child processes too. Ends as the program "
                       "does.",
        .examples = "gpuferry run -- python train.py\n"
                    "mpirun -n 4 gpuferry run --report -- ./solver input.dat",
        .options = options,
        .min_operands = 1,
        .max_operands = SIZE_MAX,
        .operand_ends_options = true,
    };
    int status = options_parse(&usage, argc, argv);
    return status == OPTIONS_PARSED ? command_fail(launch_program(argv + 1, report), false)
                                    : status;
}

const struct command run_command = {"speed up the copies of an unmodified program", run};
