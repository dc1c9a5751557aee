/* Makes, instantiates and launches graphs. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/handle.h"

#include <stdlib.h>

bool graph_add(struct graph *graph, const struct node *node)
{
    if (graph->count == graph->room) {
        size_t room = size_max(2 * graph->room, 8);
        struct node *grown = realloc(graph->nodes, room * sizeof *grown);
        if (!grown)
            return false;
        graph->nodes = grown;
        graph->room = room;
    }
    graph->nodes[graph->count] = *node;
    bool kept = task_keep(&graph->nodes[graph->count].task, &node->task);
    graph->count += kept;
    return kept;
}

void graph_release(struct graph *graph)
{
    if (!graph || --graph->references)
        return;
    for (size_t i = 0; i < graph->count; i++)
        task_drop(&graph->nodes[i].task);
    user_objects_release(&graph->objects);
    work_replace(&graph->last_launch, NULL);
    free(graph->nodes);
    free(graph);
}

static void destroy(void *object)
{
    struct graph *graph = object;
    user_objects_precede(graph->objects);
    graph_release(graph);
}

static const struct handle_type graph_type = {destroy, NULL};
static const struct handle_type instance_type = {destroy, NULL};

static struct graph *make(void)
{
    struct graph *graph = malloc(sizeof *graph);
    if (graph)
        *graph = (struct graph){.references = 1};
    return graph;
}

struct graph *graph_begin_capture(struct context *context, CUgraph *handle)
{
    struct graph *graph = make();
    *handle = handle_open(&graph_type, graph, context);
    if (!*handle)
        return NULL;
    graph->references++;
    graph->capturing = true;
    return graph;
}

void graph_end_capture(struct graph *graph, CUgraph handle, bool keep)
{
    /* A reset may have closed the handle already. */
    if (!keep && handle_peek(&graph_type, handle) == graph)
        handle_close(handle);
    graph->capturing = false;
    graph_release(graph);
}

CUresult emulated_cuGraphRetainUserObject(CUgraph handle, CUuserObject object, unsigned count,
                                          unsigned flags)
{
    struct graph *graph = handle_peek(&graph_type, handle);
    REQUIRE_VALID(graph && flags <= CU_GRAPH_USER_OBJECT_MOVE);
    return user_object_retain(&graph->objects, object, count, flags == CU_GRAPH_USER_OBJECT_MOVE);
}

CUresult emulated_cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph handle,
                                              unsigned long long flags)
{
    (void)flags;
    const struct graph *graph = handle_peek(&graph_type, handle);
    REQUIRE_VALID(executable && graph);
    struct graph *instance = make();
    bool copied = instance && user_objects_copy(&instance->objects, graph->objects);
    for (size_t i = 0; copied && i < graph->count; i++)
        copied = graph_add(instance, &graph->nodes[i]);
    if (!copied) {
        graph_release(instance);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *executable = handle_open(&instance_type, instance, context_current());
    return *executable ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* A launch, while it is being queued. The lock is held throughout, so none of its work finishes. */
struct launch {
    struct graph *instance;
    struct stream *branches[MAX_BRANCHES]; /* the caller's stream, then streams made for this */
    struct work *works[];                  /* the launch's start, then each node's */
};

static CUresult append(struct launch *launch, struct stream *stream, const struct task *task,
                       struct work *after)
{
    PASS(stream_append(stream, task, after));
    stream->last->instance = launch->instance;
    launch->instance->references++;
    return CUDA_SUCCESS;
}

static CUresult open_branch(struct launch *launch, uint32_t branch)
{
    launch->branches[branch] = stream_make_branch(launch->branches[0], branch);
    REQUIRE(launch->branches[branch], CUDA_ERROR_OUT_OF_MEMORY);
    return append(launch, launch->branches[branch], &task_mark, launch->works[0]);
}

/* NVIDIA maps the memory that a graph allocates when it launches the graph. */
static void map_own_memory(struct region *region)
{
    if (region)
        region->of_graph = false;
}

static CUresult queue_node(struct launch *launch, size_t index)
{
    const struct node *node = &launch->instance->nodes[index];
    map_own_memory(node->task.dst.region);
    if (!launch->branches[node->branch])
        PASS(open_branch(launch, node->branch));
    struct stream *stream = launch->branches[node->branch];
    struct work *after = node->after ? launch->works[node->after] : NULL;
    if (node->awaits.id)
        after = *event_last_record(node->awaits);
    PASS(append(launch, stream, &node->task, after));
    launch->works[index + 1] = stream->last;
    if (node->records.id)
        event_set_record(node->records, stream->last);
    return CUDA_SUCCESS;
}

/* Every branch was joined to the first, so the end of that is the end of the launch. */
static CUresult queue_nodes(struct launch *launch)
{
    struct graph *instance = launch->instance;
    struct stream *stream = launch->branches[0];
    PASS(append(launch, stream, &task_mark, instance->last_launch));
    launch->works[0] = stream->last;
    for (size_t i = 0; i < instance->count; i++)
        PASS(queue_node(launch, i));
    work_replace(&instance->last_launch, stream->last);
    return CUDA_SUCCESS;
}

static CUresult check_launchable(const struct graph *instance)
{
    REQUIRE_VALID(instance);
    for (size_t i = 0; i < instance->count; i++) {
        const struct node *node = &instance->nodes[i];
        REQUIRE(node->task.kind != TASK_KERNEL || module_is_loaded_for(&node->task),
                CUDA_ERROR_INVALID_HANDLE);
        REQUIRE_VALID(!node->awaits.id || event_last_record(node->awaits));
        REQUIRE_VALID(!node->records.id || event_last_record(node->records));
    }
    return CUDA_SUCCESS;
}

static CUresult launch_on(struct stream *stream, struct graph *instance)
{
    PASS(check_launchable(instance));
    struct launch *launch =
        calloc(1, sizeof *launch + (instance->count + 1) * sizeof(struct work *));
    REQUIRE(launch, CUDA_ERROR_OUT_OF_MEMORY);
    launch->instance = instance;
    launch->branches[0] = stream;
    CUresult result = queue_nodes(launch);
    for (size_t i = 1; i < MAX_BRANCHES; i++)
        if (launch->branches[i])
            stream_abandon(launch->branches[i]);
    free(launch);
    return result;
}

CUresult emulated_cuGraphLaunch(CUgraphExec executable, CUstream handle)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    PASS(check_launchable(handle_peek(&instance_type, executable)));
    PASS(capture_forbid(stream));
    /* This takes the launch's one entry. While it waits for room, the instance may go away. */
    PASS(stream_submit(stream, &task_mark, NULL));
    return launch_on(stream, handle_peek(&instance_type, executable));
}

CUresult emulated_cuGraphExecDestroy(CUgraphExec executable)
{
    REQUIRE_VALID(handle_peek(&instance_type, executable));
    handle_close(executable);
    return CUDA_SUCCESS;
}

CUresult emulated_cuGraphDestroy(CUgraph handle)
{
    const struct graph *graph = handle_peek(&graph_type, handle);
    REQUIRE_VALID(graph);
    REQUIRE(!graph->capturing, CUDA_ERROR_ILLEGAL_STATE);
    handle_close(handle);
    return CUDA_SUCCESS;
}
