"""Trees for the doctor to judge. `hosts.py FOLDER` writes the workstation's.

h200.json is the snapshot of a real virtual machine with an H200. It is kept as one file, since
Windows cannot check out names with colons.
"""

import json
import os
import struct
import sys
import tempfile
from pathlib import Path

ROOT_PORT, SWITCH = "0000:00:1c.0", "0000:01:00.0"
GPU_PORT, CARD_PORT = "0000:02:00.0", "0000:02:01.0"
NEAR_PORT, SIDE_PORT, FAR_PORT = "0000:00:1d.0", "0000:40:01.0", "0000:80:01.0"
GPU, CARD = "0000:03:00.0", "0000:04:00.0"
VERSION = "proc/driver/nvidia/version"
PARAMS = "proc/driver/nvidia/params"
HEADER = "usr/src/nvidia-580.178.04/nvidia/nv-p2p.h"
ANSWERS = "cuda-driver.txt"
SECRET = "SECRET"
# The tests write hundreds of trees, which takes twice as long on a disk.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None

H200 = json.loads(Path(__file__).with_name("h200.json").read_text())
RESOURCE = H200["files"]["sys/devices/pci0000:00/0000:00:06.0/resource"]


def at(address, name):
    return f"sys/bus/pci/devices/{address}/{name}"


def information(address):
    return f"proc/driver/nvidia/gpus/{address}/information"


def port_config(acs_control):
    """A PCI Express port with a serial number, and with ACS unless the control is None."""
    space = bytearray(4096)
    struct.pack_into("<H4xH", space, 0, 0x8086, 0x10)
    space[0x34], space[0x40] = 0x40, 0x10
    following = 0 if acs_control is None else 0x148
    struct.pack_into("<HH8s", space, 0x100, 0x03, following << 4 | 1, SECRET.encode())
    if acs_control is not None:
        struct.pack_into("<HHHH", space, 0x148, 0x0D, 1, 0x5F, acs_control)
    return bytes(space)


class Tree:
    def __init__(self, root=None):
        self.scratch = None if root else tempfile.TemporaryDirectory(dir=SCRATCH)
        self.root = Path(root or Path(self.scratch.name, "host"))
        self.root.mkdir(parents=True, exist_ok=True)

    def __del__(self):
        if self.scratch:
            self.scratch.cleanup()

    def write(self, name, contents):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return self

    def replace(self, name, old, new):
        contents = (self.root / name).read_text()
        assert old in contents, f"{name} lacks {old}"
        return self.write(name, contents.replace(old, new))

    def append(self, name, more):
        return self.write(name, (self.root / name).read_text() + more)

    def remove(self, name):
        (self.root / name).unlink()
        return self

    def link(self, name, target):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)
        return self

    def files(self):
        walk = os.walk(self.root)
        paths = (Path(folder, name) for folder, _, names in walk for name in names)
        return sorted(path for path in paths if not path.is_symlink())

    def add_device(self, address, parent, vendor, product, kind):
        """`parent` is a bridge's address, or a host bridge such as pci0000:00."""
        above = f"sys/devices/{parent}" if parent.startswith("pci") else at(parent, "")
        folder = (self.root / above).resolve() / address
        folder.mkdir(parents=True)
        self.link(at(address, ""), f"../../../{folder.relative_to(self.root.resolve() / 'sys')}")
        return self.set(address, vendor=vendor, device=product, **{"class": kind})

    def set(self, address, **attributes):
        for name, value in attributes.items():
            self.write(at(address, name), f"{value}\n")
        return self

    def set_link(self, address, speed, lanes, which=("current", "max")):
        for prefix in which:
            self.write(at(address, f"{prefix}_link_speed"), f"{speed:.1f} GT/s PCIe\n")
            self.write(at(address, f"{prefix}_link_width"), f"{lanes}\n")
        return self

    def set_group(self, address, kind):
        group = self.root.resolve() / f"sys/kernel/iommu_groups/{int(address[5:7], 16)}"
        self.write(group / "type", f"{kind}\n")
        folder = (self.root / at(address, "")).resolve()
        return self.link(folder / "iommu_group", os.path.relpath(group, folder))

    def bind(self, address, driver):
        return self.link(at(address, "driver"), f"../../../bus/pci/drivers/{driver}")

    def add_port(self, address, parent):
        self.add_device(address, parent, "0x8086", "0x1234", "0x060400").set_link(address, 16, 16)
        return self.write(at(address, "config"), port_config(0))

    def add_end(self, address, parent, vendor="0x8086", product="0x1521", kind="0x020000"):
        self.add_device(address, parent, vendor, product, kind).set_link(address, 16, 16)
        return self.set(address, numa_node=0).set_group(address, "identity")

    def add_gpu(self, address, parent):
        self.add_end(address, parent, "0x10de", "0x2235", "0x030200").bind(address, "nvidia")
        self.write(information(address), f"Model: \t\t NVIDIA A40\nGPU UUID: \t GPU-{SECRET}\n")
        return self.write(at(address, "resource"), RESOURCE)

    def add_card(self, address, parent, number=0):
        self.add_end(address, parent, "0x1a4a", "0x2030", "0x118000").bind(address, "datadev")
        return self.write(
            f"proc/datadev_{number}",
            f"PCIe[BUS:NUM:SLOT.FUNC] : {address}\n"
            f"           Build String : built on {SECRET}\n"
            "           GPU Async En : 1\n"
            "   GpuAsyncCore Version : 4\n"
            "DMA Driver's API Version : 0x6\n"
            "        GPUAsync Support : Enabled\n",
        )


def h200(root=None):
    tree = Tree(root)
    for name, contents in H200["files"].items():
        tree.write(name, contents)
    for name, target in H200["links"].items():
        tree.link(name, target)
    return tree


def workstation(card_port=CARD_PORT, root=None):
    """The H200 host, edited into bare metal of two sockets on which every check is good.

    A GPU and a SLAC card share a switch. There are free slots on the GPU's root complex
    (NEAR_PORT), on another of its socket (SIDE_PORT), and on the other socket (FAR_PORT).
    """
    tree = h200(root).remove(at("0000:00:06.0", ""))
    for port in ROOT_PORT, NEAR_PORT, SIDE_PORT, FAR_PORT:
        tree.add_port(port, f"pci{port[:7]}")
    tree.add_port(SWITCH, ROOT_PORT).add_port(GPU_PORT, SWITCH).add_port(CARD_PORT, SWITCH)
    tree.add_gpu(GPU, GPU_PORT)
    if card_port:
        tree.add_card(CARD, card_port).set(CARD, numa_node=int(card_port == FAR_PORT))
    for node in 0, 1:
        tree.write(f"sys/devices/system/node/node{node}/cpulist", f"{8 * node}-{8 * node + 7}\n")
        package = f"sys/devices/system/cpu/cpu{8 * node}/topology/physical_package_id"
        tree.write(package, f"{node}\n")
    tree.write("sys/devices/system/node/online", "0-1\n")
    tree.write("proc/cpuinfo", f"Serial\t\t: {SECRET}\nflags\t\t: fpu vme\n")
    tree.write("proc/cmdline", f'root=UUID={SECRET} iommu=pt key="a {SECRET}" -- {SECRET}\n')
    tree.write("proc/sys/kernel/osrelease", f"6.8.0-{SECRET}\n")
    tree.write(
        "proc/modules",
        f"{SECRET} 100 0 - Live 0x0\n"
        "datadev 100 0 - Live 0x0\n"
        "nvidia_uvm 100 0 - Live 0x0\n"
        f"nvidia 100 2 datadev,nvidia_uvm, Live 0x{SECRET}\n",
    )
    tree.replace(VERSION, "\n", f"  Release Build  (root@{SECRET})\nGCC version: 13\n")
    tree.replace(PARAMS, "MemOPs: 0", "MemOPs: 1").append(PARAMS, f'ExcludedGpus: "{SECRET}"\n')
    tree.write(HEADER, SECRET).write("proc/77/comm", f"{SECRET}\n")
    return tree.write(ANSWERS, f"gpu {GPU} yes yes no NVIDIA A40\nanswered\n")


if __name__ == "__main__":
    workstation(root=sys.argv[1])
