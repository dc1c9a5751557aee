/* Fibers on ucontext, with AddressSanitizer told of each change of stack. */
#include "emulator/gpu/fibers.h"

#include "os/compiler.h"
#include "os/pages.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

struct fibers {
    uint32_t count;
    void (*entry)(void);
    char *stacks;
    const void *own_stack; /* the thread's, as the sanitizer gave it */
    size_t own_stack_bytes;
    void *fake_stack; /* the sanitizer's, which all share since none ever ends */
    ucontext_t contexts[];
};

static OS_THREAD_LOCAL struct fibers *current;

static char *stack_of(const struct fibers *fibers, uint32_t fiber)
{
    return fibers->stacks + fiber * FIBER_STACK_BYTES;
}

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN
#endif
#endif

#if defined(UNDER_ASAN) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>

static void note_departure(struct fibers *fibers, uint32_t to)
{
    bool home = to == fibers->count;
    __sanitizer_start_switch_fiber(&fibers->fake_stack,
                                   home ? fibers->own_stack : stack_of(fibers, to),
                                   home ? fibers->own_stack_bytes : FIBER_STACK_BYTES);
}

static void note_arrival(struct fibers *fibers)
{
    bool first = !fibers->own_stack;
    __sanitizer_finish_switch_fiber(fibers->fake_stack, first ? &fibers->own_stack : NULL,
                                    first ? &fibers->own_stack_bytes : NULL);
}

/* Frames that never returned would leave their red zones in whatever is mapped there next. */
static void note_end(const struct fibers *fibers)
{
    __asan_unpoison_memory_region(fibers->stacks, fibers->count * FIBER_STACK_BYTES);
}
#else
#define note_departure(fibers, to) ((void)0)
#define note_arrival(fibers) ((void)0)
#define note_end(fibers) ((void)0)
#endif

static void begin(void)
{
    note_arrival(current);
    current->entry();
}

static void prepare(ucontext_t *context, void *stack)
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_STACK_BYTES};
    context->uc_link = NULL;
    makecontext(context, begin, 0);
    /* Or the sanitizer would clear the whole stack's shadow at every switch. */
    context->uc_stack = (stack_t){0};
}

struct fibers *fibers_make(uint32_t count, void (*entry)(void))
{
    struct fibers *fibers = calloc(1, sizeof *fibers + (count + 1) * sizeof(ucontext_t));
    char *stacks = fibers ? os_pages_map(count * FIBER_STACK_BYTES, OS_PAGES_SPARSE, -1) : NULL;
    if (!stacks) {
        free(fibers);
        return NULL;
    }
    madvise(stacks, count * FIBER_STACK_BYTES, MADV_NOHUGEPAGE);
    *fibers = (struct fibers){.count = count, .entry = entry, .stacks = stacks};
    for (uint32_t i = 0; i < count; i++)
        prepare(&fibers->contexts[i], stack_of(fibers, i));
    current = fibers;
    return fibers;
}

void fibers_switch(struct fibers *fibers, uint32_t from, uint32_t to)
{
    note_departure(fibers, to);
    swapcontext(&fibers->contexts[from], &fibers->contexts[to]);
    note_arrival(fibers);
}

void fibers_free(struct fibers *fibers)
{
    note_end(fibers);
    os_pages_unmap(fibers->stacks, fibers->count * FIBER_STACK_BYTES);
    free(fibers);
}
