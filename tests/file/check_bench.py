"""What the benchmarks of pins and files report, and what they leave alone."""

import os
import tempfile
import unittest
from pathlib import Path

from program import parse, run

SMALL = ("--json", "--quick", "--largest", "1M", "--staging", "4M", "--repeats", "1")


class Bench(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "a file"

    def report(self, *arguments):
        result = run("bench", *arguments, *SMALL)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return parse(result.stdout)

    def test_pin_measures_its_targets(self):
        targets = self.report("pin")["targets"]
        self.assertEqual([target["at_least"] for target in targets], [0.98, 0.98, 5])
        self.assertTrue(all(target["measured"] > 0 for target in targets))

    def test_file_of_any_size_is_only_read(self):
        for size in (1, 300_001):
            contents = os.urandom(size)
            self.path.write_bytes(contents)
            changed_ns = self.path.stat().st_mtime_ns
            report = self.report("file", self.path, "--scratch", self.folder)
            names = [table["name"] for table in report["tables"]]
            self.assertEqual(names, ["cached", "batches", "memory", "uncached", "write"])
            for target in report["targets"]:
                self.assertTrue("uncached" in target["name"] or target["measured"] > 0, target)
            self.assertEqual(self.path.read_bytes(), contents)
            self.assertEqual(self.path.stat().st_mtime_ns, changed_ns)
            self.assertEqual(list(self.folder.iterdir()), [self.path])

    def test_what_cannot_be_measured_is_named(self):
        self.path.touch()
        missing = self.folder / "missing"
        for arguments, words in [
            ((missing,), f"{missing}: No such file"),
            ((self.folder,), "it is a directory"),
            ((self.path,), "is empty"),
            ((self.path, "--only", "write", "--scratch", missing), str(missing)),
        ]:
            result = run("bench", "file", *arguments, *SMALL)
            self.assertEqual(result.returncode, 1)
            self.assertIn(words, parse(result.stdout)["error"]["message"])


if __name__ == "__main__":
    unittest.main()
