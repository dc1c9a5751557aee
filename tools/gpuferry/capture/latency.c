/* Sorts durations into steps, and finds their quantiles. */
#include "capture/latency.h"

#include <math.h>
#include <stddef.h>

void latency_add(struct latency *latency, uint64_t duration_ns)
{
    latency
        ->steps[duration_ns ? (size_t)(log2((double)duration_ns) * LATENCY_STEPS_PER_OCTAVE) : 0]++;
    latency->count++;
    if (duration_ns > latency->max_ns)
        latency->max_ns = duration_ns;
}

double latency_quantile_ns(const struct latency *latency, double fraction)
{
    if (!latency->count)
        return NAN;
    size_t step = 0;
    for (uint64_t seen = latency->steps[0]; (double)seen < fraction * (double)latency->count;)
        seen += latency->steps[++step];
    return fmin(exp2((double)(step + 1) / LATENCY_STEPS_PER_OCTAVE), (double)latency->max_ns);
}
