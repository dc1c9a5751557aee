/* Reads GPUFERRY_EMULATED. */
#include "emulator/gpu/machine.h"

#include "base/amount.h"
#include "base/number.h"
#include "base/word.h"
#include "emulator/gpu/system.h"
#include "os/pages.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_LIMIT UINT64_MAX
#define MAX_SETTING_BYTES 1024
/* Less than the library asks for by default. */
#define WDDM_PIN_BUDGET_BYTES (128 * MIB)
#define A_SIZE "a size such as 16MiB"

struct machine machine = {.gpus = 1,
                          .memory_bytes = (uint64_t)64 << 30,
                          .bar1_bytes = (uint64_t)64 << 30,
                          .channels = 4,
                          .queue_entries = 1021,
                          .pin_budget_bytes = NO_LIMIT,
                          .register_limit_bytes = NO_LIMIT};

struct key {
    const char *name;
    bool (*read)(const struct key *key, const char *text);
    uint64_t *value;
    const char *expected; /* for read_word, the words between bars */
    uint64_t least, most;
};

/* One more than the highest GPU that `peers` names. */
static uint64_t gpus_paired;

static bool take_number(const char **text, uint64_t *number)
{
    return word_take_digits(text, 10, number) && *number != UINT64_MAX;
}

static bool read_number(const struct key *key, const char *text)
{
    return take_number(&text, key->value) && !*text && *key->value >= key->least &&
           *key->value <= key->most;
}

static bool read_size(const struct key *key, const char *text)
{
    return amount_parse_bytes(text, key->value) == GFY_OK;
}

static bool read_word(const struct key *key, const char *text)
{
    const char *word = key->expected;
    for (*key->value = 0;; ++*key->value) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncmp(word, text, length) == 0)
            return true;
        if (!word[length])
            return false;
        word += length + 1;
    }
}

static bool read_peers(const struct key *key, const char *text)
{
    (void)key;
    bool all = strcmp(text, "all") == 0;
    memset(machine.linked, all, sizeof machine.linked);
    gpus_paired = 0;
    if (all || strcmp(text, "none") == 0)
        return true;
    do {
        uint64_t a;
        uint64_t b;
        if (!take_number(&text, &a) || *text++ != '-' || !take_number(&text, &b) || a == b ||
            a >= MAX_GPUS || b >= MAX_GPUS)
            return false;
        machine.linked[a][b] = machine.linked[b][a] = true;
        gpus_paired = size_max(gpus_paired, size_max(a, b) + 1);
    } while (*text++ == '+');
    return !text[-1];
}

/* Later keys may soften this. */
static bool read_driver_model(const struct key *key, const char *text)
{
    if (!read_word(key, text))
        return false;
    if (machine.is_wddm) {
        machine.lacks_stream_waits = machine.host_address_differs = true;
        machine.pin_budget_bytes = WDDM_PIN_BUDGET_BYTES;
        machine.rdma = RDMA_MISSING;
    }
    return true;
}

static const struct key keys[] = {
    {"driver-model", read_driver_model, &machine.is_wddm, "native|wddm", 0, 0},
    {"gpus", read_number, &machine.gpus, "0 to 16", 0, MAX_GPUS},
    {"first-gpu", read_number, &machine.first_gpu, "0 to 200", 0, 200},
    {"contexts", read_word, &machine.has_one_context, "many|one", 0, 0},
    {"memory", read_size, &machine.memory_bytes, A_SIZE, 0, 0},
    {"peers", read_peers, NULL, "none, all, or pairs such as 0-1+2-3", 0, 0},
    {"peer-link", read_word, &machine.peers_on_pcie, "nvlink|pcie", 0, 0},
    {"peer-writes", read_word, &machine.peer_writes, "arrive|lost|hang", 0, 0},
    {"peer-claims", read_word, &machine.claims_all_peers, "linked|all", 0, 0},
    {"stream-waits", read_word, &machine.lacks_stream_waits, "yes|no", 0, 0},
    {"kernels", read_word, &machine.lacks_kernels, "yes|no", 0, 0},
    {"architecture", read_number, &machine.architecture, "0 to 255", 0, 255},
    {"cubins", read_word, &machine.refuses_cubins, "yes|no", 0, 0},
    {"watchdog", read_word, &machine.has_watchdog, "no|yes", 0, 0},
    {"synchronize", read_word, &machine.synchronize_spins, "sleep|spin", 0, 0},
    {"channels", read_number, &machine.channels, "1 to 64", 1, MAX_CHANNELS},
    {"queue", read_number, &machine.queue_entries, "8 or more", 8, NO_LIMIT},
    {"pin-budget", read_size, &machine.pin_budget_bytes, A_SIZE, 0, 0},
    {"register-limit", read_size, &machine.register_limit_bytes, A_SIZE, 0, 0},
    {"register", read_word, &machine.registration, "work|fail|fail-all", 0, 0},
    {"host-address", read_word, &machine.host_address_differs, "same|different", 0, 0},
    {"pageable-access", read_word, &machine.reaches_pageable, "no|yes", 0, 0},
    {"mapped-files", read_word, &machine.mapped_files_fault, "work|fault", 0, 0},
    {"dma-buf", read_word, &machine.dma_buf, "yes|no|lost", 0, 0},
    {"exporter", read_word, &machine.exports_udmabuf, "memfd|udmabuf", 0, 0},
    {"rdma", read_word, &machine.rdma, "ordered|unordered|no", 0, 0},
    {"bar1", read_size, &machine.bar1_bytes, A_SIZE, 0, 0},
    {"fail-call", read_number, &machine.fail_call, "1 or more", 1, NO_LIMIT},
};

static bool read_setting(char *name, char *problem, size_t problem_bytes)
{
    char *value = name + strcspn(name, "=");
    if (*value)
        *value++ = '\0';
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (strcmp(key->name, name) != 0)
            continue;
        if (key->read(key, value))
            return true;
        snprintf(problem, problem_bytes, "GPUFERRY_EMULATED has %.20s=%.100s, but %.20s takes %s",
                 name, value, name, key->expected);
        return false;
    }
    snprintf(problem, problem_bytes, "GPUFERRY_EMULATED has the unknown key \"%.100s\". It takes",
             name);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t used = strlen(problem);
        snprintf(problem + used, problem_bytes - used, "%s %s", i ? "," : "", keys[i].name);
    }
    return false;
}

/* Copies up to the next comma, in lower case and without spaces. Returns false if it is too long.
 */
static bool take_setting(const char **text, char setting[MAX_SETTING_BYTES])
{
    size_t length = 0;
    for (; **text && **text != ',' && length + 1 < MAX_SETTING_BYTES; ++*text)
        if (!isspace((unsigned char)**text))
            setting[length++] = (char)tolower((unsigned char)**text);
    setting[length] = '\0';
    return !**text || *(*text)++ == ',';
}

bool machine_read(const char *settings, char *problem, size_t problem_bytes)
{
    char setting[MAX_SETTING_BYTES] = "";
    while (settings && *settings) {
        if (!take_setting(&settings, setting)) {
            snprintf(problem, problem_bytes, "GPUFERRY_EMULATED has a setting of over %d bytes",
                     MAX_SETTING_BYTES - 1);
            return false;
        }
        if (setting[0] && !read_setting(setting, problem, problem_bytes))
            return false;
    }
    machine.has_watchdog |= machine.is_wddm;
    if (!system_has_rdma)
        machine.rdma = RDMA_MISSING;
    if (gpus_paired <= machine.gpus)
        return true;
    snprintf(problem, problem_bytes, "GPUFERRY_EMULATED names GPU %d in peers, but has gpus=%d",
             (int)gpus_paired - 1, (int)machine.gpus);
    return false;
}

bool machine_reaches_pages(const void *address, size_t bytes)
{
    struct os_survey survey;
    return !machine.mapped_files_fault || !bytes || !os_mappings_survey(address, bytes, &survey) ||
           !survey.file;
}

bool machine_claims_peers(int gpu, int peer)
{
    return gpu != peer && (machine.linked[gpu][peer] || machine.claims_all_peers);
}

void machine_connect(int gpu, int peer)
{
    if (gpu == peer || machine.linked[gpu][peer])
        return;
    fprintf(stderr, "The emulated machine has crashed: GPU %d has no path to GPU %d.\n", gpu, peer);
    abort();
}
