"""Seeds, as typed or in files."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from crawlproject.errors import UsageError
from crawlproject.model import Seed
from crawlproject.policy.urls import normalize

_FILE_NAME = re.compile(r"^[./~]|^[^/]*\.(?:txt|csv|tsv|list|lst)$|^[^.:/]*(?:/|$)", re.I)


def read_seeds(sources: Iterable[str]) -> Iterator[Seed]:
    """Streams, so that a file may be of any size. A bad seed raises UsageError when its turn comes."""
    for source in sources:
        path = Path(source).expanduser()
        if "://" in source:
            yield Seed(_url(source, ""))
        elif path.is_dir():
            for file in sorted(path.iterdir()):
                if file.is_file() and not file.name.startswith("."):
                    yield from _read_file(file)
        elif path.exists():
            yield from _read_file(path)
        elif _FILE_NAME.search(source) and not source.startswith("localhost"):
            raise UsageError(f'There is no seed file "{source}". If it is a site, write it as https://{source}')
        else:
            yield Seed(_url(source, ""))


def _read_file(path: Path) -> Iterator[Seed]:
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip() and not line.lstrip().startswith("#"):
                yield _seed(line.strip(), f"{path}, line {number}: ")


def _seed(line: str, place: str) -> Seed:
    url, *pairs = line.split("\t")
    metadata = {key: value for key, _, value in (pair.partition("=") for pair in pairs if "=" in pair)}
    score, interval = (_number(metadata.pop(key, None), key, place) for key in ("nutch.score", "nutch.fetchInterval"))
    return Seed(_url(url, place), score, interval, metadata)


def _number(value: str | None, key: str, place: str) -> float | None:
    try:
        if value is not None and not 0 <= float(value) < math.inf:
            raise ValueError
    except ValueError:
        raise UsageError(f'{place}{key} is "{value}". Expected a number, 0 or more.') from None
    return None if value is None else float(value)


def _url(text: str, place: str) -> str:
    if re.match(r"(?:\w+://)?[^/]*@", text):
        raise UsageError(f"{place}a seed may not hold a user name or password. Use basic_auth in a profile.")
    url = normalize(text if "://" in text else f"https://{text}")
    if url is None:
        raise UsageError(f'{place}the seed "{text[:200]}" is not an http or https URL.')
    return url
