"""Carries arrays from a machine with no GPU to any number of machines that have one.

    python serve_arrays.py send :7000       makes batches, and gives each to one receiver
    python serve_arrays.py receive :7000    takes them in GPU memory; start as many as you like

Between machines, name the sender's address on both, and give both the same GPUFERRY_KEY.
"""

import argparse
from collections.abc import Iterator

import gpuferry
import numpy
from numpy.typing import NDArray

MAX_ROWS, COLUMNS = 256, 1024
BATCHES = 100


def make_batch(number: int) -> NDArray[numpy.float32]:
    """Stands for a data loader. Batches may differ in size."""
    rows = MAX_ROWS - number % 7
    return numpy.random.default_rng(number).random((rows, COLUMNS), numpy.float32)


def send(address: str) -> None:
    with (
        gpuferry.capture(f"fed,bytes={MAX_ROWS * COLUMNS * 4}", device="cpu") as feed,
        feed.serve(address, share="one") as server,
    ):
        print(f"serving at {server.address}", flush=True)
        for number in range(BATCHES):
            batch = make_batch(number)
            # This waits while every receiver is busy. The tags carry the shape.
            feed.feed(batch, tags=batch.shape)
            server.write(next(feed))
        server.flush()
    print(f"sent {server.counts.sent} batches")


def batches_from(address: str) -> Iterator[tuple[int, gpuferry.Array]]:
    with gpuferry.capture(f"ucx:{address}") as source:
        for frame in source:
            yield frame.sequence, frame.data.view("float32", frame.tags[:2])


def receive(address: str) -> None:
    count = 0
    for number, batch in batches_from(address):
        # A model would take it here, as torch.from_dlpack(batch), with no copy.
        if not numpy.array_equal(gpuferry.to_host(batch), make_batch(number)):
            raise SystemExit(f"batch {number} is wrong")
        count += 1
    print(f"received {count} batches")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("role", choices=("send", "receive"))
    parser.add_argument("address", help="HOST:PORT, or :PORT for this machine")
    arguments = parser.parse_args()
    (send if arguments.role == "send" else receive)(arguments.address)
