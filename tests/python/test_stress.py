"""Threads share the pools, with streams and gates, in rounds for GPUFERRY_TEST_SECONDS if set."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import gpuferry
import numpy as np
from support import Gate, Stream, address_of, fetch, fill, settle, use_gpu

THREADS = 4
TURNS = 12
SIZES = [1, 4096, 70_000, 300_000, 1 << 20, (1 << 20) + 4097]  # few, so that blocks change hands
SCRIBBLE = 255


def send(generator, stream):
    """A tree on the GPU, and the value of all its bytes."""
    value = generator.randrange(SCRIBBLE)
    sizes = generator.choices(SIZES, k=generator.choice([1, 2, 6]))
    tree = [np.full(size, value, np.uint8) for size in sizes]
    return gpuferry.to_device(tree, stream=stream), value


def check(tree, value, stream):
    results = gpuferry.to_host(tree, stream=stream)
    gpuferry.wait(stream)
    for each in results:
        assert (np.asarray(each) == value).all()


def scribble(tree, stream):
    """Queues writes that spoil whoever gets the tree's blocks too soon."""
    for each in tree:
        fill(address_of(each), SCRIBBLE, each.nbytes, stream)


def run_freely(seed, stream, other):
    use_gpu()
    generator, kept = random.Random(seed), []
    for _ in range(TURNS):
        kept.append(send(generator, stream))
        if generator.random() < 0.7:
            tree, value = kept.pop(generator.randrange(len(kept)))
            check(tree, value, stream)
            if generator.random() < 0.5:
                scribble(tree, other)
            del tree
        if generator.random() < 0.05:
            gpuferry.trim()
    for tree, value in kept:
        check(tree, value, stream)


def run_behind_gate(seed, stream, other):
    """Drops blocks that a held stream will write, and returns results that must survive that."""
    use_gpu()
    generator = random.Random(seed)
    scribble([gpuferry.empty(size) for size in SIZES], other)
    send(generator, other)
    return [send(generator, stream) for _ in range(3)]


def test_no_thread_gets_a_block_that_is_still_in_use():
    deadline = time.monotonic() + float(os.environ.get("GPUFERRY_TEST_SECONDS") or 0)
    generator = random.Random(int(os.environ.get("GPUFERRY_TEST_SEED", 0)))
    streams, others = ([Stream() for _ in range(THREADS)] for _ in range(2))
    gpuferry.empty(0)
    with ThreadPoolExecutor(THREADS) as pool:

        def run(action):
            return pool.map(action, [generator.random() for _ in streams], streams, others)

        while True:
            list(run(run_freely))
            settle()
            gate = Gate()
            try:
                for each in others:
                    gate.hold(each)
                sent = run(run_behind_gate)
                gate.open_soon(0.2)  # an allocation, or a shared channel, may wait for the gate
                sent = list(sent)
            finally:
                gate.finish()
            for stream, trees in zip(streams, sent, strict=True):
                for tree, value in trees:
                    check(tree, value, stream)
            if time.monotonic() >= deadline:
                break
    address = address_of(tree[0])
    assert (fetch(tree[0]) == value).all()
    del sent, trees, tree
    for each in streams + others:
        each.destroy()
    gpuferry.trim()
    assert gpuferry._native.locate(address, 0)[0] < 0
