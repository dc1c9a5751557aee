/* Graphs, which replay their tasks one after another. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/handle.h"

#include <stdlib.h>

bool graph_add(struct graph *graph, const struct task *task)
{
    if (graph->count == graph->room) {
        size_t room = size_max(2 * graph->room, 8);
        struct task *grown = realloc(graph->tasks, room * sizeof *grown);
        if (!grown)
            return false;
        *graph = (struct graph){grown, graph->count, room};
    }
    bool kept = task_keep(&graph->tasks[graph->count], task);
    graph->count += kept;
    return kept;
}

void graph_clear(struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        task_drop(&graph->tasks[i]);
    free(graph->tasks);
    *graph = (struct graph){0};
}

static void destroy(void *graph)
{
    graph_clear(graph);
    free(graph);
}

static const struct handle_type graph_type = {destroy, NULL};
static const struct handle_type executable_type = {destroy, NULL};

CUresult graph_publish(struct graph *graph, CUgraph *handle)
{
    struct graph *moved = malloc(sizeof *moved);
    REQUIRE(moved, CUDA_ERROR_OUT_OF_MEMORY);
    *moved = *graph;
    *graph = (struct graph){0};
    *handle = handle_open(&graph_type, moved, NULL);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph handle,
                                              unsigned long long flags)
{
    (void)flags;
    const struct graph *graph = handle_peek(&graph_type, handle);
    REQUIRE_VALID(executable && graph);
    struct graph *copy = calloc(1, sizeof *copy);
    REQUIRE(copy, CUDA_ERROR_OUT_OF_MEMORY);
    for (size_t i = 0; i < graph->count; i++) {
        if (!graph_add(copy, &graph->tasks[i])) {
            destroy(copy);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
    }
    *executable = handle_open(&executable_type, copy, context_current());
    return *executable ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuGraphLaunch(CUgraphExec executable, CUstream handle)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    const struct graph *graph = handle_peek(&executable_type, executable);
    REQUIRE_VALID(graph);
    PASS(capture_forbid(stream));
    for (size_t i = 0; i < graph->count; i++)
        REQUIRE(graph->tasks[i].kind != TASK_KERNEL || module_is_loaded_for(&graph->tasks[i]),
                CUDA_ERROR_INVALID_HANDLE);
    return graph->count ? stream_submit_batch(stream, graph->tasks, graph->count) : CUDA_SUCCESS;
}

CUresult emulated_cuGraphExecDestroy(CUgraphExec executable)
{
    REQUIRE_VALID(handle_peek(&executable_type, executable));
    handle_close(executable);
    return CUDA_SUCCESS;
}

CUresult emulated_cuGraphDestroy(CUgraph handle)
{
    REQUIRE_VALID(handle_peek(&graph_type, handle));
    handle_close(handle);
    return CUDA_SUCCESS;
}
