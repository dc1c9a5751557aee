/* A pollable flag on Linux: an eventfd. */
#include "os/pollable.h"

#include "os/thread.h"

#include <sys/eventfd.h>
#include <unistd.h>

bool os_pollable_open(os_pollable *flag)
{
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    *flag = (os_pollable){.handle = descriptor, .open = descriptor >= 0};
    return flag->open;
}

void os_pollable_close(os_pollable *flag)
{
    if (flag->open)
        close((int)flag->handle);
    *flag = (os_pollable){0};
}

void os_pollable_set(os_pollable *flag, bool raised)
{
    if (!flag->open || flag->raised == raised)
        return;
    eventfd_t ignored;
    int cancel_state = os_thread_defer_cancel(); /* the caller holds a lock */
    if (raised)
        eventfd_write((int)flag->handle, 1);
    else
        eventfd_read((int)flag->handle, &ignored);
    flag->raised = raised;
    os_thread_restore_cancel(cancel_state);
}
