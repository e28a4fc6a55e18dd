"""crawlproject as it is installed, away from the checkout."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import files

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from product import PROJECT

from fixtures.witness import page


def test_pyproject_lists_every_package():
    listed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(file.parent.relative_to(PROJECT).parts) for file in (PROJECT / "crawlproject").rglob("*.py")}
    assert sorted(listed) == sorted({*found, "crawlproject.profiles"})


def call(*argv, cwd):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def wheel(checkout):
    call(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)  # by way of the sdist, which is tested too
    return next((checkout / "dist").glob("*.whl"))


def git_url(checkout):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        call("git", *identity, *command, cwd=checkout)
    return f"git+{checkout.as_uri()}"


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*.*") if "__pycache__" not in file.parts}


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_crawls_with_a_shipped_profile(source, product, site, checkout, bare_python, tmp_path):
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    call(bare_python, "-m", "pip", "install", *offline, source(checkout), cwd=tmp_path)
    (installed,) = bare_python.parent.parent.glob("lib/*/site-packages/crawlproject")
    assert files_in(checkout / "crawlproject") - files_in(installed) == set()

    site["/guide/"] = page(*site.leaves("/guide/a", "/guide/print.html", "/blog"))
    command = [bare_python.with_name("crawlproject"), "run", site.url("/guide/"), "--profile", "docs"]
    result = product.spawn([*command, "--crawl", product.name, "--delay", "0", "--render", "off"], tmp_path).wait()
    assert result.code == 0, result.said
    assert site.pages() == ["/guide/", "/guide/a"]


def test_every_imported_package_is_declared_and_pinned():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *(one for extra in project["optional-dependencies"].values() for one in extra)]
    declared = {canonicalize_name(Requirement(one).name) for one in wanted}
    pins = "".join(file.read_text() for file in PROJECT.glob("requirements*.txt"))
    assert declared <= set(map(canonicalize_name, re.findall(r"^([\w.-]+)(?:\[.*\])?==", pins, re.M)))
    source = "".join(file.read_text() for file in (PROJECT / "crawlproject").rglob("*.py"))
    imported = set(re.findall(r"^ *(?:from (?=\S+ import)|import )(\w+)", source, re.M))
    provided = {file.parts[0].partition(".")[0] for name in declared for file in files(name)}
    assert imported - sys.stdlib_module_names - provided == {"crawlproject"}
