"""gpuferry capture --to vulkan, the benchmark and the example, under the validation layer."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from program import parse, run

SOURCE = "pattern,width=65,height=33,format=RGB3,fps=0"
NO_CUDA = {"GPUFERRY_DRIVER": "/no/such/driver"}


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def report(self, *arguments, status=0, **variables):
        """The layer prints to stdout, so a complaint spoils the JSON."""
        result = run("capture", SOURCE, "--json", *arguments, **NO_CUDA, **variables)
        self.assertEqual(result.returncode, status, result.stderr)
        return parse(result.stdout)

    def refusal(self, *arguments, **variables):
        return self.report("--to=vulkan", *arguments, status=1, **variables)["error"]["message"]

    def test_the_picture_and_the_recording_equal_those_from_the_host(self):
        has_png = "libpng" not in run("capture", SOURCE, "--host", "--png", "/").stderr
        for to in ("vulkan", "host"):
            name = str(self.folder / to)
            picture = ("--png", f"{name}.png") if has_png else ()
            report = self.report("--to", to, "--frames", "20", "--record", name, *picture)
            self.assertEqual((report["to"], report["frames"], report["lost"]), (to, 20, 0))
            self.assertEqual(report["route"], "host" if to == "host" else "pinned")
        for kind in ("raw", "png") if has_png else ("raw",):
            ours, theirs = (self.folder / f"{to}.{kind}" for to in ("vulkan", "host"))
            self.assertEqual(ours.read_bytes(), theirs.read_bytes())

    def test_a_missing_driver_or_device_is_named(self):
        nothing = str(self.folder / "none.json")
        message = self.refusal(VK_DRIVER_FILES=nothing, VK_ICD_FILENAMES=nothing)
        self.assertIn("there is no Vulkan driver", message)
        self.assertIn("no Vulkan device 99", self.refusal("--gpu", "99"))
        self.assertIn("direct route", self.refusal("--direct"))

    def test_conversion_is_refused_by_name(self):
        self.assertIn("for Vulkan cannot be converted", self.refusal("--convert", "gray8"))

    def test_a_loader_that_will_not_load_is_named(self):
        (self.folder / "libvulkan.so.1").touch()
        self.assertIn("libvulkan1", self.refusal(LD_LIBRARY_PATH=str(self.folder)))

    def test_another_destination_is_wrong_usage(self):
        result = run("capture", SOURCE, "--to", "direct3d")
        self.assertEqual(result.returncode, 2)
        self.assertIn("vulkan", result.stderr)

    def test_the_benchmark_measures_both_kinds_of_slot(self):
        result = run("bench", "capture", "--only=vulkan", "--vulkan-device=0", "--quick", "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        (table,) = parse(result.stdout)["tables"]
        self.assertEqual(len(table["rows"]), 2)

    def test_the_example_finds_no_wrong_byte(self):
        found = subprocess.check_output(
            [os.environ["EXAMPLE"]], env={**os.environ, **NO_CUDA}, text=True, timeout=120
        )
        self.assertEqual(found, "The shader checked 100 frames, and found 0 wrong bytes\n")


if __name__ == "__main__":
    probe = run("capture", SOURCE, "--to=vulkan", "--frames=1", "--json")
    if "GFY_ERROR_NO_GPU" in probe.stdout:
        print(probe.stderr)
        sys.exit(77)
    os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
    unittest.main()
