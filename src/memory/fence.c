/* Look-ups count themselves in and out, and so never wait for each other. */
#include "memory/fence.h"

#include "os/clock.h"
#include "os/thread.h"

/* A look-up takes far less, and a registration several times as long. */
#define POLL_NS (10 * OS_MICROSECOND)

enum change {
    CHANGE_NONE,
    CHANGE_REGISTER,
    CHANGE_UNREGISTER
};

static struct {
    os_mutex lock; /* guards the range, and writes to `change`; no other is taken under it */
    uintptr_t start, end;
    _Atomic enum change change;
    /* New look-ups join `side`, so that the other runs empty however many keep coming. */
    _Atomic unsigned side;
    _Atomic size_t inside[2];
} fence;

static void announce(enum change change, uintptr_t start, uintptr_t end)
{
    os_mutex_lock(&fence.lock);
    fence.start = start;
    fence.end = end;
    fence.change = change;
    os_mutex_unlock(&fence.lock);
}

/* This sets `change` and then reads `inside`, and `enter` does the reverse, so at least one sees
 * the other. Both sides are drained, since a look-up may have read `side` long ago. */
static void begin_change(enum change change, uintptr_t start, uintptr_t end)
{
    announce(change, start, end);
    for (int round = 0; round < 2; round++) {
        unsigned old = atomic_fetch_xor(&fence.side, 1);
        while (fence.inside[old])
            os_clock_sleep_ns(POLL_NS);
    }
}

static CUresult end_change(CUresult result)
{
    announce(CHANGE_NONE, 0, 0);
    return result;
}

static enum change change_at(uintptr_t address)
{
    if (fence.change == CHANGE_NONE)
        return CHANGE_NONE;
    os_mutex_lock(&fence.lock);
    enum change change = address >= fence.start && address < fence.end ? fence.change : CHANGE_NONE;
    os_mutex_unlock(&fence.lock);
    return change;
}

/* Gives the count to lower on leaving, or NULL if the address is being unregistered. */
static _Atomic size_t *enter(uintptr_t address)
{
    for (;; os_clock_sleep_ns(POLL_NS)) {
        _Atomic size_t *inside = &fence.inside[fence.side];
        atomic_fetch_add(inside, 1);
        enum change change = change_at(address);
        if (change == CHANGE_NONE)
            return inside;
        atomic_fetch_sub(inside, 1);
        if (change == CHANGE_UNREGISTER)
            return NULL;
    }
}

static CUresult leave(_Atomic size_t *inside, CUresult result)
{
    atomic_fetch_sub(inside, 1);
    return result;
}

CUresult fence_register(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end,
                        unsigned flags)
{
    begin_change(CHANGE_REGISTER, start, end);
    return end_change(cuda->cuMemHostRegister(cuda_pointer(start), end - start, flags));
}

CUresult fence_unregister(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end)
{
    begin_change(CHANGE_UNREGISTER, start, end);
    return end_change(cuda->cuMemHostUnregister(cuda_pointer(start)));
}

CUresult fence_get_attributes(const struct cuda_driver *cuda, unsigned count,
                              CUpointer_attribute *asked, void **answers, uintptr_t address)
{
    _Atomic size_t *inside = enter(address);
    if (!inside)
        return CUDA_SUCCESS;
    return leave(inside, cuda->cuPointerGetAttributes(count, asked, answers, address));
}

CUresult fence_upload(const struct cuda_driver *cuda, CUdeviceptr dst, const void *src,
                      size_t bytes, CUstream stream)
{
    _Atomic size_t *inside = enter((uintptr_t)src);
    if (!inside)
        return CUDA_ERROR_INVALID_VALUE;
    return leave(inside, cuda->cuMemcpyHtoDAsync(dst, src, bytes, stream));
}
