"""The command keeps the release's JSON keys and opens its files, and the library its symbols."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, timeout=240, check=True).stdout


def keys_of(value, path=""):
    """Yields the path of each object with each of its keys. Tables and checks go by name."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield path, key
            yield from keys_of(member, f"{path}/{key}")
    elif isinstance(value, list):
        label = {"/tables": "name", "/checks": "id", "/verdicts": "capability"}.get(path)
        for item in value:
            yield from keys_of(item, f"{path}/{item[label]}" if label else path)


class Released(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "file").write_bytes(bytes(2 << 20))
        (self.folder / "snapshot").mkdir()
        output("tar", "-xzf", HERE / "snapshot.tar.gz", "-C", self.folder / "snapshot")
        for path in HERE.glob("recording.*"):
            shutil.copy(path, self.folder)

    def report(self, line, status=0):
        command = [os.environ["GPUFERRY"], *line.split(), "--json"]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=240)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout)

    def test_json_keeps_its_keys(self):
        for line, objects in json.loads((HERE / "keys.json").read_text()).items():
            with self.subTest(line):
                released = {(path, key) for path, keys in objects.items() for key in keys}
                report = self.report(line, status=int("/error" in objects))
                self.assertEqual(released - set(keys_of(report)), set())

    def test_a_snapshot_gets_the_verdicts_that_it_got(self):
        verdicts = self.report("doctor --root snapshot")["verdicts"]
        answers = {verdict["capability"]: verdict["answer"] for verdict in verdicts}
        released = {"fast-copies": "yes", "peer-copies": "n/a", "rdma": "yes", "dma-buf": "yes"}
        self.assertEqual({name: answers[name] for name in released}, released)

    def test_a_replay_keeps_every_byte_and_column(self):
        self.assertEqual(self.report("capture replay:recording --record again")["frames"], 3)
        data = (self.folder / "again.raw").read_bytes()
        self.assertEqual(data, (HERE / "recording.raw").read_bytes())
        with open(HERE / "recording.csv") as old, open(self.folder / "again.csv") as new:
            for row, again in zip(csv.DictReader(old), csv.DictReader(new), strict=True):
                self.assertEqual({column: again[column] for column in row}, row)

    def test_a_program_that_is_not_linked_again_finds_its_symbols(self):
        text = output("readelf", "--wide", "--dynamic", "--dyn-syms", os.environ["LIBRARY"])
        words = set(text.decode().replace("@@", "@").split())
        released = set((HERE / "symbols.txt").read_text().replace("@@", "@").split())
        self.assertEqual({"[libgpuferry.so.0]", *released} - words, set())


if __name__ == "__main__":
    unittest.main()
