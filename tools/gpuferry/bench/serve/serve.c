/* gpuferry bench serve: frames from a server to its receivers, over this machine's loopback. */
#include "bench/serve/rig.h"

#define IDLE_NS (2 * OS_SECOND)
#define SETTLING_NS (100 * OS_MILLISECOND)
#define IDLE_GOAL_CORES 0.01

static gfy_status time_idle(struct bench *bench, void *state)
{
    struct rig *rig = state;
    TRY(rig_send(rig));
    TRY(rig_receive(rig, RIG_TIMEOUT_MS, &(uint64_t){0}));
    TRY(bench_wait(bench, bench->stream));
    os_clock_sleep_ns(SETTLING_NS);
    uint64_t start_ns = os_clock_ns();
    uint64_t start_cpu_ns = os_clock_cpu_ns();
    os_clock_sleep_ns(bench_duration_ns(bench, IDLE_NS));
    double cores = (double)(os_clock_cpu_ns() - start_cpu_ns) / (double)(os_clock_ns() - start_ns);
    bench_cell(bench, "of a core", cores, BENCH_SHARE);
    bench_target(bench, (struct bench_goal){cores, BENCH_SHARE, .at_most = IDLE_GOAL_CORES},
                 "an idle connection, both ends, of a core");
    return GFY_OK;
}

static gfy_status serve_idle(struct bench *bench)
{
    struct rig rig = {.bench = bench, .frame_bytes = 4 * KIB, .transports = RIG_SHARED_MEMORY};
    bench_table(bench, "serve_idle", "The processor time of a connection that carries nothing");
    bench_row(bench, "both ends");
    return rig_use(&rig, time_idle, &rig);
}

static const struct bench_section sections[] = {{"rate", serve_rate},
                                                {"latency", serve_latency},
                                                {"share", serve_share},
                                                {"idle", serve_idle},
                                                {0}};

const struct bench_kind serve_bench = {
    .summary = "frames from a server to its receivers, through UCX on loopback",
    .sections = sections};
