"""The extension module. Each function that reaches the library or the driver releases the GIL."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

from ._dtypes import DType

# A stream's handle, and the GPU that a default stream belongs to. GPU -1 is the current one.
_Place: TypeAlias = tuple[int, int]
_Pair: TypeAlias = tuple[int, int]
_Triple: TypeAlias = tuple[int, int, int]
# A set of ranges of memory, packed; its lowest address; and the one past its highest.
_Ranges: TypeAlias = tuple[bytes, int, int]

# A capture; where its frame is to be ready, and to be released; and what the frame keeps alive.
_Request: TypeAlias = tuple[Handle | None, _Place, _Place, object]
# A frame's lease, address, bytes and other fields.
_Taken: TypeAlias = tuple[Handle, int, int, tuple[Any, ...]]

version: str

class Error(RuntimeError): ...
class NoGPUError(Error): ...

@final
class Handle:
    """Owns memory, a pin, an event, a file, a capture or a frame, until closed or collected."""

    @property
    def address(self) -> int: ...
    def close(self) -> None: ...

@final
class View:
    """Where an array's elements are. It keeps them alive."""

    read_only: bool
    gpu: int  # -1 on the host
    stream: int  # where the array's producer may have work pending, or 0
    stream_must_wait: bool  # that stream may not go on before a transfer has finished
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...  # in bytes
    @property
    def span(self) -> _Pair: ...  # the lowest address, and the one past the highest
    @property
    def nbytes(self) -> int: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def exchange(self) -> object: ...  # the DLPack exchange table that it came by, or None
    @property
    def managed(self) -> bool: ...  # DLPack said so, and then its `gpu` means nothing
    @property
    def contiguous(self) -> bool: ...
    def lend(self) -> View:
        """Note that the address leaves the package, so that the pool must wait to reuse it."""

    def lies_within(self, offset: int, storage_bytes: int, /) -> bool:
        """Whether its elements are in a storage, in which it begins at that many elements."""

class Exporter:
    """Gives the buffer protocol to a subclass whose _buffer() returns a view and its format."""

    def __buffer__(self, flags: int, /) -> memoryview: ...

def describe(
    owner: object,
    address: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    dtype: DType,
    itemsize: int,
    gpu: int,
    read_only: bool,
    /,
) -> View: ...
def from_buffer(exporter: object, dtypes: dict[tuple[str, int], DType], /) -> View: ...
def from_capsule(capsule: object, dtypes: dict[int, DType], /) -> View:
    """Consume the capsule. A type's key is code | bits << 8 | lanes << 16."""

def from_exchange(array: object, table: object, dtypes: dict[int, DType], /) -> View: ...
def exchange_stream(table: object, gpu: int, /) -> int:
    """The current stream of the framework whose DLPack exchange table this is."""

def to_capsule(view: View, dtype: _Triple, versioned: bool, copied: bool, /) -> object: ...
def allocate(
    layouts: Sequence[View],
    dtypes: list[DType] | None,
    order: str,
    gpu: int,
    capture_streams: Callable[[int], list[int]],
    /,
) -> list[View]: ...
def trim() -> int: ...
def host_bytes() -> int:
    """The host's memory, or a container's limit."""

def allocate_pinned(nbytes: int, gpu: int, /) -> Handle: ...
def pin(owner: object, address: int, nbytes: int, read_only: bool, gpu: int, /) -> Handle: ...
def locate(address: int, asking_gpu: int, /) -> tuple[int, bool]:
    """The GPU that holds the address or -1, and whether it is pinned host memory."""

def find_pinned(views: Sequence[View], asking_gpu: int, any_producer: bool, /) -> list[View]:
    """Of the pinned views that name no stream: one that came by an exchange table, and with
    `any_producer` one that did not."""

def ranges_of(views: Sequence[View], /) -> _Ranges: ...
def ranges_of_pieces(pieces: bytes, /) -> tuple[_Ranges, _Ranges] | None:
    """What they write and what they read; or None if one writes what another uses."""

def ranges_meet(first: bytes, second: bytes, /) -> bool: ...
def find_overlap(dsts: Sequence[View], srcs: Sequence[View], within_pairs: bool, /) -> _Pair | None:
    """The indices of two views that may share a byte, one of them a destination."""

def find_unlike(dsts: Sequence[View], srcs: Sequence[View], convert: bool, /) -> list[int]:
    """The pairs that need a closer look before they are copied."""

def select_blocks(index: View, signed: bool, blocks: int, written: bool, /) -> bytes:
    """Check an index, which has one axis of integers on the host, for the two calls below."""

def block_pieces(dst: View, dst_blocks: bytes, src: View, src_blocks: bytes, /) -> bytes | None:
    """None if the blocks are better copied as tensors."""

def block_views(whole: View, blocks: bytes, /) -> list[View]: ...
def configure(workers: int, staging_bytes: int, /) -> None:
    """Zero leaves an option as it is."""

def current_gpu() -> int: ...
def create_stream(gpu: int, /) -> int: ...
def own_stream(place: _Place, /) -> Handle: ...
def identify(place: _Place, /) -> _Pair:
    """The stream's unique id and its GPU. Refuses one that is capturing a graph."""

def wait(place: _Place, /) -> None: ...
def check(place: _Place, /) -> None:
    """Raise the stream's failure so far, without clearing it."""

def record(place: _Place, /) -> Handle: ...
def record_blocking(place: _Place, /) -> Handle:
    """A thread that waits for this event sleeps."""

def seal(entry: object, place: _Place, /) -> None:
    """Record `entry.event`. Failing that, wait for the stream and set `entry.finished`."""

def precede(event: Handle, place: _Place, /) -> None:
    """Make the stream wait for the event. If the stream is capturing, the caller waits."""

def is_done(event: Handle, wait: bool, /) -> bool: ...
def copy_if_simple(dst: View, src: View, convert: bool, /) -> bool:
    """Copy and wait, if the two are alike, and share their GPU and stream."""

def copy_tensors(place: _Place, dsts: Sequence[View], srcs: Sequence[View], /) -> None:
    """The pairs have equal types, or types that convert."""

def copy_pieces(place: _Place, pieces: bytes, /) -> None: ...
def adopt_file(descriptor: int, writing: bool, gpu: int, cached: bool = False, /) -> Handle: ...
def sync_file(place: _Place, file: Handle, /) -> None: ...
def mapped_end(file: Handle, span: _Pair, /) -> int:
    """The end of the last of the file's bytes that these host addresses map, or 0."""

def file_size(file: Handle, /) -> int: ...
def file_tensors(
    place: _Place,
    file: Handle,
    writing: bool,
    views: Sequence[View],
    offsets: list[int],
    stored_types: list[DType],
    /,
) -> None:
    """In the file each lies in C order, with a type that equals the view's or converts to it."""

def open_capture(
    source: str,
    place: _Place,
    slots: int,
    newest: bool,
    direct: bool,
    stopped: bool,
    reopen: bool,
    keep: object,
    conversion: tuple[str | None, str | None, tuple[float, ...], tuple[float, ...]],
    /,
) -> Handle:
    """GPU -1 is the host. `keep` outlives the capture."""

def describe_capture(capture: Handle, /) -> tuple[str, str, str, int, int, float, str | None]:
    """The device, the route's reason, the route, the slots, their bytes, the rate, the URL."""

def count_frames(capture: Handle, /) -> tuple[Any, ...]:
    """The fields of gfy_capture_counts. `missed` may be None."""

def cancel_capture(capture: Handle, /) -> None: ...
def next_frame(request: _Request, timeout_ms: int, /) -> _Taken | None:
    """None at the end."""

def next_set(
    requests: tuple[_Request, ...], match: int, tolerance: int, timeout_ms: int, /
) -> tuple[_Taken, ...] | None: ...
def set_running(captures: tuple[Handle, ...], running: bool, /) -> None: ...
def get_feature(capture: Handle, name: str | None, index: int, /) -> tuple[Any, ...] | None:
    """By name, or else by index. None after the last."""

def set_feature(capture: Handle, name: str, value: str | None, /) -> None: ...
def transfer_port(capture: Handle, address: int, writing: bool, data: bytearray, /) -> None: ...
def list_cameras(producer: str | None, /) -> str:
    """Sources and their descriptions in turn, each ended by a zero."""

def borrows_buffers(capture: Handle, /) -> bool:
    """Whether it is a feed with memory=own."""

def take_buffer(capture: Handle, timeout_ms: int, /) -> int: ...
def commit_buffer(
    capture: Handle, address: int, offset: int, nbytes: int, sequence: int, /, *about: Any
) -> None:
    """`about` is the timestamp, clock, status, tags, width, height, pitch and format."""

def end_feed(capture: Handle, failure: str | None, /) -> None: ...
def copy_on_host(dst: int, src: int, nbytes: int, /) -> None: ...
def send_frame(
    capture: Handle,
    address: int,
    nbytes: int,
    tags: tuple[int, ...] | None,
    timeout_ms: int,
    place: _Place,
    /,
) -> None: ...
def flush_frames(capture: Handle, timeout_ms: int, /) -> None: ...
def finish_sending(capture: Handle, /) -> bool:
    """Flush as gfy_capture_close would, and return whether every frame was taken."""

def open_recorder(capture: Handle, name: bytes, overwrite: bool, /) -> Handle: ...
def record_frame(recorder: Handle, frame: Handle, /) -> None: ...

# serve.c

def open_server(
    capture: Handle, address: str, share: int, pace: int, key_file: bytes, timeout_ms: int, /
) -> tuple[Handle, str]:
    """Returns where it listens too. An empty `key_file` is none."""

def serve_frame(server: Handle, frame: Handle, /) -> None: ...
def await_receivers(server: Handle, receivers: int, timeout_ms: int, /) -> None: ...
def flush_server(server: Handle, timeout_ms: int, /) -> None: ...
def count_served(server: Handle, /) -> tuple[int, ...]: ...
def fail_server(server: Handle, cause: str, /) -> None: ...
def close_server(server: Handle, /) -> tuple[tuple[int, ...], bool]:
    """Returns the final counts, and whether it gave up on frames that should have waited."""

def widen_release(frame: Handle, /) -> None:
    """Release the frame only after the work of every stream."""

def try_release(frame: Handle, /) -> bool:
    """Close the frame's handle, unless a graph capture keeps its stream from being used."""
