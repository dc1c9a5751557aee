"""Completion, by the command and through each shell's script."""

import os
import pty
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import run

SCRIPTS = Path(__file__).resolve().parents[2] / "packaging/completion"
FOLDER = Path(os.environ["GPUFERRY"]).parent
VARIABLES = os.environ | {"PATH": f"{FOLDER}:{os.environ['PATH']}"}


def candidates(*words):
    result = run("--complete", *words)
    assert (result.returncode, result.stderr) == (0, ""), result
    return [line.split("\t")[0] for line in result.stdout.splitlines()]


class Command(unittest.TestCase):
    def test_it_offers_each_command_and_every_option_of_its_help(self):
        self.assertLessEqual({"bench", "capture", "doctor", "run"}, set(candidates("")))
        for command in candidates(""):
            listed = re.findall(r"^  (--[\w-]+)", run(command, "--help").stdout, re.MULTILINE)
            self.assertEqual(candidates(command, "-"), listed)

    def test_it_knows_what_belongs_at_the_cursor(self):
        for words, expected in (
            (["do"], ["doctor"]),
            (["help", "b"], ["bench"]),
            (["--v"], ["--version"]),
            (["bench", "--gpu", "1", "sh"], ["shapes"]),
            (["bench", "file", "--scr"], ["--scratch"]),
            (["bench", "file", "sh"], []),
            (["bench", "--svg", "sh"], []),
            (["run", "--report", "--", "py"], [":program"]),
            (["run", "python", "--re"], []),
            (["nonsense", "--"], []),
        ):
            self.assertEqual(candidates(*words), expected, words)

    def test_it_runs_nothing(self):
        with tempfile.TemporaryDirectory() as folder:
            candidates("run", "touch", f"{folder}/file", "")
            candidates("doctor", "--snapshot", f"{folder}/host", "")
            self.assertEqual(os.listdir(folder), [])


class Shells(unittest.TestCase):
    def press_tab(self, shell, setup, typed):
        """What the shell makes of a line, which it then gives to a function that prints it."""
        master, slave = pty.openpty()
        with tempfile.TemporaryDirectory() as home:
            Path(home, "a-host-to-judge").touch()
            variables = VARIABLES | {"HOME": home, "TERM": "xterm"}
            ends = {"stdin": slave, "stdout": slave, "stderr": slave}
            with subprocess.Popen(shell, env=variables, cwd=home, start_new_session=True, **ends):
                os.write(master, f"{setup}; PS1=ready$((1 + 1))\n".encode())
                seen = b""
                while b"ready2" not in seen:
                    seen += os.read(master, 4096)
                os.write(master, f"{typed}\t\x01echo \x05 >line; exit\n".encode())
            os.close(master)
            os.close(slave)
            return Path(home, "line").read_text().strip()

    def check(self, complete):
        self.assertEqual(complete("gpuferry doct"), "gpuferry doctor")
        self.assertEqual(complete("gpuferry doctor --sna"), "gpuferry doctor --snapshot")
        self.assertEqual(
            complete("gpuferry doctor --root a-"), "gpuferry doctor --root a-host-to-judge"
        )
        self.assertEqual(complete("gpuferry run -- gpuferr"), "gpuferry run -- gpuferry")

    def test_bash(self):
        setup = f"source '{SCRIPTS}/gpuferry'"
        self.check(lambda typed: self.press_tab(["bash", "--norc", "-i"], setup, typed))

    def test_zsh(self):
        setup = f"bindkey -e; fpath=('{SCRIPTS}' $fpath); autoload compinit; compinit -u -D"
        self.check(lambda typed: self.press_tab(["zsh", "-f", "-i"], setup, typed))

    def test_fish(self):
        def complete(typed):
            with tempfile.TemporaryDirectory() as home:
                Path(home, "a-host-to-judge").touch()
                script = f"source '{SCRIPTS}/gpuferry.fish'; complete -C '{typed}'"
                command = "fish", "--no-config", "-c", script
                said = subprocess.check_output(command, env=VARIABLES | {"HOME": home}, cwd=home)
            return f"{typed.rsplit(maxsplit=1)[0]} {said.decode().split()[0]}"

        self.check(complete)


if __name__ == "__main__":
    unittest.main()
