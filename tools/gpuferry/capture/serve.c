/* Serves the frames of gpuferry capture. */
#include "capture/serve.h"

#include "base/number.h"
#include "capture/serve/failure.h"
#include "capture/sources/source.h"
#include "os/clock.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* How soon Ctrl-C is noticed. */
#define GLANCE_MS 100

static gfy_status read_choice(const char *value, const char *const *names, size_t *target)
{
    TRY(option_choose(value, names, target));
    ++*target;
    return GFY_OK;
}

gfy_status serve_read_share(const char *value, void *target)
{
    return read_choice(value, (const char *const[]){"all", "one", NULL}, target);
}

gfy_status serve_read_pace(const char *value, void *target)
{
    return read_choice(value, (const char *const[]){"wait", "drop", NULL}, target);
}

gfy_status serve_read_receivers(const char *value, void *target)
{
    TRY(option_count(value, target));
    if (*(uint64_t *)target > SERVER_MAX_RECEIVERS)
        return error_set(GFY_ERROR_ARGUMENT, "a server takes at most %d", SERVER_MAX_RECEIVERS);
    return GFY_OK;
}

static const struct source_kind *kind_of(const char *source)
{
    struct source_name name;
    const struct source_kind *kind;
    return source && source_resolve(source, &name, &kind) == GFY_OK ? kind : NULL;
}

bool serve_is_receiver(const char *source)
{
    const struct source_kind *kind = kind_of(source);
    return kind && strcmp(kind->name, "ucx") == 0;
}

bool serve_holds_back(const struct serve_request *request, const char *source)
{
    const struct source_kind *kind = kind_of(source);
    return request->address && kind && kind->stoppable;
}

gfy_status serve_check(const struct serve_request *request, const char *source)
{
    if (request->address)
        return GFY_OK;
    if (request->share || request->pace || request->timeout_ns || request->receivers != UINT64_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "--share, --pace, --receivers and --silence apply only to --serve");
    if (request->key_file && !serve_is_receiver(source))
        return error_set(GFY_ERROR_ARGUMENT, "--key-file applies only to --serve and to ucx:");
    return GFY_OK;
}

const char *serve_name_source(const struct serve_request *request, const char *source)
{
    /* Long enough that a name which is cut short here is refused as too long. */
    static char name[SOURCE_NAME_MAX_BYTES + 3];
    if (!request->key_file || !serve_is_receiver(source))
        return source;
    snprintf(name, sizeof name, "%s ,key_file=", source);
    size_t used = strlen(name);
    for (const char *letter = request->key_file; *letter && used + 2 < sizeof name; letter++) {
        name[used++] = *letter;
        if (*letter == ',')
            name[used++] = ',';
    }
    name[used] = '\0';
    return name;
}

gfy_status serve_open(struct serving *serving, const struct serve_request *request,
                      gfy_capture *capture)
{
    if (!request->address)
        return GFY_OK;
    gfy_server_options options = GFY_SERVER_OPTIONS_INIT;
    options.share = request->share > 1 ? GFY_SHARE_ONE : GFY_SHARE_ALL;
    options.pace = (gfy_pace)request->pace;
    options.key_file = request->key_file;
    options.silence_ms =
        (int)size_min(size_divide_up(request->timeout_ns, OS_MILLISECOND), INT_MAX);
    const char *address;
    TRY(gfy_server_open(capture, request->address, &options, &serving->server));
    TRY(gfy_server_address(serving->server, &address));
    snprintf(serving->address, sizeof serving->address, "%s", address);
    serving->counts = (gfy_server_counts)GFY_SERVER_COUNTS_INIT;
    return GFY_OK;
}

static bool is_over(uint64_t start_ns, uint64_t timeout_ns)
{
    return timeout_ns && os_clock_ns() - start_ns > timeout_ns;
}

gfy_status serve_begin(struct serving *serving, const struct serve_request *request,
                       gfy_capture *capture, uint64_t timeout_ns,
                       const volatile sig_atomic_t *interrupted)
{
    if (!serving->server)
        return GFY_OK;
    size_t receivers = request->receivers == UINT64_MAX ? 1 : (size_t)request->receivers;
    uint64_t start_ns = os_clock_ns();
    gfy_status status;
    while ((status = gfy_server_await(serving->server, receivers, GLANCE_MS)) ==
           GFY_ERROR_TIMEOUT) {
        if (*interrupted)
            return GFY_OK;
        if (is_over(start_ns, timeout_ns))
            return error_set(status, "%s came to %s within --timeout",
                             receivers > 1 ? "too few receivers" : "no receiver", serving->address);
    }
    TRY(status);
    if (capture->options.stopped)
        return gfy_capture_start(&capture, 1);
    /* A source that cannot be held back has filled the ring, with frames that may be hours old. */
    if (!source_runs_at_consumers_pace(capture))
        ring_drop_waiting(&capture->ring);
    return GFY_OK;
}

bool serve_is_waiting(struct serving *serving)
{
    return serving->server && gfy_server_count(serving->server, &serving->counts) == GFY_OK &&
           serving->counts.waiting;
}

gfy_status serve_finish(struct serving *serving, uint64_t timeout_ns,
                        const volatile sig_atomic_t *interrupted)
{
    if (!serving->server)
        return GFY_OK;
    gfy_server_counts *counts = &serving->counts;
    uint64_t moved_ns = os_clock_ns();
    for (uint64_t before = 0; serve_is_waiting(serving) && !*interrupted;) {
        moved_ns = counts->waiting == before ? moved_ns : os_clock_ns();
        before = counts->waiting;
        if (is_over(moved_ns, timeout_ns))
            break;
        gfy_status status = gfy_server_flush(serving->server, GLANCE_MS);
        if (status != GFY_OK && status != GFY_ERROR_TIMEOUT)
            break;
    }
    uint64_t waiting = counts->waiting;
    gfy_status status = gfy_server_close(serving->server, counts);
    serving->server = NULL;
    if (status == GFY_OK || *interrupted)
        return GFY_OK;
    return error_set(status, "no receiver took the last %" PRIu64 " frames", waiting);
}

void serve_print_start(const struct serving *serving, FILE *file)
{
    if (*serving->address)
        fprintf(file, "Serving: ucx:%s\n", serving->address);
}

void serve_print_summary(const struct serving *serving, FILE *file)
{
    const gfy_server_counts *counts = &serving->counts;
    if (!*serving->address)
        return;
    fprintf(file,
            "Served:  %" PRIu64 ", of which %" PRIu64 " reached nobody; receivers got %" PRIu64
            " and lost %" PRIu64 "\n",
            counts->served, counts->lost, counts->deliveries, counts->skipped);
    if (counts->failed || counts->refused)
        fprintf(file,
                "         Receivers that failed: %" PRIu64 ". Connections refused: %" PRIu64
                ". GPUFERRY_LOG=warn says why\n",
                counts->failed, counts->refused);
}

void serve_write_summary(const struct serving *serving, struct json *json)
{
    const gfy_server_counts *counts = &serving->counts;
    if (!*serving->address)
        return;
    json_object(json, "server");
    json_string(json, "address", serving->address);
    json_unsigned(json, "served", counts->served);
    json_unsigned(json, "sent", counts->sent);
    json_unsigned(json, "lost", counts->lost);
    json_unsigned(json, "deliveries", counts->deliveries);
    json_unsigned(json, "skipped", counts->skipped);
    json_unsigned(json, "failed", counts->failed);
    json_unsigned(json, "refused", counts->refused);
    json_end(json);
}
