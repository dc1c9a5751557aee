"""The real snapshot, and an edited copy for each finding."""

import shutil
import unittest

from hosts import (
    ANSWERS,
    CARD,
    CARD_PORT,
    FAR_PORT,
    GPU,
    GPU_PORT,
    HEADER,
    NEAR_PORT,
    PARAMS,
    ROOT_PORT,
    SIDE_PORT,
    SWITCH,
    VERSION,
    Tree,
    at,
    h200,
    information,
    port_config,
    workstation,
)
from judged import doctor, judge

STATUS = "proc/datadev_0"
SECOND_GPU = "0000:05:00.0"


def in_a_guest(tree):
    return tree.replace("proc/cpuinfo", "vme", "vme hypervisor")


def without_nvidia(tree):
    shutil.rmtree(tree.root / "proc/driver")
    return tree.write("proc/modules", "").remove(ANSWERS).remove(at(GPU, "driver"))


def with_two_gpus(answers, port=CARD_PORT):
    tree = workstation(None).add_gpu(SECOND_GPU, port)
    return tree.replace(ANSWERS, "answered\n", f"gpu {SECOND_GPU} yes yes no A40\n{answers}")


class Findings(unittest.TestCase):
    def expect(self, tree, words="", rdma=None, arguments=(), **troubles):
        """These checks, and no others, are in trouble. The first says the words."""
        report = judge(tree, *arguments)
        troubles = {name.replace("_", "-"): status for name, status in troubles.items()}
        self.assertEqual(report.troubles(), troubles)
        if words:
            self.assertIn(words, report.words(next(iter(troubles))))
        if rdma:
            self.assertEqual(report.verdicts["rdma"], rdma)
        return report

    def test_the_real_host_is_healthy_and_skips_what_it_lacks(self):
        report = self.expect(h200())
        self.assertEqual(list(report.verdicts.values()), ["yes", "n/a", "n/a", "yes"])
        for name in "acs", "topology", "datadev", "peer":
            self.assertEqual(report.statuses[name], "skipped")
        self.assertIn("256 GiB", report.words("bar1"))
        self.assertIn("32 GT/s x16", report.words("link"))
        self.assertIn("580.178.04", report.words("open-modules"))

    def test_a_prepared_host_passes_every_check(self):
        report = self.expect(workstation(), rdma="yes")
        skipped = [name for name, each in report.statuses.items() if each != "ok"]
        self.assertEqual(skipped, ["peer", "workers", "ucx", "gentl"])
        path = {"card": CARD, "gpu": GPU, "kind": "switch", "ports": [CARD_PORT, SWITCH, GPU_PORT]}
        self.assertEqual(report.document["paths"], [path])

    def test_an_empty_tree_has_nothing_good(self):
        report = judge(Tree())
        self.assertEqual(set(report.statuses.values()), {"unknown", "skipped"})

    def test_gpu(self):
        report = self.expect(
            workstation(None).remove(at(GPU, "")).remove(ANSWERS), "NVIDIA GPU", gpu="fail"
        )
        self.assertEqual(report.verdicts["fast-copies"], "no")
        tree = workstation().write(ANSWERS, "failed no luck\n")
        self.expect(tree, "CUDA does not start: no luck", "no", gpu="fail")
        self.expect(workstation().bind(GPU, "vfio-pci"), "virtual machine", "no", gpu="fail")
        tree = workstation().remove(ANSWERS).remove(information(GPU))
        self.expect(tree, "lspci", "unknown", gpu="unknown", dma_buf="unknown")

    def test_a_consumer_gpu_fails_only_beside_a_card(self):
        for port, status in (None, "warn"), (CARD_PORT, "fail"):
            tree = workstation(port).remove(ANSWERS)
            tree.replace(information(GPU), "A40", "GeForce RTX 4090")
            self.expect(tree, "cannot do RDMA", gpu=status, dma_buf="warn")

    def test_open_modules(self):
        for port, status in (None, "warn"), (CARD_PORT, "fail"):
            tree = workstation(port).remove(ANSWERS)
            tree.replace(VERSION, "Open Kernel Module for x86_64", "x86_64 Kernel Module")
            self.expect(tree, "closed", open_modules=status, dma_buf="warn")
        tree = workstation(None).replace(VERSION, "580.", "515.").remove(ANSWERS)
        self.expect(tree, "older than CUDA 12.0", open_modules="fail")
        tree = without_nvidia(workstation(None))
        report = self.expect(tree, "not loaded", open_modules="fail", gpu="unknown", dma_buf="warn")
        self.assertEqual(report.verdicts["fast-copies"], "no")

    def test_p2p_header(self):
        self.expect(workstation().remove(HEADER), "no nv-p2p.h", "limited", p2p_header="warn")
        tree = workstation().remove(HEADER).write(HEADER.replace(".04", ".041"), "")
        self.expect(tree, "not for the running driver", p2p_header="warn")
        self.expect(tree.replace(STATUS, "Enabled", "Disabled"), p2p_header="fail", datadev="fail")
        tree = workstation().remove(HEADER)
        self.expect(tree.write("usr/src/nvidia-open-580.178.04/kernel-open/nvidia/nv-p2p.h", ""))

    def test_module_options(self):
        for name in "EnableStreamMemOPs", "OpenRmEnableUnsupportedGpus":
            tree = workstation().replace(PARAMS, f"{name}: 1", f"{name}: 0")
            self.expect(tree, f"{name} is 0", module_options="warn")
        self.expect(workstation().remove(PARAMS), module_options="unknown")

    def test_nouveau(self):
        tree = workstation().append("proc/modules", "nouveau 100 0 - Live 0x0\n")
        self.expect(tree, "is loaded", nouveau="warn")
        tree.write("proc/cmdline", "nouveau.modeset=0\n")
        self.expect(tree, "although the boot line has nouveau.modeset=0", nouveau="warn")
        self.expect(tree.bind(GPU, "nouveau"), "driven by nouveau", "no", nouveau="fail")

    def test_module_users(self):
        tree = workstation().write("proc/900/comm", "nvidia-persiste\n")
        self.expect(tree, "nvidia-persistenced is running", "yes", module_users="warn")
        tree = workstation().link("etc/systemd/system/display-manager.service", "/lib/sddm.service")
        self.expect(tree, "sddm starts with the system", module_users="warn")
        tree = workstation().append("proc/modules", "nvidia_drm 100 5 - Live 0x0\n")
        self.expect(tree, "A display", module_users="warn")
        self.expect(workstation(None).write("proc/900/comm", "gdm3\n"))

    def test_iommu_follows_the_group_and_not_the_boot_line(self):
        for device in CARD, GPU:
            for kind in "DMA", "DMA-FQ":
                tree = workstation().set_group(device, kind)
                self.expect(tree, "although the boot line has iommu=pt", "no", iommu="fail")
        self.expect(tree.write("proc/cmdline", "quiet\n"), "Boot with iommu=pt", iommu="fail")
        self.expect(in_a_guest(tree), "normal in a virtual machine", "limited", iommu="warn")
        self.expect(workstation().write("proc/cmdline", "intel_iommu=on\n"))
        self.expect(workstation().remove(at(CARD, "iommu_group")))
        self.expect(workstation().set_group(CARD, "unmanaged"), "vfio-pci", iommu="fail")
        tree = workstation().remove(at(CARD, "iommu_group/type"))
        self.expect(tree, "cannot be read", "unknown", iommu="unknown")
        self.expect(workstation(None).set_group(GPU, "DMA"))

    def test_acs_counts_only_on_the_path(self):
        for control in 0x04, 0x08, 0x20:
            tree = workstation().write(at(CARD_PORT, "config"), port_config(control))
            self.expect(tree, f"{CARD_PORT} redirects", "limited", acs="warn")
        self.expect(in_a_guest(tree), "hypervisor", acs="warn")
        for harmless in 0x11, None:
            self.expect(workstation().write(at(CARD_PORT, "config"), port_config(harmless)))
        self.expect(workstation().write(at(ROOT_PORT, "config"), port_config(0x1D)))
        tree = workstation(NEAR_PORT).write(at(ROOT_PORT, "config"), port_config(0x1D))
        self.expect(tree, ROOT_PORT, acs="warn")

    def test_acs_that_cannot_be_read(self):
        config = at(GPU_PORT, "config")
        self.expect(workstation().write(config, port_config(0)[:64]), "sudo", acs="unknown")
        looping = bytearray(port_config(0))
        looping[0x14B] = 0x10
        self.expect(workstation().write(config, bytes(looping)), "damaged", acs="unknown")
        self.expect(workstation().remove(config), "cannot be read", acs="unknown")

    def test_topology(self):
        report = self.expect(workstation(NEAR_PORT), rdma="yes")
        self.assertEqual(report.document["paths"][0]["kind"], "root-complex")
        self.expect(workstation(SIDE_PORT), "two host bridges", "limited", topology="warn")
        self.expect(workstation(FAR_PORT), "between sockets", "no", topology="fail", numa="warn")
        one_socket = workstation(FAR_PORT)
        one_socket.write("sys/devices/system/cpu/cpu8/topology/physical_package_id", "0\n")
        self.expect(one_socket, topology="warn", numa="warn")
        tree = workstation().remove(at(CARD_PORT, ""))
        self.expect(tree, "cannot be traced", "unknown", topology="unknown", acs="unknown")

    def test_each_card_has_its_own_verdict_and_its_best_gpu(self):
        far_card = "0000:81:00.0"
        tree = workstation().add_card(far_card, FAR_PORT, 1).set(far_card, numa_node=1)

        def verdicts():
            found = judge(tree).document["verdicts"]
            return [(each["card"], each["gpu"], each["answer"]) for each in found if "card" in each]

        self.assertEqual(verdicts(), [(CARD, GPU, "yes"), (far_card, GPU, "no")])
        tree.add_gpu("0000:81:01.0", FAR_PORT).set("0000:81:01.0", numa_node=1)
        self.assertEqual(verdicts(), [(CARD, GPU, "yes"), (far_card, "0000:81:01.0", "yes")])

    def test_any_device_can_be_named_as_people_type_it(self):
        tree = workstation(None).add_end("0000:4b:00.0", SIDE_PORT)
        self.expect(tree, rdma="n/a")
        for address in "0000:4b:00.0", "4b:00.0", "00000000:4B:00.0", " 4b:00.0 ":
            self.expect(tree, "card 0000:4b:00.0", arguments=("--card", address), topology="warn")

    def test_link(self):
        def trained(address, speed, lanes):
            return workstation().set_link(address, speed, lanes, ["current"])

        report = self.expect(trained(GPU, 16, 4), "trained at 16 GT/s x4", link="warn")
        self.assertEqual(report.verdicts["fast-copies"], "limited")
        self.expect(trained(GPU, 2.5, 16), "An idle GPU", "yes", link="unknown")
        self.expect(trained(CARD, 2.5, 16), "trained at 2.5 GT/s x16", "limited", link="warn")
        self.expect(trained(SWITCH, 16, 8), f"The switch at {SWITCH}", link="warn")
        self.expect(trained(GPU, 8, 16).set_link(GPU_PORT, 8, 16), "its slot only", link="warn")
        self.expect(workstation().set(GPU, current_link_speed="Unknown"), link="unknown")

    def test_bar1(self):
        tree = workstation().replace(at(GPU, "resource"), "103fffffffff", "10000fffffff")
        self.expect(tree, "only 256 MiB", "limited", bar1="warn")
        tree.replace(at(GPU, "resource"), "0x0000100000000000 0x00001000", "0x0 0x")
        self.expect(tree, "Above 4G", "no", bar1="fail")

    def test_numa(self):
        self.expect(workstation().set(GPU, numa_node=-1), "does not say", numa="unknown")
        self.expect(workstation().set(CARD, numa_node=1), "is on node 1", numa="warn")

    def test_datadev(self):
        for old, new, words in (
            ("Enabled", "Disabled", "built without GPU support"),
            ("En : 1", "En : 0", "its firmware has no GPU core"),
            ("Version : 4", "Version : 3", "core is version 3"),
            ("0x6", "0x7", "interface version 7"),
        ):
            report = judge(workstation().replace(STATUS, old, new))
            self.assertEqual((report.statuses["datadev"], report.verdicts["rdma"]), ("fail", "no"))
            self.assertIn(words, report.words("datadev"))
        tree = workstation().remove(STATUS)
        self.expect(tree, "no status file", "unknown", datadev="unknown")
        tree.remove(at(CARD, "driver")).replace("proc/modules", "datadev 100", "other 100")
        self.expect(tree, "datadev is not loaded", "no", datadev="fail")
        self.expect(tree.bind(CARD, "vfio-pci"), "driven by vfio-pci", datadev="fail")
        self.expect(workstation().remove(at(CARD, "vendor")), CARD, "unknown", datadev="unknown")

    def test_dma_buf(self):
        report = self.expect(workstation().replace(ANSWERS, "yes yes", "yes no"), dma_buf="warn")
        self.assertEqual(report.verdicts["dma-buf"], "no")
        tree = workstation().remove(ANSWERS)
        self.assertEqual(self.expect(tree).verdicts["dma-buf"], "yes")
        self.expect(tree.write("proc/sys/kernel/osrelease", "5.4.0\n"), "5.12", dma_buf="warn")

    def test_peer(self):
        self.expect(with_two_gpus("").remove(ANSWERS), "--probe", peer="unknown")
        offered = "pair 0 1 yes no yes\nanswered\n"
        self.expect(with_two_gpus(offered), "not tested", peer="unknown")
        tested = f"{offered}probing\nprobe 0 1 started\n"
        self.expect(with_two_gpus(tested), "never ended", peer="fail")
        report = self.expect(with_two_gpus(f"{tested}probe 0 1 direct\n"))
        self.assertEqual(report.verdicts["peer-copies"], "yes")
        self.expect(with_two_gpus(f"{tested}probe 0 1 error no room\n"), "no room", peer="unknown")
        self.expect(with_two_gpus(f"{offered}probing\nfailed no room\n"), "no room", peer="unknown")

    def test_peers_feel_the_iommu_and_acs_unless_they_share_nvlink(self):
        for nvlink, troubles in ("no", {"acs": "warn"}), ("yes", {}):
            tree = with_two_gpus(f"pair 0 1 yes {nvlink} yes\nanswered\n")
            tree.write(at(CARD_PORT, "config"), port_config(0x1D))
            self.expect(tree, peer="unknown", **troubles)
        self.expect(tree.set_group(GPU, "DMA"), peer="unknown", iommu="warn")

    def test_wsl_has_copies_but_no_rdma(self):
        tree = Tree().write("proc/sys/kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2\n")
        tree.write(ANSWERS, f"gpu {GPU} no no no NVIDIA GeForce RTX 4090\nanswered\n")
        self.assertEqual(list(self.expect(tree).verdicts.values()), ["yes", "n/a", "no", "no"])
        tree.write("proc/sys/kernel/osrelease", "6.6.87-custom\n").write("dev/dxg", "")
        self.assertEqual(self.expect(tree).document["host"]["system"], "wsl2")

    def test_five_hundred_devices(self):
        tree = workstation()
        for bus in range(0x90, 0x90 + 50):
            port = f"0001:00:{bus % 32:02x}.{bus // 32 % 8}"
            tree.add_port(port, "pci0001:00")
            for slot in range(9):
                tree.add_device(
                    f"0001:{bus:02x}:{slot:02x}.0", port, "0x8086", "0x1521", "0x020000"
                )
        self.expect(tree, rdma="yes")
        self.assertIn("0001:c1:08.0", judge(tree, "--card", "1:c1:8.0").words("topology"))

    def test_one_device_past_a_limit_is_refused_by_name(self):
        addresses = [f"0000:{n >> 8:02x}:{n >> 3 & 31:02x}.{n & 7}" for n in range(16385)]
        gpus, cards, devices = Tree(), Tree(), Tree()
        for address in addresses[:513]:
            gpus.set(address, **{"vendor": "0x10de", "device": "0x2335", "class": "0x030200"})
            cards.set(address, **{"vendor": "0x1a4a", "device": "0x2030", "class": "0x118000"})
        (devices.root / at("", "")).mkdir(parents=True)
        for address in addresses:
            (devices.root / at(address, "")).mkdir()
        for tree, words in (gpus, "512 GPUs"), (cards, "512 cards"), (devices, "16384 PCI devices"):
            result = doctor(tree)
            self.assertEqual(result.returncode, 1)
            self.assertIn(words, result.stderr)


if __name__ == "__main__":
    unittest.main()
