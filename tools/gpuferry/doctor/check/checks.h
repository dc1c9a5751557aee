/* The checks, and what they share. */
#ifndef DOCTOR_CHECK_CHECKS_H
#define DOCTOR_CHECK_CHECKS_H

#include "doctor/check/judge.h"

/* The first with CUDA 12.0. */
#define OLDEST_DRIVER_BRANCH 525

/* Each notes at least one finding. */
typedef void check_function(struct judgement *judgement, const struct facts *facts);

check_function check_gpu, check_dma_buf; /* gpu.c */
check_function check_open_modules, check_p2p_header, check_module_options, check_nouveau,
    check_module_users;                                /* modules.c */
check_function check_iommu, check_acs, check_topology; /* paths.c */
check_function check_link, check_bar1, check_numa;     /* slots.c */
check_function check_datadev;                          /* datadev.c */
check_function check_peer;                             /* peer.c */
check_function check_workers, check_ucx, check_gentl;  /* software.c */

/* Adds a finding to the check that is running. */
void note(struct judgement *judgement, enum status status, const struct device *subject,
          const struct advice *advice, const char *format, ...) OS_PRINTF(5, 6);

/* verdict.c */
void reach_verdicts(struct judgement *judgement);

/* "GPU 0000:01:00.0" or "Card 0000:02:00.0", by value so that it can be an argument of printf. */
struct label {
    char text[ADDRESS_BYTES + 8];
};
struct label label_of_gpu(const struct gpu *gpu);
struct label label_of_device(const struct device *device);

enum answer gpu_does_rdma(const struct gpu *gpu);
enum answer nvidia_is_loaded(const struct facts *facts);
/* Whether some card's data would go to this GPU. */
bool is_target(const struct judgement *judgement, const struct device *gpu);
/* Whether there is a card whose driver may have to be built against NVIDIA's. */
bool has_card_to_set_up(const struct facts *facts);
bool has_datadev(const struct facts *facts);
/* Those that CUDA offers, or where it has not said, those on the bus. */
size_t count_usable_gpus(const struct facts *facts);

#endif
