"""Finds a mongod program, or installs conda-forge's build into the user's cache folder."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path
from pymongo.common import MIN_SUPPORTED_SERVER_VERSION

from crawlproject.errors import CrawlError
from crawlproject.store.managed.trim import keep_only
from crawlproject.terminal import inform, may_draw, say

DEFAULT_SERIES = "8.0"
OLDEST_SERIES = MIN_SUPPORTED_SERVER_VERSION


def find_mongod(series: str | None) -> tuple[Path, str]:
    """A mongod for data files of this release series, or for new ones, and the series that they then have."""
    on_path = _on_path()
    for program, found in on_path:
        if series in (None, found):
            if not is_too_old(found):
                return program, found
            say(f"{program} is MongoDB {found}, which is too old: {OLDEST_SERIES} or later is needed. It is not used.")
    if series is None:
        return _installed(DEFAULT_SERIES), DEFAULT_SERIES
    try:
        return _installed(series), series
    except CrawlError as error:
        newer = [(program, found) for program, found in on_path if _number(found) > _number(series)]
        if not newer:
            raise CrawlError(f"{error}\nThe data is of MongoDB {series}, and needs that or the next.") from None
    # The next release opens the files, and leaves them in their old format. A later one refuses them.
    program, found = min(newer, key=lambda each: _number(each[1]))
    say(
        f"The store was made by MongoDB {series}, which cannot be installed, so {program} ({found}) is tried. "
        "To move to it for good, `crawlproject db backup` each crawl, and restore it with a new CRAWLPROJECT_HOME."
    )
    return program, series


def _on_path() -> list[tuple[Path, str]]:
    """Every mongod on PATH, each with its series."""
    programs = dict.fromkeys(filter(None, (shutil.which("mongod", path=folder) for folder in os.get_exec_path())))
    return [(Path(program), series) for program in programs if (series := _series_of(program))]


def _installed(series: str) -> Path:
    prefix = user_cache_path("crawlproject") / f"mongodb-{series}"
    try:
        if not (prefix / "installed").exists():  # once it does, the folder may be read-only
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(prefix.with_name(f"{prefix.name}.lock")):
                if not (prefix / "installed").exists():
                    _install(series, prefix)
    except OSError as error:
        variable = "" if sys.platform == "darwin" else "set XDG_CACHE_HOME to a folder of your own, "
        raise CrawlError(
            f"MongoDB was not installed: the cache folder {prefix.parent} cannot be written ({error.strerror})."
            f"\nMake it writable, {variable}put a mongod on PATH, or set CRAWLPROJECT_MONGO_URI to a MongoDB server."
        ) from None
    return prefix / "bin" / "mongod"


def is_too_old(series: str) -> bool:
    return _number(series) < _number(OLDEST_SERIES)


def _number(series: str) -> list[int]:
    return list(map(int, series.split(".")))


def _series_of(program: str) -> str | None:
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"version v(\d+\.\d+)", printed)
    return match[1] if match else None


def _install(series: str, prefix: Path) -> None:
    shutil.rmtree(prefix, ignore_errors=True)  # an install that was interrupted
    prefix.mkdir(exist_ok=True)
    # rattler's own cache would keep a second, whole copy of every package.
    with TemporaryDirectory(dir=prefix) as downloads:
        inform(f"Installing MongoDB {series} into {prefix}. This happens once, and downloads about 110 MB.")
        try:
            with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
                thread.submit(asyncio.run, _download(series, prefix, Path(downloads))).result()
        except Exception as error:  # rattler's errors share no base class
            raise CrawlError(
                f"MongoDB {series} could not be installed: {str(error).strip().partition(chr(10))[0]}\n"
                f"Put mongod {OLDEST_SERIES} or later on PATH, or set CRAWLPROJECT_MONGO_URI to a MongoDB server."
            ) from None
    keep_only(prefix / "bin" / "mongod", prefix)
    (prefix / "installed").touch()


async def _download(series: str, prefix: Path, cache: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    specs, machine = [f"mongodb {series}.*"], VirtualPackage.detect()
    records = await solve(["conda-forge"], specs, gateway=Gateway(cache / "index"), virtual_packages=machine)
    await install(records, prefix, cache_dir=cache / "packages", show_progress=may_draw())
