/* The benchmark's yardstick: tagged messages between two busy threads, as ucx_perftest sends them.
 */
#include "plugin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#define MAX_SLOTS 32

struct side {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    ucp_ep_h endpoint; /* NULL on the side that receives */
    void *const *buffers;
    size_t slots, bytes, count;
    _Atomic int *failure; /* a ucs_status_t that both sides share */
    _Atomic bool finished;
};

static gfy_status open_side(struct side *side)
{
    ucp_config_t *config;
    ucp_params_t parameters = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_worker_params_t worker = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    size_t address_bytes;
    TRY_UCX(ucp_config_read(NULL, NULL, &config), "read its settings");
    ucp_config_modify(config, "NET_DEVICES", "lo");
    ucs_status_t status = ucp_init(&parameters, config, &side->context);
    ucp_config_release(config);
    TRY_UCX(status, "start");
    TRY_UCX(ucp_worker_create(side->context, &worker, &side->worker), "make a worker");
    return guest_check(ucp_worker_get_address(side->worker, &side->address, &address_bytes),
                       "give its address");
}

static gfy_status open_sides(struct side *sender, struct side *receiver)
{
    gfy_status status = open_side(sender);
    if (status != GFY_OK || (status = open_side(receiver)) != GFY_OK)
        return status;
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = receiver->address};
    return guest_check(ucp_ep_create(sender->worker, &parameters, &sender->endpoint), "connect");
}

static void close_side(struct side *side)
{
    if (side->address)
        ucp_worker_release_address(side->worker, side->address);
    if (side->worker)
        ucp_worker_destroy(side->worker);
    if (side->context)
        ucp_cleanup(side->context);
}

static ucs_status_ptr_t post(struct side *side, void *buffer)
{
    ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                      .memory_type = UCS_MEMORY_TYPE_HOST};
    if (side->endpoint)
        return ucp_tag_send_nbx(side->endpoint, buffer, side->bytes, 0, &parameters);
    return ucp_tag_recv_nbx(side->worker, buffer, side->bytes, 0, 0, &parameters);
}

static void finish(struct side *side, ucs_status_ptr_t request)
{
    ucs_status_t status = UCS_PTR_STATUS(request);
    while (status == UCS_INPROGRESS && *side->failure == UCS_OK) {
        ucp_worker_progress(side->worker);
        status = ucp_request_check_status(request);
    }
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    if (UCS_STATUS_IS_ERR(status))
        *side->failure = status;
}

/* Keeps a request under way for each buffer. */
static void run_side(struct side *side)
{
    ucs_status_ptr_t requests[MAX_SLOTS] = {0};
    for (size_t i = 0, slot = 0; i < side->count + side->slots; i++) {
        finish(side, requests[slot]);
        requests[slot] = i < side->count ? post(side, side->buffers[slot]) : NULL;
        slot = slot + 1 < side->slots ? slot + 1 : 0;
    }
}

/* The receiver's last acknowledgement may still need its worker. */
static void *run_receiver(void *argument)
{
    struct side *side = argument;
    run_side(side);
    while (!side->finished)
        ucp_worker_progress(side->worker);
    return NULL;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A first pass over the buffers makes the connection, and is not timed. */
static gfy_status time_sides(struct side *sender, struct side *receiver, double *time_ns)
{
    pthread_t thread;
    size_t count = sender->count;
    receiver->count += receiver->slots;
    if (pthread_create(&thread, NULL, run_receiver, receiver) != 0)
        return guest_check(UCS_ERR_NO_MEMORY, "have a second thread");
    sender->count = sender->slots;
    run_side(sender);
    sender->count = count;
    double start_ns = now_ns();
    run_side(sender);
    *time_ns = now_ns() - start_ns;
    finish(sender, ucp_ep_flush_nbx(sender->endpoint, &(ucp_request_param_t){0}));
    receiver->finished = true;
    pthread_join(thread, NULL);
    return guest_check((ucs_status_t)*sender->failure, "run a plain loop");
}

gfy_status plain_time_loop(void *const *src, void *const *dst, size_t slots, size_t bytes,
                           size_t count, double *time_ns)
{
    if (!slots || slots > MAX_SLOTS)
        return guest_check(UCS_ERR_INVALID_PARAM, "run a plain loop");
    _Atomic int failure = UCS_OK;
    struct side sender = {
        .buffers = src, .slots = slots, .bytes = bytes, .count = count, .failure = &failure};
    struct side receiver = {
        .buffers = dst, .slots = slots, .bytes = bytes, .count = count, .failure = &failure};
    sigset_t mask;
    guest_count_links(1);
    guest_begin(&mask);
    gfy_status status = open_sides(&sender, &receiver);
    guest_end(&mask);
    if (status == GFY_OK)
        status = time_sides(&sender, &receiver, time_ns);
    close_side(&sender);
    close_side(&receiver);
    guest_count_links(-1);
    return status;
}
