/* Reads the CUDA driver's answers, as ask.c writes them. A line is one of:
 *
 *     failed MESSAGE                     the driver did not start, answer or survive
 *     emulated
 *     gpu ADDRESS RDMA DMA-BUF TCC NAME  in the driver's order; an answer is yes, no or ?
 *     no-registering                     a GPU does not let host memory be registered
 *     policy                             GPUFERRY_PEER is set
 *     refused MESSAGE                    the library does not accept its value
 *     pair A B OFFERED NVLINK ALLOWED    A < B; allowed if the library may test and use the pair
 *     answered                           nothing above is missing
 *     probing
 *     probe A B RESULT [REASON]          started, and then direct, staged or error
 */
#include "doctor/parse/parse.h"

#include "base/number.h"
#include "doctor/parse/keep.h"

enum answer scan_answer(struct slice *line)
{
    struct slice word;
    scan_word(line, &word);
    if (slice_is(word, "yes"))
        return ANSWER_YES;
    return slice_is(word, "no") ? ANSWER_NO : ANSWER_UNKNOWN;
}

static void read_gpu(struct slice line, struct driver_answers *answers)
{
    struct slice address;
    if (answers->gpu_count == MAX_DRIVER_GPUS || !scan_word(&line, &address))
        return;
    struct driver_gpu *gpu = &answers->gpus[answers->gpu_count++];
    parse_address(address, gpu->address);
    gpu->rdma = scan_answer(&line);
    gpu->dma_buf = scan_answer(&line);
    gpu->tcc = scan_answer(&line);
    slice_copy(slice_trim(line), gpu->name, sizeof gpu->name);
}

static struct driver_pair *scan_pair(struct slice *line, struct driver_answers *answers)
{
    uint64_t from = 0;
    uint64_t to = 0;
    if (!scan_number(line, 10, MAX_DRIVER_GPUS - 1, &from) || !scan_prefix(line, " ") ||
        !scan_number(line, 10, MAX_DRIVER_GPUS - 1, &to))
        return NULL;
    return &answers->pairs[from][to];
}

static void read_offer(struct slice line, struct driver_answers *answers)
{
    struct driver_pair *pair = scan_pair(&line, answers);
    if (!pair)
        return;
    pair->offered = scan_answer(&line);
    pair->nvlink = scan_answer(&line);
    pair->allowed = scan_answer(&line);
}

static void read_probe(struct slice line, struct driver_answers *answers)
{
    static const char *const results[] = {[PROBE_UNFINISHED] = "started",
                                          [PROBE_DIRECT] = "direct",
                                          [PROBE_STAGED] = "staged",
                                          [PROBE_ERROR] = "error"};
    struct slice word;
    struct driver_pair *pair = scan_pair(&line, answers);
    if (!pair || !scan_word(&line, &word))
        return;
    for (size_t i = PROBE_UNFINISHED; i < COUNT_OF(results); i++)
        if (slice_is(word, results[i]))
            pair->probe = (enum probe_result)i;
    slice_copy(slice_trim(line), pair->reason, sizeof pair->reason);
}

void parse_driver_answers(struct slice text, struct driver_answers *answers)
{
    struct slice line;
    answers->state = DRIVER_INCOMPLETE;
    while (scan_line(&text, &line)) {
        line = slice_trim(line);
        if (scan_prefix(&line, "failed ")) {
            slice_copy(line, answers->problem, sizeof answers->problem);
            if (answers->state != DRIVER_ANSWERED)
                answers->state = DRIVER_FAILED;
        } else if (scan_prefix(&line, "gpu ")) {
            read_gpu(line, answers);
        } else if (scan_prefix(&line, "pair ")) {
            read_offer(line, answers);
        } else if (scan_prefix(&line, "probe ")) {
            read_probe(line, answers);
        } else if (slice_is(line, "answered")) {
            answers->state = DRIVER_ANSWERED;
        } else if (slice_is(line, "emulated")) {
            answers->emulated = true;
        } else if (slice_is(line, "no-registering")) {
            answers->forbids_registering = true;
        } else if (slice_is(line, "probing")) {
            answers->probed = true;
        } else if (slice_is(line, "policy")) {
            answers->policy_given = true;
        } else if (scan_prefix(&line, "refused ")) {
            slice_copy(line, answers->policy_problem, sizeof answers->policy_problem);
        }
    }
}

/* A message may quote the path of a library, and a path may name its user. */
size_t scrub_driver_answers(char *contents, size_t length)
{
    struct slice text = {contents, length};
    struct slice line;
    struct slice word;
    size_t kept = 0;
    while (scan_line(&text, &line)) {
        size_t start = kept;
        while (scan_word(&line, &word)) {
            if (kept > start)
                contents[kept++] = ' ';
            kept = keep(contents, kept, slice_has(word, "/") ? slice_of("_") : word);
        }
        contents[kept++] = '\n';
    }
    return kept;
}
