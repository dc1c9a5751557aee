/* Draws a program's steps, and queues each after the last use of its buffers. */
#include "support/program.h"

#include "os/thread.h"

#include <stdlib.h>

#define BUFFERS 24
#define BUFFER_BYTES (160 * KIB)
#define MAX_STREAMS 64
#define MAX_THREADS 16
#define MAX_MIXED_BYTES (8 * KIB)

struct shared_buffer {
    os_mutex lock; /* held from the wait for `used` until it is recorded again */
    struct mirror mirror;
    CUevent used[MAX_STREAMS]; /* one for each context */
    CUevent last_used;
};

struct program {
    struct program_plan plan;
    CUstream streams[MAX_STREAMS];
    struct shared_buffer buffers[BUFFERS];
};

struct mixing {
    uint8_t *start;
    size_t bytes;
    uint64_t seed;
};

static void mix_on_host(void *argument)
{
    struct mixing *mixing = argument;
    pattern_mix(mixing->start, mixing->bytes, mixing->seed);
    free(mixing);
}

/* The application's own work: a host function or a kernel that reads and writes the buffer. */
static void mix(struct mirror *mirror, CUcontext context, CUstream stream)
{
    size_t bytes = random_size(MAX_MIXED_BYTES);
    size_t offset = test_random_below(BUFFER_BYTES - bytes + 1);
    struct mixing mixing = {mirror->buffer.data + offset, bytes, test_random()};
    if (buffer_on_host(mirror->buffer.kind)) {
        struct mixing *copy = malloc(sizeof *copy);
        CHECK(copy);
        *copy = mixing;
        CU(cuLaunchHostFunc, stream, mix_on_host, copy);
    } else if (mirror->context == context && gpu_has_kernels()) {
        gpu_mix(mixing.start, bytes, mixing.seed, stream);
    } else {
        return;
    }
    pattern_mix(mirror->model + offset, bytes, mixing.seed);
}

static void act(struct rig rig, CUcontext context, struct mirror *dst, struct mirror *src)
{
    size_t choice = test_random_below(8);
    if (choice < 4)
        mirror_random_span(rig, dst, src);
    else if (choice < 6)
        mirror_random_box(rig, dst, src);
    else if (choice < 7)
        mirror_random_batch(rig, (struct batch_plan){dst, src, 1, 1, random_size(60), 20 * KIB});
    else
        mix(dst, context, rig.stream);
}

static void take_step(struct program *program)
{
    size_t stream = test_random_below(program->plan.streams);
    size_t context = stream % program->plan.context_count;
    struct rig rig = {program->plan.engine, program->streams[stream]};
    size_t to = test_random_below(BUFFERS);
    size_t from = (to + 1 + test_random_below(BUFFERS - 1)) % BUFFERS;
    struct shared_buffer *pair[] = {&program->buffers[size_min(to, from)],
                                    &program->buffers[size_max(to, from)]};
    CU(cuCtxSetCurrent, program->plan.contexts[context]);
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        os_mutex_lock(&pair[i]->lock);
        if (pair[i]->last_used)
            CU(cuStreamWaitEvent, rig.stream, pair[i]->last_used, 0);
    }
    act(rig, program->plan.contexts[context], &program->buffers[to].mirror,
        &program->buffers[from].mirror);
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        pair[i]->last_used = pair[i]->used[context];
        CU(cuEventRecord, pair[i]->last_used, rig.stream);
    }
    /* Later steps could overwrite a wrong byte, so some results are looked at on the way. */
    if (test_random_below(24) == 0) {
        rig_wait(rig);
        CHECK_MIRROR(&program->buffers[to].mirror);
    }
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        os_mutex_unlock(&pair[i]->lock);
    gfy_status status = gfy_query(rig.engine, rig.stream);
    CHECK(status == GFY_OK || status == GFY_PENDING);
}

static void take_steps(void *argument)
{
    struct program *program = argument;
    for (size_t step = 0; step < program->plan.steps; step++)
        take_step(program);
}

static void set_up(struct program *program)
{
    static const enum buffer_kind kinds[] = {
        BUFFER_DEVICE, BUFFER_PAGEABLE, BUFFER_DEVICE, BUFFER_PAGEABLE,
        BUFFER_POOL,   BUFFER_PINNED,   BUFFER_MAPPED, BUFFER_REGISTERED_START};
    struct program_plan plan = program->plan;
    for (size_t context = 0; context < plan.context_count; context++) {
        CU(cuCtxSetCurrent, plan.contexts[context]);
        for (size_t i = context; i < plan.streams; i += plan.context_count)
            program->streams[i] = gpu_stream();
        for (size_t i = 0; i < BUFFERS; i++) {
            struct shared_buffer *buffer = &program->buffers[i];
            CU(cuEventCreate, &buffer->used[context], CU_EVENT_DISABLE_TIMING);
            if (i * plan.context_count / BUFFERS == context)
                buffer->mirror = mirror_make(kinds[i % COUNT_OF(kinds)], BUFFER_BYTES);
        }
    }
}

static void check_and_free(struct program *program)
{
    for (size_t i = 0; i < program->plan.streams; i++) {
        CHECK_OK(gfy_wait(program->plan.engine, program->streams[i]));
        CU(cuStreamDestroy, program->streams[i]);
    }
    for (size_t i = 0; i < BUFFERS; i++) {
        test_note("checking buffer %zu", i);
        CHECK_MIRROR(&program->buffers[i].mirror);
        mirror_free(&program->buffers[i].mirror);
        for (size_t context = 0; context < program->plan.context_count; context++)
            CU(cuEventDestroy, program->buffers[i].used[context]);
    }
}

void program_run(struct program_plan plan)
{
    struct program program = {.plan = plan};
    os_thread *threads[MAX_THREADS];
    CHECK(plan.threads <= MAX_THREADS && plan.streams <= MAX_STREAMS);
    set_up(&program);
    for (size_t i = 0; i < plan.threads; i++)
        threads[i] = os_thread_start("program", take_steps, &program);
    for (size_t i = 0; i < plan.threads; i++)
        os_thread_join(threads[i]);
    CU(cuCtxSetCurrent, plan.contexts[0]);
    check_and_free(&program);
}
