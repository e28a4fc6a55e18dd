"""Keeps the start of a body on disk while its download waits for memory. Every connection may have such a download."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile


@contextmanager
def spooled(body: bytearray) -> Iterator[None]:
    """`body` is empty meanwhile, unless no file can be written."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(TemporaryFile(buffering=0))
            is_written = file.write(body) == len(body)
        except OSError:
            is_written = False
        if is_written:
            body.clear()
        try:
            yield
        finally:
            if is_written:
                file.seek(0)
                body[:0] = file.readall()
