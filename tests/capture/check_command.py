"""gpuferry capture: its report, its recordings, and how it ends."""

import csv
import os
import pty
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from program import parse, run

SMALL = "pattern,width=64,height=48,fps=0"


def pattern(sequence, length):
    """A frame of the source pattern, by the formula in docs/capture.md."""
    words = (
        ((n + 1) * 0x9E3779B97F4A7C15 ^ (sequence + 1) * 0xD1B54A32D192ED03) % 2**64
        for n in range(-(-length // 8))
    )
    return b"".join(word.to_bytes(8, "little") for word in words)[:length]


class Capture(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.name = f"{folder.name}/run"
        self.data, self.index = Path(self.name + ".raw"), Path(self.name + ".csv")

    def report(self, *arguments, status=0, **variables):
        result = run("capture", *arguments, "--json", **variables)
        self.assertEqual(result.returncode, status, result.stderr)
        return parse(result.stdout)

    def check_recording(self):
        """Checks every row against the data, and returns how many there are."""
        data = self.data.read_bytes()
        lines = [line for line in self.index.read_text().splitlines() if line[0] != "#"]
        rows = list(csv.DictReader(lines))
        for row in rows:
            offset, length = int(row["offset"]), int(row["bytes"])
            self.assertEqual(data[offset : offset + length], pattern(int(row["sequence"]), length))
            self.assertEqual(row["sequence_high"], "0")
        self.assertEqual(self.report(f"replay:{self.name}", "--host")["frames"], len(rows))
        return len(rows)

    def start(self, *arguments, **options):
        process = subprocess.Popen([os.environ["GPUFERRY"], "capture", *arguments], **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def start_recording(self):
        self.index.unlink(missing_ok=True)
        arguments = ("pattern,bytes=99,fps=2000", "--record", self.name, "--force", "--json")
        process = self.start(*arguments, stdout=subprocess.PIPE)
        while not self.index.exists() or self.index.stat().st_size < 10000:
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        return process

    def test_the_report_has_the_frames_the_losses_and_the_route(self):
        report = self.report(SMALL, "--frames", "25")
        self.assertEqual((report["frames"], report["lost"], report["route"]), (25, 0, "pinned"))
        self.assertEqual((report["bytes"], report["format"]), (25 * 64 * 48, "GREY"))
        self.assertLessEqual(report["latency_ns"]["p50"], report["latency_ns"]["most"])
        text = run("capture", SMALL + ",frames=3", "--frames", "25").stdout
        self.assertRegex(text, r"Route: +pinned \(not direct: .*\nFrames: +3,")

    def test_the_host_needs_no_driver_and_a_missing_one_says_so(self):
        missing = {"GPUFERRY_DRIVER": "/no/such/driver"}
        self.assertEqual(self.report(SMALL, "--frames=1", "--host", **missing)["route"], "host")
        self.assertIn("--host", self.report(SMALL, status=1, **missing)["error"]["message"])
        self.assertIn("no kind of source", run("capture", "webcam", **missing).stderr)

    def test_a_terminal_shows_a_live_line(self):
        screen, terminal = pty.openpty()
        process = self.start("pattern", "--host", stdout=subprocess.DEVNULL, stderr=terminal)
        os.close(terminal)
        shown = b""
        while b"damaged" not in shown:
            shown += os.read(screen, 1000)
        process.terminate()
        self.assertEqual(process.wait(), 0)
        os.close(screen)
        self.assertRegex(shown, rb"\d+ frames, .*/s, latency .*, lost \d")

    def test_a_silent_source_times_out_after_its_frames(self):
        report = self.report("pattern,fps=1/600", "--timeout", "1s", "--host", status=1)
        self.assertEqual((report["frames"], report["error"]["status"]), (1, "GFY_ERROR_TIMEOUT"))

    def test_a_mistake_exits_with_2(self):
        for arguments, words in [
            ([], "name a source"),
            (["webcam"], "v4l2:/dev/video0"),
            (["pattern,colour=red"], "no option 'colour'"),
            (["pattern", "--frames", "0"], "1 or more"),
            (["pattern", "--slots", "1"], "2 to 1024"),
            (["fed,bytes=1"], "a program of your own"),
        ]:
            with self.subTest(arguments):
                result = run("capture", "--host", *arguments)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(words, result.stderr)

    def test_standard_input_is_read_to_its_end(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.start("raw:-,bytes=100000", "--json", "--record", self.name, **pipes)
        frames = [pattern(0, 100000), pattern(1, 100000), pattern(2, 7)]
        report = parse(process.communicate(b"".join(frames))[0])
        self.assertEqual((report["frames"], report["damaged"], report["lost"]), (3, 1, 0))
        self.assertEqual(self.check_recording(), 3)

    def test_raw_frames_are_never_recorded_over_their_own_file(self):
        self.data.write_bytes(bytes(64))
        for source in (f"{self.data},bytes=8", "raw:-,bytes=8"):
            with self.subTest(source), self.data.open() as data:
                arguments = source, "--host", "--record", self.name, "--force"
                process = self.start(*arguments, stdin=data, stderr=subprocess.DEVNULL)
                self.assertNotEqual(process.wait(), 0)
                self.assertEqual(self.data.read_bytes(), bytes(64))

    def test_a_list_of_no_producers_says_where_it_looked(self):
        folder = str(self.data.parent)
        error = self.report("--list", "gentl", status=1, GENICAM_GENTL64_PATH=folder)["error"]
        self.assertIn(f"no GenTL producer in GENICAM_GENTL64_PATH ({folder})", error["message"])
        self.assertEqual(run("capture", "--list", "pattern").returncode, 2)

    def test_a_bare_device_is_opened_as_what_it_is(self):
        error = self.report("/dev/video255", "--host", status=1)["error"]
        self.assertIn("/dev/video255: cannot open it", error["message"])

    def test_a_recording_is_overwritten_only_by_force(self):
        self.report(SMALL, "--frames", "7", "--record", self.name)
        error = self.report(SMALL, "--host", "--frames", "2", "--record", self.name, status=1)[
            "error"
        ]
        self.assertIn("--force", error["message"])
        self.report("v4l2:/no/camera", "--host", "--record", self.name, "--force", status=1)
        self.assertEqual(self.check_recording(), 7)
        self.report(SMALL, "--host", "--frames", "2", "--record", self.name, "--force")
        self.assertEqual(self.check_recording(), 2)

    def test_an_index_that_a_spreadsheet_saved_replays_the_same(self):
        self.report(SMALL, "--host", "--frames", "5", "--record", self.name)
        original = self.index.read_text()
        with self.index.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL)
            writer.writerows(csv.reader(original.splitlines()))
        self.report(f"replay:{self.name}", "--record", self.name + "2")
        self.assertEqual(Path(self.name + "2.csv").read_text(), original)
        self.assertEqual(Path(self.name + "2.raw").read_bytes(), self.data.read_bytes())

    def test_ctrl_c_finishes_the_recording_and_reports(self):
        process = self.start_recording()
        process.send_signal(signal.SIGINT)
        report = parse(process.communicate()[0])
        self.assertEqual((process.returncode, report["interrupted"]), (0, True))
        self.assertEqual(self.check_recording(), report["frames"])

    def test_after_a_kill_every_row_is_a_whole_frame(self):
        process = self.start_recording()
        process.kill()
        process.communicate()
        self.assertGreater(self.check_recording(), 50)

    def test_a_utf16_index_needs_none_of_the_c_librarys_modules(self):
        self.data.write_bytes(b"x")
        text = "\ufeffsequence,offset,bytes,status\n0,0,1,good\n"
        for encoding in ("utf-16-le", "utf-16-be"):
            self.index.write_bytes(text.encode(encoding))
            result = run("capture", f"replay:{self.name}", "--host", "--json", LD_DEBUG="files")
            self.assertEqual(parse(result.stdout)["frames"], 1)
            self.assertIn("file=libc.so", result.stderr)
            self.assertNotIn("/gconv/", result.stderr)

    def test_a_full_disk_is_a_failure_with_its_cause(self):
        self.data.symlink_to("/dev/full")
        report = self.report(SMALL, "--host", "--record", self.name, "--force", status=1)
        self.assertIn("No space left", report["error"]["message"])
        self.assertEqual((report["recording"], self.index.read_text().count("\n")), (None, 1))

    def test_the_benchmark_has_every_target_and_no_frame_allocates(self):
        result = run("bench", "capture", "--quick", "--largest", "1M", "--repeats", "1", "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        targets = {target["name"]: target for target in parse(result.stdout)["targets"]}
        self.assertEqual(sum("Vulkan" not in name for name in targets), 19)
        for name in ("the pinned ring", "pageable buffers", "the pinned ring, converted"):
            target = targets[f"allocations in a million frames from {name}"]
            self.assertLessEqual(target["measured"], target["at_most"])


if __name__ == "__main__":
    unittest.main()
