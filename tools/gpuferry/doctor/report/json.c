/* Prints a judgement as one JSON document. */
#include "json.h"
#include "doctor/check/path.h"
#include "doctor/report/report.h"

#include <stdlib.h>
#include <string.h>

struct joined {
    char *text;
    size_t length;
};

static void join(struct joined *joined, const char *sentence)
{
    size_t length = strlen(sentence);
    if (joined->length > 0)
        joined->text[joined->length++] = ' ';
    memcpy(joined->text + joined->length, sentence, length + 1);
    joined->length += length;
}

/* Room for every finding and every fix at once. */
static size_t measure(const struct judgement *judgement)
{
    size_t bytes = 1;
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *finding = &judgement->findings[i];
        bytes += strlen(finding->seen) + (finding->advice ? strlen(finding->advice->fix) : 0) + 1;
    }
    return bytes;
}

static void write_check(struct json *json, const struct judgement *judgement, enum check check,
                        char *room)
{
    const struct finding *findings = judgement->findings;
    enum status worst = judgement->statuses[check];
    json_object(json, NULL);
    json_string(json, "id", check_id(check));
    json_string(json, "status", status_name(worst));

    struct joined joined = {room, 0};
    for (int status = (int)worst; status >= 0; status--)
        for (size_t i = 0; i < judgement->finding_count; i++)
            if (findings[i].check == check && (int)findings[i].status == status)
                join(&joined, findings[i].seen);
    json_string(json, "detail", room);
    json_string(json, "why", check_reason(check));

    joined.length = 0;
    room[0] = '\0';
    for (size_t i = 0; worst > STATUS_OK && i < judgement->finding_count; i++)
        if (findings[i].check == check && judgement_first_advises(judgement, &findings[i]))
            join(&joined, findings[i].advice->fix);
    json_string(json, "fix", room);
    json_end(json);
}

static void write_verdict(struct json *json, const struct verdict *verdict)
{
    json_object(json, NULL);
    json_string(json, "capability", capability_name(verdict->capability));
    if (verdict->capability == CAPABILITY_RDMA) {
        json_string(json, "card", verdict->card ? verdict->card->address : NULL);
        json_string(json, "gpu", verdict->gpu ? verdict->gpu->address : NULL);
    }
    json_string(json, "answer", outcome_name(verdict->outcome));
    json_string(json, "detail", verdict->detail);
    json_array(json, "checks");
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (verdict->causes >> check & 1)
            json_string(json, NULL, check_id((enum check)check));
    json_end(json);
    json_end(json);
}

static void write_host(struct json *json, const struct facts *facts)
{
    static const char *const systems[] = {"linux", "wsl2", "windows"};
    json_object(json, "host");
    json_string(json, "system", systems[facts->system]);
    if (facts->virtual_machine == ANSWER_UNKNOWN)
        json_null(json, "virtual_machine");
    else
        json_bool(json, "virtual_machine", facts->virtual_machine == ANSWER_YES);
    json_bool(json, "emulated_gpu", facts->driver.emulated);
    json_array(json, "gpus");
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct gpu *gpu = &facts->gpus[i];
        json_object(json, NULL);
        json_string(json, "address", gpu->device ? gpu->device->address : gpu->answers->address);
        json_string(json, "model", gpu->model[0] ? gpu->model : NULL);
        json_string(json, "driver_model", driver_model(facts, gpu));
        json_end(json);
    }
    json_end(json);
    json_array(json, "cards");
    for (size_t i = 0; i < facts->card_count; i++) {
        const struct device *card = facts->cards[i].device;
        json_object(json, NULL);
        json_string(json, "address", card->address);
        json_string(json, "kind", card_kind_name(device_card_kind(card)));
        json_string(json, "name", card->name[0] ? card->name : NULL);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_path(struct json *json, const struct device *card, const struct device *gpu)
{
    const struct device *hops[MAX_HOPS];
    size_t count = path_hops(card, gpu, hops);
    json_object(json, NULL);
    json_string(json, "card", card->address);
    json_string(json, "gpu", gpu->address);
    json_string(json, "kind", path_name(path_kind(card, gpu)));
    json_array(json, "ports");
    for (size_t i = 1; i + 1 < count; i++)
        json_string(json, NULL, hops[i]->address);
    json_end(json);
    json_end(json);
}

gfy_status report_json(FILE *file, const struct judgement *judgement)
{
    const struct facts *facts = judgement->facts;
    struct json json = {.file = file};
    char *room = calloc(1, measure(judgement));
    if (!room)
        return error_no_memory("the report");
    json_object(&json, NULL);
    json_array(&json, "verdicts");
    for (size_t i = 0; i < judgement->verdict_count; i++)
        write_verdict(&json, &judgement->verdicts[i]);
    json_end(&json);
    json_array(&json, "checks");
    for (int check = 0; check < CHECK_COUNT; check++)
        write_check(&json, judgement, (enum check)check, room);
    json_end(&json);
    json_array(&json, "paths");
    for (size_t i = 0; i < facts->card_count; i++)
        for (size_t j = 0; j < facts->gpu_count; j++)
            if (facts->gpus[j].device)
                write_path(&json, facts->cards[i].device, facts->gpus[j].device);
    json_end(&json);
    write_host(&json, facts);
    json_end(&json);
    free(room);
    return GFY_OK;
}
