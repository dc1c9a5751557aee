/* Questions that several checks ask of the facts. */
#include "doctor/check/checks.h"

#include "base/number.h"

#include <stdio.h>
#include <string.h>

struct label label_of_gpu(const struct gpu *gpu)
{
    struct label label;
    const char *address = gpu->device ? gpu->device->address : gpu->answers->address;
    snprintf(label.text, sizeof label.text, "GPU%s%s", address[0] ? " " : "", address);
    return label;
}

struct label label_of_device(const struct device *device)
{
    struct label label;
    const char *role = device_is_bridge(device) ? "Port" : "Card";
    snprintf(label.text, sizeof label.text, "%s %s", device_is_gpu(device) ? "GPU" : role,
             device->address);
    return label;
}

/* The driver's word, or else the model's name: NVIDIA withholds RDMA from its consumer brands. */
enum answer gpu_does_rdma(const struct gpu *gpu)
{
    static const char *const consumer_brands[] = {"GeForce", "TITAN", "CMP "};
    if (gpu->answers && gpu->answers->rdma != ANSWER_UNKNOWN)
        return gpu->answers->rdma;
    for (size_t i = 0; i < COUNT_OF(consumer_brands); i++)
        if (strstr(gpu->model, consumer_brands[i]))
            return ANSWER_NO;
    /* The driver calls a model that it has no name for a "Graphics Device". */
    return gpu->model[0] && !strstr(gpu->model, "Graphics Device") ? ANSWER_YES : ANSWER_UNKNOWN;
}

enum answer nvidia_is_loaded(const struct facts *facts)
{
    bool answered = facts->driver.state == DRIVER_ANSWERED && !facts->driver.emulated;
    return facts->nvidia.announced || answered ? ANSWER_YES : facts->modules.nvidia;
}

bool is_target(const struct judgement *judgement, const struct device *gpu)
{
    for (size_t i = 0; i < judgement->facts->card_count; i++)
        if (judgement->targets[i] && judgement->targets[i]->device == gpu)
            return true;
    return false;
}

/* An RDMA adapter's driver comes with the kernel, and imports dma-bufs. */
bool has_card_to_set_up(const struct facts *facts)
{
    for (size_t i = 0; i < facts->card_count; i++)
        if (!facts->cards[i].guessed || device_card_kind(facts->cards[i].device) != CARD_ADAPTER)
            return true;
    return false;
}

bool has_datadev(const struct facts *facts)
{
    for (size_t i = 0; i < facts->card_count; i++)
        if (device_is_datadev(facts->cards[i].device))
            return true;
    return false;
}

size_t count_usable_gpus(const struct facts *facts)
{
    return facts->driver.state == DRIVER_ANSWERED ? facts->driver.gpu_count : facts->gpu_count;
}

const char *driver_model(const struct facts *facts, const struct gpu *gpu)
{
    if (facts->system == SYSTEM_WSL)
        return "WDDM";
    if (facts->system == SYSTEM_LINUX || !gpu->answers || gpu->answers->tcc == ANSWER_UNKNOWN)
        return NULL;
    return gpu->answers->tcc == ANSWER_YES ? "TCC" : "WDDM";
}
