"""Several hosts, each a network namespace, on a bridge in the namespace that this runs in."""

import subprocess
import unittest

from support import KEY, Case

SERVER = "192.0.2.1"


def ip(words, before=()):
    subprocess.run([*before, "ip", *words.split()], check=True)


class Hosts(Case):
    variables = (("GPUFERRY_KEY", KEY),)

    def setUp(self):
        super().setUp()
        ip("link add name switch type bridge")
        self.addCleanup(ip, "link delete switch")
        ip("link set switch up")
        self.hosts = [self.add_host(number) for number in range(1, 5)]

    def add_host(self, number):
        """Returns the words that run a command there. UCX finds interfaces in /sys."""
        script = "mount -t sysfs none /sys && echo && read -r _"
        keeper = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.enterContext(keeper)
        self.assertEqual(keeper.stdout.readline(), b"\n")
        there = ["nsenter", f"--target={keeper.pid}", "--net", "--mount", f"--wd={self.folder}"]
        ip(f"link add name port{number} type veth peer name eth1 netns {keeper.pid}")
        self.addCleanup(ip, f"link delete port{number}")
        ip(f"link set port{number} master switch up")
        # UCX must not choose eth0, which leads nowhere, as a container's bridge does.
        ip("link add name eth0 type veth peer name stub", there)
        ip(f"address add 198.51.100.{number}/32 dev eth0", there)
        ip(f"address add 192.0.2.{number}/24 dev eth1", there)
        ip(f"address add 203.0.113.{number}/24 dev eth1", there)
        ip(f"address add 2001:db8::{number}/64 dev eth1 nodad", there)
        for name in ("lo", "eth0", "stub", "eth1"):
            ip(f"link set {name} up", there)
        return there

    def test_three_hosts_share_the_frames(self):
        source = "pattern,bytes=256KiB,fps=0,frames=90"
        options = ("--share", "one", "--receivers", 3)
        server = self.serve(source, *options, at="0.0.0.0:7000", before=self.hosts[0])
        server.source = f"ucx:{SERVER}:7000"
        stranger = self.receive(server, "stranger", before=self.hosts[1], GPUFERRY_KEY="")
        self.assertIn(b"needs a key", stranger.communicate()[1])
        receivers = [self.receive(server, f"r{i}", before=self.hosts[i]) for i in (1, 2, 3)]
        for receiver in receivers:
            report = receiver.report()
            self.assertEqual(
                report["device"], f"a share of the test pattern, served at {SERVER}:7000 (UCX: tcp)"
            )
            self.assertGreater(report["frames"], 0)
        self.assertEqual(
            sorted(n for i in (1, 2, 3) for n in self.checked(f"r{i}")), list(range(90))
        )
        # Another host's monotonic clock says nothing here.
        self.assertEqual({row["clock"] for row in self.rows("r1")}, {"device"})
        self.assertEqual(server.report()["server"]["deliveries"], 90)

    def test_ipv6_serves_and_an_interfaces_second_address_is_refused(self):
        server = self.serve("pattern,fps=0,frames=2", at="[::]:7000", before=self.hosts[0])
        refused = self.start("ucx:203.0.113.1:7000", "--host", before=self.hosts[1])
        self.assertRegex(refused.failure(), "UCX cannot reach the other end")
        receiver = self.start("ucx:[2001:db8::1]:7000", "--host", before=self.hosts[1])
        self.assertEqual(receiver.report()["frames"], 2)
        self.assertEqual(server.report()["server"]["refused"], 1)

    def test_a_cut_link_ends_that_receiver_alone(self):
        options = ("--receivers", 2, "--silence", "1500ms")
        server = self.serve(
            "pattern,bytes=512KiB,fps=50", *options, at=f"{SERVER}:0", before=self.hosts[0]
        )
        cut, other = (self.receive(server, f"r{i}", before=self.hosts[i]) for i in (1, 2))
        self.await_frames("r1", 2)
        ip("link set port2 nomaster")
        self.assertIn("the link is cut", cut.failure())
        server.read_until("lost the receiver at 192.0.2.2")
        self.assertGreater(len(self.rows("r2")), len(self.checked("r1")) + 8 + 8)
        again = self.receive(server, "r3", "--frames", 3, before=self.hosts[3])
        self.assertEqual(again.report()["frames"], len(self.checked("r3")))
        counts = server.interrupt()["server"]
        self.assertEqual(counts["failed"], 1)
        self.assertGreater(counts["skipped"], 0)
        self.assertEqual(other.report()["frames"], len(self.checked("r2")))


if __name__ == "__main__":
    unittest.main()
