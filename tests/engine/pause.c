/* A worker that stands still for eleven minutes, as on a hard NFS mount, only delays its stream. */
#include "os/clock.h"
#include "support/mirror.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BYTES (40 * MIB)

static _Atomic time_t skipped_s;
static char *slow_page;

/* The emulated GPU's clock is this one too, since the program exports it. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    long result = syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += skipped_s;
    return (int)result;
}

static void bring_page_late(int signal_number)
{
    (void)signal_number;
    os_clock_sleep_ns(200 * OS_MILLISECOND);
    skipped_s += 660;
    os_clock_sleep_ns(200 * OS_MILLISECOND);
    mprotect(slow_page, 1, PROT_READ); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

/* The copy is too long for the overflow streams of so small a ring, so the pump has its end. */
static void the_pump_never_gives_up_by_the_clock(void)
{
    struct rig rig = rig_with(engine_open_with(MIB, 1));
    char *host = mmap(NULL, 4 * BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, 4 * BYTES, 0);
    slow_page = host + BYTES;
    CHECK_EQUAL(mprotect(slow_page, 1, PROT_NONE), 0);
    CHECK_EQUAL(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = bring_page_late}, NULL), 0);
    CHECK_OK(gfy_copy(rig.engine, device.data, host, device.bytes, rig.stream));
    CU(cuStreamSynchronize, rig.stream);
    CHECK_AT_LEAST(skipped_s, 660);
    CHECK_AT_LEAST(engine_route_bytes(rig.engine, GFY_ROUTE_PUMP), 3 * BYTES + 1);
    buffer_free(&device);
    rig_close(rig);
}

static const struct test_case cases[] = {
    TEST_WITH(the_pump_never_gives_up_by_the_clock, .machine = "gpus=1"),
    TEST_END,
};

TEST_MAIN(cases)
