/* gpuferry bench shapes: boxes, arrays, batches and copies between GPUs. */
#include "bench/shapes/sections.h"

#include <math.h>

#define MAX_ROUTES 32

/* Adds each route's count of bytes to `bytes`, or takes it away. */
static gfy_status count_routes(struct bench *bench, double sign, double bytes[MAX_ROUTES])
{
    for (int route = 0; route < MAX_ROUTES && gfy_route_name((gfy_route)route); route++) {
        uint64_t count = 0;
        TRY(gfy_route_bytes(bench->engine, (gfy_route)route, &count));
        bytes[route] += sign * (double)count;
    }
    return GFY_OK;
}

static const char *busiest_route(const double bytes[MAX_ROUTES])
{
    int busiest = 0;
    for (int route = 1; route < MAX_ROUTES; route++)
        if (bytes[route] > bytes[busiest])
            busiest = route;
    return gfy_route_name((gfy_route)busiest);
}

static struct bench_contender contender(const char *name, bench_step *start, struct shape *shape)
{
    bool pageable =
        shape->src.buffer.memory == BENCH_PAGEABLE || shape->dst.buffer.memory == BENCH_PAGEABLE;
    return (struct bench_contender){.name = name,
                                    .bytes = shape->extent.width_bytes * shape->rows,
                                    .baseline = pageable && start == shape_by_driver,
                                    .state = shape,
                                    .prepare = shape_fill,
                                    .start = start,
                                    .finish = shape_wait,
                                    .verify = shape_check};
}

static gfy_status race(struct bench *bench, struct shape *shape, enum bench_direction direction,
                       unsigned rivals, struct shapes_result *result)
{
    struct bench_contender racers[3] = {contender("gpuferry", shape_by_gpuferry, shape)};
    size_t count = 1;
    struct bench_span span;
    if (rivals & SHAPES_DRIVER)
        racers[count++] = contender("driver", shape_by_driver, shape);
    if (rivals & SHAPES_PINNED) {
        struct bench_buffer device;
        TRY(bench_allocate(bench, BENCH_DEVICE, racers[0].bytes, &device));
        span = bench_span(direction, shape->mirror, device, device.bytes);
        racers[count++] = bench_span_contender("pinned", bench_span_by_driver, &span);
    }
    double route_bytes[MAX_ROUTES] = {0};
    TRY(count_routes(bench, -1, route_bytes));
    TRY(bench_race(bench, racers, count));
    TRY(count_routes(bench, 1, route_bytes));
    const struct bench_contender absent = {.time_ns = NAN, .rate = NAN};
    *result = (struct shapes_result){racers[0], rivals & SHAPES_DRIVER ? racers[1] : absent,
                                     rivals & SHAPES_PINNED ? racers[count - 1] : absent,
                                     busiest_route(route_bytes)};
    return GFY_OK;
}

gfy_status shapes_race(struct bench *bench, struct shape_plan plan, enum bench_direction direction,
                       unsigned rivals, struct shapes_result *result)
{
    if (direction == BENCH_DOWN) {
        struct shape_place from = plan.from;
        plan.from = plan.to;
        plan.to = from;
    }
    struct shape shape;
    gfy_status status = shape_create(bench, &plan, &shape);
    if (status == GFY_OK)
        status = race(bench, &shape, direction, rivals, result);
    shape_destroy(bench, &shape);
    return status;
}

void shapes_report(struct bench *bench, const struct shapes_result *result)
{
    double rate = result->gpuferry.rate;
    bench_cell(bench, "gpuferry", rate, BENCH_RATE);
    if (result->driver.name)
        bench_cell(bench, "driver", result->driver.rate, BENCH_RATE);
    bench_cell(bench, "pinned", result->pinned.rate, BENCH_RATE);
    if (result->driver.name)
        bench_cell(bench, "vs driver", rate / result->driver.rate, BENCH_RATIO);
    bench_cell(bench, "vs pinned", rate / result->pinned.rate, BENCH_RATIO);
    bench_cell(bench, "call", result->gpuferry.call_ns, BENCH_NANOSECONDS);
    bench_text_cell(bench, "route", result->route);
}

bool shapes_are_cut(const struct bench *bench)
{
    return bench_size(bench, SHAPES_LARGE_BYTES) < SHAPES_LARGE_BYTES;
}

static const struct bench_section sections[] = {{"boxes", shapes_boxes},
                                                {"rows", shapes_rows},
                                                {"batches", shapes_batches},
                                                {"awkward", shapes_awkward},
                                                {"staged", shapes_staged},
                                                {"peers", shapes_peers},
                                                {0}};

const struct bench_kind shapes_bench = {.summary = "boxes, arrays, batches and copies between GPUs",
                                        .sections = sections};
