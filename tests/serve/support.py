"""Starts gpuferry capture as a server and as its receivers, and checks what they recorded."""

import csv
import os
import select
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from program import parse

PATIENCE = 120
KEY = "a key for the tests alone"


def pattern_word(sequence, index):
    word = (index + 1) * 0x9E3779B97F4A7C15 ^ (sequence + 1) * 0xD1B54A32D192ED03
    return (word % 2**64).to_bytes(8, "little")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Process(subprocess.Popen):
    def read_until(self, words):
        """Returns the next line of standard error that has those words."""
        line = b""
        while words.encode() not in line:
            assert select.select([self.stderr], [], [], PATIENCE)[0], f"it never said {words!r}"
            line = self.stderr.readline()
            assert line, f"it ended without saying {words!r}"
        return line.decode().strip()

    def report(self, status=0):
        output, errors = self.communicate(timeout=PATIENCE)
        assert self.returncode == status, (self.returncode, errors)
        report = parse(output)
        if "frames" in report:
            assert report["produced"] == report["frames"] + report["lost"]
        if "server" in report:
            counts = report["server"]
            assert report["frames"] == counts["served"] == counts["sent"] + counts["lost"]
        return report

    def interrupt(self):
        self.send_signal(signal.SIGINT)
        return self.report()

    def failure(self):
        return self.report(1)["error"]["message"]


class Case(unittest.TestCase):
    variables = ()

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *arguments, before=(), **variables):
        process = Process(
            [*before, os.environ["GPUFERRY"], "capture", "--json", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=self.folder,
            env={**os.environ, **dict(self.variables), **variables},
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def serve(self, source, *arguments, at=":0", **how):
        """Returns the server, whose `source` is what receivers open."""
        server = self.start(source, "--serve", at, *arguments, GPUFERRY_LOG="warn", **how)
        server.source = server.read_until("Serving:").split()[1]
        return server

    def receive(self, server, name, *arguments, **how):
        return self.start(server.source, "--host", "--record", name, *arguments, **how)

    def rows(self, name):
        path = self.folder / f"{name}.csv"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return list(csv.DictReader(line for line in lines if not line.startswith("#")))

    def await_frames(self, name, more):
        wanted = len(self.rows(name)) + more
        eventually(lambda: len(self.rows(name)) >= wanted)

    def checked(self, name):
        """The numbers of the recorded frames, each compared with its pattern in every page."""
        rows = self.rows(name)
        with (self.folder / f"{name}.raw").open("rb") as data:
            for row in rows:
                self.assertEqual(row["status"], "good")
                frame, number = data.read(int(row["bytes"])), int(row["sequence"])
                for index in [*range(0, len(frame) // 8, 512), len(frame) // 8 - 1]:
                    self.assertEqual(frame[8 * index : 8 * index + 8], pattern_word(number, index))
        return [int(row["sequence"]) for row in rows]
