/* User objects, and the thread that runs their destructors. */
#include "emulator/gpu/graph.h"
#include "emulator/gpu/handle.h"
#include "os/clock.h"
#include "os/thread.h"

#include <limits.h>
#include <stdlib.h>

/* As on an H100. No call waits for a destructor, so a program that counts on one is caught. */
#define DESTRUCTOR_DELAY_NS (250 * OS_MICROSECOND)

struct user_object {
    CUuserObject handle;
    CUhostFn destructor;
    void *argument;
    uint64_t caller_references, graph_references;
    struct user_object *next_due;
};

static struct user_object *due; /* unreferenced, and yet to be destroyed */
static _Atomic uint32_t alarm;
static bool has_thread;

static void destroy_all(struct user_object *objects)
{
    for (struct user_object *object; (object = objects);) {
        objects = object->next_due;
        CUhostFn destructor = object->destructor;
        void *argument = object->argument;
        race_acquire(object);
        free(object);
        state_unlock();
        destructor(argument);
        state_lock();
    }
}

static void run_destructors(void *unused)
{
    (void)unused;
    state_lock();
    caller.in_host_function = true;
    for (;;) {
        struct user_object *objects = due;
        uint32_t seen = alarm;
        due = NULL;
        race_hide();
        state_unlock();
        if (objects)
            os_clock_sleep_ns(DESTRUCTOR_DELAY_NS);
        else
            os_word_wait(&alarm, seen, OS_FOREVER);
        state_lock();
        race_show();
        destroy_all(objects);
    }
}

static bool start_thread(void)
{
    os_thread *thread = os_thread_start("emulated-driver", run_destructors, NULL);
    if (thread)
        os_thread_detach(thread);
    return thread;
}

static void keep(void *object)
{
    (void)object;
}

/* The destructors' thread frees the object, after its handle has been closed. */
static const struct handle_type object_type = {keep, NULL};

static void note_release(struct user_object *object)
{
    if (object->caller_references || object->graph_references)
        return;
    handle_close(object->handle);
    object->next_due = due;
    due = object;
    alarm++;
    os_word_wake(&alarm, 1);
}

CUresult emulated_cuUserObjectCreate(CUuserObject *handle, void *argument, CUhostFn destructor,
                                     unsigned count, unsigned flags)
{
    REQUIRE_VALID(handle && destructor && count && count <= INT_MAX);
    REQUIRE_VALID(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    has_thread = has_thread || start_thread();
    REQUIRE(has_thread, CUDA_ERROR_OPERATING_SYSTEM);
    struct user_object *object = malloc(sizeof *object);
    *handle = handle_open(&object_type, object, NULL);
    if (!*handle) {
        free(object);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *object = (struct user_object){*handle, destructor, argument, count, 0, NULL};
    race_release(object);
    return CUDA_SUCCESS;
}

CUresult emulated_cuUserObjectRelease(CUuserObject handle, unsigned count)
{
    struct user_object *object = handle_peek(&object_type, handle);
    REQUIRE_VALID(object && count && count <= object->caller_references);
    race_release(object);
    object->caller_references -= count;
    note_release(object);
    return CUDA_SUCCESS;
}

static bool add(struct retained **list, struct user_object *object)
{
    struct retained *retained = malloc(sizeof *retained);
    if (retained) {
        *retained = (struct retained){*list, object};
        *list = retained;
        object->graph_references++;
    }
    return retained;
}

CUresult user_object_retain(struct retained **list, CUuserObject handle, unsigned count, bool move)
{
    struct user_object *object = handle_peek(&object_type, handle);
    REQUIRE_VALID(object && count && count <= (move ? object->caller_references : INT_MAX));
    REQUIRE(add(list, object), CUDA_ERROR_OUT_OF_MEMORY);
    race_release(object);
    object->caller_references -= move ? count : 0;
    return CUDA_SUCCESS;
}

bool user_objects_copy(struct retained **list, const struct retained *from)
{
    while (from && add(list, from->object))
        from = from->next;
    return !from;
}

void user_objects_release(struct retained **list)
{
    for (struct retained *retained; (retained = *list);) {
        *list = retained->next;
        retained->object->graph_references--;
        note_release(retained->object);
        free(retained);
    }
}

void user_objects_precede(const struct retained *list)
{
    for (; list; list = list->next)
        race_release(list->object);
}
