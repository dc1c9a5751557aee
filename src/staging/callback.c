/* Host functions run one at a time, so each waits only for steps that can run now, and runs them
 * itself. The lane owns their arguments, since after a fault they are skipped and could free
 * nothing, and since a graph's run again at each launch. */
#include "staging/launch.h"

#include "os/clock.h"

#include <stdlib.h>

/* What is left is another worker's last step: brief in memory, and long on a disk. */
#define NAPS_BEFORE_SLEEP 200
#define SLEEP_NS (100 * OS_MICROSECOND)

struct handshake {
    struct handshake *next, *before;
    struct lane *lane;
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

static void discard(struct lane *lane, struct handshake *handshake)
{
    os_mutex_lock(&lane->lock);
    *(handshake->before ? &handshake->before->next : &lane->first_handshake) = handshake->next;
    *(handshake->next ? &handshake->next->before : &lane->last_handshake) = handshake->before;
    os_mutex_unlock(&lane->lock);
    free(handshake);
}

static void shake_hands(void *argument)
{
    struct handshake *handshake = argument;
    struct lane *lane = handshake->lane;
    lane->callbacks_running++;
    lane_mark(lane, handshake->mark);
    for (int turns = 0; handshake->waits && !lane_has_reached(lane, handshake->awaited); turns++) {
        if (lane_help(lane, NULL))
            turns = 0;
        else if (turns < NAPS_BEFORE_SLEEP)
            os_thread_nap();
        else
            os_clock_sleep_ns(SLEEP_NS);
    }
    if (lane->kind != LANE_GRAPH)
        discard(lane, handshake);
    lane->callbacks_running--;
}

gfy_status callback_queue(struct lane *lane, const struct cuda_driver *cuda, CUstream stream,
                          uint32_t mark, const uint32_t *awaited)
{
    struct handshake *handshake = malloc(sizeof *handshake);
    if (!handshake)
        return error_no_memory("a transfer");
    *handshake = (struct handshake){
        .lane = lane, .mark = mark, .awaited = awaited ? *awaited : 0, .waits = awaited};
    append(lane, handshake);
    gfy_status status = CUDA_CALL(cuda, cuLaunchHostFunc, stream, shake_hands, handshake);
    if (status != GFY_OK)
        discard(lane, handshake);
    return status;
}

void callback_forget(struct lane *lane)
{
    for (struct handshake *each = lane->first_handshake, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    lane->first_handshake = lane->last_handshake = NULL;
}
