"""Servers and receivers as processes of their own, which are killed, stopped and misused."""

import hashlib
import hmac
import os
import signal
import socket
import struct
import time
import unittest
from pathlib import Path

from program import parse, run
from support import KEY, PATIENCE, Case

CAMERA = "pattern,bytes=512KiB,fps=50"


def message(kind, body, version=1):
    return b"GFRY" + struct.pack("<HHI", version, kind, 12 + len(body)) + body


def read_message(stream):
    magic, version, kind, length = struct.unpack("<4sHHI", stream.read(12))
    assert (magic, version) == (b"GFRY", 1)
    return kind, stream.read(length - 12)


class Sharing(Case):
    def test_frames_begin_once_a_receiver_is_there_and_reach_its_gpu(self):
        server = self.serve("pattern,width=64,height=48,format=NV12,fps=200,frames=8")
        report = self.start(server.source, "--record", "got").report()
        self.assertEqual(self.checked("got"), list(range(8)))
        self.assertEqual((report["route"], report["format"], report["lost"]), ("pinned", "NV12", 0))
        self.assertRegex(report["device"], r"the test pattern, served at .* \(UCX: (sysv|posix)")
        served = server.report()
        self.assertEqual((served["to"], served["server"]["deliveries"]), ("host", 8))

    def test_the_most_receivers_get_every_frame_and_one_more_is_refused(self):
        usual_limit = ("sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh")
        source = "pattern,bytes=40000,fps=0,frames=20"
        server = self.serve(source, "--receivers", 64, before=usual_limit)
        # Its pipe fills, so that the frames cannot end before the one too many has come.
        slow = self.start(server.source, "--host", "--output", "-", "--slots", 2)
        receivers = [self.receive(server, f"r{i}") for i in range(63)]
        slow.stdout.read(1)
        self.assertIn("at most 64 receivers", self.receive(server, "late").failure())
        self.assertEqual(len(slow.stdout.read()), 20 * 40000 - 1)
        for i, receiver in enumerate(receivers):
            self.assertEqual(receiver.report()["lost"], 0)
            self.assertEqual(self.checked(f"r{i}"), list(range(20)))
        self.assertEqual(server.report()["server"]["deliveries"], 64 * 20)

    def test_any_name_of_loopback_serves(self):
        for host in ("localhost", "127.0.1.1", "[::1]"):
            server = self.serve("pattern,fps=0,frames=2", at=f"{host}:0")
            self.assertEqual(self.start(server.source, "--host").report()["frames"], 2)

    def test_with_no_host_nothing_listens_beyond_loopback(self):
        server = self.serve(CAMERA, UCX_TLS="tcp")
        self.receive(server, "got")
        self.await_frames("got", 1)
        tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
        rows = [
            line.split()
            for path in tables
            if path.exists()
            for line in path.read_text().splitlines()
        ]
        self.assertEqual({row[1].split(":")[0] for row in rows if row[3] == "0A"}, {"0100007F"})

    def test_the_benchmark_measures_every_section(self):
        result = run("bench", "serve", "--json", "--quick", "--largest", "1M", "--staging", "1M")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        report = parse(result.stdout)
        self.assertEqual([len(table["rows"]) for table in report["tables"]], [2, 3, 1, 1])
        self.assertRegex(" ".join(report["notes"]), r"Over shared.*UCX: (sysv|posix).*UCX: tcp")


class Faults(Case):
    def test_a_killed_receiver_costs_the_others_nothing(self):
        server = self.serve("pattern,bytes=512KiB,fps=0,frames=60", "--receivers", 2)
        killed = self.start(server.source, "--host", "--output", "-", "--slots", 2)
        other = self.receive(server, "other")
        killed.stdout.read(1)  # it stays in its first frame, as the pipe is full
        killed.kill()
        self.assertEqual(other.report()["lost"], 0)
        self.assertEqual(self.checked("other"), list(range(60)))
        self.assertEqual(server.report()["server"]["failed"], 1)

    def test_a_stopped_receiver_stalls_nobody_and_wakes_to_no_torn_frame(self):
        server = self.serve(CAMERA, "--receivers", 2, "--silence", "1500ms")
        stopped, other = self.receive(server, "stopped"), self.receive(server, "other")
        self.await_frames("stopped", 2)
        stopped.send_signal(signal.SIGSTOP)
        server.read_until("was silent for 1.5 s")
        numbers = [int(row["sequence"]) for row in self.rows("other")]
        self.assertGreater(len(numbers), len(self.rows("stopped")) + 8 + 8)
        self.await_frames("other", 10)  # so that every slot has been reused
        stopped.send_signal(signal.SIGCONT)
        report = stopped.report(1)
        self.assertIn("gave up on this receiver", report["error"]["message"])
        self.assertGreater(report["lost"], 0)
        self.checked("stopped")
        self.assertEqual(server.interrupt()["server"]["failed"], 1)
        self.assertEqual(other.report()["frames"], len(self.checked("other")))

    def check_loss_of_server(self, number, words):
        server = self.serve("pattern,bytes=2MiB,fps=0", "--silence", "1s")
        receiver = self.receive(server, "got")
        self.await_frames("got", 2)
        server.send_signal(number)
        self.assertRegex(receiver.failure(), rf"the server at 127.0.0.1:\d+ failed: {words}")
        numbers = self.checked("got")
        self.assertEqual(numbers, list(range(len(numbers))))

    def test_a_servers_own_failure_does_not_pass_for_the_end(self):
        server = self.serve("pattern,fps=0,frames=5", "--output", "/dev/full")
        self.assertIn("No space left", self.receive(server, "got").failure())
        self.assertIn("No space left", server.failure())

    def test_a_killed_server_is_named(self):
        self.check_loss_of_server(signal.SIGKILL, "(it hung up|UCX cannot keep the connection)")

    def test_a_stopped_server_is_named(self):
        self.check_loss_of_server(signal.SIGSTOP, "it was silent for 1 s")

    def test_two_ends_that_are_stopped_together_go_on(self):
        server = self.serve(CAMERA, "--silence", "1500ms")
        receiver = self.receive(server, "got")
        self.await_frames("got", 2)
        for number, pause in (signal.SIGSTOP, 1.6), (signal.SIGCONT, 0):
            server.send_signal(number)
            receiver.send_signal(number)
            time.sleep(pause)
        self.await_frames("got", 10)
        self.assertEqual(server.interrupt()["server"]["failed"], 0)
        self.assertEqual(receiver.report()["frames"], len(self.checked("got")))

    def test_closing_waits_for_no_stopped_server(self):
        server = self.serve(CAMERA, "--silence", "1000s")
        receiver = self.receive(server, "got")
        self.await_frames("got", 2)
        server.send_signal(signal.SIGSTOP)
        self.assertTrue(receiver.interrupt()["interrupted"])
        server.send_signal(signal.SIGCONT)
        self.assertEqual(server.interrupt()["server"]["failed"], 0)


class FaultsOverTcp(Faults):
    variables = (("UCX_TLS", "tcp"),)


class Strangers(Case):
    def call(self, server, first):
        link = self.enterContext(
            socket.create_connection(("127.0.0.1", int(server.source.split(":")[2])), PATIENCE)
        )
        link.sendall(first)
        return link, self.enterContext(link.makefile("rb"))

    def test_a_server_names_what_is_wrong_and_goes_on(self):
        server = self.serve("pattern,fps=0,frames=3")
        for first, words in [
            (b"GET / HTTP/1.1\r\n\r\n", "not gpuferry's protocol"),
            (message(1, bytes(32), version=2), "version 2 of the protocol"),
            (message(1, bytes(5000)), "5012 bytes"),
            (message(3, bytes(32)), "out of turn"),
        ]:
            kind, body = read_message(self.call(server, first)[1])
            self.assertEqual(kind, 6)
            self.assertIn(words.encode(), body)
            server.read_until(words)
        self.call(server, b"GF")  # says no more, and holds nobody up
        self.assertEqual(self.receive(server, "got").report()["frames"], 3)
        self.assertEqual(server.report()["server"]["refused"], 5)

    def test_the_proofs_are_the_documented_hmacs_and_work_once(self):
        server = self.serve("pattern", GPUFERRY_KEY=KEY)
        ours = os.urandom(32)
        link, stream = self.call(server, message(1, ours))
        claim = ours + read_message(stream)[1][:32]
        proofs = [
            hmac.digest(KEY.encode(), b"GFRY\1" + role + claim, hashlib.sha256)
            for role in (b"R", b"S")
        ]
        link.sendall(message(3, proofs[0]))
        kind, offer = read_message(stream)
        self.assertEqual((kind, offer[:32]), (4, proofs[1]))
        _, stream = self.call(server, message(1, ours) + message(3, proofs[0]))
        self.assertEqual(read_message(stream)[0], 2)
        self.assertIn(b"different keys", read_message(stream)[1])

    def test_a_receiver_names_a_server_that_is_not_ours(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        source = f"ucx::{listener.getsockname()[1]}"
        offer = struct.pack("<32xIIQIIQQI16xI", 0, 1, 0, 0, 5000, 8, 0, 0, 0)
        for answer, words in [
            (b"SSH-2.0-OpenSSH_9.2\r\n", "not gpuferry's protocol"),
            (message(6, bytes(32), version=7), "version 7 of the protocol"),
            (message(2, bytes(32) + b"\1\0\0\0") + message(4, offer), "different keys"),
        ]:
            receiver = self.start(source, "--host", GPUFERRY_KEY=KEY)
            self.enterContext(listener.accept()[0]).sendall(answer)
            self.assertIn(words, receiver.failure())

    def test_whoever_never_answers_is_given_up_on(self):
        """All at once, since each takes 10 s."""
        full, mute, greeter = (
            self.enterContext(socket.create_server(("127.0.0.1", 0), backlog=backlog))
            for backlog in (0, 8, 8)
        )
        self.enterContext(socket.create_connection(full.getsockname()))  # later calls are dropped
        server = self.serve("pattern")
        _, silent_caller = self.call(server, b"")
        receivers = [
            self.start(f"ucx::{listener.getsockname()[1]}", "--host")
            for listener in (full, mute, greeter)
        ]
        offer = struct.pack("<32xIIQIIQQI16xI", 0, mute.getsockname()[1], 0, 0, 10**6, 8, 0, 0, 0)
        self.enterContext(greeter.accept()[0]).sendall(message(2, bytes(36)) + message(4, offer))
        self.assertRegex(receivers[0].failure(), "cannot reach .* timed out")
        self.assertIn("did not answer the greeting within 10 s", receivers[1].failure())
        self.assertIn("nothing comes through UCX", receivers[2].failure())
        self.assertIn(b"did not answer the greeting", read_message(silent_caller)[1])
        self.assertEqual(server.interrupt()["server"]["refused"], 1)

    def test_a_key_file_serves_both_ends(self):
        (self.folder / "a,key").write_text(KEY + "\n")
        server = self.serve("pattern,fps=0,frames=2", "--key-file", "a,key")
        self.assertIn("it needs a key", self.receive(server, "none").failure())
        self.assertEqual(self.receive(server, "got", "--key-file", "a,key").report()["frames"], 2)

    def test_mistakes_are_named(self):
        busy = self.serve("pattern").source.removeprefix("ucx:")
        for arguments, status, words in [
            (("ucx::1", "--host"), 1, "nobody is listening"),
            (("ucx:lab", "--host"), 2, "not an address with a port"),
            (("ucx::1,key=" + KEY, "--host"), 2, "It has: key_file"),
            (("pattern", "--serve", busy), 1, "the port is in use"),
            (("pattern", "--serve", "0.0.0.0:0"), 2, "needs a key"),
            (("pattern", "--serve", ":0", "--timeout", "10ms"), 1, "no receiver came"),
            (("pattern", "--serve", ":0", "--receivers", "65"), 2, "at most 64"),
            (("pattern", "--share", "one"), 2, "only to --serve"),
            (("pattern", "--key-file", "key"), 2, "only to --serve and to ucx:"),
        ]:
            with self.subTest(arguments):
                result = run("capture", *arguments)
                self.assertEqual(result.returncode, status)
                self.assertIn(words, result.stderr)
                self.assertNotIn(KEY, result.stderr)


if __name__ == "__main__":
    unittest.main()
