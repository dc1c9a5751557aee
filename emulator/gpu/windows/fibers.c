/* Fibers on Windows' own. */
#include "emulator/gpu/fibers.h"

#include "os/windows/win32.h"

#include <stdlib.h>

#define COMMITTED_STACK_BYTES 4096

struct fibers {
    uint32_t count;
    void (*entry)(void);
    void *handles[];
};

static void WINAPI begin(void *argument)
{
    const struct fibers *fibers = argument;
    fibers->entry();
}

struct fibers *fibers_make(uint32_t count, void (*entry)(void))
{
    struct fibers *fibers = calloc(1, sizeof *fibers + (count + 1) * sizeof(void *));
    if (!fibers)
        return NULL;
    fibers->count = count;
    fibers->entry = entry;
    for (uint32_t i = 0; i <= count; i++) {
        fibers->handles[i] =
            i < count ? CreateFiberEx(COMMITTED_STACK_BYTES, FIBER_STACK_BYTES, 0, begin, fibers)
                      : ConvertThreadToFiber(NULL);
        if (!fibers->handles[i]) {
            fibers_free(fibers);
            return NULL;
        }
    }
    return fibers;
}

void fibers_switch(struct fibers *fibers, uint32_t from, uint32_t to)
{
    (void)from;
    SwitchToFiber(fibers->handles[to]);
}

void fibers_free(struct fibers *fibers)
{
    for (uint32_t i = 0; i < fibers->count && fibers->handles[i]; i++)
        DeleteFiber(fibers->handles[i]);
    if (fibers->handles[fibers->count])
        ConvertFiberToThread();
    free(fibers);
}
