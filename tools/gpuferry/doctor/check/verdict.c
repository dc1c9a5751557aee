/* Sums the findings up in a verdict for each capability. */
#include "doctor/check/checks.h"
#include "doctor/check/path.h"

#include <string.h>

#define BIT(check) (1U << (check))

#define PINNED_ROUTE                                                                               \
    "Frames take the pinned route: the card writes into pinned host memory, and the GPU's copy "   \
    "engine takes them from there."

#define REFUSED_POLICY "No engine opens until GPUFERRY_PEER is corrected."

static struct verdict *add(struct judgement *judgement, enum capability capability)
{
    struct verdict *verdict = &judgement->verdicts[judgement->verdict_count++];
    verdict->capability = capability;
    return verdict;
}

static void conclude(struct verdict *verdict, enum outcome outcome, unsigned causes,
                     const char *detail)
{
    verdict->outcome = outcome;
    verdict->causes = causes;
    verdict->detail = detail;
}

/* Those of the checks that have this status. */
static unsigned having(const struct judgement *judgement, unsigned checks, enum status status)
{
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (judgement->statuses[check] != status)
            checks &= ~BIT(check);
    return checks;
}

static bool has_finding(const struct judgement *judgement, enum check check, enum status status)
{
    for (size_t i = 0; i < judgement->finding_count; i++)
        if (judgement->findings[i].check == check && judgement->findings[i].status == status)
            return true;
    return false;
}

static bool slows_a_gpu(const struct judgement *judgement)
{
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *finding = &judgement->findings[i];
        if (finding->check == CHECK_LINK && finding->status == STATUS_WARN &&
            (device_is_gpu(finding->subject) || device_is_bridge(finding->subject)))
            return true;
    }
    return false;
}

static bool has_wddm(const struct facts *facts)
{
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const char *model = driver_model(facts, &facts->gpus[i]);
        if (model && strcmp(model, "WDDM") == 0)
            return true;
    }
    return false;
}

static void judge_copies(const struct judgement *judgement, struct verdict *verdict)
{
    const struct facts *facts = judgement->facts;
    bool answered = facts->driver.state == DRIVER_ANSWERED && !facts->driver.emulated;
    bool too_old = facts->nvidia.branch > 0 && facts->nvidia.branch < OLDEST_DRIVER_BRANCH;
    bool no_module = facts->system == SYSTEM_LINUX && nvidia_is_loaded(facts) == ANSWER_NO;
    unsigned failed = having(
        judgement, BIT(CHECK_GPU) | BIT(CHECK_OPEN_MODULES) | BIT(CHECK_NOUVEAU), STATUS_FAIL);
    if (facts->driver.policy_problem[0])
        conclude(verdict, OUTCOME_NO, BIT(CHECK_PEER), REFUSED_POLICY);
    else if (facts->software.worker_problem[0])
        conclude(verdict, OUTCOME_NO, BIT(CHECK_WORKERS),
                 "No engine opens until a variable is corrected.");
    else if (facts->driver.forbids_registering)
        conclude(verdict, OUTCOME_NO, BIT(CHECK_GPU),
                 "No engine opens where host memory cannot be registered.");
    else if (answered && facts->software.one_core)
        conclude(verdict, OUTCOME_LIMITED, BIT(CHECK_WORKERS),
                 "CUDA works, but one core stages no faster than the driver does.");
    else if (answered && slows_a_gpu(judgement))
        conclude(verdict, OUTCOME_LIMITED, BIT(CHECK_LINK),
                 "CUDA works, over a link that is slower than it could be.");
    else if (answered && has_wddm(facts))
        conclude(
            verdict, OUTCOME_YES, 0,
            "CUDA works. Under WDDM, pageable memory takes the callback route: it is staged "
            "through pinned memory, which Windows rations, and host functions keep the order.");
    else if (answered && facts->system != SYSTEM_LINUX)
        conclude(verdict, OUTCOME_YES, 0,
                 "CUDA works. Pageable memory is staged through pinned memory, which Windows "
                 "rations.");
    else if (answered)
        conclude(verdict, OUTCOME_YES, 0, "CUDA works, which is all that they need.");
    else if (failed && (facts->gpu_count == 0 || facts->driver.state == DRIVER_FAILED || too_old ||
                        no_module))
        conclude(verdict, OUTCOME_NO, failed, "There is no GPU that CUDA can use.");
    else if (facts->gpu_count == 0)
        conclude(verdict, OUTCOME_UNKNOWN, BIT(CHECK_GPU), "There may be no GPU.");
    else
        conclude(verdict, OUTCOME_UNKNOWN, 0,
                 "They need only CUDA, which has not been started here. gpuferry bench --quick "
                 "tries them.");
}

static bool a_test_never_ended(const struct driver_answers *driver)
{
    for (size_t a = 0; a < driver->gpu_count; a++)
        for (size_t b = a + 1; b < driver->gpu_count; b++)
            if (driver->pairs[a][b].probe == PROBE_UNFINISHED)
                return true;
    return false;
}

static void judge_peers(const struct judgement *judgement, struct verdict *verdict)
{
    enum status status = judgement->statuses[CHECK_PEER];
    if (status == STATUS_SKIPPED)
        conclude(verdict, OUTCOME_NOT_APPLICABLE, 0, "They take two GPUs.");
    else if (judgement->facts->driver.policy_problem[0])
        conclude(verdict, OUTCOME_NO, BIT(CHECK_PEER), REFUSED_POLICY);
    else if (a_test_never_ended(&judgement->facts->driver))
        conclude(verdict, OUTCOME_NO, BIT(CHECK_PEER),
                 "A direct path crashed or hung its test. With that pair left out of "
                 "GPUFERRY_PEER, they work, staged through pinned memory.");
    else if (status == STATUS_OK)
        conclude(verdict, OUTCOME_YES, 0, "Every pair passed its test, and copies directly.");
    else if (has_finding(judgement, CHECK_PEER, STATUS_OK))
        conclude(verdict, OUTCOME_LIMITED, BIT(CHECK_PEER),
                 "Some pairs copy directly, and the rest are staged through pinned memory.");
    else if (has_finding(judgement, CHECK_PEER, STATUS_UNKNOWN))
        conclude(verdict, OUTCOME_UNKNOWN, BIT(CHECK_PEER),
                 "They are direct where a pair passes its test, and otherwise staged.");
    else
        conclude(verdict, OUTCOME_NO, BIT(CHECK_PEER),
                 "None is direct. They work all the same, staged through pinned memory.");
}

static bool concerns(const struct finding *finding, const struct verdict *verdict,
                     const struct device *const *hops, size_t hop_count)
{
    for (size_t i = 0; i < hop_count; i++)
        if (finding->subject == hops[i])
            return true;
    return !finding->subject || finding->subject == verdict->card ||
           finding->subject == verdict->gpu;
}

static const char *promise_rdma(const struct facts *facts, const struct device *card)
{
    if (facts->virtual_machine == ANSWER_YES)
        return "Nothing seen forbids it, but a hypervisor hides the real PCIe tree. Check the "
               "first frames.";
    if (device_card_kind(card) == CARD_ADAPTER)
        return "The host allows it, through dma-bufs or NVIDIA's nvidia-peermem module.";
    if (device_is_datadev(card))
        return "The card can write straight into GPU memory.";
    return "The host allows it, if the card's driver can pin GPU memory or import a dma-buf.";
}

static void judge_rdma_from_card(const struct judgement *judgement, struct verdict *verdict)
{
    /* Without these there is no RDMA. The others only slow it or bound it. */
    const unsigned vital = BIT(CHECK_GPU) | BIT(CHECK_OPEN_MODULES) | BIT(CHECK_IOMMU) |
                           BIT(CHECK_TOPOLOGY) | BIT(CHECK_DATADEV);
    const unsigned relevant = vital | BIT(CHECK_P2P_HEADER) | BIT(CHECK_MODULE_OPTIONS) |
                              BIT(CHECK_NOUVEAU) | BIT(CHECK_ACS) | BIT(CHECK_LINK) |
                              BIT(CHECK_BAR1);
    const struct device *hops[MAX_HOPS];
    size_t hop_count = path_hops(verdict->card, verdict->gpu, hops);
    unsigned checks[STATUS_FAIL + 1] = {0};
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *finding = &judgement->findings[i];
        if (concerns(finding, verdict, hops, hop_count))
            checks[finding->forbids_rdma ? STATUS_FAIL : finding->status] |=
                BIT(finding->check) & relevant;
    }
    const char *promise = promise_rdma(judgement->facts, verdict->card);
    if (checks[STATUS_FAIL] && judgement->verdicts[0].outcome == OUTCOME_NO)
        conclude(verdict, OUTCOME_NO, checks[STATUS_FAIL], "Frames can reach only host memory.");
    else if (checks[STATUS_FAIL])
        conclude(verdict, OUTCOME_NO, checks[STATUS_FAIL],
                 device_card_kind(verdict->card) == CARD_ADAPTER
                     ? "Its data goes through host memory."
                     : PINNED_ROUTE);
    else if (checks[STATUS_UNKNOWN] & vital)
        conclude(verdict, OUTCOME_UNKNOWN, checks[STATUS_UNKNOWN] | checks[STATUS_WARN],
                 "Something that it depends on cannot be read.");
    else
        conclude(verdict, checks[STATUS_WARN] ? OUTCOME_LIMITED : OUTCOME_YES,
                 checks[STATUS_UNKNOWN] | checks[STATUS_WARN], promise);
}

static void judge_rdma(struct judgement *judgement)
{
    const struct facts *facts = judgement->facts;
    if (facts->system != SYSTEM_LINUX) {
        conclude(add(judgement, CAPABILITY_RDMA), OUTCOME_NO, 0,
                 "RDMA is not available on Windows or WSL 2, which have no public interface for "
                 "it. " PINNED_ROUTE);
        return;
    }
    if (facts->card_count == 0 && judgement->statuses[CHECK_DATADEV] == STATUS_UNKNOWN)
        conclude(add(judgement, CAPABILITY_RDMA), OUTCOME_UNKNOWN, BIT(CHECK_DATADEV),
                 "There may be no card.");
    else if (facts->card_count == 0)
        conclude(add(judgement, CAPABILITY_RDMA), OUTCOME_NOT_APPLICABLE, 0,
                 "No card was found. --card ADDRESS judges any PCI device as one.");
    for (size_t i = 0; i < facts->card_count; i++) {
        struct verdict *verdict = add(judgement, CAPABILITY_RDMA);
        verdict->card = facts->cards[i].device;
        verdict->gpu = judgement->targets[i] ? judgement->targets[i]->device : NULL;
        judge_rdma_from_card(judgement, verdict);
    }
}

static void judge_dma_buf(const struct judgement *judgement, struct verdict *verdict)
{
    enum status status = judgement->statuses[CHECK_DMA_BUF];
    if (judgement->facts->system != SYSTEM_LINUX)
        conclude(verdict, OUTCOME_NO, 0, "Only NVIDIA's Linux driver exports them.");
    else if (judgement->verdicts[0].outcome == OUTCOME_NO)
        conclude(verdict, OUTCOME_NO, judgement->verdicts[0].causes,
                 "There is no GPU that gpuferry can use.");
    else if (status == STATUS_OK)
        conclude(verdict, OUTCOME_YES, 0,
                 "GPU memory can be exported. Whether a card's writes arrive is a matter of RDMA.");
    else if (has_finding(judgement, CHECK_DMA_BUF, STATUS_OK))
        conclude(verdict, OUTCOME_LIMITED, BIT(CHECK_DMA_BUF), "Some of the GPUs can export.");
    else if (has_finding(judgement, CHECK_DMA_BUF, STATUS_UNKNOWN))
        conclude(verdict, OUTCOME_UNKNOWN, BIT(CHECK_DMA_BUF), "The driver has not said.");
    else
        conclude(verdict, OUTCOME_NO, BIT(CHECK_DMA_BUF), "GPU memory cannot be exported.");
}

void reach_verdicts(struct judgement *judgement)
{
    /* First, since the others lean on it. */
    judge_copies(judgement, add(judgement, CAPABILITY_FAST_COPIES));
    judge_peers(judgement, add(judgement, CAPABILITY_PEER_COPIES));
    judge_rdma(judgement);
    judge_dma_buf(judgement, add(judgement, CAPABILITY_DMA_BUF));
}

const char *capability_name(enum capability capability)
{
    static const char *const names[] = {"fast-copies", "peer-copies", "rdma", "dma-buf"};
    return names[capability];
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"n/a", "yes", "limited", "unknown", "no"};
    return names[outcome];
}
