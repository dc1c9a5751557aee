/* The format of version 1, byte for byte, which no release may change; and addresses. */
#include "serve/fuzz.h"

#include "capture/serve/address.h"
#include "capture/serve/protocol.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEAD(type, length) "47465259 0100 " type "00 " length "000000 "
#define ZEROS "000000000000000000000000000000000000000000000000000000000000"
#define IMAGE                                                                                      \
    {                                                                                              \
        0x59455247, 3, 2, 1,                                                                       \
        {                                                                                          \
            {                                                                                      \
                0, 4, 8                                                                            \
            }                                                                                      \
        }                                                                                          \
    }
#define IMAGE_BYTES                                                                                \
    "47524559 03000000 02000000 01000000 0000000000000000 0400000000000000 0800000000000000 "

/* Written from the tables of docs/serve.md. */
static const struct {
    struct message message;
    const char *bytes;
} samples[] = {
    {{MESSAGE_HELLO, .nonce = {1, 2}}, HEAD("01", "2c") "0102" ZEROS},
    {{MESSAGE_CHALLENGE, .flags = 1, .nonce = {3, 4}}, HEAD("02", "30") "0304" ZEROS " 01000000"},
    {{MESSAGE_PROOF, .proof = {5, 6}}, HEAD("03", "2c") "0506" ZEROS},
    {{MESSAGE_OFFER, .proof = {7, 8}, .flags = 9, .port = 7001, .token = 0x1122334455667788,
      .user = 1000, .timeout_ms = 5000, .slot_bytes = 8, .microhertz = 1000000, .yuv = 5,
      .frame.image = IMAGE, .text = "cam"},
     HEAD("04", "87") "0708" ZEROS
                      " 09000000 591b0000 8877665544332211 e8030000 88130000 0800000000000000 "
                      "40420f0000000000 05000000 " IMAGE_BYTES "03000000 63616d"},
    {{MESSAGE_BEAT, .losses = {1, 2}}, HEAD("05", "1c") "0100000000000000 0200000000000000"},
    {{MESSAGE_END, .failed = 1, .frames = 2, .losses = {3, 4}, .text = "no"},
     HEAD("06", "2e") "01000000 0200000000000000 0300000000000000 0400000000000000 02000000 6e6f"},
    {{MESSAGE_CREDIT, .frames = 1, .credit = 9, .slots = 8, .flags = 1},
     HEAD("07", "24") "0100000000000000 0900000000000000 08000000 01000000"},
    {{MESSAGE_FRAME, .frames = 1, .losses = {2, 3},
      .frame = {.sequence = 4,
                .timestamp_ns = 5,
                .clock = GFY_CLOCK_REALTIME,
                .status = GFY_FRAME_INCOMPLETE,
                .tags = {6, 7, 8, 9},
                .image = IMAGE}},
     HEAD("08", "74") "0100000000000000 0200000000000000 0300000000000000 0400000000000000 "
                      "0500000000000000 01000000 02000000 06000000 07000000 08000000 "
                      "09000000 " IMAGE_BYTES},
    {{MESSAGE_CONFIRM, .frames = 258}, HEAD("09", "14") "0201000000000000"}};

static size_t bytes_of(size_t sample, uint8_t bytes[PROTOCOL_MAX_BYTES])
{
    size_t count = 0;
    for (const char *text = samples[sample].bytes; *text; text += *text == ' ' ? 1 : 2)
        if (*text != ' ')
            bytes[count++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    return count;
}

static void every_message_has_its_documented_bytes(void)
{
    uint8_t expected[PROTOCOL_MAX_BYTES], actual[PROTOCOL_MAX_BYTES];
    struct message decoded;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        test_note("type %d", samples[i].message.type);
        size_t count = bytes_of(i, expected);
        CHECK_EQUAL(protocol_encode(&samples[i].message, actual, sizeof actual), count);
        CHECK_BYTES(actual, expected, count);
        CHECK_EQUAL(protocol_encode(&samples[i].message, actual, count - 1), 0);
        CHECK_OK(protocol_decode(expected, count, &decoded));
        CHECK_EQUAL(protocol_encode(&decoded, actual, sizeof actual), count);
        CHECK_BYTES(actual, expected, count);
    }
}

static void a_longer_message_is_read_and_a_shorter_refused(void)
{
    uint8_t bytes[PROTOCOL_MAX_BYTES] = {0};
    struct message decoded;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        size_t count = bytes_of(i, bytes);
        for (size_t length = 0; length < count + 8; length++) {
            bytes[8] = (uint8_t)length;
            CHECK_STATUS(protocol_decode(bytes, length, &decoded),
                         length < count ? GFY_ERROR_IO : GFY_OK);
        }
    }
}

static void a_wrong_header_is_named(void)
{
    size_t length;
    CHECK_ERROR(protocol_measure((const uint8_t *)"GE", 2, &length), GFY_ERROR_IO,
                "not gpuferry's");
    CHECK_ERROR(protocol_measure((const uint8_t *)"GFRY\2\0\1\0\x2c\0\0", 12, &length),
                GFY_ERROR_UNSUPPORTED, "version 2");
    CHECK_ERROR(protocol_measure((const uint8_t *)"GFRY\1\0\12\0\x2c\0\0", 12, &length),
                GFY_ERROR_IO, "unknown type 10");
    CHECK_ERROR(protocol_measure((const uint8_t *)"GFRY\1\0\1\0\1\x10\0", 12, &length),
                GFY_ERROR_IO, "4097 bytes");
}

/* With SERVE_CORPUS set, it also saves the samples in that folder, for libFuzzer to start from. */
static void damaged_messages_break_no_promise(void)
{
    uint8_t bytes[PROTOCOL_MAX_BYTES];
    const char *corpus = getenv("SERVE_CORPUS");
    for (size_t i = 0; corpus && i < COUNT_OF(samples); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%zu", corpus, i);
        FILE *file = fopen(path, "wb");
        CHECK(file && fwrite(bytes, bytes_of(i, bytes), 1, file) == 1 && fclose(file) == 0);
    }
    for (size_t round = 0; round < 5000; round++) {
        size_t count = bytes_of(round % COUNT_OF(samples), bytes);
        for (size_t changes = 1 + test_random_below(3); changes; changes--)
            bytes[test_random_below(count)] = (uint8_t)test_random();
        LLVMFuzzerTestOneInput(bytes, count);
    }
}

static void addresses_are_read_as_people_type_them(void)
{
    static const char *const good[][2] = {{":7000", "127.0.0.1"},
                                          {"7000", "127.0.0.1"},
                                          {" lab-3 : 7000 ", "lab-3"},
                                          {"[fe80::1%eth0]:07000", "fe80::1%eth0"}};
    static const char *const bad[] = {
        "",        ":",   "lab",          "lab:",    "lab:65536",      "lab:-1",
        "lab:70x", "::1", "fd00::1:7000", "[]:7000", "tcp://lab:7000", "10.0.0.1"};
    struct serve_address address;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        CHECK_OK(serve_address_parse(good[i][0], &address));
        CHECK_STRING(address.host, good[i][1]);
        CHECK_EQUAL(address.port, 7000);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        test_note("%s", bad[i]);
        CHECK_ERROR(serve_address_parse(bad[i], &address), GFY_ERROR_ARGUMENT, "such as :7000");
    }
}

static const struct test_case cases[] = {
    TEST(every_message_has_its_documented_bytes),
    TEST(a_longer_message_is_read_and_a_shorter_refused),
    TEST(a_wrong_header_is_named),
    TEST(damaged_messages_break_no_promise),
    TEST(addresses_are_read_as_people_type_them),
    TEST_END,
};
TEST_MAIN(cases)
