/* Reads what ask_software writes. A line is one of:
 *
 *     cpus-refused MESSAGE       the library does not accept GPUFERRY_WORKERS or GPUFERRY_CPUS
 *     cpus-from WORDS            what limits the workers' processors
 *     quota CORES
 *     one-core                   the workers and their caller share one
 *     workers NODE COUNT CPUS    for each NUMA node with a GPU
 *     ucx VERSION CUDA RDMA      whether it has those modules: yes, no or ?
 *     no-ucx MESSAGE
 *     aravis
 *     no-aravis MESSAGE
 *     producer-path              GENICAM_GENTL64_PATH is set
 *     producer FILE
 */
#include "doctor/parse/parse.h"

static void read_plan(struct slice line, struct software *software)
{
    struct slice node;
    struct slice count;
    if (software->plan_count == MAX_WORKER_NODES || !scan_word(&line, &node) ||
        !scan_word(&line, &count) || !parse_integer(node).known || parse_integer(count).value < 1)
        return;
    struct worker_plan *plan = &software->plans[software->plan_count++];
    plan->node = parse_integer(node).value;
    plan->count = (unsigned)parse_integer(count).value;
    slice_copy(slice_trim(line), plan->cpus, sizeof plan->cpus);
}

static void read_ucx(struct slice line, struct software *software)
{
    struct slice version;
    if (!scan_word(&line, &version))
        return;
    software->ucx.loads = ANSWER_YES;
    slice_copy(version, software->ucx_version, sizeof software->ucx_version);
    software->ucx_has_cuda = scan_answer(&line);
    software->ucx_has_rdma = scan_answer(&line);
}

static void read_problem(struct slice line, struct plugin *plugin)
{
    plugin->loads = ANSWER_NO;
    slice_copy(line, plugin->problem, sizeof plugin->problem);
}

static void read_library_line(struct slice line, struct software *software)
{
    if (scan_prefix(&line, "ucx "))
        read_ucx(line, software);
    else if (scan_prefix(&line, "no-ucx "))
        read_problem(line, &software->ucx);
    else if (slice_is(line, "aravis"))
        software->aravis.loads = ANSWER_YES;
    else if (scan_prefix(&line, "no-aravis "))
        read_problem(line, &software->aravis);
    else if (slice_is(line, "producer-path"))
        software->has_producer_path = true;
    else if (scan_prefix(&line, "producer ") && software->producer_count < MAX_PRODUCERS)
        slice_copy(line, software->producers[software->producer_count++], NAME_BYTES);
}

void parse_software(struct slice text, struct software *software)
{
    struct slice line;
    uint64_t quota = 0;
    while (scan_line(&text, &line)) {
        line = slice_trim(line);
        if (scan_prefix(&line, "cpus-refused "))
            slice_copy(line, software->worker_problem, sizeof software->worker_problem);
        else if (scan_prefix(&line, "cpus-from "))
            slice_copy(line, software->cpus_from, sizeof software->cpus_from);
        else if (scan_prefix(&line, "quota ") && scan_number(&line, 10, UINT16_MAX, &quota))
            software->quota = (unsigned)quota;
        else if (slice_is(line, "one-core"))
            software->one_core = true;
        else if (scan_prefix(&line, "workers "))
            read_plan(line, software);
        else
            read_library_line(line, software);
    }
}
