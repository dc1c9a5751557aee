/* A link: a UCX context, worker and endpoint of its own, which carry active messages. */
#include "plugin.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MESSAGE_ID 0
/* Each end sends one empty message with this id. An endpoint has its final transports by the time
 * that the other's arrives. A flush would tell the same, but UCX crashes if it is cut short. */
#define HANDSHAKE_ID 1
/* A forced close needs no peer, so this only guards against a fault in UCX. */
#define CLOSE_TIMEOUT_S 2

struct ucx_memory {
    ucp_mem_h handle;
    ucs_memory_type_t type;
    struct ucx_memory *next;
};

struct ucx_link {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_listener_h listener;
    ucp_ep_h endpoint;
    struct ucx_transfer handshake;
    bool greeted;
    /* The rendezvous under way, where only one may be, and those that wait behind it. */
    struct ucx_transfer *fetching, *waiting;
    bool fetches_singly;
    struct ucx_memory *memories;
    struct ucx_handler handler;
    uint64_t token;
    struct ucx_description description;
    ucs_status_t failure;
    bool closing;
};

/* UCX keeps one of these beside each request. */
struct request {
    struct ucx_link *link;
};

static void note(struct ucx_link *link, ucs_status_t status)
{
    if (link->failure == UCS_OK)
        link->failure = status;
}

static void on_sent(void *request, ucs_status_t status, void *transfer)
{
    struct ucx_link *link = ((struct request *)request)->link;
    note(link, status);
    if (status == UCS_OK && !link->closing)
        ((struct ucx_transfer *)transfer)->done = true;
    ucp_request_free(request);
}

static void on_fetched(void *request, ucs_status_t status, size_t bytes, void *transfer)
{
    (void)bytes;
    on_sent(request, status, transfer);
}

static void on_failed(void *link, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    note(link, status);
}

/* Naming the memory's type spares UCX a question to the GPU's driver. */
static ucp_request_param_t parameters_of(struct ucx_transfer *transfer)
{
    ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                      UCP_OP_ATTR_FIELD_USER_DATA |
                                                      UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                      .user_data = transfer,
                                      .memory_type = UCS_MEMORY_TYPE_HOST};
    if (transfer->memory && transfer->bytes) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        parameters.memh = transfer->memory->handle;
        parameters.memory_type = transfer->memory->type;
    }
    return parameters;
}

/* A request's callback runs only after the call that made the request has returned. */
static void follow(struct ucx_link *link, struct ucx_transfer *transfer, ucs_status_ptr_t result)
{
    if (UCS_PTR_IS_PTR(result))
        ((struct request *)result)->link = link;
    else if (result)
        note(link, UCS_PTR_STATUS(result));
    else
        transfer->done = true;
}

static void send_as(struct ucx_link *link, unsigned id, const void *header, size_t header_bytes,
                    struct ucx_transfer *transfer)
{
    ucp_request_param_t parameters = parameters_of(transfer);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = transfer->rendezvous ? UCP_AM_SEND_FLAG_RNDV : UCP_AM_SEND_FLAG_EAGER;
    parameters.cb.send = on_sent;
    transfer->done = false;
    if (link->failure == UCS_OK)
        follow(link, transfer,
               ucp_am_send_nbx(link->endpoint, id, header, header_bytes, transfer->address,
                               transfer->bytes, &parameters));
}

static void send_message(struct ucx_link *link, const void *header, size_t header_bytes,
                         struct ucx_transfer *transfer)
{
    send_as(link, MESSAGE_ID, header, header_bytes, transfer);
}

/* Over TCP the request for a second payload may reach the sender just before the acknowledgement of
 * the first. If we die then, a UCX that was built with assertions, as Debian's is, aborts the
 * sender. */
static void fetch_what_waits(struct ucx_link *link)
{
    while (link->waiting && link->failure == UCS_OK &&
           !(link->fetches_singly && link->fetching && !link->fetching->done)) {
        struct ucx_transfer *transfer = link->fetching = link->waiting;
        ucp_request_param_t parameters = parameters_of(transfer);
        parameters.cb.recv_am = on_fetched;
        link->waiting = transfer->next;
        follow(link, transfer,
               ucp_am_recv_data_nbx(link->worker, transfer->offer, transfer->address,
                                    transfer->bytes, &parameters));
    }
    if (link->fetching && link->fetching->done)
        link->fetching = NULL;
}

static ucs_status_t on_handshake(void *link, const void *header, size_t header_bytes, void *data,
                                 size_t bytes, const ucp_am_recv_param_t *message)
{
    (void)header, (void)header_bytes, (void)data, (void)bytes, (void)message;
    ((struct ucx_link *)link)->greeted = true;
    return UCS_OK;
}

static ucs_status_t on_message(void *context, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *message)
{
    struct ucx_link *link = context;
    bool rendezvous = message->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
    struct ucx_transfer *transfer =
        link->closing
            ? NULL
            : link->handler.arrived(link->handler.context, header, header_bytes, bytes, rendezvous);
    if (!transfer)
        return UCS_OK;
    if (!rendezvous) {
        memcpy(transfer->address, data, bytes);
        transfer->done = true;
        return UCS_OK;
    }
    struct ucx_transfer **last = &link->waiting;
    while (*last)
        last = &(*last)->next;
    *last = transfer;
    transfer->offer = data;
    transfer->next = NULL;
    return UCS_INPROGRESS;
}

static gfy_status open_context(struct ucx_link *link, const struct ucx_settings *settings)
{
    ucp_config_t *config;
    ucp_params_t parameters = {.field_mask =
                                   UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE,
                               .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP,
                               .request_size = sizeof(struct request)};
    TRY_UCX(ucp_config_read(NULL, NULL, &config), "read its settings");
    config_apply(config, settings);
    ucs_status_t status = ucp_init(&parameters, config, &link->context);
    ucp_config_release(config);
    TRY_UCX(status, "start");
    ucp_context_attr_t attributes = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    TRY_UCX(ucp_context_query(link->context, &attributes), "describe itself");
    link->description.knows_cuda = attributes.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA);
    return GFY_OK;
}

static ucs_status_t handle(struct ucx_link *link, unsigned id, ucp_am_recv_callback_t callback)
{
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                      UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
        .id = id,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = callback,
        .arg = link};
    return ucp_worker_set_am_recv_handler(link->worker, &handler);
}

static gfy_status open_worker(struct ucx_link *link)
{
    ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE |
                                                    UCP_WORKER_PARAM_FIELD_CLIENT_ID,
                                      .thread_mode = UCS_THREAD_MODE_SERIALIZED,
                                      .client_id = link->token};
    TRY_UCX(ucp_worker_create(link->context, &parameters, &link->worker), "make a worker");
    TRY_UCX(handle(link, MESSAGE_ID, on_message), "take messages");
    TRY_UCX(handle(link, HANDSHAKE_ID, on_handshake), "take messages");
    return guest_check(ucp_worker_get_efd(link->worker, &link->description.descriptor),
                       "wait for messages");
}

static gfy_status open_link(const struct ucx_settings *settings, struct ucx_link **opened)
{
    struct ucx_link *link = *opened = calloc(1, sizeof *link);
    if (!link)
        return guest_check(UCS_ERR_NO_MEMORY, "start");
    link->handler = settings->handler;
    link->token = settings->token;
    sigset_t mask;
    guest_count_links(1);
    guest_begin(&mask);
    gfy_status status = open_context(link, settings);
    if (status == GFY_OK)
        status = open_worker(link);
    guest_end(&mask);
    return status;
}

static void add_transport(struct ucx_description *description, const char *name)
{
    static const char *const rdma_prefixes[] = {"rc_", "dc_", "ud_", "srd"};
    char *list = description->transports;
    size_t used = strlen(list);
    if (!strstr(list, name))
        snprintf(list + used, sizeof description->transports - used, "%s%s", used ? ", " : "",
                 name);
    for (size_t i = 0; i < sizeof rdma_prefixes / sizeof *rdma_prefixes; i++)
        description->over_rdma |= strncmp(name, rdma_prefixes[i], 3) == 0;
}

/* UCX 1.13 names an endpoint's transports only in print, as in
 * "lane[0]:  2:posix/memory.0 md[2]  -> md[2]/posix/sysdev[255] am am_bw#0". */
static void name_transports(struct ucx_link *link)
{
    char *text = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream)
        return;
    ucp_ep_print_info(link->endpoint, stream);
    fclose(stream);
    for (const char *lane = text; lane && (lane = strstr(lane, "lane[")); lane++) {
        char name[32];
        char uses[256];
        /* A lane that only watches the peer carries no frames. */
        if (sscanf(lane, "lane[%*[0-9]]: %*[0-9]:%31[^/]%255[^\n]", name, uses) == 2 &&
            (strstr(uses, " am") || strstr(uses, " rma_bw")))
            add_transport(&link->description, name);
    }
    free(text);
}

/* Only an endpoint made by way of a listener both survives its peer's death and lets TCP write
 * straight into a slot. */
static ucs_status_t make_endpoint(struct ucx_link *link, ucp_ep_params_t parameters)
{
    parameters.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    parameters.err_handler = (ucp_err_handler_t){on_failed, link};
    ucs_status_t status = ucp_ep_create(link->worker, &parameters, &link->endpoint);
    if (status == UCS_OK)
        send_as(link, HANDSHAKE_ID, NULL, 0, &link->handshake);
    return status;
}

static void on_caller(ucp_conn_request_h request, void *context)
{
    struct ucx_link *link = context;
    ucp_conn_request_attr_t caller = {.field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID};
    if (link->endpoint || ucp_conn_request_query(request, &caller) != UCS_OK ||
        caller.client_id != link->token)
        ucp_listener_reject(link->listener, request);
    else
        note(link,
             make_endpoint(link, (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                                   .conn_request = request}));
}

static ucs_sock_addr_t address_of(const struct sockaddr *address)
{
    return (ucs_sock_addr_t){address, address->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                                                    : sizeof(struct sockaddr_in6)};
}

static gfy_status listen_on(struct ucx_link *link, void *address)
{
    ucp_listener_params_t parameters = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                      UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                        .sockaddr = address_of(address),
                                        .conn_handler = {on_caller, link}};
    ucp_listener_attr_t attributes = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    sigset_t mask;
    guest_begin(&mask);
    ucs_status_t status = ucp_listener_create(link->worker, &parameters, &link->listener);
    guest_end(&mask);
    TRY_UCX(status, "listen");
    TRY_UCX(ucp_listener_query(link->listener, &attributes), "name its port");
    memcpy(address, &attributes.sockaddr, sizeof attributes.sockaddr);
    return GFY_OK;
}

static gfy_status connect_link(struct ucx_link *link, const void *address)
{
    sigset_t mask;
    guest_begin(&mask);
    ucs_status_t status = make_endpoint(
        link, (ucp_ep_params_t){
                  .field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                  .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER | UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID,
                  .sockaddr = address_of(address)});
    guest_end(&mask);
    return guest_check(status, "reach the other end");
}

static void stop_listening(struct ucx_link *link)
{
    if (link->listener)
        ucp_listener_destroy(link->listener);
    link->listener = NULL;
}

static gfy_status map_memory(struct ucx_link *link, void *address, size_t bytes, bool on_gpu,
                             struct ucx_memory **mapped)
{
    struct ucx_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return guest_check(UCS_ERR_NO_MEMORY, "register memory");
    memory->type = on_gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
    ucp_mem_map_params_t parameters = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                     UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                     UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                       .address = address,
                                       .length = bytes,
                                       .memory_type = memory->type};
    sigset_t mask;
    guest_begin(&mask);
    ucs_status_t status = ucp_mem_map(link->context, &parameters, &memory->handle);
    guest_end(&mask);
    if (status != UCS_OK) {
        free(memory);
        return guest_check(status, "register memory");
    }
    memory->next = link->memories;
    *mapped = link->memories = memory;
    return GFY_OK;
}

static void unmap_memory(struct ucx_link *link, struct ucx_memory *memory)
{
    struct ucx_memory **place = &link->memories;
    while (*place != memory)
        place = &(*place)->next;
    *place = memory->next;
    ucp_mem_unmap(link->context, memory->handle);
    free(memory);
}

static const struct ucx_description *describe(struct ucx_link *link)
{
    return &link->description;
}

static void finish_connecting(struct ucx_link *link)
{
    if (link->endpoint)
        stop_listening(link);
    if (link->greeted && link->endpoint && link->failure == UCS_OK) {
        name_transports(link);
        link->description.connected = true;
        link->fetches_singly = strcmp(link->description.transports, "tcp") == 0;
    }
}

static gfy_status progress(struct ucx_link *link, bool *worked)
{
    *worked = ucp_worker_progress(link->worker) != 0;
    *worked |= link->waiting && !link->fetching;
    fetch_what_waits(link);
    if (link->description.connected)
        return guest_check(link->failure, "keep the connection");
    finish_connecting(link);
    *worked |= link->description.connected;
    return guest_check(link->failure, "reach the other end");
}

static bool arm(struct ucx_link *link)
{
    return ucp_worker_arm(link->worker) == UCS_OK;
}

static bool await_request(struct ucx_link *link, ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request))
        return true;
    for (time_t end = time(NULL) + CLOSE_TIMEOUT_S;
         ucp_request_check_status(request) == UCS_INPROGRESS;) {
        if (time(NULL) > end)
            return false;
        ucp_worker_progress(link->worker);
    }
    ucp_request_free(request);
    return true;
}

/* UCX winds an endpoint's transports down in the background, and aborts if the worker goes first.
 * The flush waits for that. */
static bool close_endpoint(struct ucx_link *link)
{
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    return await_request(link, ucp_ep_close_nbx(link->endpoint, &force)) &&
           await_request(link, ucp_worker_flush_nbx(link->worker, &(ucp_request_param_t){0}));
}

/* A worker that will not come to rest is left as it is. Nobody calls it again, so it is harmless.
 */
static void close_link(struct ucx_link *link)
{
    link->closing = true;
    stop_listening(link);
    if (link->endpoint && !close_endpoint(link))
        return;
    if (link->worker)
        ucp_worker_destroy(link->worker);
    while (link->memories)
        unmap_memory(link, link->memories);
    if (link->context)
        ucp_cleanup(link->context);
    guest_count_links(-1);
    free(link);
}

GFY_VISIBLE ucx_plugin_entry UCX_PLUGIN_ENTRY;

const struct ucx_plugin *UCX_PLUGIN_ENTRY(void)
{
    static const struct ucx_plugin plugin = {.version = ucp_get_version_string,
                                             .divert_log = guest_divert_log,
                                             .problem = guest_problem,
                                             .open = open_link,
                                             .describe = describe,
                                             .listen = listen_on,
                                             .connect = connect_link,
                                             .map = map_memory,
                                             .unmap = unmap_memory,
                                             .send = send_message,
                                             .progress = progress,
                                             .arm = arm,
                                             .close = close_link,
                                             .time_plain_loop = plain_time_loop};
    return &plugin;
}
