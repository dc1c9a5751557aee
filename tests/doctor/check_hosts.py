"""Hosts of other kinds: Grace, servers with many GPUs and adapters, and crowded containers."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from hosts import (
    ANSWERS,
    CARD,
    CARD_PORT,
    FAR_PORT,
    GPU,
    NEAR_PORT,
    ROOT_PORT,
    VERSION,
    Tree,
    at,
    information,
    port_config,
    workstation,
)
from judged import Report, doctor, judge

SECOND_GPU = "0000:05:00.0"
PCI_IDS = """# A list in the form of pci.ids
10de  NVIDIA Corporation
# A comment among the products
\t2235  GA102GL [A40]
\t\t10de 2684  A subsystem
\t2684  AD102 [GeForce RTX 4090]
15b3  Mellanox Technologies
\t101b  MT28908 Family [ConnectX-6]
1805  Euresys S.A.
C 02  Network controller
\t0801  Not a product
"""


def words(result):
    return " ".join(result.stdout.split())


def here(*arguments, before=(), **variables):
    """The doctor on this machine, with the emulated GPU."""
    command = [*before, os.environ["GPUFERRY"], "doctor", "--json", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    return Report(result.stdout, result.returncode)


class Grace(unittest.TestCase):
    def grace(self, group, kernel="6.8.0-60-generic-64k"):
        tree = workstation().add_gpu(SECOND_GPU, NEAR_PORT).remove(ANSWERS)
        tree.write("proc/cpuinfo", "Features\t: fp asimd sve2\n").write("proc/cmdline", "ro\n")
        tree.write("sys/class/dmi/id/sys_vendor", "Supermicro\n")
        tree.write("proc/sys/kernel/osrelease", f"{kernel}\n")
        tree.write(at(CARD_PORT, "config"), port_config(0x1D))
        for address in GPU, SECOND_GPU, CARD:
            tree.set_group(address, group)
        return tree

    def test_its_iommu_and_acs_are_left_alone(self):
        by_model = self.grace("DMA-FQ").write(information(GPU), "Model: NVIDIA GH200 480GB\n")
        by_port = self.grace("DMA-FQ").set(ROOT_PORT, vendor="0x10de", device="0x22b1")
        for tree in by_model, by_port:
            self.assertEqual(judge(tree).statuses["iommu"], "ok")
            self.assertNotRegex(doctor(tree, "--plan").stdout, "passthrough|iommu=|setpci")

    def test_another_arm_host_still_gets_the_advice(self):
        self.assertIn("iommu.passthrough=1", doctor(self.grace("DMA-FQ"), "--plan").stdout)

    def test_pass_through_is_warned_of_before_linux_6_11(self):
        for kernel, status in ("6.8.0-1", "warn"), ("6.11.0-1", "ok"):
            tree = self.grace("identity", kernel).write(information(GPU), "Model: NVIDIA GB10\n")
            self.assertEqual(judge(tree).statuses["iommu"], status)


class Cards(unittest.TestCase):
    def kinds(self, tree, *arguments):
        return [card["kind"] for card in judge(tree, *arguments).document["host"]["cards"]]

    def test_common_cards_are_recognised_and_their_lookalikes_are_not(self):
        for ids, kinds in (
            (("0x1805", "0x0801", "0x048000"), ["frame grabber"]),
            (("0x1234", "0x0001", "0x040000"), ["frame grabber"]),
            (("0x10ee", "0x9038", "0x058000"), ["FPGA card"]),
            (("0x15b3", "0x101b", "0x020000"), ["RDMA adapter"]),
            (("0x1d0f", "0xefa1", "0x020000"), ["RDMA adapter"]),
            (("0x1d0f", "0xec20", "0x020000"), []),
            (("0x102b", "0x0536", "0x030000"), []),
            (("0x15b3", "0xc2d5", "0x080100"), []),
        ):
            with self.subTest(ids):
                self.assertEqual(
                    self.kinds(workstation(None).add_end(CARD, CARD_PORT, *ids)), kinds
                )

    def adapter(self, port=CARD_PORT):
        return workstation(None).add_end(CARD, port, "0x15b3", "0x101b")

    def test_an_adapter_counts_once_whatever_its_functions(self):
        tree = self.adapter()
        for address in "0000:04:00.1", "0000:04:01.0":
            tree.add_end(address, CARD_PORT, "0x15b3", "0x101b")
        tree.link(at("0000:04:01.0", "physfn"), f"../{CARD}")
        self.assertEqual(self.kinds(tree), ["RDMA adapter"])
        self.assertEqual(judge(tree).verdicts["rdma"], "yes")

    def test_a_card_that_nobody_named_fails_no_host(self):
        tree = self.adapter(FAR_PORT).set(CARD, numa_node=1).set_group(CARD, "DMA")
        for arguments, status in ((), "warn"), (("--card", CARD), "fail"):
            report = judge(tree, *arguments)
            self.assertEqual((report.statuses["iommu"], report.statuses["topology"]), (status,) * 2)
            self.assertEqual(report.verdicts["rdma"], "no")

    def test_an_adapter_needs_no_driver_to_be_built(self):
        tree = self.adapter().replace(VERSION, "580.178.04", "580.999.04")
        self.assertEqual(judge(tree).troubles(), {})

    def test_devices_are_named_from_pci_ids_and_a_snapshot_keeps_the_names(self):
        tree = self.adapter().write("usr/share/hwdata/pci.ids", PCI_IDS)
        tree.add_end("0000:06:00.0", NEAR_PORT, "0x1805", "0x0801", "0x048000")
        tree.add_end(SECOND_GPU, NEAR_PORT, "0x10de", "0x2684", "0x030000")
        with tempfile.TemporaryDirectory() as folder:
            text = words(doctor(tree, "--snapshot", folder))
            self.assertEqual(words(doctor(Tree(folder))), text)
            self.assertFalse(Path(folder, "usr/share/hwdata").exists())
        self.assertIn("RDMA adapter Mellanox Technologies MT28908 Family [ConnectX-6]", text)
        self.assertIn("frame grabber Euresys S.A. device 0801", text)
        self.assertIn("(NVIDIA GeForce RTX 4090) cannot do RDMA", text)


class Repeats(unittest.TestCase):
    def test_one_finding_on_many_gpus_is_printed_once_with_their_addresses(self):
        tree = Tree()
        for bus in range(10, 30):
            tree.add_end(f"0000:{bus}:00.0", f"pci0000:{bus}", "0x10de", "0x1db8", "0x030200")
        text = words(doctor(tree))
        self.assertEqual(text.count("no driver names its model"), 1)
        self.assertIn("model. Likewise 0000:11:00.0, 0000:12:00.0,", text)
        self.assertIn("0000:25:00.0 and 4 more.", text)
        self.assertEqual(judge(tree).words("gpu").count("no driver names its model"), 20)

    def test_like_verdicts_on_several_cards_are_printed_as_one(self):
        text = words(doctor(workstation().add_card("0000:06:00.0", CARD_PORT, 1)))
        self.assertIn(f"From card {CARD} to GPU {GPU}, card 0000:06:00.0 to GPU {GPU}. The", text)


class Absence(unittest.TestCase):
    def test_only_a_virtual_machine_is_told_of_passing_a_gpu_through(self):
        for flags, is_guest in ("fpu", False), ("fpu hypervisor", True):
            tree = (
                Tree().add_port(ROOT_PORT, "pci0000:00").write("proc/cpuinfo", f"flags: {flags}\n")
            )
            self.assertEqual("virtual machine" in words(doctor(tree)), is_guest)


class Process(unittest.TestCase):
    def test_the_workers_are_those_that_the_library_would_start(self):
        core = str(min(os.sched_getaffinity(0)))
        report = here(before=("taskset", "--cpu-list", core))
        self.assertEqual(report.statuses["workers"], "warn")
        self.assertIn(f"1 worker on processors {core}, from the affinity", report.words("workers"))
        self.assertIn("5 workers", here(GPUFERRY_WORKERS="5").words("workers"))

    def test_a_bad_variable_fails(self):
        report = here(GPUFERRY_CPUS="fast")
        self.assertIn("GPUFERRY_CPUS is 'fast'", report.words("workers"))
        self.assertEqual(
            (report.statuses["workers"], report.verdicts["fast-copies"]), ("fail", "no")
        )

    def test_a_snapshot_keeps_the_workers(self):
        with tempfile.TemporaryDirectory() as folder:
            said = here("--snapshot", folder, GPUFERRY_WORKERS="7").words("workers")
            self.assertEqual(judge(Tree(folder)).words("workers"), said)

    def test_a_driver_that_forbids_registering_fails(self):
        report = here(GPUFERRY_EMULATED="register=fail-all")
        self.assertIn("confidential computing", report.words("gpu"))
        self.assertEqual(report.verdicts["fast-copies"], "no")

    def test_the_list_that_it_suggests_allows_the_pairs_wherever_they_are_numbered(self):
        machine = "gpus=4,peers=0-1+2-3,peer-link=pcie"
        said = here("--probe", GPUFERRY_EMULATED=machine).words("peer")
        pairs = said.split("GPUFERRY_PEER=")[1].split()[0]
        self.assertEqual(pairs, "eeee:00:00.0-eeee:01:00.0+eeee:02:00.0-eeee:03:00.0")
        rank = "gpus=2,first-gpu=2,peers=all,peer-link=pcie"
        report = here("--probe", GPUFERRY_EMULATED=rank, GPUFERRY_PEER=pairs)
        self.assertEqual(report.statuses["peer"], "ok")

    def test_a_pair_that_cannot_be_tested_has_not_failed(self):
        report = here("--probe", GPUFERRY_EMULATED="gpus=2,peers=all,peer-link=pcie,contexts=one")
        self.assertEqual(report.statuses["peer"], "unknown")
        self.assertIn("could not be tested: cuCtxCreate", report.words("peer"))


class Libraries(unittest.TestCase):
    def test_producers_are_listed_and_not_loaded(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(here(GENICAM_GENTL64_PATH=folder).statuses["gentl"], "warn")
            Path(folder, "no library.cti").write_text("text")
            report = here("--snapshot", f"{folder}/host", GENICAM_GENTL64_PATH=f"/no/such:{folder}")
            self.assertIn("The producer no library.cti is installed", report.words("gentl"))
            self.assertIn("no library.cti", judge(Tree(f"{folder}/host")).words("gentl"))

    def test_the_systems_ucx_is_described_if_its_plug_in_was_built(self):
        built = Path(os.environ["GPUFERRY"]).parents[1] / "lib/gpuferry/libgpuferry-ucx.so"
        described = r"UCX 1\.\d+\.\d+ loads, with(out)? its" if built.exists() else "did not load"
        self.assertRegex(here().words("ucx"), described)

    def test_a_missing_plug_in_is_named_with_the_line_that_installs_its_library(self):
        with tempfile.TemporaryDirectory() as folder:
            alone = shutil.copy(os.environ["GPUFERRY"], folder)
            result = subprocess.run([alone, "doctor"], capture_output=True, text=True)
        for package in "libucx0", "libaravis-0.8-0":
            self.assertIn(f"sudo apt install {package}", words(result))

    def test_what_is_missing_warns_only_where_it_would_be_used(self):
        lacking = "ucx 1.13.1 no no\nno-aravis it did not load\n"
        tree = workstation(None).write("software.txt", lacking)
        self.assertEqual(judge(tree).troubles(), {})
        tree.append("software.txt", "producer-path\nproducer vendor.cti\n")
        tree.add_end(CARD, CARD_PORT, "0x15b3", "0x101b")
        self.assertEqual(judge(tree).troubles(), {"ucx": "warn", "gentl": "warn"})


if __name__ == "__main__":
    unittest.main()
