/* Reads what ask_software writes. A line is one of:
 *
 *     cpus-refused MESSAGE       the library does not accept GPUFERRY_WORKERS or GPUFERRY_CPUS
 *     cpus-from WORDS            what limits the workers' processors
 *     quota CORES
 *     one-core                   the workers and their caller share one
 *     workers NODE COUNT CPUS    for each NUMA node with a GPU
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
    }
}
