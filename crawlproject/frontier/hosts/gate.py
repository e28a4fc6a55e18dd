"""One gate for each host enforces its delay, its pauses and its limit on requests in flight."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from crawlproject.fetch.errors import Postponed
from crawlproject.times import spoken


class Pause(NamedTuple):
    until: float = -1e12
    reason: str | None = None
    is_back_off: bool = False  # our own idea, and not what the host asked for


class Gate:
    """A request is admitted, then sent, and then leaves. Times are `time.monotonic()`."""

    def __init__(self, delay: float, width: int, on_open: Callable[[], None]) -> None:
        self.delay = delay
        self.width = width
        self.last = -1e12  # when a request was last sent or answered
        self.pause = Pause()
        self._inside = 0
        self._unsent = 0
        self._waiters: deque[tuple[asyncio.Future[None], Callable[[], None]]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._configured = (delay, width)
        self._on_open = on_open

    @property
    def opens_at(self) -> float:
        return max(self.last + self.delay, self.pause.until)

    @property
    def is_empty(self) -> bool:
        return not (self._inside or self._waiters)

    def resume_from(self, last: float, pause: Pause) -> None:
        """Carry on where the host's last owner stopped."""
        self.last, self.pause = last, pause

    def configure(self, delay: float, width: int, crawl_delay: float) -> None:
        self._configured = (delay, width)
        self.set_crawl_delay(crawl_delay)
        if self._timer is not None:  # it was set by the old delay
            self._timer.cancel()
        self._on_timer()

    def set_crawl_delay(self, seconds: float) -> None:
        delay, width = self._configured
        self.delay, self.width = max(delay, seconds), 1 if seconds else width

    def extend_pause(self, pause: Pause) -> bool:
        """Pause the host. False if it is already paused for as long."""
        self.pause = max(self.pause, pause, key=lambda each: each.until)
        return self.pause is pause

    def why_closed(self) -> str | None:
        """Why the host is paused, or None if it is only waiting for our own delay."""
        if self.pause.until > max(monotonic(), self.last + self.delay):
            return self.pause.reason
        return f"Crawl-delay of {spoken(self.delay)}" if self.delay > self._configured[0] else None

    def is_open(self) -> bool:
        """May a request be admitted now? If not, `on_open` is called when one may."""
        return not self._waiters and self._has_room()

    def _has_room(self) -> bool:
        if self._inside >= self.width or (self._unsent and self.delay):
            return False
        wait = self.opens_at - monotonic()
        if wait <= 0:
            return True
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(wait, self._on_timer)
        return False

    def admit(self) -> None:
        self._inside += 1
        self._unsent += 1

    def wait(self, admit: Callable[[], None]) -> asyncio.Future[None]:
        """Queue ahead of the scheduler. `admit` is called at the moment that there is room."""
        turn = asyncio.get_running_loop().create_future()
        self._waiters.append((turn, admit))
        self._advance()
        return turn

    def send(self) -> None:
        self._unsent -= 1
        self.last = monotonic()
        if self.delay and self.width > 1:
            self._advance()

    def leave(self, sent: bool) -> None:
        self._inside -= 1
        if sent:
            self.last = monotonic()
        else:
            self._unsent -= 1
        self._advance()

    def turn_away(self, why: str) -> None:
        while self._waiters:
            turn = self._waiters.popleft()[0]
            if not turn.done():
                turn.set_exception(Postponed(why))
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _on_timer(self) -> None:
        self._timer = None
        self._advance()

    def _advance(self) -> None:
        while self._waiters and (self._waiters[0][0].done() or self._has_room()):
            turn, admit = self._waiters.popleft()
            if not turn.done():
                admit()
                turn.set_result(None)
        if not self._waiters:
            self._on_open()
