/* Host functions run one at a time, so each waits only for steps that can run now, and runs them
 * itself. A lane's host functions come in the order queued, and take their orders from a list that
 * the lane owns, since after a fault they are skipped and could free nothing. */
#include "staging/launch.h"

#include "os/clock.h"

#include <stdlib.h>

/* What is left is another worker's last step: brief in memory, and long on a disk. */
#define NAPS_BEFORE_SLEEP 200
#define SLEEP_NS (100 * OS_MICROSECOND)

struct handshake {
    struct handshake *next, *before;
    uint32_t mark, awaited;
    bool waits;
};

static void append(struct lane *lane, struct handshake *handshake)
{
    os_mutex_lock(&lane->lock);
    handshake->before = lane->last_handshake;
    *(handshake->before ? &handshake->before->next : &lane->first_handshake) = handshake;
    lane->last_handshake = handshake;
    os_mutex_unlock(&lane->lock);
}

static struct handshake *take(struct lane *lane, struct handshake **end)
{
    os_mutex_lock(&lane->lock);
    struct handshake *handshake = *end;
    if (handshake) {
        *(handshake->before ? &handshake->before->next : &lane->first_handshake) = handshake->next;
        *(handshake->next ? &handshake->next->before : &lane->last_handshake) = handshake->before;
    }
    os_mutex_unlock(&lane->lock);
    return handshake;
}

static void shake_hands(void *argument)
{
    struct lane *lane = argument;
    lane->callbacks_running++;
    struct handshake *handshake = take(lane, &lane->first_handshake);
    lane_mark(lane, handshake->mark);
    for (int turns = 0; handshake->waits && !lane_has_reached(lane, handshake->awaited); turns++) {
        if (lane_help(lane, NULL))
            turns = 0;
        else if (turns < NAPS_BEFORE_SLEEP)
            os_thread_nap();
        else
            os_clock_sleep_ns(SLEEP_NS);
    }
    free(handshake);
    lane->callbacks_running--;
}

gfy_status callback_queue(struct lane *lane, const struct cuda_driver *cuda, CUstream stream,
                          uint32_t mark, const uint32_t *awaited)
{
    struct handshake *handshake = malloc(sizeof *handshake);
    if (!handshake)
        return error_no_memory("a transfer");
    *handshake =
        (struct handshake){.mark = mark, .awaited = awaited ? *awaited : 0, .waits = awaited};
    append(lane, handshake);
    gfy_status status = CUDA_CALL(cuda, cuLaunchHostFunc, stream, shake_hands, lane);
    if (status != GFY_OK)
        free(take(lane, &lane->last_handshake));
    return status;
}

void callback_forget(struct lane *lane)
{
    for (struct handshake *handshake; (handshake = take(lane, &lane->first_handshake));)
        free(handshake);
}
