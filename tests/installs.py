import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from product import PROJECT


@pytest.fixture
def checkout(tmp_path):
    """A copy of what gets packaged, so that builds leave nothing in the project."""
    copy = tmp_path / "checkout"
    for name in ("crawlproject", "settings"):
        shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "scrapy.cfg", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, copy)
    return copy


@pytest.fixture
def bare_python(tmp_path):
    """A new environment that has this one's dependencies, and cannot import crawlproject."""
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=True)
    libraries = folder / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    (libraries / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin/python"
    assert subprocess.run([python, "-I", "-c", "import crawlproject"], capture_output=True).returncode == 1
    return python
