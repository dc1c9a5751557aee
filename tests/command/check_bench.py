"""What the benchmarks report, on the emulated GPU."""

import itertools
import os
import pty
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from program import TINY, parse, run

SMALL = ("--quick", "--largest", "1M", "--staging", "4M")
SVG = "{http://www.w3.org/2000/svg}"


def tables(report):
    return {table["name"]: table["rows"] for table in report["tables"]}


class Bench(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.chart = Path(folder.name, "a <chart>.svg")

    def report(self, *arguments, **variables):
        result = run("bench", "--json", *arguments, **variables)
        # AddressSanitizer warns of the emulated GPU's fibers, though it is told of each.
        errors = [line for line in result.stderr.splitlines() if "swapcontext" not in line]
        self.assertEqual((result.returncode, errors), (0, []))
        return parse(result.stdout)

    def check_whole(self, report, names):
        self.assertEqual([name for name, rows in tables(report).items() if rows], names.split())
        self.assertIs(report["emulated"], True)
        self.assertIn("timings mean nothing", report["notes"][0])
        self.assertEqual({target["verdict"] for target in report["targets"]}, {"not judged"})
        chart = ElementTree.parse(self.chart).getroot()
        self.assertIn("timings mean nothing", "".join(chart.itertext()))
        self.assertNotRegex(self.chart.read_text(), r'["\s,]-?(nan|inf)\b')
        return chart

    def check_colours(self, chart):
        """One colour is one contender, and each panel draws in the colours of its own legend."""
        pairs, legends, drawn = set(), [], []
        for element, following in itertools.pairwise([*chart, None]):
            if element.get("font-weight") == "bold":
                legends.append(set())
                drawn.append(set())
            elif element.get("height") == "10.0":
                pairs.add((following.text, element.get("fill")))
                legends[-1].add(element.get("fill"))
            elif element.tag == SVG + "polyline" or element.get("height") == "12.0":
                drawn[-1].add(element.get("stroke", element.get("fill")))
        self.assertEqual(drawn, legends)
        self.assertGreater(len(legends), 1)
        self.assertEqual(len({name for name, _ in pairs}), len(pairs), pairs)
        self.assertEqual(len({colour for _, colour in pairs}), len(pairs), pairs)

    def test_copy_measures_every_section(self):
        report = self.report("copy", "--all", *SMALL, "--svg", self.chart)
        names = "sweep_up sweep_down back_to_back untouched duplex overlap calls cpu open cores"
        names += " neighbours graphs busy_stream queues huge memory"
        chart = self.check_whole(report, names)
        self.assertEqual(len(chart.findall(SVG + "polyline")), 6)
        self.check_colours(chart)
        found = tables(report)
        self.assertEqual([row["case"] for row in found["back_to_back"]], ["1 MiB up", "1 MiB down"])
        self.assertEqual(
            [row["case"] for row in found["untouched"]], ["1 MiB", "1 MiB, huge pages"]
        )
        for row in found["sweep_up"] + found["back_to_back"] + found["untouched"]:
            values = row["values"]
            ratio = values["gpuferry"] / values["pinned"]
            self.assertAlmostEqual(values["vs pinned"] / ratio, 1, places=3)

    def test_a_crowded_target_is_the_worst_of_its_rows(self):
        report = self.report("--only", "cores", "--quick", "--staging", "4M")
        rows = [row for row in tables(report)["cores"] if row["case"].startswith("1 core,")]
        cases = [f"1 core, {size} MiB {way}" for way in ("up", "down") for size in (2, 4)]
        self.assertEqual([row["case"] for row in rows], cases)
        self.assertLessEqual(max(row["values"]["workers"] for row in rows), 1)
        for wait, target in zip(("synchronize", "gfy_wait"), report["targets"], strict=False):
            worst = min(row["values"][wait] / row["values"]["driver"] for row in rows)
            self.assertAlmostEqual(target["measured"] / worst, 1, places=3)

    def test_a_refused_capture_has_no_rate_and_misses_its_target(self):
        report = self.report("--only", "graphs", *SMALL)
        for row, target in zip(tables(report)["graphs"], report["targets"], strict=True):
            values = row["values"]
            refused = values["capture"] == "refused"
            self.assertEqual(values["replayed"] is None, refused)
            self.assertEqual("capture was refused" in " ".join(report["notes"]), refused)
            self.assertEqual(target["measured"], 0 if refused else values["replayed vs queued"])
            self.assertGreater(values["driver"], 0)

    def test_tensors_measures_every_section(self):
        self.check_whole(self.report("tensors", *SMALL, "--svg", self.chart), "conversions layouts")

    def test_shapes_measures_every_section(self):
        report = self.report("shapes", *SMALL, "--svg", self.chart)
        self.check_whole(report, "boxes rows batches awkward staged")

    def test_the_matrix_shows_each_pairs_route(self):
        for machine, direct in [
            ("gpus=3,peers=0-1", {(0, 1), (1, 0)}),
            ("gpus=3,peers=0-1,peer-writes=lost", set()),
            ("gpus=3,peers=1-2,peer-claims=all", {(1, 2), (2, 1)}),
        ]:
            with self.subTest(machine):
                peers = machine.split(",")[1].removeprefix("peers=")
                variables = {"GPUFERRY_EMULATED": machine, "GPUFERRY_PEER": peers}
                found = tables(self.report("shapes", "--only", "peers", *SMALL, **variables))
                for source, target in [(a, b) for a in range(3) for b in range(3) if a != b]:
                    route = found["peer_routes"][source]["values"][f"to {target}"]
                    self.assertEqual(route, "direct" if (source, target) in direct else "staged")
                    self.assertGreater(found["peer_rates"][source]["values"][f"to {target}"], 0)

    def test_options_reach_the_engine_and_the_sweep(self):
        options = ["--sizes", "1M, 3,1MiB", "--workers=3", "--staging", "2M", "--no-baseline"]
        report = self.report("--only", "SWEEP", "--lend", *options)
        self.assertEqual(report["workers"], 3)
        self.assertLessEqual(report["staging_bytes"], 2 << 20)
        rows = tables(report)["sweep_down"]
        self.assertEqual([row["bytes"] for row in rows], [3, 1 << 20])
        self.assertIsNone(rows[0]["values"]["driver"])

    def test_what_does_not_fit_is_left_out_by_name(self):
        report = self.report("--only", "sweep", "--sizes", "4K,1T", "--staging", "1M")
        self.assertEqual(len(tables(report)["sweep_up"]), 1)
        self.assertIn("Left out: 1 TiB", " ".join(report["notes"]))

    def test_the_table_says_first_that_it_is_emulated(self):
        lines = run("bench", *SMALL).stdout.splitlines()
        self.assertIn("timings mean nothing", lines[0])
        self.assertIn("Every byte was verified", lines[-1])
        self.assertNotIn("One huge copy", lines)

    def test_targets_are_printed_only_on_request(self):
        self.assertNotRegex(run("bench", *TINY).stdout, "(?i)target|missed|judged")
        text = run("bench", *TINY, "--targets").stdout
        self.assertRegex(text, "Targets, .* 0 missed\n  4 KiB up, .* not judged")

    def test_more_contenders_than_the_palette_has_colours_still_differ(self):
        options = ["--only", "staged,peers", "--largest", "1M", "--staging", "1M"]
        self.report("shapes", *options, "--svg", self.chart, GPUFERRY_EMULATED="gpus=7")
        self.check_colours(ElementTree.parse(self.chart).getroot())

    def test_a_bad_chart_path_fails_before_measuring(self):
        result = run("bench", *TINY, "--svg", self.chart / "nowhere.svg")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("cannot write the chart", result.stderr)

    def test_a_failed_run_keeps_the_old_chart(self):
        self.chart.write_text("old")
        self.assertEqual(run("bench", "--gpu", "9", "--svg", self.chart).returncode, 1)
        self.assertEqual(self.chart.read_text(), "old")

    def test_progress_shows_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        result = run("bench", "--json", *TINY, stderr=terminal, TERM="xterm")
        os.close(terminal)
        self.assertIn(b"% of sweep_up", os.read(screen, 4096))
        self.assertEqual(parse(result.stdout)["benchmark"], "copy")


if __name__ == "__main__":
    unittest.main()
