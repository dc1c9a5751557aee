/* The router's decision table, with no driver. */
#include "copy/router.h"
#include "unit/cases.h"

static char memory[1];
static struct store store;
static struct gpu_context own, other;

enum end {
    DEVICE,
    NARROW_ROWS,
    OTHER_DEVICE,
    PINNED,
    SEVERAL_PINS,
    PAGEABLE,
    A_FILE
};

static struct operand operand_of(enum end end, size_t bytes)
{
    bool on_gpu = end <= OTHER_DEVICE;
    struct slot start = {on_gpu || end == A_FILE ? NULL : memory, end <= PINNED};
    struct operand operand = {.box = box_span(start, bytes)};
    operand.box.store = end == A_FILE ? &store : NULL;
    operand.region.kind = end == PINNED || end == SEVERAL_PINS ? ADDRESS_PINNED : ADDRESS_PAGEABLE;
    if (on_gpu)
        operand.owner = end == OTHER_DEVICE ? &other : &own;
    if (end == NARROW_ROWS)
        operand.box = (struct box){
            .device = 1, .width = 16, .rows = bytes / 16, .slices = 1, .row_pitch = 32};
    return operand;
}

static const struct row {
    enum end dst, src;
    size_t bytes;
    struct route_facts facts;
    unsigned asked; /* exactly these facts, since each costs a call to the driver */
    enum method method;
    gfy_route name;
} rows[] = {
    {DEVICE, PINNED, KIB, {0}, 0, METHOD_DMA, GFY_ROUTE_DIRECT},
    {DEVICE, DEVICE, KIB, {.capturing = true}, 0, METHOD_DMA, GFY_ROUTE_DIRECT},
    {PINNED, PINNED, GIB, {0}, 0, METHOD_JOB, GFY_ROUTE_HOST},
    {A_FILE, PINNED, KIB, {0}, 0, METHOD_JOB, GFY_ROUTE_HOST},
    {DEVICE, A_FILE, KIB, {.idle = true}, 0, METHOD_JOB, GFY_ROUTE_CHAIN},
    {DEVICE, PAGEABLE, GIB, {.idle = true}, 0, METHOD_JOB, GFY_ROUTE_CHAIN},
    {DEVICE, PAGEABLE, MIB, {0}, FACT_IDLE, METHOD_JOB, GFY_ROUTE_CHAIN},
    {PAGEABLE, DEVICE, MIB, {.idle = true}, FACT_IDLE, METHOD_JOB, GFY_ROUTE_SHORTCUT},
    {DEVICE, PAGEABLE, KIB, {.may_inline = true}, FACT_INLINE, METHOD_INLINE, GFY_ROUTE_SHORTCUT},
    {DEVICE,
     PAGEABLE,
     64 * MIB,
     {.one_core = true, .idle = true},
     FACT_IDLE,
     METHOD_JOB,
     GFY_ROUTE_SHORTCUT},
    {DEVICE, PAGEABLE, 65 * MIB, {.one_core = true, .idle = true}, 0, METHOD_JOB, GFY_ROUTE_CHAIN},
    {DEVICE, PAGEABLE, KIB, {.capturing = true, .idle = true}, 0, METHOD_JOB, GFY_ROUTE_CHAIN},
    {NARROW_ROWS, PAGEABLE, GIB, {0}, 0, METHOD_JOB, GFY_ROUTE_PUMP},
    {DEVICE,
     SEVERAL_PINS,
     GIB,
     {.segment_count = 16},
     FACT_SEGMENTS,
     METHOD_SEGMENTS,
     GFY_ROUTE_DIRECT},
    {DEVICE,
     SEVERAL_PINS,
     8 * MIB,
     {.segment_count = 16},
     FACT_SEGMENTS,
     METHOD_JOB,
     GFY_ROUTE_CHAIN},
    {DEVICE,
     SEVERAL_PINS,
     8 * MIB,
     {.capturing = true, .segment_count = 16},
     FACT_SEGMENTS,
     METHOD_SEGMENTS,
     GFY_ROUTE_DIRECT},
    {OTHER_DEVICE, PAGEABLE, KIB, {.idle = true}, FACT_VIEW, METHOD_JOB, GFY_ROUTE_CHAIN},
    {OTHER_DEVICE, PINNED, KIB, {.capturing = true}, 0, METHOD_REFUSE, GFY_ROUTE_DIRECT},
    {OTHER_DEVICE, DEVICE, KIB, {0}, FACT_PEERS, METHOD_PEER_RING, GFY_ROUTE_PEER_STAGED},
    {OTHER_DEVICE,
     DEVICE,
     KIB,
     {.peers.direct = true},
     FACT_PEERS,
     METHOD_PEER_RING,
     GFY_ROUTE_PEER_DIRECT},
    {OTHER_DEVICE,
     DEVICE,
     KIB,
     {.peers.direct = true, .reaches_both = &own},
     FACT_PEERS,
     METHOD_DMA,
     GFY_ROUTE_PEER_DIRECT},
};

static void each_row_of_the_decision_table_holds(void)
{
    own.has_waits = other.has_waits = own.has_pump = true;
    own.move_slots = (CUfunction)(void *)memory;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        test_note("row %zu", i);
        struct operand dst = operand_of(rows[i].dst, rows[i].bytes);
        struct operand src = operand_of(rows[i].src, rows[i].bytes);
        struct route_facts facts = rows[i].facts;
        facts.context = &own;
        facts.peers.reason = "the pair's";
        struct route route;
        while ((route = router_choose(&dst, &src, &facts)).missing)
            facts.known |= route.missing;
        CHECK_EQUAL(facts.known, rows[i].asked);
        CHECK_EQUAL(route.method, rows[i].method);
        CHECK_EQUAL(route.job.name, rows[i].name);
        CHECK(route.reason && *route.reason);
    }
}

const struct test_case router_cases[] = {
    TEST(each_row_of_the_decision_table_holds),
    TEST_END,
};
