"""bin/setup, with scripts in place of the Pythons that a machine may have."""

import os
import shutil
import subprocess

import pytest
from product import PROJECT

# It stands for a Python and for its pip, which prints what the real one does.
PYTHON = """#!/bin/sh
case "$*" in
    *version_info*) echo "$0" ;;
    *"-m venv"*) rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python ;;
    *"-m pip"*) echo {name} >>installs; echo '{complaint}'; [ -z '{complaint}' ] && cp "$0" .venv/bin/crawlproject ;;
esac
"""
NO_WHEEL = "ERROR: No matching distribution found for lxml"


@pytest.fixture
def setup(tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(PROJECT / "bin/setup", tmp_path / "bin")
    for name in ("requirements.txt", "requirements-dev.txt", "pyproject.toml"):
        (tmp_path / name).write_text(name)
    for tool in ("awk", "cat", "cksum", "cp", "dirname", "grep", "mkdir", "rm", "tail"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))

    def run(*arguments, pythons=()):
        for name, complaint in dict(pythons).items():
            (tmp_path / "bin" / name).write_text(PYTHON.format(name=name, complaint=complaint))
            os.chmod(tmp_path / "bin" / name, 0o755)
        env = {"PATH": str(tmp_path / "bin")}
        done = subprocess.run([tmp_path / "bin/setup", *arguments], env=env, capture_output=True, text=True)
        return done.returncode, (tmp_path / "installs").read_text().split(), done.stderr

    return run


def test_it_passes_over_a_python_that_lacks_a_wheel_and_installs_once(setup):
    assert setup("requirements-dev.txt", pythons={"python3": NO_WHEEL, "python3.12": ""})[:2] == (
        0,
        ["python3", "python3.12"],
    )
    assert setup() == (0, ["python3", "python3.12"], "")


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        (NO_WHEEL, "no wheel"),
        (f"WARNING: Retrying (Retry(total=4))\n{NO_WHEEL}", "cannot be reached"),
        ("OSError: [Errno 28] No space left on device", "disk is full"),
    ],
)
def test_it_names_the_cause_of_a_failure(setup, complaint, cause):
    status, _, said = setup(pythons={"python3": complaint})
    assert (status, cause in said.splitlines()[-1]) == (1, True), said
