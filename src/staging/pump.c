/* Launches the pump for a job, or for what the chain has left of one. */
#include "base/number.h"
#include "staging/launch.h"

/* Two blocks can fill the link. More hide each other's waits for the workers. */
#define LINK_BLOCKS 8
#define BLOCK_THREADS 1024

static struct pump_task task_for(const struct launch *launch)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    const struct lane *lane = launch->lane;
    return (struct pump_task){
        .ring = lane->ring.device,
        .counters = lane->device_counters,
        .state = lane->pump_state,
        .box = job->pump_box,
        .bytes = job->bytes,
        .kind = job->pump_kind,
        .fragment_bytes = (uint32_t)job->fragment_bytes,
        .first = launch->fragments,
        .window = run->window,
        .lead = run->lead,
        .base = run->base,
        .end = run->end,
        .header_bytes = (uint32_t)job_header_bytes(job),
    };
}

static gfy_status launch_kernel(struct launch *launch, struct pump_task *task)
{
    struct submission *submission = launch->submission;
    const struct run *run = launch->run;
    const struct job *job = run->job;
    size_t most = size_min(job->pump_blocks ? job->pump_blocks : LINK_BLOCKS, run->window);
    unsigned blocks =
        task->shared ? 1 : (unsigned)size_clamp(task->fragments - task->first, 1, most);
    unsigned threads = task->fragments > task->first ? BLOCK_THREADS : 1;
    return SUBMIT(submission, cuLaunchKernel, submission->context->mover, blocks, 1, 1, threads, 1,
                  1, 0, submission->stream, (void *[]){task}, NULL);
}

gfy_status pump_launch(struct launch *launch)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    launch->in_call = false;
    launch_notify(launch, 1);
    struct pump_task task = task_for(launch);
    task.fragments = job_on_host(job) ? 0 : job->fragments;
    task.final_steps = run_final_steps(run);
    task.watched = run->steps - run->lead;
    task.announce = launch->marked == 0;
    task.ends = true;
    task.shared = launch->lane->shared;
    TRY(launch_kernel(launch, &task));
    launch->marked = run->end - run->base;
    return GFY_OK;
}

gfy_status pump_launch_chunk(struct launch *launch, uint32_t count)
{
    struct pump_task task = task_for(launch);
    task.fragments = task.first + count;
    task.ready_steps = run_steps_before(launch->run, task.fragments);
    return launch_kernel(launch, &task);
}
