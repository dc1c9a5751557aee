"""Builds a wheel, and uses it in an empty environment away from the checkout."""

import os
import subprocess
import sys
import venv
import zipfile

import gpuferry
from support import ROOT


def test_the_wheel_stands_alone(tmp_path):
    def run(*command):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    pip = sys.executable, "-m", "pip", "--disable-pip-version-check"
    unoptimised = "--config-settings=cmake.build-type=None"  # which halves the time
    run(*pip, "wheel", "--no-index", "--no-build-isolation", unoptimised, ROOT)
    (wheel,) = tmp_path.glob(f"gpuferry-{gpuferry.__version__}-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.startswith("gpuferry-")}
    assert {"gpuferry/py.typed", "gpuferry/_native.pyi"} <= names
    assert all(name.startswith("gpuferry/") for name in names)

    venv.create(tmp_path / "a place")
    python, command = tmp_path / "a place/bin/python", tmp_path / "a place/bin/gpuferry"
    run(*pip, "--python", python, "install", "--no-index", wheel)
    code = "import gpuferry as g; print(bytes(g.to_host(g.to_device(b'abc'))))"
    assert run(python, "-c", code) == "b'abc'"
    assert (tmp_path / "a place/share/bash-completion/completions/gpuferry").exists()
    assert gpuferry.__version__ in run(command, "--version")
    assert '"frames"' in run(command, "capture", "pattern,fps=0", "--frames", "2", "--json")
    assert run(command, "run", "--", python, "-c", code) == "b'abc'"
