/* gpuferry doctor: gathers the facts of a host, judges them, and reports. */
#include "command.h"
#include "doctor/gather/gather.h"
#include "doctor/parse/parse.h"
#include "doctor/report/report.h"
#include "options.h"
#include "progress.h"

#include "os/clock.h"

/* Starting the driver on a host of eight sleeping GPUs can take half of this. */
#define DEFAULT_PATIENCE_NS (60 * OS_SECOND)
#define MAX_PATIENCE_NS (3600 * OS_SECOND)

struct request {
    struct gather_options gather;
    char cards[MAX_CARDS][ADDRESS_BYTES];
    bool json, plan;
};

static gfy_status read_card(const char *address, void *target)
{
    struct request *request = target;
    if (request->gather.card_count == MAX_CARDS)
        return error_set(GFY_ERROR_ARGUMENT, "the doctor judges at most %d cards", MAX_CARDS);
    if (!parse_address(slice_of(address), request->cards[request->gather.card_count++]))
        return error_set(GFY_ERROR_ARGUMENT,
                         "'%s' is not a PCI address such as 0000:03:00.0. lspci -D lists them",
                         address);
    return GFY_OK;
}

static gfy_status read_cards(const char *list, void *target)
{
    return option_each(list, read_card, target);
}

static int read_request(int argc, char **argv, struct request *request)
{
    struct gather_options *gather = &request->gather;
    const struct option_rule rules[] = {
        {"card", "ADDRESS",
         "judge this PCI device as a source of RDMA; may be repeated\n"
         "(without it, common grabbers, FPGA cards and RDMA adapters)",
         read_cards, request},
        {"json", NULL, "print one JSON document", option_flag, &request->json},
        {"plan", NULL, "print a shell script of the fixes, and run nothing", option_flag,
         &request->plan},
        {"probe", NULL, "test copies between GPUs; a faulty path can hang the machine", option_flag,
         &gather->probe},
        {"root", "DIR", "judge a snapshot instead of this host", option_text, &gather->root},
        {"snapshot", "DIR",
         "copy the files that are read into a new folder, without serial\n"
         "numbers or host names",
         option_text, &gather->snapshot},
        {"timeout", "TIME", "how long the CUDA driver may take over one step (default: 60 s)",
         option_duration, &gather->patience_ns},
        {0}};
    const struct usage usage = {
        .name = "doctor",
        .synopsis = "[OPTIONS]",
        .description =
            "Says what works on this host, what does not, and how to fix it. It changes\n"
            "nothing and needs no root, GPU or driver. Exits with 1 if a check fails.",
        .examples = "gpuferry doctor\n"
                    "gpuferry doctor --card 0000:03:00.0 --plan >fixes.sh\n"
                    "sudo gpuferry doctor --snapshot host && gpuferry doctor --root host",
        .options = rules};
    int status = options_parse(&usage, argc, argv);
    if (status != OPTIONS_PARSED)
        return status;
    if (request->json && request->plan)
        return command_misused(usage.name, "--json and --plan both write to stdout. Choose one");
    if (gather->probe && gather->root)
        return command_misused(usage.name, "--probe tests this host's GPUs, and --root judges "
                                           "another's files. Choose one");
    if (gather->patience_ns < OS_MILLISECOND || gather->patience_ns > MAX_PATIENCE_NS)
        return command_misused(usage.name, "--timeout must be between 1 ms and 1 h");
    return OPTIONS_PARSED;
}

static int report(const struct request *request, const struct facts *facts)
{
    struct judgement *judgement = NULL;
    gfy_status status = judge(facts, &judgement);
    if (status != GFY_OK)
        return command_fail(status, request->json);
    if (request->json)
        status = report_json(stdout, judgement);
    else if (request->plan)
        report_plan(stdout, judgement);
    else
        report_text(stdout, judgement);
    int exit_status = judgement_failed(judgement) ? COMMAND_FAILED : COMMAND_GOOD;
    judgement_free(judgement);
    return status == GFY_OK ? exit_status : command_fail(status, request->json);
}

static int run(int argc, char **argv)
{
    struct request request = {.gather.patience_ns = DEFAULT_PATIENCE_NS};
    int exit_status = read_request(argc, argv, &request);
    if (exit_status != OPTIONS_PARSED)
        return exit_status;
    request.gather.cards = (const char(*)[ADDRESS_BYTES])request.cards;
    if (request.gather.probe)
        command_note("warning: --probe copies between every pair of GPUs that the driver offers, "
                     "or those that GPUFERRY_PEER allows. On a faulty path that can hang the GPUs, "
                     "or the whole machine");

    struct facts *facts = NULL;
    progress_show("Examining the host");
    gfy_status status = gather_facts(&request.gather, &facts);
    progress_clear();
    if (status == GFY_ERROR_ARGUMENT)
        return command_misused("doctor", "%s", gfy_last_error());
    if (status != GFY_OK)
        return command_fail(status, request.json);
    exit_status = report(&request, facts);
    facts_free(facts);
    return exit_status;
}

const struct command doctor_command = {"say whether GPUDirect will work here, and what to change",
                                       run};
