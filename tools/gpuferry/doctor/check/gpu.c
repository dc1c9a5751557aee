/* The checks of the GPUs themselves: whether there are any, and what they can do. */
#include "doctor/check/checks.h"

#include <string.h>

/* NVIDIA's modules export dma-bufs from Linux 5.12 on. */
#define FIRST_DMA_BUF_KERNEL 512

static const struct advice list_devices = {
    REMEDY_BY_HAND, "On the host itself, lspci -d 10de: lists NVIDIA's devices."};
#define TRY_EMULATED " GPUFERRY_DRIVER=emulated lets you try gpuferry without one."
/* By whether the host is a virtual machine. */
static const struct advice get_gpu[] = {
    [ANSWER_UNKNOWN] = {REMEDY_BY_HAND, "Give this machine an NVIDIA GPU." TRY_EMULATED},
    [ANSWER_NO] = {REMEDY_BY_HAND, "Fit an NVIDIA GPU and connect its power." TRY_EMULATED},
    [ANSWER_YES] = {REMEDY_BY_HAND, "Pass an NVIDIA GPU through to this virtual machine, or rent "
                                    "one that has a GPU." TRY_EMULATED}};
static const struct advice use_plain_cuda = {
    REMEDY_BY_HAND, "That is so under confidential computing (nvidia-smi conf-compute -q). Use "
                    "CUDA's own copies there."};
static const struct advice mend_driver = {
    REMEDY_BY_HAND,
    "nvidia-smi must work first. The kernel's log (sudo dmesg) usually says why it does not."};
static const struct advice install_on_windows = {
    REMEDY_BY_HAND,
    "Install NVIDIA's driver, 527 or later, in Windows. Install no driver inside WSL 2."};
static const struct advice learn_model = {
    REMEDY_BY_HAND, "lspci -d 10de: names the model. GeForce and TITAN models have no RDMA."};
static const struct advice other_model = {
    REMEDY_BY_HAND,
    "For RDMA, use a data-centre or workstation GPU. On this one, frames go through "
    "pinned host memory, which needs no change."};
static const struct advice reclaim_gpu = {
    REMEDY_BY_HAND, "To use it here, remove its vfio-pci override (driverctl, /etc/modprobe.d or "
                    "the boot line) and restart."};

static void note_absence(struct judgement *judgement, const struct facts *facts)
{
    const char *stand_in = facts->driver.emulated ? " The emulated GPU answers in its place." : "";
    if (!facts->devices_listed)
        note(judgement, STATUS_UNKNOWN, NULL, &list_devices,
             "The PCI devices in /sys/bus/pci/devices cannot be listed.%s", stand_in);
    else if (facts->unidentified_count > 0)
        note(judgement, STATUS_UNKNOWN, NULL, &list_devices,
             "No NVIDIA GPU was found, but %zu of the PCI devices cannot be identified.%s",
             facts->unidentified_count, stand_in);
    else
        note(judgement, STATUS_FAIL, NULL, &get_gpu[facts->virtual_machine],
             "None of the %zu PCI devices is an NVIDIA GPU.%s", facts->device_count, stand_in);
}

static void note_gpu(struct judgement *judgement, const struct gpu *gpu)
{
    const struct device *device = gpu->device;
    struct label label = label_of_gpu(gpu);
    enum status lacking = is_target(judgement, device) ? STATUS_FAIL : STATUS_WARN;
    enum answer rdma = gpu_does_rdma(gpu);
    if (device && strcmp(device->driver, "vfio-pci") == 0)
        note(judgement, lacking, device, &reclaim_gpu, "%s is set aside for a virtual machine.",
             label.text);
    else if (rdma == ANSWER_YES)
        note(judgement, STATUS_OK, device, NULL, "%s (%s) can do RDMA.", label.text, gpu->model);
    else if (rdma == ANSWER_NO)
        note(judgement, lacking, device, &other_model, "%s (%s) cannot do RDMA.", label.text,
             gpu->model);
    else
        note(judgement, STATUS_UNKNOWN, device, &learn_model,
             "%s is present, but no driver names its model.", label.text);
}

static void check_under_windows(struct judgement *judgement, const struct facts *facts)
{
    const char *system = facts->system == SYSTEM_WSL ? "WSL 2" : "Windows";
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct gpu *gpu = &facts->gpus[i];
        const char *model = driver_model(facts, gpu);
        note(judgement, STATUS_OK, NULL, NULL, "%s (%s) runs under %s, with the %s driver model.",
             label_of_gpu(gpu).text, gpu->model, system, model ? model : "WDDM or TCC");
    }
    if (facts->gpu_count > 0)
        return;
    if (facts->driver.emulated)
        note(judgement, STATUS_UNKNOWN, NULL, &install_on_windows,
             "The emulated GPU answers in place of the driver of %s.", system);
    else if (facts->driver.state == DRIVER_FAILED)
        note(judgement, STATUS_FAIL, NULL, &install_on_windows, "CUDA does not start under %s: %s.",
             system, facts->driver.problem);
    else
        note(judgement, STATUS_UNKNOWN, NULL, &install_on_windows,
             "Under %s only the CUDA driver can list the GPUs, and it has not.", system);
}

void check_gpu(struct judgement *judgement, const struct facts *facts)
{
    if (facts->driver.forbids_registering)
        note(judgement, STATUS_FAIL, NULL, &use_plain_cuda,
             "The driver forbids registering host memory, which gpuferry stages through.");
    if (facts->system != SYSTEM_LINUX) {
        check_under_windows(judgement, facts);
        return;
    }
    if (facts->gpu_count == 0) {
        note_absence(judgement, facts);
        return;
    }
    if (facts->driver.state == DRIVER_FAILED)
        note(judgement, STATUS_FAIL, NULL, &mend_driver, "CUDA does not start: %s.",
             facts->driver.problem);
    for (size_t i = 0; i < facts->gpu_count; i++)
        note_gpu(judgement, &facts->gpus[i]);
}

static const struct advice meet_dma_buf_needs = {
    REMEDY_BY_HAND, "Export needs NVIDIA's open kernel modules, Linux 5.12 or later, and a "
                    "data-centre or workstation GPU. Without it, frames go through host memory."};
static const struct advice ask_cuda = {
    REMEDY_BY_HAND, "Run the doctor on the host itself once a CUDA program has run there."};

/* Why a GPU cannot export, or NULL if nothing is known against it. */
static const char *dma_buf_obstacle(const struct facts *facts, const struct gpu *gpu)
{
    if (nvidia_is_loaded(facts) == ANSWER_NO)
        return "NVIDIA's module is not loaded";
    if (facts->nvidia.open == ANSWER_NO)
        return "the closed kernel modules are loaded";
    if (facts->kernel.known && facts->kernel.value < FIRST_DMA_BUF_KERNEL)
        return "the kernel is older than 5.12";
    if (gpu_does_rdma(gpu) == ANSWER_NO)
        return "its model has no RDMA";
    return gpu->answers && gpu->answers->dma_buf == ANSWER_NO ? "the driver says so" : NULL;
}

void check_dma_buf(struct judgement *judgement, const struct facts *facts)
{
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct gpu *gpu = &facts->gpus[i];
        struct label label = label_of_gpu(gpu);
        const char *obstacle = dma_buf_obstacle(facts, gpu);
        if (gpu->answers && gpu->answers->dma_buf == ANSWER_YES)
            note(judgement, STATUS_OK, gpu->device, NULL, "%s exports dma-bufs, says the driver.",
                 label.text);
        else if (obstacle)
            note(judgement, STATUS_WARN, gpu->device, &meet_dma_buf_needs,
                 "%s exports no dma-bufs: %s.", label.text, obstacle);
        else if (facts->nvidia.open == ANSWER_YES && facts->kernel.known &&
                 gpu_does_rdma(gpu) == ANSWER_YES)
            note(judgement, STATUS_OK, gpu->device, NULL,
                 "%s has the model, modules and kernel that export needs.", label.text);
        else
            note(judgement, STATUS_UNKNOWN, gpu->device, &ask_cuda,
                 "%s: the driver has not said, and the model, modules or kernel are not known.",
                 label.text);
    }
}
