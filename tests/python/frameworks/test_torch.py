"""PyTorch on a real GPU."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import gpuferry
import numpy as np
import pytest
from support import REAL, address_of, fetch, output_of, random_array, settle

if not REAL:
    pytest.skip("needs GPUFERRY_TEST_GPU=real", allow_module_level=True)
torch = pytest.importorskip("torch")

COUNT = 1 << 20


def delay():
    """Keep the current stream busy for about 50 ms."""
    torch.cuda._sleep(100_000_000)


@pytest.fixture(autouse=True)
def kernels_loaded():
    """A kernel's first launch waits for the GPU, which would hide a missing order."""
    torch.cuda._sleep(1)
    torch.zeros(COUNT, device="cuda").fill_(1).clone()
    torch.cuda.synchronize()
    settle()


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int64", "float16", "bfloat16", "complex64", "float8_e4m3fn"]
)
def test_every_type_goes_both_ways(name):
    raw = torch.from_numpy(random_array((30, 64), "bool").view(np.uint8))
    host = raw.view(getattr(torch, name))
    there = torch.from_dlpack(gpuferry.to_device(host))
    back = torch.from_dlpack(gpuferry.to_host(there))
    assert there.is_cuda and there.dtype == back.dtype == host.dtype
    assert torch.equal(there.view(torch.uint8).cpu(), raw)
    assert torch.equal(back.view(torch.uint8), raw)


def test_outputs_are_shared_and_outlive_their_array():
    array = gpuferry.to_device(np.arange(10))
    tensors = torch.from_dlpack(array), torch.as_tensor(array, device="cuda")
    assert {tensor.data_ptr() for tensor in tensors} == {address_of(array)}
    del array
    gc.collect()
    assert [tensor.tolist() for tensor in tensors] == [list(range(10))] * 2


def test_strided_empty_and_scalar_tensors():
    whole = torch.arange(6 * 70 * 80.0, device="cuda").reshape(6, 70, 80)
    parts = whole[1:, 3:50:2, 7:], whole.permute(2, 0, 1), whole[0, 0, 5], whole[:0]
    for part in (*parts, whole[0, 0].expand(3, 80)):
        assert torch.equal(torch.from_dlpack(gpuferry.to_host(part)), part.cpu())
        assert torch.equal(torch.from_dlpack(gpuferry.to_device(part.cpu())), part)


def test_what_dlpack_would_get_wrong_is_refused():
    numbers = torch.ones(4, dtype=torch.complex64)
    for tensor in (numbers.conj(), numbers.conj().imag, torch.eye(2).to_sparse()):
        with pytest.raises((BufferError, RuntimeError)):
            gpuferry.to_device(tensor)
    weights = torch.nn.Parameter(torch.ones(4, device="cuda"))
    assert fetch(weights).tolist() == [1] * 4
    with pytest.raises(BufferError, match="detach"):
        gpuferry.copy(weights, torch.ones(4))


@pytest.mark.parametrize("side", [False, True])
def test_a_plain_call_follows_the_current_stream(side):
    tensor = torch.zeros(COUNT, device="cuda")
    host = np.zeros(COUNT, np.float32)
    pinned = torch.zeros(COUNT).pin_memory()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if side else None):
        delay()
        assert (fetch(tensor.fill_(1)) == 1).all()
        delay()
        gpuferry.copy(host, tensor.fill_(2))
        assert (host == 2).all()
        delay()
        pinned.copy_(tensor.fill_(3), non_blocking=True)
        assert (fetch(gpuferry.to_device(pinned)) == 3).all()
        delay()
        pinned.copy_(tensor.fill_(4), non_blocking=True)
        gpuferry.copy(host, pinned)
        assert (host == 4).all()


def test_a_call_on_a_stream_is_asynchronous_and_keeps_its_source():
    side, source = torch.cuda.Stream(), np.full(COUNT, 7, np.float32)
    alive = weakref.ref(source)
    with torch.cuda.stream(side):
        for _ in range(10):
            delay()
    tensor = torch.from_dlpack(gpuferry.to_device(source, stream=side))
    del source
    assert alive() is not None and not side.query()
    assert (tensor.clone() == 7).all()


def test_a_graph_capture_is_refused_and_survives():
    tensor, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tensor.fill_(5)
        for stream in (None, torch.cuda.current_stream()):
            with pytest.raises(gpuferry.Error, match="capturing"):
                gpuferry.copy(tensor, torch.ones(4), stream=stream)
    graph.replay()
    assert tensor.tolist() == [5] * 4


def test_results_are_made_and_dropped_inside_a_graph_capture():
    tensor, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    lent = torch.from_dlpack(gpuferry.empty(4 * COUNT))
    with torch.cuda.graph(graph):
        tensor.fill_(5)
        del lent
        made = gpuferry.empty(4 * COUNT)
    graph.replay()
    assert tensor.tolist() == [5] * 4 and made.nbytes


def test_another_thread_makes_results_during_a_capture_on_a_stream_of_its_own():
    tensor, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    lent = torch.from_dlpack(gpuferry.empty(4 * COUNT))
    with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
        tensor.fill_(5)
        del lent
        with ThreadPoolExecutor(1) as pool:
            made = pool.submit(gpuferry.empty, 4 * COUNT).result()
    graph.replay()
    assert tensor.tolist() == [5] * 4 and made.nbytes


def test_a_dropped_result_outlasts_the_kernels_that_read_it():
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for n in range(4):
            tensor = torch.from_dlpack(gpuferry.to_device(np.full(COUNT, n, np.float32)))
            delay()
            copies.append(tensor.clone())
            del tensor
        assert all((each == n).all() for n, each in enumerate(copies))


def test_memory_in_the_cache_of_pytorch_is_claimed():
    """By a request that cannot be met, since filling the GPU would fail the tests beside this."""
    torch.cuda.empty_cache()
    before = torch.cuda.memory_reserved()
    torch.empty(64 * COUNT, device="cuda")
    with pytest.raises(MemoryError):
        gpuferry.empty(2 * torch.cuda.mem_get_info()[1])
    assert torch.cuda.memory_reserved() <= before


def test_torch_sees_a_pin():
    tensor = torch.ones(COUNT)
    with gpuferry.pin(tensor):
        assert tensor.is_pinned()
    assert not tensor.is_pinned()


def test_a_frame_outlasts_the_kernels_that_read_it():
    source = "pattern,width=64,height=48,format=RGB3,fps=0,frames=6"
    expected = [np.array(frame) for frame in gpuferry.capture(source, device="cpu")]
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for frame in gpuferry.capture(source, slots=2):
            tensor = torch.from_dlpack(frame)
            delay()
            copies.append(tensor.clone())
            del tensor
        assert np.array_equal(torch.stack(copies).cpu(), expected)


def test_forked_loader_workers_and_exit_with_tensors_alive():
    code = """
        import torch
        first = torch.from_dlpack(gpuferry.to_device(torch.ones(1)))
        side = torch.cuda.Stream()
        loader = torch.utils.data.DataLoader(
            torch.arange(64), batch_size=8, num_workers=2, multiprocessing_context="fork")
        batches = [torch.from_dlpack(gpuferry.to_device(batch, stream=side)) for batch in loader]
        print(int(sum(batch.sum() for batch in batches)))
        last = gpuferry.to_device(torch.ones(1 << 24), stream=side)
    """
    assert output_of(code) == str(sum(range(64)))
