"""What is known of one host's robots.txt files, one for each origin."""

from __future__ import annotations

import re
import zlib
from collections.abc import Awaitable, Iterable
from dataclasses import replace

from crawlproject.fetch.context import RunContext
from crawlproject.fetch.errors import FetchError, Refused
from crawlproject.memory import drop_tracebacks
from crawlproject.model import RobotsFile, Usage
from crawlproject.policy.robots import Robots
from crawlproject.policy.urls import origin_of

_FORBIDS = re.compile(rb"dis+al+[oa]w[ \t]*:?[ \t]*[^\s#:]", re.I).search
_ORIGINS_KEPT = 8  # each file may be 512 KiB, and they share a record


class RobotsCache:
    def __init__(self, context: RunContext, files: Iterable[RobotsFile]) -> None:
        self._context = context
        self._files = {file.origin: self._read(file) for file in files}
        self._errors: dict[str, FetchError | Refused] = {}
        self._reading: dict[str, Awaitable[None]] = {}
        self._has_news = False

    def _read(self, file: RobotsFile) -> tuple[RobotsFile, Robots]:
        """The body is needed only to be stored again, so it is kept compressed."""
        rules = Robots(file.body, self._context.options.agent, file.tdmrep)
        return replace(file, body=zlib.compress(file.body, 1)), rules

    def rules(self, origin: str) -> Robots | None:
        """The origin's rules, or None if they are yet to be read or have expired."""
        file, rules = self._files.get(origin) or (None, None)
        if file is None or (file.tdmrep is None and self._context.config.reads_tdmrep):
            return None
        return rules if file.fetched_at >= self._context.robots_cutoff() else None

    def usage_for(self, url: str) -> Usage:
        """What the files say of a URL's use, even if they have expired since it was requested."""
        _, rules = self._files.get(origin_of(url)) or (None, None)
        return rules.usage_for(url) if rules else {}

    def error(self, origin: str) -> FetchError | Refused | None:
        """Why the origin's file is out of reach, if it is."""
        return self._errors.get(origin)

    def last_rules(self, origin: str) -> tuple[RobotsFile, Robots] | None:
        """The origin's last file, expired or not, if it forbids anything."""
        file, rules = self._files.get(origin) or (None, None)
        if file is None or rules is None or not _FORBIDS(body := zlib.decompress(file.body)):
            return None
        return replace(file, body=body), rules

    def lacks(self, origin: str) -> bool:
        return self.rules(origin) is None and origin not in self._errors

    def has_other_origin(self, origin: str) -> bool:
        return any(self.rules(other) for other in self._files if other != origin)

    @property
    def crawl_delay(self) -> float:
        return max((rules.crawl_delay for _, rules in self._files.values()), default=0.0)

    def learn(self, file: RobotsFile) -> bool:
        """Take in a file. True if its origin is new."""
        is_new = self._files.pop(file.origin, None) is None
        self._files[file.origin] = self._read(file)
        self._has_news = True
        return is_new

    def note_error(self, origin: str, error: FetchError | Refused) -> None:
        drop_tracebacks(error)
        self._errors[origin] = error

    def forget_error(self, origin: str) -> None:
        del self._errors[origin]

    @property
    def is_reading(self) -> bool:
        return bool(self._reading)

    def reading(self, origin: str) -> Awaitable[None] | None:
        return self._reading.get(origin)

    def note_reading(self, origin: str, task: Awaitable[None]) -> None:
        self._reading[origin] = task

    def note_read(self, origin: str) -> None:
        del self._reading[origin]

    def take_news(self) -> list[RobotsFile]:
        """All the files if any has changed since the last call, and otherwise none."""
        files = list(self._files.values())[-_ORIGINS_KEPT:] if self._has_news else []
        self._has_news = False
        return [replace(file, body=zlib.decompress(file.body)) for file, _ in files]
