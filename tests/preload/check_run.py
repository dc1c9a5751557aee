"""gpuferry run, from outside. Usage: check_run.py BUILD_DIRECTORY"""

import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from report import tally

BUILD = Path(sys.argv.pop(1))
GPUFERRY = BUILD / "bin/gpuferry"
LIBRARY = BUILD / "lib/gpuferry/libgpuferry-preload.so"
LINKED = BUILD / "bin/preload_linked"
LARGE = 5 << 20
CORES = sorted(os.sched_getaffinity(0))
ON_ONE_CORE = "taskset", "--cpu-list", str(CORES[0])
if len(CORES) < 2:
    print("on one core, gpuferry run leaves every copy to the driver")
    sys.exit(77)


def start(*words, cwd=None, feed="", **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(
        words, input=feed, capture_output=True, text=True, env=environment, cwd=cwd, timeout=60
    )


def run(*words, **options):
    return start(GPUFERRY, "run", *words, **options)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, contents, mode=0o755):
        path = self.folder / name
        path.write_bytes(contents)
        path.chmod(mode)
        return path

    def assert_taken(self, result, trips=1):
        self.assertEqual((result.returncode, result.stdout.count("right")), (0, trips), result)
        for way in "uploaded", "downloaded":
            self.assertEqual(tally(result.stderr, f"{way} by gpuferry"), (trips * LARGE, trips))


class Copies(Case):
    def test_the_report_says_which_way_the_bytes_went_and_why(self):
        result = run("--report", "--", LINKED, "large", "small", "pinned", "small")
        self.assertEqual(result.stdout, "right\n" * 4)
        self.assertEqual(tally(result.stderr, "uploaded by gpuferry"), (LARGE, 1))
        self.assertEqual(tally(result.stderr, "downloaded by gpuferry"), (LARGE, 1))
        self.assertEqual(tally(result.stderr, "passed through, small"), (4000, 4))
        self.assertEqual(tally(result.stderr, "passed through, pinned memory"), (2 * LARGE, 2))
        self.assertIn("on the emulated GPU", result.stderr)

    def test_nothing_is_printed_unasked(self):
        result = run("--", LINKED, "large")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "right\n", ""))

    def test_everything_goes_through_if_the_engine_cannot_start(self):
        for variables, cause in (
            ({"GPUFERRY_EMULATED": "register=fail-all"}, "cuMemHostRegister"),
            ({"GPUFERRY_DRIVER": self.folder / "none.so"}, "none.so"),
            ({"GPUFERRY_PEER": "nonsense"}, "nonsense"),
        ):
            with self.subTest(cause):
                result = run("--report", "--", LINKED, "large", "large", **variables)
                self.assertEqual(result.stdout, "right\n" * 2)
                passed = tally(result.stderr, "passed through, the engine could not start")
                self.assertEqual(passed, (4 * LARGE, 4))
                self.assertRegex(result.stderr, f"first problem: .*{cause}")

    def test_children_are_sped_up_too(self):
        self.assert_taken(run("--report", "sh", "-c", '"$0" large; "$0" large', LINKED), 2)
        self.assert_taken(run("--report", LINKED, "fork", "large"))

    def test_a_child_does_not_report_its_parents_copies(self):
        result = run("--report", LINKED, "large", "fork")
        self.assert_taken(result)
        self.assertEqual(result.stderr.count("gpuferry: report"), 1)

    def test_a_program_may_exit_in_the_midst_of_a_copy(self):
        result = run("--report", LINKED, "abandon")
        self.assertEqual(result.returncode, 0)
        self.assertGreater(tally(result.stderr, "uploaded by gpuferry").calls, 0)

    def test_no_thread_starts_before_a_copy_is_taken(self):
        result = run(LINKED, "threads", "small", "pinned", "workers", "large", "workers")
        self.assertEqual(result.stdout, "1 threads\nright\nright\nno workers\nright\nworkers\n")

    def test_it_works_without_the_command(self):
        self.assert_taken(start(LINKED, "large", LD_PRELOAD=LIBRARY, GPUFERRY_REPORT=1))

    def test_it_works_within_itself(self):
        self.assert_taken(run("--report", GPUFERRY, "run", LINKED, "large"))

    def test_it_works_from_a_folder_with_a_space(self):
        prefix = self.folder / "my tools"
        for part in GPUFERRY, LIBRARY:
            copy = prefix / part.relative_to(BUILD)
            copy.parent.mkdir(parents=True)
            shutil.copy(part, copy)
        words = prefix / "bin/gpuferry", "run", "--report", LINKED, "large"
        self.assert_taken(start(*words, GPUFERRY_DRIVER=LIBRARY.parent / "libgpuferry-emulated.so"))
        shutil.rmtree(prefix / "lib")
        self.assertIn("cannot find the library to preload", start(*words).stderr)


class Cores(Case):
    def assert_left_to_the_driver(self, result):
        self.assertEqual(result.stdout, "right\nno workers\n")
        passed = tally(result.stderr, "passed through, only one core was usable")
        self.assertEqual(passed, (2 * LARGE, 2))
        self.assertIn("engine: not opened", result.stderr)

    def test_one_core_leaves_every_copy_to_the_driver(self):
        self.assert_left_to_the_driver(run("--report", *ON_ONE_CORE, LINKED, "large", "workers"))

    def test_a_second_core_may_come_from_the_variable(self):
        self.assert_taken(run("--report", *ON_ONE_CORE, LINKED, "large", GPUFERRY_CPUS=CORES[1]))

    def test_openmp_gives_back_the_jobs_cores_and_no_more(self):
        bound = f"LD_PRELOAD=libgomp.so.1:{LIBRARY}", "OMP_PROC_BIND=close", "OMP_PLACES=threads"
        command = "env", *bound, LINKED, "large", "workers"
        result = start(*command, GPUFERRY_REPORT=1, GPUFERRY_LOG="info")
        self.assert_taken(result)
        self.assertIn("from OpenMP's places", result.stderr)
        self.assert_left_to_the_driver(start(*ON_ONE_CORE, *command, GPUFERRY_REPORT=1))

    def test_the_number_of_workers_may_be_given(self):
        result = run(LINKED, "large", GPUFERRY_WORKERS=5, GPUFERRY_LOG="info")
        self.assertIn("5 workers, as GPUFERRY_WORKERS asks", result.stderr)

    def test_a_bad_variable_gets_a_warning_and_the_program_runs(self):
        result = run(LINKED, "large", GPUFERRY_CPUS="fast")
        self.assertEqual((result.returncode, result.stdout), (0, "right\n"))
        self.assertIn("GPUFERRY_CPUS is 'fast'", result.stderr)


class Neighbours(Case):
    def test_an_existing_preload_sees_what_it_saw(self):
        for level in "O0", "O2":
            neighbour = BUILD / f"lib/libpreload_neighbour_{level}.so"
            result = run("--report", LINKED, "large", LD_PRELOAD=neighbour)
            self.assert_taken(result)
            self.assertEqual(result.stdout, f"neighbour saw {LARGE} bytes\nneighbour says right\n")

    def test_a_later_preload_still_finds_its_successor(self):
        for level in "O0", "O2":
            both = f"{LIBRARY} {BUILD}/lib/libpreload_neighbour_{level}.so"
            result = start(LINKED, "small", LD_PRELOAD=both)
            self.assertEqual(result.stdout, "neighbour saw 1000 bytes\nneighbour says right\n")

    def test_no_driver_appears_where_there_is_none(self):
        script = (
            "import ctypes; print(hasattr(ctypes.CDLL(None), 'cuMemcpy'),"
            " hasattr(ctypes.CDLL(None, handle=0), 'cuGetProcAddress_v2'),"
            " hasattr(ctypes.CDLL(None), 'cuserid'))"
        )
        self.assertEqual(run(sys.executable, "-c", script).stdout, "False False True\n")


class Gatekeepers(Case):
    DRIVER = LIBRARY.with_name("libgpuferry-emulated.so")
    GATEKEEPER = BUILD / "lib/libpreload_gatekeeper.so"
    # As the CUDA runtime does, it finds the driver's functions with dlsym.
    UPLOADS = f"""
from ctypes import *
cuda, context, device = CDLL("{DRIVER}"), c_void_p(), c_uint64()
assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(byref(context), 0))
assert not (cuda.cuCtxSetCurrent(context) or cuda.cuMemAlloc_v2(byref(device), c_size_t({LARGE})))
for size in {LARGE}, 1000:
    assert not cuda.cuMemcpyHtoD_v2(device, bytes(size), c_size_t(size))
"""

    def variables(self, *libraries):
        return {"LD_PRELOAD": " ".join(map(str, libraries)), "GATEKEEPER_DRIVER": self.DRIVER}

    def test_the_command_goes_before_a_library_that_wraps_dlsym(self):
        for listed in [self.GATEKEEPER], ["libm.so.6", self.GATEKEEPER, LIBRARY]:
            result = run("--report", sys.executable, "-c", self.UPLOADS, **self.variables(*listed))
            self.assertEqual(tally(result.stderr, "uploaded by gpuferry"), (LARGE, 1))
            self.assertEqual(result.stdout, "gatekeeper saw 1000 bytes\n")
            self.assertNotIn("not hooked", result.stderr)

    def test_a_linked_programs_calls_do_not_skip_such_a_library(self):
        result = run(LINKED, "small", **self.variables(self.GATEKEEPER))
        self.assertEqual(result.stdout, "gatekeeper saw 1000 bytes\nright\n")

    def test_the_report_names_such_a_library_if_it_comes_first(self):
        variables = self.variables(self.GATEKEEPER, LIBRARY)
        result = start(sys.executable, "-c", self.UPLOADS, GPUFERRY_REPORT=1, **variables)
        self.assertEqual(result.stdout.count("gatekeeper saw"), 2)
        self.assertIn(f"{self.GATEKEEPER} wraps dlsym first", result.stderr)

    def test_the_calls_of_gpuferrys_own_library_are_not_the_programs(self):
        result = run("--report", BUILD / "bin/example_round_trip")
        self.assertEqual(result.returncode, 0, result)
        self.assertIn("no copy was seen", result.stderr)
        self.assertIn("0 from dlsym, 0 from cuGetProcAddress", result.stderr)


class Programs(Case):
    def test_it_ends_as_its_program_does(self):
        self.assertEqual(run("sh", "-c", "exit 42").returncode, 42)
        self.assertEqual(run("sh", "-c", "kill -TERM $$").returncode, -signal.SIGTERM)

    def test_arguments_and_input_arrive_as_they_are(self):
        words = "--report", "--help", "", "a b", "--", "$HOME"
        result = run("--", "sh", "-c", 'printf "[%s]" "$@"; cat', "sh", *words, feed="fed")
        self.assertEqual(result.stdout, "".join(f"[{word}]" for word in words) + "fed")

    def test_a_program_without_copies_says_so(self):
        self.assertIn("no copy was seen", run("--report", LINKED).stderr)

    def test_no_program_is_wrong_usage(self):
        for words in (), ("--",), ("--report", "--"), ("--fast", "true"):
            self.assertEqual(run(*words).returncode, 2)

    def test_what_cannot_run_is_explained(self):
        self.write("here", b"#!/bin/sh\n")
        for name, words in (
            ("no-such-program", "no such program in PATH"),
            ("./no-such-program", "No such file"),
            ("here", "Did you mean './here'?"),
            ("NAME=value", "Set variables before"),
            (self.folder, "Is a directory"),
            (self.write("text", b"true\n", 0o644), "Permission denied"),
            (self.write("orphan", b"#!/no/such/shell\n"), "'/no/such/shell' is missing"),
            (self.write("windows", b"#!/bin/sh\r\ntrue\r\n"), "Unix line endings"),
        ):
            with self.subTest(words):
                result = run("--", name, cwd=self.folder, PATH="/usr/bin:/bin")
                self.assertEqual(result.returncode, 1)
                self.assertIn(words, result.stderr)

    def test_a_static_program_runs_with_a_warning(self):
        static = BUILD / "bin/preload_static"
        for program in static, self.write("script", b"#!" + bytes(static) + b"\n"):
            result = run(program)
            self.assertEqual(result.returncode, 7)
            self.assertIn(f"'{static}' is linked statically", result.stderr)

    def test_a_privileged_program_runs_with_a_warning(self):
        for mode, words in (0o4700, "is set-uid"), (0o2710, "is set-gid"):
            result = run(self.write("program", LINKED.read_bytes(), mode), "threads")
            self.assertEqual(result.stdout, "1 threads\n")
            self.assertIn(words, result.stderr)

    def test_a_program_for_another_processor_is_named_as_such(self):
        image = bytearray(LINKED.read_bytes()[:64])
        struct.pack_into("=H", image, 18, 0xFFF0)
        result = run(self.write("alien", image))
        self.assertIn("another kind of processor", result.stderr)
        self.assertIn("cannot run", result.stderr)

    def test_a_script_without_an_interpreter_goes_to_the_shell(self):
        self.assertEqual(run(self.write("bare", b"echo ran\n")).stdout, "ran\n")


if __name__ == "__main__":
    unittest.main()
