/* Bad arguments, wrong keys, and peers that break the protocol. */
#include "serve/rig.h"

#include "capture/serve/greeting.h"
#include "capture/serve/server.h"
#include "support/system.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define KEY "correct horse battery staple"

static gfy_status try_receiver(const struct rig *rig, const char *key_file)
{
    char source[1024];
    gfy_capture *receiver;
    snprintf(source, sizeof source, "%s%s%s", rig->source, key_file ? ",key_file=" : "",
             key_file ? scratch_path(key_file).text : "");
    gfy_status status = gfy_capture_open_host(source, NULL, &receiver);
    return status == GFY_OK ? gfy_capture_close(receiver) : status;
}

static void bad_arguments_are_refused(void)
{
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    gfy_server *server;
    gfy_server_options options = {.size = sizeof options, .silence_ms = 99};
    CHECK_ERROR(gfy_server_open(rig.feed, ":0", &options, &server), GFY_ERROR_ARGUMENT, "100 ms");
    options = (gfy_server_options){.size = sizeof options, .share = (gfy_share)2};
    CHECK_ERROR(gfy_server_open(rig.feed, ":0", &options, &server), GFY_ERROR_ARGUMENT, "unknown");
    options = (gfy_server_options){0};
    CHECK_ERROR(gfy_server_open(rig.feed, ":0", &options, &server), GFY_ERROR_ARGUMENT, "_INIT");
    CHECK_ERROR(gfy_server_open(rig.feed, NULL, NULL, &server), GFY_ERROR_ARGUMENT, "NULL");
    CHECK_ERROR(gfy_server_open(rig.feed, "camera", NULL, &server), GFY_ERROR_ARGUMENT, ":7000");
    CHECK_ERROR(gfy_server_open(rig.feed, "0.0.0.0:0", NULL, &server), GFY_ERROR_ARGUMENT,
                "needs a key");
    CHECK_ERROR(gfy_server_open(rig.feed, rig.source + 4, NULL, &server), GFY_ERROR_BUSY, "in use");
    CHECK(!server);
    CHECK_ERROR(gfy_server_await(rig.server, 65, 0), GFY_ERROR_ARGUMENT, "at most 64");
    CHECK_STATUS(gfy_serve(NULL, NULL, NULL), GFY_ERROR_ARGUMENT);
    CHECK_ERROR(gfy_serve(rig.server, &(gfy_frame){0}, NULL), GFY_ERROR_ARGUMENT,
                "not this capture");
    CHECK_STATUS(gfy_server_close(rig.server, &(gfy_server_counts){0}), GFY_ERROR_ARGUMENT);
    CHECK_OK(gfy_server_close(NULL, NULL));
    rig_close(&rig);
    CHECK_ERROR(try_receiver(&rig, NULL), GFY_ERROR_IO, "nobody is listening at 127.0.0.1:");
}

static void a_key_is_the_same_however_it_was_saved(void)
{
    char wide[2 * sizeof KEY + 2] = "\xff\xfe";
    for (size_t i = 0; i < sizeof KEY; i++)
        wide[2 + 2 * i] = (KEY "\n")[i];
    scratch_write("key", KEY, strlen(KEY));
    scratch_write("notepad", "\xef\xbb\xbf" KEY " \r\n\r\n", strlen(KEY) + 8);
    scratch_write("wide", wide, sizeof wide);
    struct path path = scratch_path("key");
    struct rig rig = rig_open(SMALL, (gfy_server_options){.key_file = path.text});
    CHECK_OK(try_receiver(&rig, "notepad"));
    CHECK_OK(try_receiver(&rig, "wide"));
    system_set_variable("GPUFERRY_KEY", KEY "\n");
    CHECK_OK(try_receiver(&rig, NULL));
    system_set_variable("GPUFERRY_KEY_FILE", path.text);
    CHECK_ERROR(try_receiver(&rig, NULL), GFY_ERROR_ARGUMENT, "Unset one");
    system_set_variable("GPUFERRY_KEY", NULL);
    CHECK_OK(try_receiver(&rig, NULL));
    CHECK_EQUAL(rig_close(&rig).refused, 0);
}

/* openssl rand -base64 64 gives two lines. */
static void a_keys_line_ends_do_not_count(void)
{
    scratch_write("unix", KEY "\n" KEY "\n", 2 * strlen(KEY) + 2);
    scratch_write("windows", KEY "\r\n" KEY "\r\n", 2 * strlen(KEY) + 4);
    struct path path = scratch_path("unix");
    struct rig rig = rig_open(SMALL, (gfy_server_options){.key_file = path.text});
    CHECK_OK(try_receiver(&rig, "windows"));
    rig_close(&rig);
}

static void only_the_same_key_gets_frames(void)
{
    static char huge[5000];
    scratch_write("key", KEY, strlen(KEY));
    scratch_write("other", KEY "s", strlen(KEY) + 1);
    scratch_write("short", "secret\n", 7);
    scratch_write("huge", memset(huge, 'k', sizeof huge), sizeof huge);
    struct path path = scratch_path("key");
    struct rig rig = rig_open(SMALL, (gfy_server_options){.key_file = path.text});
    rig_send(&rig, 0);
    CHECK_ERROR(try_receiver(&rig, "other"), GFY_ERROR_IO, "different keys");
    CHECK_ERROR(try_receiver(&rig, NULL), GFY_ERROR_IO, "it needs a key");
    CHECK_ERROR(try_receiver(&rig, "short"), GFY_ERROR_ARGUMENT, "too short");
    CHECK_ERROR(try_receiver(&rig, "huge"), GFY_ERROR_ARGUMENT, "too long");
    CHECK_ERROR(try_receiver(&rig, "missing"), GFY_ERROR_IO, "cannot read the key");
    AWAIT(rig_count(&rig).refused == 2);
    CHECK_EQUAL(rig_count(&rig).waiting, 1);
    CHECK_STATUS(gfy_server_close(rig.server, NULL), GFY_ERROR_IO);
    rig = rig_serve(rig.feed, (gfy_server_options){0});
    CHECK_ERROR(try_receiver(&rig, "key"), GFY_ERROR_IO, "it has no key");
    rig_close(&rig);
}

static void limit_descriptors(rlim_t count)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = count;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

/* UCX would abort the process at some of these limits. */
static void too_few_descriptors_are_named(void)
{
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    gfy_capture *first = rig_receiver(&rig, 0);
    gfy_status status = GFY_ERROR_IO;
    for (rlim_t count = OS_MAX_POLLED; status != GFY_OK; count++) {
        limit_descriptors(count);
        /* With fewer, the two ends might not even meet. */
        if (os_descriptors_are_free(12) && (status = try_receiver(&rig, NULL)) != GFY_OK)
            CHECK_CONTAINS(gfy_last_error(), "ulimit -n");
    }
    rig_send(&rig, 0);
    rig_take(first);
    rig_close(&rig);
    rig_end(first);
}

static void promise_at_most(const struct rig *rig, size_t bytes)
{
    os_mutex_lock(&rig->server->lock);
    rig->feed->info.slot_bytes = bytes;
    os_mutex_unlock(&rig->server->lock);
}

static void a_frame_longer_than_agreed_is_not_delivered(void)
{
    for (size_t bytes = SMALL; bytes <= LARGE; bytes += LARGE - SMALL) {
        struct rig rig = rig_open(bytes, (gfy_server_options){.pace = GFY_PACE_DROP});
        promise_at_most(&rig, bytes - 1);
        gfy_capture *receiver = rig_receiver(&rig, 0);
        promise_at_most(&rig, bytes);
        rig_send(&rig, 0);
        CHECK_ERROR(fixture_try_next(receiver, FOREVER), GFY_ERROR_IO, "were agreed");
        CHECK_EQUAL(fixture_count(receiver).missed, 1);
        AWAIT(rig_count(&rig).failed == 1);
        CHECK_EQUAL(rig_close(&rig).lost, 1);
        CHECK_OK(gfy_capture_close(receiver));
    }
}

static const struct ucx_plugin *real_ucx;
static _Atomic bool withheld;

static void send_but_confirm_nothing(struct ucx_link *link, const void *header, size_t header_bytes,
                                     struct ucx_transfer *transfer)
{
    struct message message;
    CHECK_OK(protocol_decode(header, header_bytes, &message));
    if (message.type == MESSAGE_CONFIRM && message.frames)
        withheld = true;
    else
        real_ucx->send(link, header, header_bytes, transfer);
}

/* The server may have given up on the receiver, and reused the slot in mid-fetch. */
static void a_fetched_frame_that_is_not_confirmed_is_not_delivered(void)
{
    struct rig rig = rig_open(LARGE, (gfy_server_options){.pace = GFY_PACE_DROP});
    struct ucx_plugin forgetful = *(real_ucx = rig.server->ucx);
    forgetful.send = send_but_confirm_nothing;
    os_mutex_lock(&rig.server->lock);
    rig.server->ucx = &forgetful;
    os_mutex_unlock(&rig.server->lock);
    gfy_capture *receiver = rig_receiver(&rig, 0);
    rig_send(&rig, 0);
    AWAIT(withheld);
    CHECK_STATUS(fixture_try_next(receiver, 100), GFY_ERROR_TIMEOUT);
    CHECK_OK(gfy_capture_close(receiver));
    CHECK_EQUAL(rig_close(&rig).lost, 1);
}

static struct ucx_transfer *ignore(void *context, const void *header, size_t header_bytes,
                                   size_t bytes, bool rendezvous)
{
    (void)context, (void)header, (void)header_bytes, (void)bytes, (void)rendezvous;
    return NULL;
}

/* Plays a receiver as far as its first message through UCX. */
static void say_first(const struct rig *rig, struct connection *connection,
                      const struct message *first)
{
    struct os_endpoint endpoint = os_socket_local(rig->server->socket);
    struct message offer;
    int socket;
    *connection = (struct connection){0};
    CHECK_EQUAL(os_socket_connect(&endpoint, os_clock_ns() + 60 * OS_SECOND, &socket), 0);
    connection_open(connection, rig->server->ucx, socket, -1);
    CHECK_OK(greeting_ask(connection, &(struct key){0}, &offer));
    CHECK_OK(connection_take_link(connection, (struct ucx_handler){NULL, ignore}, &offer));
    CHECK(connection_report(connection, first));
}

static void a_receiver_that_claims_the_impossible_is_dropped(void)
{
    static const struct message claims[] = {{MESSAGE_CREDIT, .slots = 2, .credit = 3},
                                            {MESSAGE_CREDIT, .slots = 2, .frames = 1},
                                            {MESSAGE_CONFIRM, .frames = 0}};
    static struct connection connection;
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        struct message end;
        gfy_status status;
        say_first(&rig, &connection, &claims[i]);
        while ((status = connection_turn(&connection, OS_FOREVER, &end)) == GFY_OK)
            continue;
        CHECK_STATUS(status, GFY_END);
        CHECK_CONTAINS(end.text, i < 2 ? "cannot have" : "out of turn");
        connection_close(&connection);
    }
    CHECK_EQUAL(rig_close(&rig).refused, COUNT_OF(claims));
}

/* It has promised many slots, and then fetches nothing, as if it were stopped. */
static void a_receiver_that_hangs_in_mid_frame_holds_half_the_ring_at_most(void)
{
    static struct connection connection;
    struct rig rig = rig_open(LARGE, (gfy_server_options){.pace = GFY_PACE_DROP});
    say_first(&rig, &connection, &(struct message){MESSAGE_CREDIT, .slots = 20, .credit = 20});
    while (!rig_count(&rig).receivers)
        CHECK_OK(connection_turn(&connection, OS_MILLISECOND, &(struct message){0}));
    gfy_capture *receiver = rig_receiver(&rig, 40);
    for (uint64_t id = 0; id < 40; id++) {
        rig_send(&rig, id);
        CHECK_EQUAL(rig_take(receiver), id);
    }
    for (size_t i = 0; i < 4; i++)
        fixture_take(rig.feed);
    connection_close(&connection);
    gfy_server_counts counts = rig_close(&rig);
    CHECK(counts.sent == 40 && counts.skipped == 40 && counts.failed == 1);
    rig_end(receiver);
}

const struct test_case refusal_cases[] = {
    TEST(bad_arguments_are_refused),
    TEST_WITH(a_key_is_the_same_however_it_was_saved, .isolated = true),
    TEST(a_keys_line_ends_do_not_count),
    TEST(only_the_same_key_gets_frames),
    TEST_WITH(too_few_descriptors_are_named, .isolated = true),
    TEST(a_frame_longer_than_agreed_is_not_delivered),
    TEST(a_fetched_frame_that_is_not_confirmed_is_not_delivered),
    TEST(a_receiver_that_claims_the_impossible_is_dropped),
    TEST(a_receiver_that_hangs_in_mid_frame_holds_half_the_ring_at_most),
    TEST_END,
};
