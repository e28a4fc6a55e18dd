"""The extractors' version, which nobody has to remember to raise."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

from xxhash import xxh3_64


@cache
def source_hash() -> str:
    """A hash of the code and the models that turn a response into a page."""
    digest, package = xxh3_64(), resources.files("crawlproject")
    for file in (*_files_in(package / "extract"), *_files_in(package / "policy")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _files_in(folder: Traversable) -> Iterator[Traversable]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir() and entry.name != "__pycache__":
            yield from _files_in(entry)
        elif entry.is_file():
            yield entry
