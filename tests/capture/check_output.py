"""gpuferry capture --output and --convert."""

import os
import struct
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from program import parse, run

COLUMNS = "sequence,offset,bytes,status,format,width,height,planes"
PLANES = ",".join(f"plane{i}_{field}" for i in range(2) for field in ("offset", "pitch", "bytes"))
SMALL = "pattern,width=4,height=2,frames=3,fps=0"


class Output(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "out.bin"

    def recording(self, data, *rows):
        (self.folder / "in.raw").write_bytes(bytes(data))
        (self.folder / "in.csv").write_text("\n".join([f"{COLUMNS},{PLANES}", *rows]))
        return f"replay:{self.folder}/in"

    def output(self, source, *options):
        """The same from the GPU and from the host."""
        found = []
        for to in ("cuda", "host"):
            result = run("capture", source, "--to", to, "--force", f"--output={self.out}", *options)
            self.assertEqual(result.returncode, 0, result.stderr)
            found.append(self.out.read_bytes())
        self.assertEqual(*found)
        return found[0]

    def test_padding_and_damaged_frames_are_left_out(self):
        source = self.recording(
            range(16),
            "0,0,16,good,NV12,2,2,2,1,3,5,10,4,2",
            "1,0,16,damaged,NV12,2,2,2,1,3,5,10,4,2",
            "2,8,3,good,MJPG,2,2,0,0,0,0,0,0,0",
        )
        self.assertEqual(list(self.output(source)), [1, 2, 4, 5, 10, 11, 8, 9, 10])

    def test_packed_samples_keep_their_values(self):
        source = self.recording([0x23, 0x61, 0x45], "0,0,3,good,0x010c0047,2,1,1,0,3,3,0,0,0")
        self.assertEqual(self.output(source, "--convert", "GRAY16"), b"\x23\x01\x56\x04")
        self.assertEqual(self.output(source, "--convert", "gray8"), b"\x12\x45")

    def test_each_plane_has_its_mean_and_scale(self):
        source = self.recording([10, 20, 30], "0,0,3,good,RGB3,1,1,1,0,3,3,0,0,0")
        planes = self.output(source, "--convert=bgrf32", "--mean", "2, 4,-6", "--scale", "1/4")
        self.assertEqual(struct.unpack("<3f", planes), (7, 4, 4))

    def test_standard_output_gets_only_pixels(self):
        for name in ("-", "/dev/stdout", "/dev/fd/1"):
            with self.out.open("wb") as out:
                result = run(
                    "capture", SMALL, "--convert=rgb8", "--output", name, "--json", stdout=out
                )
            report = parse(result.stderr)
            self.assertEqual((report["format"], report["converted"]), ("GREY", "RGB3"))
            self.assertEqual((report["output_frames"], report["bytes"]), (3, 3 * 8))
            self.assertEqual(self.out.stat().st_size, 3 * 8 * 3)

    def test_a_fifo_and_a_device_need_no_force(self):
        os.mkfifo(self.out)
        read = []
        reader = threading.Thread(target=lambda: read.append(self.out.read_bytes()), daemon=True)
        reader.start()
        for path in (self.out, os.devnull):
            self.assertEqual(run("capture", SMALL, "--host", f"--output={path}").returncode, 0)
        reader.join()
        self.assertEqual(len(read[0]), 3 * 8)

    def test_a_reader_that_leaves_is_reported(self):
        command = [os.environ["GPUFERRY"], "capture", "pattern,fps=0", "--host", "--output", "-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            self.assertIn(b"cannot write standard output", process.stderr.read())
        self.assertEqual(process.returncode, 1)

    def test_a_refusal_loses_nothing(self):
        source = self.recording([7], "0,0,1,good,GREY,1,1,1,0,1,1,0,0,0")
        kept = f"--output={self.folder}/in.raw"
        for arguments, words in [
            ((SMALL, kept), "--force"),
            ((source, kept, "--force"), "come from"),
            ((SMALL, kept, "--force", f"--record={self.folder}/in"), "of its own"),
            (("pattern,bytes=9", kept, "--force", "--convert=rgb8"), "no width"),
            (("pattern,bytes=9", f"--output={self.out}", "--convert=rgb8"), "no width"),
            ((SMALL, "--convert=jpeg"), "gray16"),
            ((SMALL, "--convert=rgbf32", "--scale=0,5"), "three"),
            ((SMALL, "--convert=rgbf32", "--scale=1/0"), "three"),
            ((SMALL, "--convert=rgbf32", "--scale=0"), "cannot be 0"),
            ((SMALL, "--mean=3"), "to floats"),
        ]:
            with self.subTest(words):
                result = run("capture", "--host", *arguments)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(words, " ".join(result.stderr.split()))
                self.assertEqual((self.folder / "in.raw").read_bytes(), b"\x07")
                self.assertFalse(self.out.exists())

    def test_two_options_never_write_one_file(self):
        self.recording([7], "0,0,1,good,GREY,1,1,1,0,1,1,0,0,0")
        (self.folder / "link").symlink_to("in.raw")
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for names in [
            {"record": "in", "output": "link"},
            {"record": "new", "output": "./new.raw"},
            {"record": "in", "png": "in.raw"},
            {"record": "new", "png": "./new.csv"},
            {"output": "new", "png": "./new"},
        ]:
            with self.subTest(names):
                options = [f"--{option}={self.folder}/{name}" for option, name in names.items()]
                result = run("capture", SMALL, "--host", "--force", *options)
                if "needs libpng" not in result.stderr:
                    self.assertEqual(result.returncode, 2)
                    self.assertIn("of its own", result.stderr)
                self.assertEqual(
                    {path: path.read_bytes() for path in self.folder.iterdir()}, before
                )


if __name__ == "__main__":
    unittest.main()
