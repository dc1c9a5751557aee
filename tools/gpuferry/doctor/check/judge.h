/* What the facts mean: findings, grouped into checks, and a verdict for each capability. Judging
 * reads nothing but the facts. */
#ifndef DOCTOR_CHECK_JUDGE_H
#define DOCTOR_CHECK_JUDGE_H

#include "base/error.h"
#include "doctor/facts.h"

/* A check has the last, in this order, of its findings' statuses. */
enum status {
    STATUS_SKIPPED,
    STATUS_OK,
    STATUS_UNKNOWN,
    STATUS_WARN,
    STATUS_FAIL
};

enum check {
    CHECK_GPU,
    CHECK_OPEN_MODULES,
    CHECK_P2P_HEADER,
    CHECK_MODULE_OPTIONS,
    CHECK_NOUVEAU,
    CHECK_MODULE_USERS,
    CHECK_IOMMU,
    CHECK_ACS,
    CHECK_TOPOLOGY,
    CHECK_LINK,
    CHECK_BAR1,
    CHECK_NUMA,
    CHECK_DATADEV,
    CHECK_DMA_BUF,
    CHECK_PEER,
    CHECK_WORKERS,
    CHECK_UCX,
    CHECK_GENTL,
    CHECK_COUNT
};

/* The fixes that a script can make, in the order in which it makes them. */
enum remedy {
    REMEDY_BY_HAND,
    REMEDY_STOP_USERS,
    REMEDY_OPEN_MODULES,
    REMEDY_MODULE_SOURCES,
    REMEDY_MODULE_OPTIONS,
    REMEDY_BLOCK_NOUVEAU,
    REMEDY_IOMMU_PASSTHROUGH,
    REMEDY_CLEAR_ACS,
    REMEDY_COUNT
};

#define SLAC_GUIDE                                                                                 \
    "SLAC's guide (data_dev/driver/README.md in https://github.com/slaclab/aes-stream-drivers)"

struct advice {
    enum remedy remedy;
    const char *fix; /* our own words, never the host's */
};

struct finding {
    enum check check;
    enum status status;
    const struct device *subject; /* NULL if it is about the whole host */
    const struct advice *advice;  /* NULL if there is nothing to do */
    bool forbids_rdma; /* it would be a failure, but nobody has said that its card is in use */
    char seen[SENTENCE_BYTES + NAME_BYTES];
};

enum capability {
    CAPABILITY_FAST_COPIES,
    CAPABILITY_PEER_COPIES,
    CAPABILITY_RDMA,
    CAPABILITY_DMA_BUF
};

enum outcome {
    OUTCOME_NOT_APPLICABLE,
    OUTCOME_YES,
    OUTCOME_LIMITED,
    OUTCOME_UNKNOWN,
    OUTCOME_NO
};

struct verdict {
    enum capability capability;
    enum outcome outcome;
    const struct device *card, *gpu; /* for RDMA; either may be NULL */
    unsigned causes;                 /* a bit for each check that explains the outcome */
    const char *detail;
};

struct judgement {
    const struct facts *facts;
    /* For each card, the GPU that suits it best, or NULL. Its path is the one that is judged. */
    const struct gpu *targets[MAX_CARDS];

    struct finding *findings; /* in the order of their checks */
    size_t finding_count, finding_room;
    bool out_of_memory;
    enum check current;
    enum status statuses[CHECK_COUNT];

    struct verdict verdicts[MAX_CARDS + 3];
    size_t verdict_count;
};

/* The judgement points into the facts. On success, the caller frees it. */
gfy_status judge(const struct facts *facts, struct judgement **judgement);
void judgement_free(struct judgement *judgement);
bool judgement_failed(const struct judgement *judgement);
/* Whether this is the first finding of its check to give that advice, and it has any. */
bool judgement_first_advises(const struct judgement *judgement, const struct finding *finding);

const char *check_id(enum check check);
/* Why it matters. */
const char *check_reason(enum check check);
const char *status_name(enum status status);
const char *capability_name(enum capability capability);
const char *outcome_name(enum outcome outcome);
/* "WDDM" or "TCC". NULL on Linux, which has none, and where the driver did not say. */
const char *driver_model(const struct facts *facts, const struct gpu *gpu);

#endif
