"""Frames from cameras and grabbers."""

from __future__ import annotations

import contextlib
import math
import os
import weakref
from typing import Any, NamedTuple, Self

from . import _dtypes, _memory, _native, _pending, _streams
from ._array import Array, wrap
from ._control import Controlled
from ._copy import duplicate
from ._dtypes import BYTE, DType
from ._feed import Feeding
from ._native import Handle, View
from ._pixels import FLOAT_PLANES, PerPlane, describe_conversion
from ._record import Recorder
from ._serve import Server
from ._source import CLOCKS, STATUSES, check_timeout, wait_in_steps
from ._streams import HOST, LEGACY, Place
from ._transfer import uses_of

Taken = tuple[Handle, int, int, tuple[Any, ...]]  # a frame's lease, address, bytes and the rest

_SPARE_SLOTS = 2  # as the policy "newest" needs
_STATUSES = dict(enumerate(STATUSES))
_CLOCKS = dict(enumerate(CLOCKS))

# The V4L2 formats that make one array: a sample's type, and the axis of samples in a pixel.
_FAMILIES = (
    ("uint8", (), "GREY BA81 GBRG GRBG RGGB"),
    ("uint8", (2,), "YUYV UYVY"),
    ("uint8", (3,), "RGB3 BGR3"),
    ("uint8", (4,), "AB24 XB24 AR24 XR24"),
    ("<u2", (), "Y10 Y12 Y14 Y16 BG10 GB10 BA10 RG10 BG12 GB12 BA12 RG12 BYR2 GB16 GR16 RG16"),
)
_PIXELS = {
    name: (_dtypes.parse(dtype), samples)
    for dtype, samples, names in _FAMILIES
    for name in names.split()
}


class CaptureCounts(NamedTuple):
    """produced = delivered + lost, and lost = overrun + superseded + missed + Capture.unmatched."""

    produced: int
    delivered: int
    lost: int
    overrun: int
    superseded: int
    missed: int | None  # None where the source cannot tell
    damaged: int
    waiting: int


def _format_name(code: int) -> str | None:
    letters = code.to_bytes(4, "little").decode("latin-1")
    if letters.isascii() and letters.isprintable():
        return letters.rstrip()
    return f"{code:#010x}" if code else None


# Frames that were collected while a graph capture kept them from being released.
_postponed: list[Handle] = []


def _release(frame: Handle) -> None:
    if not _native.try_release(frame):
        _postponed.append(frame)


def release_postponed() -> None:
    for _ in range(len(_postponed)):
        with contextlib.suppress(IndexError):  # another thread took it
            _release(_postponed.pop(0))


class _Lease:
    """A slot of the ring, which is given back when the last view of it is collected."""

    def __init__(self, handle: Handle, stream: int) -> None:
        self.handle = handle
        self.stream = stream

    def __del__(self) -> None:
        _release(self.handle)


class _Leased(Array):
    """An array in a slot."""

    __slots__ = ("_lease", "_shared")
    _lease: _Lease | None
    _shared: View | None  # kept, since a consumer by address holds only this object

    def _lend(self, stream: int | None) -> View:
        self._shared = self._view
        # The consumer's stream may be gone by the time of the release, so it is not kept.
        if self._lease and stream not in (None, -1, self._lease.stream):
            _native.widen_release(self._lease.handle)
        return super()._lend(stream)

    def _wrap(self, view: View) -> Array:
        part = _Leased.__new__(_Leased)
        part._view, part._pinned, part._lease = view, False, self._lease
        self._shared = self._view
        return part


class Frame(_Leased):
    """A captured frame. As an array it is height by width (by samples) if its format is grey,
    Bayer, RGB, RGBA, YUYV or UYVY and it is whole, and planes by height by width if it was
    converted to floats; otherwise, as in Mono12p, it is the frame's bytes.

    Its slot is reused only when the frame and every array that shares it have been collected.
    """

    sequence: int
    timestamp_ns: int
    clock: str  # of timestamp_ns: 'monotonic', 'realtime' or 'device'
    status: str  # 'good', 'damaged', 'incomplete' or 'bad_length'
    arrival_ns: int  # on time.monotonic_ns()
    format: str | None  # a V4L2 code such as 'NV12', or a number such as '0x010c0006'
    width: int
    height: int
    tags: tuple[int, int, int, int]
    _planes: tuple[tuple[int, int, int], ...]
    _bytes: View

    @property
    def data(self) -> Array:
        """All the frame's bytes, flat, with any padding."""
        return self._wrap(self._bytes)

    @property
    def planes(self) -> tuple[Array, ...]:
        """The bytes of each plane that arrived whole, as rows by pitch where it has a pitch."""
        return tuple(
            self.data.view(BYTE, (size // pitch, pitch) if pitch and not size % pitch else size, at)
            for at, pitch, size in self._planes
            if at + size <= self._bytes.nbytes
        )

    def __repr__(self) -> str:
        return (
            f"gpuferry.Frame(sequence={self.sequence}, status={self.status!r}, "
            f"format={self.format!r}, shape={self.shape}, device={self.device!r})"
        )

    def _place(self, data: View) -> None:
        self._view = self._bytes = data
        if self.format in FLOAT_PLANES and self._planes:
            self._place_planes(data, _dtypes.parse(FLOAT_PLANES[self.format]))
        if self.format not in _PIXELS or len(self._planes) != 1:
            return
        dtype, samples = _PIXELS[self.format]
        offset, pitch, _ = self._planes[0]
        pixel = dtype.itemsize * math.prod(samples)
        if pitch and offset + (self.height - 1) * pitch + self.width * pixel <= data.nbytes:
            shape = (self.height, self.width, *samples)
            strides = (pitch, pixel, dtype.itemsize)[: len(shape)]
            self._view = _describe(data, data.address + offset, shape, strides, dtype, data.gpu)

    def _place_planes(self, data: View, dtype: DType) -> None:
        shape = (len(self._planes), self.height, self.width)
        if math.prod(shape) * dtype.itemsize == data.nbytes:
            self._view = _describe(data, data.address, shape, None, dtype, data.gpu)

    def _held_slot(self) -> Handle:
        if not self._lease:
            raise ValueError("the frame has left the ring. Use it before taking later frames")
        return self._lease.handle

    def _leave_ring(self) -> None:
        """Moves to memory of its own, unless someone else has seen where it is."""
        if self._lease and not self._shared:
            data, gpu = wrap(self._bytes), self._bytes.gpu
            if gpu == HOST:  # which may have no GPU to copy with
                twin = _native.from_buffer(bytearray(data), _dtypes.BY_FORMAT)
            else:
                twin = duplicate(data, gpu, None)._view
            self._place(twin)
            self._lease = None


def _describe(
    owner: object,
    address: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    dtype: DType,
    gpu: int,
) -> View:
    return _native.describe(owner, address, shape, strides, dtype, dtype.itemsize, gpu, False)


def _make_frame(lease: _Lease, data: View, fields: tuple[Any, ...]) -> Frame:
    frame = Frame.__new__(Frame)
    frame._lease, frame._shared, frame._pinned = lease, None, False
    frame.sequence, frame.timestamp_ns, clock, status, frame.arrival_ns, code = fields[:6]
    frame.width, frame.height, frame._planes, frame.tags = fields[6:]
    frame.clock, frame.status = _CLOCKS.get(clock, "device"), _STATUSES.get(status, "damaged")
    frame.format = _format_name(code)
    frame._place(data)
    return frame


class Capture(Controlled, Feeding):
    """An iterator of frames, made by `capture`. It stops its source when closed or collected."""

    name: str  # what the source calls itself
    reason: str  # why no better route was taken
    slots: int
    frames_per_second: float  # 0 if the source has no set rate

    def __init__(
        self,
        handle: Handle,
        gpu: int,
        stream: _streams.Stream | None,
        timeout: float | None,
        lent: dict[int, tuple[object, View]],
    ) -> None:
        self._gpu, self._stream, self._timeout = gpu, stream, timeout
        self._lent, self._spare = lent, []
        self._leases: weakref.WeakSet[_Lease] = weakref.WeakSet()
        self._frames: weakref.WeakSet[Frame] = weakref.WeakSet()
        described = _native.describe_capture(handle)
        self.name, self.reason, self.route, self.slots, self.slot_bytes = described[:5]
        self.frames_per_second, self.port_url = described[5:]
        self._last_counts = _native.count_frames(handle)
        self._handle = handle

    def _count(self) -> tuple[Any, ...]:
        handle = self._handle
        return _native.count_frames(handle) if handle else self._last_counts

    @property
    def counts(self) -> CaptureCounts:
        return CaptureCounts(*self._count()[:-2])

    @property
    def unmatched(self) -> int:
        """The frames that a group dropped for want of partners. They are part of `counts.lost`."""
        return int(self._count()[-2])

    @property
    def reopened(self) -> int:
        """How often the camera went away and came back."""
        return int(self._count()[-1])

    def record(self, name: str | os.PathLike[str], *, overwrite: bool = False) -> Recorder:
        """Begin NAME.raw and NAME.csv. Give each frame to keep to the recorder's `write`."""
        return Recorder(self._open_handle(), name, overwrite)

    def serve(
        self,
        address: str,
        *,
        share: str = "all",
        pace: str = "auto",
        key_file: str | os.PathLike[str] | None = None,
        silence: float = 5,
    ) -> Server:
        """Listen at 'HOST:PORT', or with ':PORT' on loopback, for sources named 'ucx:HOST:PORT'.

        Give each frame to the server's `write`. It goes to 'all' receivers, or with `share` to
        'one'. The server will 'wait' for a slow receiver or 'drop' its frames, as `pace` says, and
        gives up on one after `silence` seconds without a word.
        """
        return Server(self._open_handle(), address, share, pace, key_file, silence)

    def close(self) -> None:
        """End the iteration, from any thread. Frames that are still held stay valid."""
        handle, self._handle = self._handle, None
        release_postponed()
        if handle:
            self._spare.clear()
            unsent = not _native.finish_sending(handle)
            _native.cancel_capture(handle)
            self._last_counts = _native.count_frames(handle)
            self._empty_ring()  # a loop's variable outlives it, and would keep the device open
            if unsent:
                raise TimeoutError("the capture closed before its card took every frame")

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # the frames then keep their slots
            self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        self._make_room()
        if self._stream or self._gpu == HOST:
            return self._adopt(self._await_frame(self._stream.place if self._stream else (0, HOST)))
        place = _streams.borrow(self._gpu)
        try:
            frame = self._adopt(self._await_frame(place))
            _native.wait(place)
            return frame
        finally:
            _streams.give_back(place)

    @property
    def _release_place(self) -> Place:
        return self._stream.place if self._stream else (LEGACY, self._gpu)

    def _adopt(self, taken: Taken) -> Frame:
        handle, address, nbytes, fields = taken
        lease = _Lease(handle, self._release_place[0])
        data = _describe(lease, address, (nbytes,), None, BYTE, self._gpu)
        if self._stream:  # it holds nothing, which would only delay the slot's release
            entry = _pending.Entry(uses_of([data], written=True))
            _pending.follow(self._stream, entry, lambda _: None)
        frame = _make_frame(lease, data, fields)
        self._leases.add(lease)
        self._frames.add(frame)
        return frame

    def _await_frame(self, place: Place) -> Taken:
        def attempt(left_ms: int) -> Taken | None:
            release_postponed()
            handle = self._handle
            if not handle:
                return None
            return _native.next_frame((handle, place, self._release_place, self._stream), left_ms)

        taken = wait_in_steps(attempt, self._timeout, "no frame came", self._check_room)
        if not taken:
            raise StopIteration
        return taken

    def _make_room(self) -> None:
        """Leaves the source slots to fill, however many frames the caller keeps."""
        if len(self._leases) >= max(2, self.slots - _SPARE_SLOTS):
            self._empty_ring()

    def _empty_ring(self) -> None:
        while self._frames:
            with contextlib.suppress(KeyError):  # collected meanwhile
                self._frames.pop()._leave_ring()

    def _check_room(self) -> None:
        """With every slot held, no frame could ever come."""
        if len(self._leases) >= self.slots and not _pending.queues:
            raise BufferError(
                f"all {self.slots} slots are held by arrays that share earlier frames. Drop them, "
                "keep copies instead, or ask for more slots"
            )


def capture(
    source: str | os.PathLike[str],
    *,
    device: object = None,
    stream: object = None,
    slots: int | None = None,
    newest: bool = False,
    timeout: float | None = None,
    require_direct: bool = False,
    stopped: bool = False,
    reopen: bool = False,
    convert: str | None = None,
    mean: PerPlane | None = None,
    scale: PerPlane | None = None,
    yuv: str | None = None,
) -> Capture:
    """Start a source such as 'v4l2:/dev/video0,format=YUYV', for a GPU or for 'cpu'.

    With `stream`, a frame is ready for work on that stream and the loop never waits for the GPU.
    With `newest`, a new frame replaces the one that waits. A wait of more than `timeout` seconds
    for a frame raises TimeoutError. With `stopped`, the source waits for `start`. With `reopen`, a
    camera that goes away is opened again with its settings.

    `convert` is 'gray8', 'gray16', 'rgb8' or 'bgr8', or planes of floats such as 'rgbf16', which
    are (sample - mean) * scale. `yuv` overrules the source's encoding, as in 'bt709-full'.
    """
    check_timeout(timeout)
    if isinstance(source, os.PathLike):
        source = os.fsdecode(source).replace(",", ",,")
    if slots is not None and slots < 2:
        raise ValueError(f"slots is {slots}, but a ring needs at least 2")
    conversion = describe_conversion(convert, yuv, mean, scale)
    gpu = _streams.gpu_of(device, stream)
    resolved = None if stream is None or gpu == HOST else _streams.resolve(stream, gpu)
    if resolved and resolved.place[1] != gpu:
        raise ValueError(f"the stream is on GPU {resolved.place[1]}, but device is GPU {gpu}")
    place = resolved.place if resolved else (0, gpu)
    release_postponed()  # they may keep this very device open
    lent: dict[int, tuple[object, View]] = {}
    handle = _memory.with_room(
        _native.open_capture,
        source,
        place,
        slots or 0,
        newest,
        require_direct,
        stopped,
        reopen,
        lent,
        conversion,
    )
    return Capture(handle, gpu, resolved, timeout, lent)
