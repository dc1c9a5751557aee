/* While the log is on, a thread looks for transfers that stand still, and logs what they wait for.
 * It is no worker, since the workers may be what they wait for. */
#include "base/log.h"
#include "engine/engine.h"
#include "os/clock.h"
#include "staging/graph.h"

#define PATIENCE_NS (10 * OS_SECOND)
#define LOOK_EVERY_NS (OS_SECOND / 2)

void watchdog_look(gfy_engine *engine, uint64_t now_ns)
{
    for (struct gpu_context *context = engine->contexts.first; context; context = context->next) {
        for (size_t i = 0; i < context->lane_count; i++)
            lane_report_stall(&context->lanes[i], context->gpu, now_ns, PATIENCE_NS);
        graphs_report_stalls(context, now_ns, PATIENCE_NS);
    }
}

static void watch(void *argument)
{
    gfy_engine *engine = argument;
    while (!engine->closing) {
        watchdog_look(engine, os_clock_ns());
        os_word_wait(&engine->closing, 0, LOOK_EVERY_NS);
    }
}

void watchdog_start(gfy_engine *engine)
{
    if (!log_enabled(LOG_WARN))
        return;
    engine->watchdog = os_thread_start("gpuferry-log", watch, engine);
    if (!engine->watchdog)
        LOG(LOG_WARN, "stalled transfers will not be logged, for want of a thread");
}

void watchdog_stop(gfy_engine *engine)
{
    engine->closing = 1;
    os_word_wake_all(&engine->closing);
    if (engine->watchdog)
        os_thread_join(engine->watchdog);
}
