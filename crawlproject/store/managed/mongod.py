"""The mongod that the product runs for itself, shared by all of a user's processes."""

from __future__ import annotations

import fcntl
import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib import resources
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from platformdirs import user_data_path
from xxhash import xxh3_64_hexdigest

from crawlproject.errors import CrawlError

_IDLE_SECONDS = 180
_START_SECONDS = 300  # recovery after a crash can be slow
_SOCKET_PATH_BYTES = 100
_KERNEL_REFUSED = re.compile(rb'"id":\s*12257600\b')  # the code of that line in its log, from SERVER-121912
_WRONG_SERIES = 62  # mongod's exit status
_ILLEGAL_INSTRUCTION = b"Got signal: 4 "


class Mongod:
    """It opens no TCP port: its socket lies in a folder that only this user can enter."""

    def __init__(self) -> None:
        self.home = Path(os.environ.get("CRAWLPROJECT_HOME") or user_data_path("crawlproject")).expanduser().resolve()
        self._folder = self.home / "mongodb"
        self._users = self._folder / "users.lock"
        self._log = self._folder / "mongod.log"
        self._socket = self._folder / "m.sock"
        if len(bytes(self._socket)) > _SOCKET_PATH_BYTES or "," in str(self._socket):
            self._socket = Path("/tmp", f"crawlproject-{xxh3_64_hexdigest(bytes(self.home))}", "m.sock")
        self._start_lock = FileLock(self._folder / "start.lock")
        self._held: int | None = None

    @property
    def uri(self) -> str:
        return f"mongodb://{quote(str(self._socket), safe='')}"

    def is_up(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._socket)) == 0

    def start(self) -> None:
        """See that it is up, and keep it so while this process lives."""
        try:
            for folder in (self._folder, self._socket.parent):
                _make_private(folder)
            if self._held is None:
                self._held = os.open(self._users, os.O_CREAT | os.O_RDONLY, 0o600)
                fcntl.flock(self._held, fcntl.LOCK_SH)
            os.utime(self._users)
            with self._start_lock:  # a second mongod would exit, but take the first one's socket with it
                if not self.is_up():
                    self._await_exit()
                if not self.is_up():
                    self._launch()
        except OSError as error:
            raise CrawlError(
                f"MongoDB cannot be run in {self.home}: {error}\nSet CRAWLPROJECT_HOME to a folder of your own."
            ) from None

    def stop(self) -> bool:
        """False if it was not running."""
        if not self._folder.is_dir():
            return False
        with self._start_lock:
            if not self.is_up():
                return False
            with suppress(ProcessLookupError, ValueError):
                os.kill(int((self._folder / "data" / "mongod.lock").read_text()), signal.SIGTERM)
            while self.is_up():
                time.sleep(0.02)
            self._await_exit()
        return True

    def _await_exit(self) -> None:
        """Wait until a mongod that does not answer has let go of the data files, or has finished starting."""
        with suppress(FileNotFoundError), open(self._folder / "data" / "mongod.lock") as lock:
            deadline = time.monotonic() + _START_SECONDS
            while time.monotonic() < deadline and not self.is_up():
                with suppress(BlockingIOError):
                    return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                time.sleep(0.02)
        return None

    def _launch(self) -> None:
        from crawlproject.store.managed.install import OLDEST_SERIES, find_mongod, is_too_old

        pinned = self._folder / "series"
        if (series := pinned.read_text().strip() if pinned.exists() else None) and is_too_old(series):
            raise CrawlError(
                f"{self._folder} was made by MongoDB {series}, which is too old: {OLDEST_SERIES} or later is needed.\n"
                "Move that folder away, and a newer MongoDB will start afresh."
            )
        program, series = find_mongod(series)
        (self._folder / "data").mkdir(exist_ok=True)
        command = [
            *(sys.executable, "-I", "-S", "-c", resources.files(__package__).joinpath("keeper.py").read_text()),
            *(os.environ.get("CRAWLPROJECT_IDLE_SECONDS", _IDLE_SECONDS), self._users, self._socket),
            *(program, "--dbpath", self._folder / "data", "--bind_ip", self._socket, "--nounixsocket"),
            *("--wiredTigerCacheSizeGB", 1, "--quiet", "--slowms", 10_000),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
        ]
        with self._log.open("wb") as log:  # in a session of its own, so that Ctrl-C spares it
            keeper = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/",
                start_new_session=True,
            )  # fmt: skip
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_up():
            if keeper.poll() is not None or time.monotonic() > deadline:
                raise CrawlError(self._why_not_started(program, series, keeper.returncode))
            time.sleep(0.02)
        keeper.returncode = 0  # it outlives us on purpose
        pinned.write_text(series)

    def _why_not_started(self, program: Path, series: str, status: int | None) -> str:
        log, instead = self._log.read_bytes(), "set CRAWLPROJECT_MONGO_URI to a server elsewhere"
        if b"No space left" in log or shutil.disk_usage(self.home).free < 2**20:
            return f"MongoDB did not start, because the disk of {self.home} is full. Make room."
        if status == -signal.SIGILL % 256 or _ILLEGAL_INSTRUCTION in log:  # the keeper passes its status on
            needs = "AVX" if platform.machine() in ("x86_64", "amd64") else "ARMv8.2-A"
            return (
                f"MongoDB {series} ({program}) met an illegal instruction: it needs a CPU with {needs}.\n"
                "In a virtual machine, pass the host's CPU type through. Otherwise put a mongod for this CPU on PATH "
                f"(4.4 is the last that needs no AVX), or {instead}."
            )
        if _KERNEL_REFUSED.search(log):
            return (
                f"MongoDB {series} ({program}) refuses this Linux kernel, {platform.release()}, on which its memory "
                "allocator can crash.\nSet GLIBC_TUNABLES=glibc.pthread.rseq=1, which helps with glibc 2.35 or later. "
                f"Otherwise put MongoDB 7.0's mongod on PATH, or {instead}."
            )
        if status == _WRONG_SERIES:
            return (
                f"{program} cannot open the data in {self._folder}, which another release of MongoDB made.\n"
                f"Put MongoDB {series}'s mongod on PATH."
            )
        return f"MongoDB ({program}) did not start. Its log is {self._log}\nMend what that names, or {instead}."


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.getuid() or (folder.is_symlink() and folder.lstat().st_uid != os.getuid()):
        raise PermissionError(f"{folder} belongs to another user")
    folder.chmod(0o700)
