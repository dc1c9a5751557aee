/* Puts the doctor's questions to the CUDA driver. */
#include "doctor/gather/gather.h"

#include "base/number.h"
#include "cuda/driver.h"
#include "doctor/facts.h"
#include "doctor/parse/scan.h"
#include "engine/peer_policy.h"
#include "gpuferry/route.h"
#include "os/process.h"
#include "peer/probe.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct inquiry {
    FILE *answers;
    struct cuda_driver cuda;
    int gpu_count;
    CUdevice devices[MAX_DRIVER_GPUS];
    char addresses[MAX_DRIVER_GPUS][WORD_BYTES];
    enum peer_policy policy;
    bool policy_given, policy_refused;
    bool *listed;
    bool to_test[MAX_DRIVER_GPUS][MAX_DRIVER_GPUS];
};

OS_PRINTF(2, 3) static void say(FILE *answers, const char *format, ...)
{
    char line[SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *end = strchr(line, '\n'); end; end = strchr(end, '\n'))
        *end = ' ';
    fprintf(answers, "%s\n", line);
    fflush(answers);
}

static const char *spell(CUresult result, int value)
{
    if (result != CUDA_SUCCESS)
        return "?";
    return value ? "yes" : "no";
}

static const char *ask_attribute(const struct cuda_driver *cuda, CUdevice device,
                                 CUdevice_attribute attribute)
{
    int value = 0;
    CUresult result = cuda->cuDeviceGetAttribute(&value, attribute, device);
    return spell(result, value);
}

static gfy_status ask_about_gpu(struct inquiry *inquiry, int gpu)
{
    const struct cuda_driver *cuda = &inquiry->cuda;
    char *address = inquiry->addresses[gpu];
    char name[NAME_BYTES] = "";
    TRY(CUDA_CALL(cuda, cuDeviceGet, &inquiry->devices[gpu], gpu));
    CUdevice device = inquiry->devices[gpu];
    TRY(CUDA_CALL(cuda, cuDeviceGetName, name, (int)sizeof name - 1, device));
    cuda->cuDeviceGetPCIBusId(address, WORD_BYTES - 1, device);
    say(inquiry->answers, "gpu %s %s %s %s %s", address[0] ? address : "?",
        ask_attribute(cuda, device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED),
        ask_attribute(cuda, device, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED),
        ask_attribute(cuda, device, CU_DEVICE_ATTRIBUTE_TCC_DRIVER), name);
    if (strcmp(ask_attribute(cuda, device, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED), "no") == 0)
        say(inquiry->answers, "no-registering");
    return GFY_OK;
}

static gfy_status read_policy(struct inquiry *inquiry)
{
    size_t gpus = (size_t)inquiry->cuda.gpus;
    const char *variable = os_process_variable("GPUFERRY_PEER");
    inquiry->policy_given = variable && slice_trim(slice_of(variable)).length > 0;
    inquiry->listed = calloc(gpus * gpus + 1, sizeof *inquiry->listed);
    if (!inquiry->listed)
        return error_no_memory("the pairs of GPUs");
    inquiry->policy_refused =
        peer_policy_read(&inquiry->cuda, NULL, &inquiry->policy, inquiry->listed) != GFY_OK;
    if (inquiry->policy_refused)
        say(inquiry->answers, "refused %s", gfy_last_error());
    else if (inquiry->policy_given)
        say(inquiry->answers, "policy");
    return GFY_OK;
}

static bool policy_allows(const struct inquiry *inquiry, int a, int b, bool native_atomics)
{
    const struct cuda_driver *cuda = &inquiry->cuda;
    bool listed = inquiry->listed[peer_pair_index(cuda->gpus, a, b)];
    bool is_near =
        peer_link_is_near(cuda, native_atomics, inquiry->addresses[a], inquiry->addresses[b]);
    return !inquiry->policy_refused && peer_policy_allows(inquiry->policy, listed, is_near);
}

static void ask_about_pair(struct inquiry *inquiry, int a, int b)
{
    const struct cuda_driver *cuda = &inquiry->cuda;
    const CUdevice *devices = inquiry->devices;
    int forth = 0;
    int back = 0;
    int atomics = 0;
    CUresult access = cuda->cuDeviceCanAccessPeer(&forth, devices[a], devices[b]);
    if (access == CUDA_SUCCESS)
        access = cuda->cuDeviceCanAccessPeer(&back, devices[b], devices[a]);
    CUresult link = cuda->cuDeviceGetP2PAttribute(
        &atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, devices[a], devices[b]);
    bool allowed = policy_allows(inquiry, a, b, link == CUDA_SUCCESS && atomics);
    inquiry->to_test[a][b] = forth && back && (allowed || !inquiry->policy_given);
    say(inquiry->answers, "pair %d %d %s %s %s", a, b, spell(access, forth && back),
        spell(link, atomics), spell(CUDA_SUCCESS, allowed));
}

/* None of this makes a context, so it takes no GPU memory and disturbs no other program. */
static gfy_status ask_about_gpus(struct inquiry *inquiry)
{
    TRY(cuda_driver_load(&inquiry->cuda));
    if (inquiry->cuda.emulated)
        say(inquiry->answers, "emulated");
    inquiry->gpu_count = (int)size_min((size_t)inquiry->cuda.gpus, MAX_DRIVER_GPUS);
    for (int gpu = 0; gpu < inquiry->gpu_count; gpu++)
        TRY(ask_about_gpu(inquiry, gpu));
    TRY(read_policy(inquiry));
    for (int a = 0; a < inquiry->gpu_count; a++)
        for (int b = a + 1; b < inquiry->gpu_count; b++)
            ask_about_pair(inquiry, a, b);
    say(inquiry->answers, "answered");
    return GFY_OK;
}

/* The library's own test, so that the doctor and the library cannot disagree. */
static gfy_status probe_pair(FILE *answers, gfy_engine **engine, int a, int b)
{
    const gfy_options least = {
        .size = sizeof least, .staging_bytes = MIB, .workers = 1, .peers = "all", .no_kernels = 1};
    gfy_route route = GFY_ROUTE_PEER_STAGED;
    const char *reason = "";
    if (!*engine)
        TRY(gfy_open(&least, engine));
    say(answers, "probe %d %d started", a, b);
    if (gfy_peer_route(*engine, a, b, &route, &reason) != GFY_OK)
        say(answers, "probe %d %d error %s", a, b, gfy_last_error());
    else if (route == GFY_ROUTE_PEER_DIRECT)
        say(answers, "probe %d %d direct", a, b);
    else if (slice_starts(slice_of(reason), PEER_UNTESTED_WORDS))
        say(answers, "probe %d %d error %s", a, b, reason + strlen(PEER_UNTESTED_WORDS));
    else
        say(answers, "probe %d %d staged %s", a, b, reason);
    return GFY_OK;
}

/* The engine is never closed: after a copy that hung, that could wait for ever. */
static gfy_status probe_pairs(const struct inquiry *inquiry)
{
    gfy_engine *engine = NULL;
    say(inquiry->answers, "probing");
    for (int a = 0; a < inquiry->gpu_count; a++)
        for (int b = a + 1; b < inquiry->gpu_count; b++)
            if (inquiry->to_test[a][b])
                TRY(probe_pair(inquiry->answers, &engine, a, b));
    return GFY_OK;
}

void ask_driver(FILE *answers, bool probe)
{
    struct inquiry inquiry = {.answers = answers};
    if (ask_about_gpus(&inquiry) != GFY_OK || (probe && probe_pairs(&inquiry) != GFY_OK))
        say(answers, "failed %s", gfy_last_error());
    free(inquiry.listed);
}
