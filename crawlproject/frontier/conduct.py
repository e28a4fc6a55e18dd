"""Sets a host's gate by what the host has said and done, and keeps its health record."""

from __future__ import annotations

from dataclasses import replace
from time import monotonic

from scrapy.http import Response

from crawlproject.frontier.faults import FetchError, PassingError, Postponed, StaleConnection
from crawlproject.frontier.gate import Gate
from crawlproject.frontier.job import Job
from crawlproject.frontier.outcomes import is_passing
from crawlproject.frontier.ticket import Purpose, Ticket
from crawlproject.model import HostHealth
from crawlproject.policy import politeness
from crawlproject.times import spoken

_OVERLOADED = (429, 503)


class Conduct:
    def __init__(self, job: Job, gate: Gate, health: HostHealth) -> None:
        self.health = health
        self.news = False  # something that must outlast a crash is not yet stored
        self._job = job
        self._gate = gate
        self._asked = (gate.delay, gate.width)
        self._failures = 0  # URLs in a row
        offset = monotonic() - job.now()
        gate.last, gate.paused_until = min(health.last_at + offset, monotonic()), health.paused_until + offset

    def set_crawl_delay(self, seconds: float) -> None:
        delay, width = self._asked
        self._gate.delay, self._gate.width = max(delay, seconds), 1 if seconds else width

    def pause_reason(self) -> str | None:
        """Why the gate is shut, if the host is the cause."""
        gate = self._gate
        if gate.paused_until > max(monotonic(), gate.last + gate.delay):
            return self.health.pause_reason
        return f"Crawl-delay of {spoken(gate.delay)}" if gate.delay > self._asked[0] else None

    def snapshot(self) -> tuple[HostHealth, float]:
        """Its health as it is now, and when the next request may go, both by the store's clock."""
        offset = self._job.now() - monotonic()
        health = replace(self.health, last_at=self._gate.last + offset, delay=self._gate.delay)
        return health, max(self._gate.opens_at + offset, 0.0)

    def observe(self, ticket: Ticket, answer: Response | BaseException) -> None:
        if isinstance(answer, StaleConnection | Postponed):
            return
        self.health.requests += 1
        self.health.seconds += ticket.elapsed or 0.0
        status = answer.status if isinstance(answer, Response) else None
        if not (is_passing(answer) if isinstance(answer, Response) else isinstance(answer, PassingError)):
            if isinstance(answer, FetchError):
                self._note_error(str(answer))
            elif ticket.purpose is Purpose.PAGE:
                self._failures = self.health.pauses = 0
            return
        self._note_error(f"HTTP {status}" if status else str(answer))
        if isinstance(answer, Response):
            self._obey_retry_after(answer)
        first_try = ticket.tries - ticket.own_redirects - ticket.needs_new_connection <= 1
        # A URL that is known to be broken says nothing about its host.
        if ticket.row and first_try and (not ticket.row.failures or status in (None, *_OVERLOADED)):
            self.count_failure()

    def count_failure(self) -> bool:
        """True if this one pauses the host."""
        self._failures += 1
        enough = politeness.FAILURES_BETWEEN_PAUSES if self.health.pauses else politeness.FAILURES_BEFORE_PAUSE
        if self._failures < enough:
            return False
        self.back_off(f"many failures in a row, the last being {self.health.last_error}")
        return True

    def back_off(self, reason: str) -> None:
        self._pause(politeness.failure_pause(self.health.pauses), reason)
        self.health.pauses += 1
        self._failures = 0

    def _note_error(self, error: str) -> None:
        self.health.errors += 1
        self.health.last_error = error[:200]

    def _obey_retry_after(self, response: Response) -> None:
        value, date = ((response.headers.get(name) or b"").decode("latin-1") for name in ("Retry-After", "Date"))
        if seconds := politeness.retry_after(value, self._job.now(), date):
            self._pause(seconds, f"Retry-After of {spoken(seconds)}")
        elif seconds is None and response.status == 429:
            self._pause(politeness.throttle_pause(self._gate.delay), "HTTP 429, too many requests")

    def _pause(self, seconds: float, reason: str) -> None:
        if monotonic() + seconds > self._gate.paused_until:
            self._gate.paused_until = monotonic() + seconds
            self.health.paused_until, self.health.pause_reason = self._job.now() + seconds, reason
            self.news = True
