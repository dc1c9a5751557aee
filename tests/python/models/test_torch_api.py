"""gpuferry.torch. PyTorch cannot use the emulated GPU, so there the CPU stands in for it."""

import contextlib
import copy
import gc
import operator
import threading
import warnings
import weakref
from collections import UserDict, namedtuple

import gpuferry
import numpy as np
import pytest
import torch
from gpuferry import _prefetch
from gpuferry.torch import load, prefetch, to
from support import PATIENCE_SECONDS, REAL, ROOT, eventually, garbage_of, output_of
from torch import nn
from torch.utils.data import DataLoader

DEVICE = torch.device("cuda:0" if REAL else "cpu")
Pair = namedtuple("Pair", "first second")


@pytest.fixture(autouse=True)
def batches(monkeypatch):
    """The number of tensors in each of our transfers."""
    if not REAL:
        monkeypatch.setattr(
            gpuferry.torch, "_crosses_link", lambda source, device: source == device
        )
    counts, copy_tensors = [], gpuferry._native.copy_tensors

    def counting(place, dsts, srcs):
        counts.append(len(dsts))
        copy_tensors(place, dsts, srcs)

    monkeypatch.setattr(gpuferry._native, "copy_tensors", counting)
    return counts


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_stride=True)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(9, 4), nn.Linear(4, 9)
        self.rnn, self.norm = nn.GRU(4, 4), nn.BatchNorm1d(4)
        self.head.weight = self.embed.weight
        self.twin = nn.Parameter(self.head.bias.data)

    def forward(self, tokens):
        return self.head(self.norm(self.rnn(self.embed(tokens))[0]))


@pytest.mark.parametrize("dtype", [None, torch.bfloat16, torch.int32])
@pytest.mark.parametrize("non_blocking", [False, True])
def test_a_tensor_moves_as_with_tensor_to(batches, dtype, non_blocking):
    whole = 100 * torch.randn(2, 3, 40, 50)
    last = whole.contiguous(memory_format=torch.channels_last)
    for tensor in (
        whole,
        last,
        whole[:, 1:, ::3].mT,
        whole[0, 0, 0].expand(3, 50),
        whole[0, 0, 0, 0],
        whole[:0],
    ):
        moved = to(tensor, DEVICE, dtype, non_blocking)
        assert_same(moved, tensor.to(DEVICE, dtype, copy=True))
        assert_same(to(moved, "cpu"), moved.to("cpu", copy=True))
    assert batches == [1] * 12


def test_a_tree_is_one_batch_and_keeps_its_shape(batches):
    ids, other = torch.arange(5), np.ones(2)
    moved = to({"x": [torch.ones(2), "text"], "y": Pair(ids, ids), "z": other}, DEVICE, torch.half)
    assert batches == [3] and moved["x"][1] == "text" and moved["z"] is other
    assert_same(moved["x"][0], torch.ones(2, dtype=torch.half, device=DEVICE))
    moved["y"].first.zero_()
    assert_same(moved["y"].second, ids.to(DEVICE))
    with pytest.raises(TypeError, match="holds none"):
        to([1, 2], DEVICE)


def test_a_packed_sequence_keeps_its_batch_sizes_on_the_host(batches):
    packed = nn.utils.rnn.pack_sequence([torch.ones(2, 4), torch.ones(3, 4)], enforce_sorted=False)
    [fetched] = prefetch([{"x": packed, "y": torch.ones(1)}], DEVICE, dtype=torch.half)
    for moved in (to(packed, DEVICE, torch.half), fetched["x"]):
        assert type(moved) is type(packed) and moved.batch_sizes is packed.batch_sizes
        assert_same(tuple(moved), tuple(packed.to(DEVICE, torch.half)))
    assert batches == [4, 3]


def test_what_we_cannot_move_goes_by_pytorch(batches):
    numbers, weight = torch.randn(4, dtype=torch.complex64), nn.Parameter(torch.ones(2))
    moved = to([numbers.conj(), numbers.conj().imag, torch.eye(2).to_sparse(), weight], DEVICE)
    assert_same(moved[0].resolve_conj().cpu(), numbers.conj().resolve_conj())
    assert moved[1].tolist() == (-numbers.imag).tolist() and moved[2].is_sparse
    (3 * moved[3]).sum().backward()
    assert weight.grad.tolist() == [3, 3]
    assert to(torch.ones(1), DEVICE, torch.float8_e5m2).float().item() == 1
    assert to(torch.ones(1), "meta").is_meta and not batches


@pytest.mark.parametrize("swapping", [False, True])
def test_a_module_keeps_its_ties_gradients_and_optimizer(batches, monkeypatch, swapping):
    monkeypatch.setattr(torch.__future__, "_swap_module_params_on_conversion", swapping)
    model, tokens = Tied(), torch.arange(6)
    model(tokens).square().sum().backward()
    expected = copy.deepcopy(model).to(DEVICE, torch.float64)
    gradient, weight = model.embed.weight.grad.clone(), model.embed.weight
    assert to(model, DEVICE, torch.float64) is model and len(batches) == 1
    assert model.head.weight is model.embed.weight is weight
    assert model.twin.data_ptr() == model.head.bias.data_ptr()
    assert_same(model.state_dict(), expected.state_dict())
    assert_same(weight.grad, gradient.to(DEVICE, torch.float64))
    assert_same(model(tokens.to(DEVICE)), expected(tokens.to(DEVICE)))
    with pytest.raises(TypeError, match="floating-point"):
        to(model, DEVICE, torch.int8)


def test_a_dtensor_moves_and_loads_its_local_shard(batches, tmp_path):
    from torch.distributed.tensor import DeviceMesh, DTensor, Shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=1, world_size=2)
    try:
        local = torch.randn(3, 4, device=DEVICE)
        tensor = DTensor.from_local(local, DeviceMesh(DEVICE.type, [0, 1]), [Shard(0)])
        moved = to(tensor, "cpu", torch.half)
        assert (moved.shape, moved.placements, batches) == ((6, 4), tensor.placements, [1])
        assert_same(moved.to_local(), local.to("cpu", torch.half))
        gpuferry.save(tmp_path / "rank1", {"w": torch.ones(3, 4)})
        assert load(tmp_path / "rank1", into={"w": tensor})["w"] is tensor and local.eq(1).all()
    finally:
        torch.distributed.destroy_process_group()


def test_load_agrees_with_the_library(tmp_path):
    library = pytest.importorskip("safetensors.torch")
    path = tmp_path / "model.safetensors"
    tensors = {"w": torch.randn(33, 5).bfloat16(), "n": torch.tensor(3), "e": torch.ones(0, 2)}
    library.save_file(tensors | {"q": torch.ones(4).to(torch.float8_e4m3fn)}, path)
    expected = library.load_file(path, device=str(DEVICE))
    assert_same(load(tmp_path, DEVICE), expected)
    assert_same(load(path, DEVICE, dtype=torch.float32, names=["w"])["w"], expected["w"].float())
    gpuferry.save(path, {"turned": expected["w"].T}, wait=False).result()
    assert_same(library.load_file(path)["turned"], tensors["w"].T.contiguous())


def test_npy_keeps_its_order(tmp_path):
    array = np.arange(12, dtype=">f4").reshape(3, 4, order="F")
    np.save(tmp_path / "a.npy", array)
    assert_same(load(tmp_path / "a.npy", DEVICE), torch.from_numpy(array.astype("f4")).to(DEVICE))
    np.save(tmp_path / "a.npy", np.array(["text"]))
    with pytest.raises(TypeError, match="no type for"):
        load(tmp_path / "a.npy", DEVICE)


@pytest.mark.parametrize("dtype", ["float16", np.float16, True])
def test_a_dtype_that_is_not_pytorchs_is_refused_at_the_call(dtype):
    for call, given in [(to, nn.Linear(1, 1)), (to, [torch.arange(2)]), (prefetch, [])]:
        with pytest.raises(TypeError, match="PyTorch's own"):
            call(given, DEVICE, dtype=dtype)


def test_load_fills_a_module_and_autograd_knows(tmp_path):
    source, model = Tied(), Tied().to(DEVICE, torch.float64)
    state = source.state_dict()
    gpuferry.save(
        tmp_path / "model", {name: state[name] for name in state if name != "head.weight"}
    )
    stale = model.head.weight.square().sum()
    load(tmp_path / "model", into=model)
    assert_same(model.state_dict(), source.to(DEVICE, torch.float64).state_dict())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.backward()
    with pytest.raises(BufferError, match=r"into\['bias'\] .* meta"):
        load(tmp_path / "model", into={"bias": torch.empty(2, device="meta")})
    model.register_state_dict_post_hook(lambda _, state, *rest: state.update(twin=torch.ones(9)))
    with pytest.raises(TypeError, match="'twin' is no parameter"):
        load(tmp_path / "model", into=model)


def prefetching():
    return [each for each in threading.enumerate() if each.name == "gpuferry.prefetch"]


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("workers", [0, 2])
def test_prefetch_keeps_a_loaders_length_and_order_in_every_epoch(workers):
    data = [{"x": torch.full((3,), float(n)), "name": str(n)} for n in range(21)]
    loader = DataLoader(data, 2, num_workers=workers, persistent_workers=workers > 0)
    fetched = prefetch(loader, DEVICE, dtype=torch.half)
    assert (len(fetched), fetched.batch_size) == (11, 2)
    for _ in range(2):
        epoch = list(fetched)
        assert [name for batch in epoch for name in batch["name"]] == [str(n) for n in range(21)]
        expected = torch.stack([each["x"] for each in data]).to(DEVICE, torch.half)
        assert_same(torch.cat([batch["x"] for batch in epoch]), expected)
        for _ in fetched:
            break
        assert not prefetching()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_prefetch_passes_other_things_and_survives_a_reused_buffer(mode):
    def loader():
        yield from (None, 3, [])
        for n in range(5):
            yield UserDict(x=buffer.fill_(n), grad=torch.is_grad_enabled())

    with mode():
        buffer = torch.zeros(1000)
        items = list(prefetch(loader(), DEVICE))
    assert items[:3] == [None, 3, []] and not any(item["grad"] for item in items[3:])
    assert [set(item["x"].tolist()) for item in items[3:]] == [{n} for n in range(5)]
    assert list(prefetch([], DEVICE)) == []
    with pytest.raises(ValueError, match="at least 1"):
        prefetch([], DEVICE, ahead=0)


@pytest.mark.parametrize("error", [OSError("bad sample"), KeyboardInterrupt()], ids=repr)
def test_a_loaders_exception_comes_in_its_place(error):
    def loader():
        yield from (torch.ones(1), torch.ones(1))
        raise error

    seen = []
    with pytest.raises(type(error)) as raised:
        seen.extend(prefetch(loader(), DEVICE))
    assert raised.value is error and len(seen) == 2 and not prefetching()


def test_it_runs_no_further_ahead_than_asked_and_holds_nothing_after_a_break():
    made, closed = [], []

    def loader():
        try:
            while True:
                made.append(len(made))
                yield torch.ones(1)
        finally:
            closed.append(True)

    gc.disable()
    try:
        batches = iter(prefetch(loader(), DEVICE, ahead=3))
        first = weakref.ref(next(batches))
        eventually(lambda: len(made) == 4)
        assert first() is None
        del batches
        assert (len(made), closed, prefetching()) == (4, [True], [])
    finally:
        gc.enable()


def test_a_stuck_loader_holds_up_only_its_own_next_loop(monkeypatch):
    monkeypatch.setattr(_prefetch, "_PATIENCE_SECONDS", 0.01)
    stuck, released = threading.Event(), threading.Event()

    class Loader:
        def __iter__(self):
            assert released.is_set() or not stuck.is_set()
            yield 1
            stuck.set()
            released.wait(PATIENCE_SECONDS)
            yield 2

    loader = Loader()
    for _ in prefetch(loader, DEVICE):
        stuck.wait(PATIENCE_SECONDS)
        break
    assert prefetching() and list(prefetch([3], DEVICE)) == [3]
    threading.Timer(0.05, released.set).start()
    assert list(prefetch(loader, DEVICE)) == [1, 2]


def test_nothing_is_left_for_the_collector(tmp_path):
    def failing():
        yield torch.ones(1)
        raise OSError("bad sample")

    def work():
        model = to(nn.Linear(3, 3), DEVICE, torch.float64)
        gpuferry.save(tmp_path / "model", model.state_dict(), wait=False).result()
        load(tmp_path / "model", into=model)
        list(prefetch([{"x": torch.ones(1)}] * 3, DEVICE))
        next(iter(prefetch([torch.ones(1)] * 9, DEVICE)))
        with contextlib.suppress(OSError):
            list(prefetch(failing(), DEVICE))

    work()  # PyTorch's lazy imports leave some
    assert not garbage_of(work)


def test_a_loop_that_is_still_open_leaves_the_loader_before_the_next_begins():
    inside, released = threading.Event(), threading.Event()

    class Loader:
        """Like a DataLoader with persistent workers, it has one iterator."""

        def __iter__(self):
            self.numbers = iter(range(5))
            return self

        def __next__(self):
            if operator.length_hint(self.numbers) == 4 and not inside.is_set():
                inside.set()
                released.wait(PATIENCE_SECONDS)
            return next(self.numbers)

    fetched = prefetch(Loader(), DEVICE)
    peeking = iter(fetched)
    assert next(peeking) == 0 and inside.wait(PATIENCE_SECONDS)
    threading.Timer(0.05, released.set).start()
    second = iter(fetched)
    assert released.is_set() and list(second) == [0, 1, 2, 3, 4]


def test_a_forked_child_frees_nothing_of_the_parents_loops():
    """PyTorch would abort it. Without a GPU, stand-ins take the place of PyTorch's streams."""
    code = """
        import gc, os, sys, weakref
        import torch
        from contextlib import nullcontext
        from types import SimpleNamespace
        from support import REAL
        if not REAL:
            torch.cuda.current_stream = torch.cuda.Stream = lambda _: SimpleNamespace(cuda_stream=0)
            torch.cuda.set_stream = torch.cuda.stream = nullcontext
        make = (lambda: torch.ones(9)) if REAL else set
        gc.disable()
        for batch in gpuferry.torch.prefetch((make() for _ in range(9)), "cuda:0"):
            garbage = [batch]
            garbage.append(garbage)
        alive = weakref.ref(batch)
        del batch, garbage
        loop = iter(gpuferry.torch.prefetch([make() for _ in range(9)], "cuda:0"))
        next(loop)
        if not os.fork():
            gc.collect()
            try:
                next(loop)
            except RuntimeError as error:
                print(alive() is not None, "forked" in str(error), flush=True)
            os._exit(0)
        print(os.wait()[1], len(list(loop)))
    """
    assert output_of(code).split() == ["True", "True", "0", "8"]


def test_compile_sees_our_calls_as_opaque(tmp_path):
    operations = []

    def backend(graph, inputs):
        operations.append([node.target for node in graph.graph.nodes if "call" in node.op])
        return graph.forward

    def step(tensor, out):
        gpuferry.copy(out, tensor * 2)
        for batch in prefetch([out], DEVICE):
            moved = to(batch, DEVICE)
        return moved + torch.from_dlpack(gpuferry.to_host(moved)).to(DEVICE)

    compiled, traced = torch.compile(step, backend=backend), torch._dynamo.convert_frame.input_codes
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Dynamo does not know how to trace")
        for n in range(3):
            assert compiled(torch.full((2,), n), torch.zeros(2, dtype=int)).tolist() == [4 * n] * 2
    files = {code().co_filename: code().co_name for code in traced.seen if code()}
    ours = {name: each for name, each in files.items() if name.startswith(gpuferry.__path__[0])}
    assert operations and ours.keys() <= {gpuferry._opaque.__file__}, ours


@pytest.mark.parametrize("page", ["README.md", "docs/models.md"])
def test_the_manuals_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = (ROOT / page).read_text().split("```python")[1].split("```")[0]
    setting = {}
    exec(code.replace('"cuda"', f'"{DEVICE}"'), setting)
    assert_same(load(tmp_path, DEVICE), setting["model"].state_dict())


def test_only_its_first_use_imports_pytorch_and_an_open_loop_lets_the_process_exit():
    code = """
        import itertools, sys
        assert "torch" not in sys.modules
        prefetch = gpuferry.torch.prefetch
        assert "torch._dynamo" not in sys.modules
        import torch
        endless = (torch.ones(500, 500).exp() for _ in itertools.count())
        batches = iter(prefetch(endless, sys.argv[1]))
        print(next(batches).device)
    """
    assert output_of(code, DEVICE) == str(DEVICE)
