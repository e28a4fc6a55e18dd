"""Progress of a long output: a live line on a terminal, and a plain line now and then elsewhere."""

from __future__ import annotations

import sys
import time
from shutil import get_terminal_size
from typing import Self

from crawlproject.terminal import counted, say, show

_LIVE_SECONDS = 0.5
_PLAIN_SECONDS = 10.0


class Meter:
    """Says nothing about work that is over quickly."""

    def __init__(self, label: str, noun: str, live: bool = True) -> None:
        """`live` is for when nothing else writes to the terminal."""
        self.count = 0
        self._label, self._noun = label, noun
        self._live = live and sys.stderr.isatty()
        self._began = self._told = time.monotonic()

    def add(self, count: int = 1) -> None:
        self.count += count
        now = time.monotonic()
        if now - self._told >= (_LIVE_SECONDS if self._live else _PLAIN_SECONDS):
            self._told = now
            line = f"{self._label}: {counted(self.count, self._noun)}, {self.count / (now - self._began):,.0f}/s"
            if self._live:
                show(line[-(get_terminal_size().columns - 1) :])
            else:
                say(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live and self._told != self._began:
            show("")
