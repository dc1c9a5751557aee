"""gpuferry.torch with PyTorch's streams and allocator, on a real GPU."""

import gpuferry
import pytest
from support import REAL, settle

if not REAL:
    pytest.skip("needs GPUFERRY_TEST_GPU=real", allow_module_level=True)
torch = pytest.importorskip("torch")

COUNT = 1 << 22


def delay(milliseconds=50):
    torch.cuda._sleep(milliseconds * 2_000_000)


@pytest.fixture(autouse=True, params=["default", "side"])
def current_stream(request):
    """A first launch or cudaMalloc may wait for the GPU, which would hide a missing order."""
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "side" else None):
        delay(0)
        blocks = [gpuferry.torch.to(torch.ones(COUNT), "cuda") for _ in range(4)]
        assert blocks[0].fill_(1).clone().eq(1).all() and blocks[1].sum()
        del blocks
        settle()
        yield torch.cuda.current_stream()
    torch.cuda.synchronize()


def free_a_block_that_is_still_in_use():
    """Returns the copy of it that the stream will make."""
    block = torch.empty(COUNT, device="cuda")
    delay()
    return block.fill_(9).clone()


@pytest.mark.parametrize("non_blocking", [False, True])
def test_to_follows_the_stream_into_memory_that_pytorch_reuses(non_blocking):
    source = torch.ones(COUNT)
    earlier = free_a_block_that_is_still_in_use()
    before = torch.cuda.memory_allocated()
    moved = gpuferry.torch.to(source, "cuda", non_blocking=non_blocking)
    assert torch.cuda.memory_allocated() >= before + moved.nbytes
    assert moved.eq(1).all() and earlier.eq(9).all()


def test_non_blocking_returns_at_once_both_ways(current_stream):
    source = torch.ones(COUNT)
    delay(500)
    there = gpuferry.torch.to(source, "cuda", non_blocking=True)
    back = gpuferry.torch.to(there.fill_(2), "cpu", non_blocking=True)
    assert not current_stream.query()
    current_stream.synchronize()
    assert back.eq(2).all()


def test_load_follows_the_stream_too(tmp_path):
    gpuferry.save(tmp_path / "model", {"w": torch.ones(COUNT)})
    earlier = free_a_block_that_is_still_in_use()
    weight = gpuferry.torch.load(tmp_path / "model")["w"]
    assert weight.eq(1).all() and earlier.eq(9).all()
    delay()
    gpuferry.torch.load(tmp_path / "model", into={"w": weight.fill_(3)})
    assert weight.eq(1).all()


def test_a_snapshot_lies_between_the_steps_round_it(tmp_path):
    weight = torch.zeros(COUNT, device="cuda")
    delay()
    future = gpuferry.save(tmp_path / "model", {"w": weight.fill_(1)}, wait=False)
    weight.fill_(2)
    future.result()
    assert gpuferry.torch.load(tmp_path / "model", "cpu")["w"].eq(1).all()


def test_prefetched_batches_outlast_slow_steps_and_do_not_pile_up():
    batches, sums = [torch.full((COUNT,), n % 4.0) for n in range(30)], []
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    for batch in gpuferry.torch.prefetch(batches, "cuda"):
        delay(10)
        sums.append(batch.sum())
    assert [each.item() for each in sums] == [n % 4 * COUNT for n in range(30)]
    assert torch.cuda.max_memory_reserved() - before <= 10 * batches[0].nbytes


def test_a_loaders_own_gpu_tensors_are_ordered():
    def loader():
        for n in range(4):
            tensor = torch.empty(COUNT, device="cuda")
            delay(10)
            yield tensor.fill_(n), torch.tensor(n)

    for tensor, n in gpuferry.torch.prefetch(loader(), "cuda"):
        assert n.is_cuda and tensor.eq(n).all()
