/* Runs the checks, and keeps their findings. */
#include "doctor/check/checks.h"
#include "doctor/check/path.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* What a check needs before there is any sense in it. */
#define NEEDS_LINUX 1U
#define NEEDS_GPU 2U
#define NEEDS_MODULE 4U

static const struct {
    const char *id;
    check_function *run;
    unsigned needs;
    const char *reason;
} checks[CHECK_COUNT] = {
    [CHECK_GPU] = {"gpu", check_gpu, 0,
                   "Copies work on any NVIDIA GPU. GPUDirect RDMA needs a data-centre or "
                   "workstation model, under Linux."},
    [CHECK_OPEN_MODULES] = {"open-modules", check_open_modules, NEEDS_LINUX | NEEDS_GPU,
                            "Only NVIDIA's open kernel modules export dma-bufs, and a card's "
                            "driver under the GPL cannot link to the closed ones."},
    [CHECK_P2P_HEADER] = {"p2p-header", check_p2p_header, NEEDS_LINUX | NEEDS_GPU | NEEDS_MODULE,
                          "A card's driver is built against the nv-p2p.h of the NVIDIA driver that "
                          "it will run with."},
    [CHECK_MODULE_OPTIONS] = {"module-options", check_module_options,
                              NEEDS_LINUX | NEEDS_GPU | NEEDS_MODULE,
                              "SLAC's guide sets both options: one lets a stream wait on a word "
                              "that a card writes, the other admits workstation GPUs to older open "
                              "modules."},
    [CHECK_NOUVEAU] = {"nouveau", check_nouveau, NEEDS_LINUX | NEEDS_GPU,
                       "A GPU has one driver, and there is no CUDA on one that nouveau has taken."},
    [CHECK_MODULE_USERS] = {"module-users", check_module_users,
                            NEEDS_LINUX | NEEDS_GPU | NEEDS_MODULE,
                            "Modules in use cannot be unloaded, as setting up a card's driver may "
                            "need. Once it is set up, their users do no harm."},
    [CHECK_IOMMU] = {"iommu", check_iommu, NEEDS_LINUX,
                     "Behind an IOMMU that translates, one device's writes to another can be lost "
                     "or land elsewhere, with no error."},
    [CHECK_ACS] = {"acs", check_acs, NEEDS_LINUX | NEEDS_GPU,
                   "A port whose access control services (ACS) redirect sends traffic between "
                   "devices up through the root complex, which slows or stops it."},
    [CHECK_TOPOLOGY] = {"topology", check_topology, NEEDS_LINUX | NEEDS_GPU,
                        "RDMA is fastest within a switch, works within one root complex, and is "
                        "slow or unreliable between sockets."},
    [CHECK_LINK] = {"link", check_link, NEEDS_LINUX,
                    "No transfer is faster than the slowest link on its way."},
    [CHECK_BAR1] = {"bar1", check_bar1, NEEDS_LINUX | NEEDS_GPU,
                    "All GPU memory that other devices write to must fit in the BAR1 window."},
    [CHECK_NUMA] = {"numa", check_numa, NEEDS_LINUX | NEEDS_GPU,
                    "Workers and staging memory are put on the GPU's NUMA node, since a copy from "
                    "another node is slower."},
    [CHECK_DATADEV] = {"datadev", check_datadev, NEEDS_LINUX,
                       "SLAC's cards write to GPU memory only if both their driver and their "
                       "firmware were built for it."},
    [CHECK_DMA_BUF] = {"dma-buf", check_dma_buf, NEEDS_LINUX | NEEDS_GPU,
                       "A dma-buf gives GPU memory to a driver that knows nothing of NVIDIA, such "
                       "as a V4L2 camera's."},
    [CHECK_PEER] = {"peer", check_peer, 0,
                    "A driver can offer a path between GPUs that loses data or hangs. gpuferry "
                    "tests a path before it trusts it, and otherwise stages through the host."},
    [CHECK_WORKERS] = {"workers", check_workers, 0,
                       "Workers stage pageable memory, and it takes several cores to fill a link."},
    [CHECK_UCX] = {"ucx", check_ucx, 0,
                   "UCX carries served frames between processes and machines. It uses an RDMA "
                   "adapter, or GPU memory, only if it has the module for that."},
    [CHECK_GENTL] = {"gentl", check_gentl, 0,
                     "A grabber's GenTL producer delivers its cameras' frames, and Aravis reads "
                     "their features."},
};

static bool make_room(struct judgement *judgement)
{
    if (judgement->finding_count < judgement->finding_room)
        return true;
    size_t room = 2 * (judgement->finding_room + CHECK_COUNT);
    struct finding *findings = realloc(judgement->findings, room * sizeof *findings);
    if (!findings) {
        judgement->out_of_memory = true;
        return false;
    }
    judgement->findings = findings;
    judgement->finding_room = room;
    return true;
}

/* Whether a check of RDMA fails for the sake of cards that were only guessed at. */
static bool concerns_only_guesses(const struct judgement *judgement, const struct device *subject)
{
    const struct facts *facts = judgement->facts;
    enum check check = judgement->current;
    if (!subject || (check != CHECK_GPU && check != CHECK_IOMMU && check != CHECK_TOPOLOGY))
        return false;
    for (size_t i = 0; i < facts->card_count; i++) {
        const struct gpu *target = judgement->targets[i];
        if (!facts->cards[i].guessed &&
            (facts->cards[i].device == subject || (target && target->device == subject)))
            return false;
    }
    return true;
}

void note(struct judgement *judgement, enum status status, const struct device *subject,
          const struct advice *advice, const char *format, ...)
{
    if (!make_room(judgement))
        return;
    struct finding *finding = &judgement->findings[judgement->finding_count++];
    bool softened = status == STATUS_FAIL && concerns_only_guesses(judgement, subject);
    if (softened)
        status = STATUS_WARN;
    *finding = (struct finding){judgement->current, status, subject, advice, softened, ""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->seen, sizeof finding->seen, format, arguments);
    va_end(arguments);
    if (status > judgement->statuses[finding->check])
        judgement->statuses[finding->check] = status;
}

/* Lower is better: a GPU that can do RDMA at all, then the shortest way. */
static unsigned rank_as_target(const struct card *card, const struct gpu *gpu)
{
    static const unsigned by_ability[] = {[ANSWER_YES] = 0, [ANSWER_UNKNOWN] = 1, [ANSWER_NO] = 2};
    unsigned rank = by_ability[gpu_does_rdma(gpu)] * (PATH_SOCKETS + 1);
    rank += path_kind(card->device, gpu->device);
    return 2 * rank + (gpu->answers == NULL);
}

static const struct gpu *choose_target(const struct facts *facts, const struct card *card)
{
    const struct gpu *best = NULL;
    unsigned best_rank = 0;
    for (size_t i = 0; i < facts->gpu_count; i++) {
        unsigned rank = rank_as_target(card, &facts->gpus[i]);
        if (!best || rank < best_rank) {
            best = &facts->gpus[i];
            best_rank = rank;
        }
    }
    return best;
}

static void run_check(struct judgement *judgement, enum check check)
{
    static const struct advice settle_gpu = {REMEDY_BY_HAND, "Settle the gpu check first."};
    const struct facts *facts = judgement->facts;
    unsigned needs = checks[check].needs;
    bool lacks_gpu = (needs & NEEDS_GPU) && facts->gpu_count == 0;
    judgement->current = check;
    if ((needs & NEEDS_LINUX) && facts->system != SYSTEM_LINUX)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "Windows drives the GPU.");
    else if (lacks_gpu && judgement->statuses[CHECK_GPU] == STATUS_UNKNOWN)
        note(judgement, STATUS_UNKNOWN, NULL, &settle_gpu, "There may be no GPU.");
    else if (lacks_gpu)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "There is no GPU.");
    else if ((needs & NEEDS_MODULE) && nvidia_is_loaded(facts) == ANSWER_NO && !facts->card_count)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "NVIDIA's module is not loaded.");
    else
        checks[check].run(judgement, facts);
}

gfy_status judge(const struct facts *facts, struct judgement **judgement)
{
    struct judgement *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory("the findings");
    made->facts = facts;
    for (size_t i = 0; i < facts->card_count; i++)
        made->targets[i] = choose_target(facts, &facts->cards[i]);
    for (int check = 0; check < CHECK_COUNT; check++)
        run_check(made, (enum check)check);
    if (made->out_of_memory) {
        judgement_free(made);
        return error_no_memory("the findings");
    }
    reach_verdicts(made);
    *judgement = made;
    return GFY_OK;
}

void judgement_free(struct judgement *judgement)
{
    if (judgement)
        free(judgement->findings);
    free(judgement);
}

bool judgement_failed(const struct judgement *judgement)
{
    for (size_t check = 0; check < CHECK_COUNT; check++)
        if (judgement->statuses[check] == STATUS_FAIL)
            return true;
    return false;
}

bool judgement_first_advises(const struct judgement *judgement, const struct finding *finding)
{
    const struct finding *earlier = finding;
    while (finding->advice && earlier > judgement->findings && (--earlier)->check == finding->check)
        if (earlier->advice == finding->advice)
            return false;
    return finding->advice != NULL;
}

const char *check_id(enum check check)
{
    return checks[check].id;
}

const char *check_reason(enum check check)
{
    return checks[check].reason;
}

const char *status_name(enum status status)
{
    static const char *const names[] = {"skipped", "ok", "unknown", "warn", "fail"};
    return names[status];
}
