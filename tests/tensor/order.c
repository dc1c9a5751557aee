/* Tensors keep the order of their stream, in a graph too. */
#include "tensor/sample.h"

static const struct shape matrix = {2, {150, 401}};

/* Up and widened, permuted on the GPU, and down and narrowed. */
struct trip {
    struct mirror mirrors[4];
    struct sample samples[4];
};

static void trip_make(struct trip *trip)
{
    for (size_t i = 0; i < COUNT_OF(trip->mirrors); i++)
        trip->mirrors[i] =
            mirror_make(i % 3 ? BUFFER_DEVICE : BUFFER_PAGEABLE, shape_elements(matrix) * 4);
    trip->samples[0] = sample_dense(&trip->mirrors[0], 0, TYPE(INT, 16), matrix);
    trip->samples[1] = sample_dense(&trip->mirrors[1], 0, TYPE(FLOAT, 32), matrix);
    trip->samples[2] = sample_transposed(&trip->mirrors[2], TYPE(INT, 32), matrix);
    trip->samples[3] = sample_transposed(&trip->mirrors[3], TYPE(BFLOAT, 16), matrix);
}

static void trip_queue(struct trip *trip, struct rig rig)
{
    for (size_t i = 1; i < COUNT_OF(trip->samples); i++) {
        gfy_tensor dst = tensor_of(&trip->samples[i]);
        gfy_tensor src = tensor_of(&trip->samples[i - 1]);
        CHECK_OK(gfy_copy_tensor(rig.engine, &dst, &src, GFY_CONVERT, rig.stream));
    }
}

static void trip_check(struct trip *trip)
{
    for (size_t i = 1; i < COUNT_OF(trip->samples); i++) {
        model_copy(&trip->samples[i], &trip->samples[i - 1]);
        CHECK_MIRROR(&trip->mirrors[i]);
    }
}

static void trip_free(struct trip *trip)
{
    for (size_t i = 0; i < COUNT_OF(trip->mirrors); i++)
        mirror_free(&trip->mirrors[i]);
}

static void with_the_kernels_loaded_no_call_waits_for_its_stream(void)
{
    struct rig rig = rig_with_options(false, GFY_OPEN_TENSOR_KERNELS);
    struct trip trip;
    trip_make(&trip);
    struct gate gate = gate_close(rig.stream);
    trip_queue(&trip, rig);
    CHECK_STATUS(gfy_query(rig.engine, rig.stream), GFY_PENDING);
    CHECK_MIRROR(&trip.mirrors[3]);
    mirror_scramble(&trip.mirrors[0]);
    gate_open(gate);
    CU(cuStreamSynchronize, rig.stream);
    trip_check(&trip);
    trip_free(&trip);
    rig_close(rig);
}

/* The kernels are loaded within the capture, and the engine is closed before the last launch. */
static void a_graph_converts_new_bytes_at_each_launch(void)
{
    struct rig rig = rig_open();
    struct trip trip;
    CUgraph graph;
    CUgraphExec instance;
    trip_make(&trip);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    trip_queue(&trip, rig);
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    for (int launch = 0; launch < 3; launch++) {
        if (launch == 2)
            CHECK_OK(gfy_close(rig.engine));
        mirror_scramble(&trip.mirrors[0]);
        CU(cuGraphLaunch, instance, rig.stream);
        CU(cuStreamSynchronize, rig.stream);
        trip_check(&trip);
    }
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    CU(cuStreamDestroy, rig.stream);
    trip_free(&trip);
    rig_close(rig_open());
}

/* The middle tensors are in memory that the graph allocates, the first with its rows reversed. */
static void a_graph_converts_through_its_own_memory(void)
{
    struct rig rig = rig_open();
    struct trip trip;
    CUgraph graph;
    CUgraphExec instance;
    CUdeviceptr own;
    size_t bytes = shape_elements(matrix) * 4;
    trip_make(&trip);
    trip.samples[1].offset = bytes - (size_t)trip.samples[1].strides[0];
    trip.samples[1].strides[0] *= -1;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemAllocAsync, &own, 2 * bytes, rig.stream);
    gfy_tensor tensors[COUNT_OF(trip.samples)];
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        tensors[i] = tensor_of(&trip.samples[i]);
    tensors[1].data = cuda_pointer(own + trip.samples[1].offset);
    tensors[2].data = cuda_pointer(own + bytes);
    for (size_t i = 1; i < COUNT_OF(tensors); i++)
        CHECK_OK(
            gfy_copy_tensor(rig.engine, &tensors[i], &tensors[i - 1], GFY_CONVERT, rig.stream));
    CU(cuMemFreeAsync, own, rig.stream);
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    CU(cuGraphLaunch, instance, rig.stream);
    rig_wait(rig);
    for (size_t i = 1; i < COUNT_OF(tensors); i++)
        model_copy(&trip.samples[i], &trip.samples[i - 1]);
    CHECK_MIRROR(&trip.mirrors[3]);
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    trip_free(&trip);
    rig_close(rig);
}

static void streams_convert_side_by_side(void)
{
    struct rig rig = rig_open();
    struct trip trips[5];
    CUstream streams[COUNT_OF(trips)];
    for (size_t i = 0; i < COUNT_OF(trips); i++) {
        trip_make(&trips[i]);
        streams[i] = gpu_stream();
    }
    for (size_t i = 0; i < COUNT_OF(trips); i++)
        trip_queue(&trips[i], (struct rig){rig.engine, streams[i]});
    for (size_t i = 0; i < COUNT_OF(trips); i++) {
        CHECK_OK(gfy_wait(rig.engine, streams[i]));
        CU(cuStreamDestroy, streams[i]);
        trip_check(&trips[i]);
        trip_free(&trips[i]);
    }
    rig_close(rig);
}

const struct test_case stream_cases[] = {
    TEST(with_the_kernels_loaded_no_call_waits_for_its_stream),
    TEST(a_graph_converts_new_bytes_at_each_launch),
    TEST_WITH(a_graph_converts_through_its_own_memory, .isolated = true),
    TEST_WITH(streams_convert_side_by_side, .once = true),
    TEST_END,
};
