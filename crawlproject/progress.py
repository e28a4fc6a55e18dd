"""Progress of long work: a live line on a terminal, and a plain line now and then elsewhere."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Self

from crawlproject.terminal import counted, inform, may_draw, printable

if TYPE_CHECKING:
    from rich.live import Live

_LIVE_SECONDS = 0.5
_PLAIN_SECONDS = 10.0


class ProgressLine:
    """Call `show` every `seconds`. `live` is for when nothing else is drawing on the terminal."""

    def __init__(self, live: bool = True) -> None:
        self.is_live = live and may_draw()
        self.seconds = _LIVE_SECONDS if self.is_live else _PLAIN_SECONDS
        self._live: Live | None = None

    def show(self, line: str, **facts: object) -> None:
        if not self.is_live:
            inform(line, event="progress", **facts)
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        text = Text(printable(line), no_wrap=True, overflow="ellipsis")
        if self._live is None:
            console = Console(stderr=True, force_terminal=True)
            self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._live.start()
            console.show_cursor()  # a killed process could not bring it back
        self._live.update(text, refresh=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live is not None:
            self._live.stop()


class ProgressMeter(ProgressLine):
    """Counts things, and says nothing about work that is over quickly."""

    def __init__(self, label: str, noun: str, live: bool = True) -> None:
        super().__init__(live)
        self.count = 0
        self._label, self._noun = label, noun
        self._began = self._shown = time.monotonic()

    def add(self, count: int = 1) -> None:
        self.count += count
        if (now := time.monotonic()) - self._shown >= self.seconds:
            self._shown = now
            self.show(f"{self._label}: {counted(self.count, self._noun)}, {self.count / (now - self._began):,.0f}/s")
