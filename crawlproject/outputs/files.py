"""Where an output goes: stdout, or a file that gets its name only once it is whole."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crawlproject.errors import CrawlError


@contextmanager
def output_file(name: str | None, is_synced: bool = True) -> Iterator[BinaryIO]:
    """A file that is replaced keeps its permissions and its owner."""
    if name in (None, "-"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        path = Path(name or "").expanduser()
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            with path.open("wb") as file:
                yield file
        else:
            with _replacing(path.resolve(), is_synced) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(f"{name} cannot be written: {error.strerror}.") from None


@contextmanager
def _replacing(path: Path, is_synced: bool) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name[:200]}.{os.getpid()}.part")
    try:
        with partial.open("wb") as file:
            if path.exists():
                _copy_access(path.stat(), file.fileno())
            yield file
            if is_synced:
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave the name on a part of it
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_access(old: os.stat_result, descriptor: int) -> None:
    mode = stat.S_IMODE(old.st_mode)
    with suppress(PermissionError):
        os.fchown(descriptor, old.st_uid, -1)
    try:
        os.fchown(descriptor, -1, old.st_gid)
    except PermissionError:
        mode &= ~stat.S_IRWXG  # our own group must not gain what that one had
    os.fchmod(descriptor, mode)
