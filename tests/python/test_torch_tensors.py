"""What a PyTorch tensor needs besides its bytes. Tensors on the CPU show it all."""

import gpuferry
import numpy as np
import pytest
from support import fetch

torch = pytest.importorskip("torch")

ONES = np.ones(4, np.float32)
WRITES = {
    "copy": lambda tensor, path: gpuferry.copy(tensor, ONES),
    "view": lambda tensor, path: gpuferry.copy(tensor.detach()[::2], ONES[:2]),
    "stream": lambda tensor, path: gpuferry.copy(tensor, ONES, stream=1) or gpuferry.wait(1),
    "tree": lambda tensor, path: gpuferry.copy({"a": tensor}, {"a": ONES}),
    "blocks": lambda tensor, path: gpuferry.copy_blocks(tensor, [0], ONES, [0]),
    "read": lambda tensor, path: gpuferry.read(path, tensor),
    "read_batch": lambda tensor, path: gpuferry.read_batch(path, [(tensor, 0)]),
}


@pytest.fixture
def path(tmp_path):
    ONES.tofile(tmp_path / "ones")
    return tmp_path / "ones"


@pytest.mark.parametrize("write", WRITES)
def test_autograd_learns_of_a_write_and_not_of_a_read(write, path):
    weights, batch = torch.ones(4, requires_grad=True), torch.zeros(4)
    loss = (weights * batch).sum()
    gpuferry.to_device(batch)
    loss.backward(retain_graph=True)
    WRITES[write](batch, path)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_parameter_is_filled_only_with_gradients_off(mode):
    weights = torch.nn.Parameter(torch.zeros(4))
    with pytest.raises(BufferError, match="no_grad"):
        gpuferry.copy(weights, ONES)
    with mode():
        made = torch.zeros(4)
        gpuferry.copy([weights, made], [ONES, ONES])
    assert weights.tolist() == made.tolist() == [1] * 4


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, offset):
        return torch.Tensor._make_wrapper_subclass(cls, (4,), (1,), offset)

    @classmethod
    def __torch_dispatch__(cls, *arguments):
        raise NotImplementedError


def shrunk(offset, storage_bytes):
    tensor = torch.zeros(offset + 4)[offset:]
    tensor.untyped_storage().resize_(storage_bytes)
    return tensor


HOLLOW = {
    "wrapper": lambda: Wrapper(0),
    "wrapper with an offset": lambda: Wrapper(8192),
    "freed": lambda: shrunk(0, 0),
    "freed with an offset": lambda: shrunk(8192, 0),
    "shrunk": lambda: shrunk(8, 44),
    "meta": lambda: torch.zeros(4, device="meta"),
    "sparse": lambda: torch.ones(4).to_sparse(),
    "lazy zeros": lambda: torch._efficientzerotensor(4),
}


@pytest.mark.parametrize("kind", HOLLOW)
def test_a_tensor_without_bytes_of_its_own_is_refused_by_every_call(kind, path):
    tensor = HOLLOW[kind]()
    for call in (
        *(write for name, write in WRITES.items() if name != "view"),
        lambda tensor, path: gpuferry.to_device([tensor]),
        lambda tensor, path: gpuferry.write(path, tensor),
        lambda tensor, path: gpuferry.pin(tensor),
    ):
        with pytest.raises(BufferError):
            call(tensor, path)
    assert path.read_bytes() == ONES.tobytes()


def test_a_tensor_inside_vmap_is_refused():
    with pytest.raises(BufferError):
        torch.vmap(gpuferry.to_device)(torch.ones(2, 3))


def test_empty_and_expanded_tensors_have_all_the_bytes_that_they_need():
    for tensor in (torch.ones(0, 3), torch.ones(5)[5:], torch.tensor([1.0, 2.0])[1:].expand(9, 9)):
        assert np.array_equal(fetch(gpuferry.to_device(tensor)), tensor.numpy())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.half, torch.long, torch.bool])
def test_its_types_convert_as_it_converts_them(dtype):
    tensor = torch.linspace(-300, 300, 1001).reshape(7, 143).T
    back = gpuferry.to_host(gpuferry.to_device(tensor, dtype=dtype, order="C"))
    assert torch.equal(torch.from_dlpack(back), tensor.to(dtype))
