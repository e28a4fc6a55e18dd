"""The lines of a seed file, however it was compressed, encoded or piped."""

from __future__ import annotations

import atexit
import codecs
import io
import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from typing import IO

from crawlproject import limits
from crawlproject.errors import UsageError
from crawlproject.terminal import say

_SPOOLS = "CRAWLPROJECT_PIPED_SEEDS"
_PACKED = {b"\x1f\x8b": "gzip", b"BZh": "bz2"}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet, a document or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or a document",
    b"\xfd7zXZ": "compressed with xz",
    b"%PDF": "a PDF",
    b"{\\rtf": "rich text",
}
_UNDECODED = re.compile("[\udc80-\udcff]").search
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1b-\x1f]").search
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}").search  # Western text has its accents one or two at a time
_LEGACY = ["cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1255", "cp1256", "cp874", "euc_jp", "koi8_r"]


class SeedText:
    def __init__(self, path: str) -> None:
        self.name = "stdin" if path == "-" else path
        self.guessed: str | None = None  # the encoding, once a line has turned out not to be Unicode
        self._path = path

    def error(self, number: int, sentence: str) -> UsageError:
        return UsageError(f"{self.name}, line {number}: {sentence}")

    def remark(self, predicate: str) -> None:
        _say_once(f"{self.name} {predicate}")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each with its number and its line end. They may be read more than once, even from a pipe."""
        try:
            with ExitStack() as stack:
                stream = self._open(stack)
                yield from self._decoded(stack.enter_context(self._as_text(stream)))
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or "its compressed data is damaged or cut short"
            raise UsageError(f"The seed file {self.name} cannot be read: {cause}.") from None

    def _open(self, stack: ExitStack) -> IO[bytes]:
        stream: IO[bytes] = stack.enter_context(open(_rereadable(self._path), "rb"))  # noqa: SIM115
        start = _start_of(stream)
        for magic, module in _PACKED.items():
            if start.startswith(magic):
                stream = stack.enter_context(import_module(module).open(stream))
        return stream

    def _as_text(self, stream: IO[bytes]) -> io.TextIOWrapper:
        start = _start_of(stream)
        for magic, kind in _NOT_TEXT.items():
            if start.startswith(magic):
                raise UsageError(f"The seed file {self.name} is {kind}. Save its URLs as plain text or CSV.")
        encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
        for name, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
            if encoding is None and high_bytes.count(0) > len(high_bytes) / 2:
                encoding = name
        return io.TextIOWrapper(stream, encoding or "utf-8-sig", "replace" if encoding else "surrogateescape")

    def _decoded(self, text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
        number = 0
        while line := text.readline(limits.SEED_LINE + 1):
            number += 1
            if len(line) > limits.SEED_LINE:
                raise self.error(number, f"it is over {limits.SEED_LINE:,} characters long. Put one URL on each line.")
            if not line.isascii() and _UNDECODED(line):
                raw = line.encode("utf-8", "surrogateescape")
                self.guessed = self.guessed or self._guess(raw)
                line = raw.decode(self.guessed, "replace")
            if _CONTROL(line) and _CONTROL(line := line.rstrip("\0")):
                raise self.error(
                    number, "it holds control characters, so it is not text. Save the URLs as plain text or CSV."
                )
            yield number, line

    def _guess(self, line: bytes) -> str:
        with ExitStack() as stack:
            start = self._open(stack).read(256 * limits.KIB)
        sample = b"\n".join([line, *(other for other in start.splitlines()[:-1] if not other.isascii())])
        if _OTHER_SCRIPT(sample):
            from charset_normalizer import from_bytes

            if best := from_bytes(sample, cp_isolation=_LEGACY).best():
                return best.encoding
        # Where Windows has punctuation or nothing, the classic Mac has its accented letters.
        return "mac_roman" if re.search(rb"[a-z][\x81\x87-\x89\x8d-\x90\x9d\x9f]|[a-z]\x8e", sample) else "cp1252"


def _start_of(stream: IO[bytes]) -> bytes:
    start = stream.read(512)
    stream.seek(0)
    return start


def _rereadable(path: str) -> str:
    """A pipe is copied to a file. The copy is named in the environment, so that worker processes read it too."""
    spools: dict[str, str] = json.loads(os.environ.get(_SPOOLS, "{}"))
    if path in spools:
        return spools[path]
    if path != "-" and os.path.isfile(path) and not path.startswith("/dev/"):
        return path
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as pipe:
        descriptor, spool = tempfile.mkstemp(prefix="crawlproject-seeds-")
        atexit.register(_remove, spool)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
    os.environ[_SPOOLS] = json.dumps({**spools, path: spool})
    return spool


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


@cache
def _say_once(message: str) -> None:
    say(message)
