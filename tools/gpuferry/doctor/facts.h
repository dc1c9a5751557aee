/* What was seen on a host, before anything is made of it. Zero means "could not be read". */
#ifndef DOCTOR_FACTS_H
#define DOCTOR_FACTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ADDRESS_BYTES 20 /* "0000:03:00.0", with room for a domain of eight digits */
#define WORD_BYTES 32
#define NAME_BYTES 128
#define SENTENCE_BYTES 512

/* Far beyond any real host, and small enough that judging every pair stays quick. */
#define MAX_DEVICES 16384
#define MAX_GPUS 512
#define MAX_CARDS 512
#define MAX_DRIVER_GPUS 64

enum answer {
    ANSWER_UNKNOWN,
    ANSWER_NO,
    ANSWER_YES
};

/* A small number that may be unreadable, where zero is a value like any other. */
struct reading {
    bool known;
    int value;
};

enum iommu_mode {
    IOMMU_UNREADABLE,
    IOMMU_ABSENT, /* the device is in no group */
    IOMMU_IDENTITY,
    IOMMU_TRANSLATING,
    IOMMU_TAKEN /* blocked, or handed to a virtual machine or a user-space driver */
};

enum acs_state {
    ACS_UNREADABLE,
    ACS_NEEDS_ROOT,
    ACS_DAMAGED, /* cut short, or a capability list that loops or strays */
    ACS_ABSENT,
    ACS_PRESENT
};

/* P2P Request Redirect, Completion Redirect and Egress Control, in the ACS control register. */
#define ACS_REDIRECT_BITS 0x2cU

struct acs {
    enum acs_state state;
    unsigned control;
};

struct link {
    unsigned speed_mts, best_speed_mts; /* megatransfers a second */
    unsigned lanes, best_lanes;
};

struct device {
    char address[ADDRESS_BYTES];
    bool identified; /* the next three were read */
    unsigned vendor, product, class_code;
    bool virtual_function;
    char name[NAME_BYTES]; /* from pci.ids: the vendor's, and the product's if it is listed */

    bool placed;           /* the next three are known, for its ancestors too */
    char root[WORD_BYTES]; /* its host bridge, such as "pci0000:00" */
    const struct device *parent;
    unsigned depth; /* ancestors */

    char driver[WORD_BYTES];
    struct reading node; /* -1 where the firmware does not say */
    struct reading socket;
    enum iommu_mode iommu;
    char iommu_type[WORD_BYTES];
    struct link link;
    struct acs acs; /* bridges only */
};

enum bar_state {
    BAR_UNREADABLE,
    BAR_UNASSIGNED,
    BAR_ASSIGNED
};

struct bar {
    enum bar_state state;
    uint64_t bytes;
};

/* One GPU as the CUDA driver describes it. */
struct driver_gpu {
    char address[ADDRESS_BYTES];
    char name[NAME_BYTES];
    enum answer rdma, dma_buf;
    enum answer tcc; /* Windows' driver model for GPUs that drive no display */
};

enum probe_result {
    PROBE_NOT_RUN,
    PROBE_UNFINISHED,
    PROBE_DIRECT,
    PROBE_STAGED,
    PROBE_ERROR
};

struct driver_pair {
    enum answer offered; /* both ways */
    enum answer nvlink;
    enum answer allowed; /* by GPUFERRY_PEER, or by its default */
    enum probe_result probe;
    char reason[SENTENCE_BYTES / 2];
};

enum driver_state {
    DRIVER_NOT_ASKED,
    DRIVER_INCOMPLETE, /* the answers break off, for no known reason */
    DRIVER_FAILED,
    DRIVER_ANSWERED
};

struct driver_answers {
    enum driver_state state;
    char problem[SENTENCE_BYTES];
    bool emulated;
    bool probed;
    bool forbids_registering;
    bool policy_given;                   /* GPUFERRY_PEER is set */
    char policy_problem[SENTENCE_BYTES]; /* why the library refuses its value */
    size_t gpu_count;
    struct driver_gpu gpus[MAX_DRIVER_GPUS];
    struct driver_pair pairs[MAX_DRIVER_GPUS][MAX_DRIVER_GPUS]; /* the lower number first */
};

struct gpu {
    const struct device *device; /* NULL if only the driver knows of it */
    const struct driver_gpu *answers;
    char model[NAME_BYTES];
    struct bar bar1;
};

/* What SLAC's driver says of one card. */
struct datadev_status {
    bool found;
    char address[ADDRESS_BYTES];
    struct reading interface_version;
    enum answer built_for_gpu;
    enum answer gpu_enabled;
    struct reading core_version;
};

enum card_kind {
    CARD_OTHER,
    CARD_DATADEV,
    CARD_GRABBER,
    CARD_FPGA,
    CARD_ADAPTER /* a network adapter with RDMA */
};

struct card {
    const struct device *device;
    bool guessed; /* only its kind suggests that it is meant to write to a GPU */
    struct datadev_status datadev;
};

struct nvidia_module {
    bool announced; /* it has a folder in /proc, whether or not that can be read */
    char version[WORD_BYTES];
    int branch; /* the version's first number */
    enum answer open;
    struct reading stream_operations, unsupported_gpus;
};

struct modules {
    enum answer nouveau, nvidia, datadev; /* loaded */
    struct reading outside_uses;          /* of NVIDIA's modules, other than by other modules */
    bool drives_display;
};

struct header_search {
    enum answer found;     /* for the running version */
    char path[NAME_BYTES]; /* that one, or else any other version's */
};

/* Programs that keep NVIDIA's modules loaded. */
struct service {
    const char *process; /* as the kernel shortens it */
    const char *name;
    const char *unit; /* NULL if it is not a service */
};

#define SERVICE_COUNT 7
extern const struct service services[SERVICE_COUNT];

#define MAX_WORKER_NODES 64

/* The copying threads that the GPUs of one NUMA node would get. */
struct worker_plan {
    int node; /* -1 if the firmware does not say */
    unsigned count;
    char cpus[NAME_BYTES];
};

#define MAX_PRODUCERS 32

struct plugin {
    enum answer loads;
    char problem[SENTENCE_BYTES]; /* with the line that installs what is missing */
};

/* What the library would find in the doctor's own process and environment. */
struct software {
    char worker_problem[SENTENCE_BYTES]; /* why the library refuses a variable */
    char cpus_from[WORD_BYTES];
    unsigned quota; /* in whole cores; 0 if there is none */
    bool one_core;
    size_t plan_count;
    struct worker_plan plans[MAX_WORKER_NODES];

    struct plugin ucx, aravis;
    char ucx_version[WORD_BYTES];
    enum answer ucx_has_cuda, ucx_has_rdma;
    bool has_producer_path;
    size_t producer_count;
    char producers[MAX_PRODUCERS][NAME_BYTES]; /* the names of their files */
};

enum system {
    SYSTEM_LINUX,
    SYSTEM_WSL,
    SYSTEM_WINDOWS
};

struct facts {
    enum system system;
    bool from_snapshot;

    bool devices_listed;
    size_t device_count, gpu_count, card_count;
    size_t unidentified_count;
    struct device *devices; /* in order of address */
    struct gpu gpus[MAX_GPUS];
    struct card cards[MAX_CARDS];

    enum answer virtual_machine;
    enum answer x86;
    enum answer several_nodes;
    char distribution[WORD_BYTES];
    struct reading kernel;             /* 100 * major + minor */
    char boot_options[SENTENCE_BYTES]; /* those on the IOMMU and nouveau */

    struct nvidia_module nvidia;
    struct modules modules;
    struct header_search header;
    bool running[SERVICE_COUNT], enabled[SERVICE_COUNT];

    struct driver_answers driver;
    struct software software;
};

void facts_free(struct facts *facts);
/* NULL if there is none. The address is in the kernel's form. */
struct device *facts_find_device(const struct facts *facts, const char *address);
/* Joins the driver's GPUs with those on the bus. */
void facts_adopt_driver_gpus(struct facts *facts);

/* Whether the GPUs sit beside NVIDIA's Grace CPU, or the one of a GB10. */
bool facts_show_grace(const struct facts *facts);

/* cards.c: what a device's ids say that it is. */
enum card_kind device_card_kind(const struct device *device);
/* Such as "frame grabber". */
const char *card_kind_name(enum card_kind kind);

bool device_is_gpu(const struct device *device);
bool device_is_datadev(const struct device *device);
/* Its identity cannot be read, and what can does not rule it out. */
bool device_may_be_datadev(const struct device *device);
bool device_is_bridge(const struct device *device);

#endif
