"""Counts a host's answers, and pauses its gate when they call for that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from scrapy.http import Response

from crawlproject.fetch.context import RunContext
from crawlproject.fetch.errors import FetchError, Postponed, StaleConnection, TransientError
from crawlproject.fetch.responses import is_transient
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.frontier.hosts.gate import Gate, Pause
from crawlproject.model import HostHealth
from crawlproject.policy import politeness
from crawlproject.times import iso, spoken

_OVERLOADED = (429, 503)


class HostHealthTracker:
    """A host's failures and pauses. The gate holds the pause, which is put on the store's clock only here."""

    def __init__(self, context: RunContext, gate: Gate, health: HostHealth, is_one_of_many: Callable[[], bool]) -> None:
        self.has_news = False  # something that must outlast a crash is not yet stored
        self._health = health
        self._context = context
        self._is_one_of_many = is_one_of_many
        self._hangs = 0  # requests in a row
        self._gate = gate
        self._failures = 0  # URLs in a row
        offset = monotonic() - context.now()
        pause = Pause(health.paused_until + offset, health.pause_reason, health.backing_off)
        gate.resume_from(min(health.last_at + offset, monotonic()), pause)

    def snapshot(self) -> tuple[HostHealth, float]:
        """Its health as it is now, and when the next request may go, both by the store's clock."""
        offset, gate, self.has_news = self._context.now() - monotonic(), self._gate, False
        health = replace(self._health, last_at=gate.last + offset, delay=gate.delay)
        health.paused_until = gate.pause.until + offset if gate.pause.reason else 0.0
        health.pause_reason, health.backing_off = gate.pause.reason, gate.pause.is_back_off
        return health, max(gate.opens_at + offset, 0.0)

    @property
    def has_backed_off(self) -> bool:
        return self._health.pauses > 0

    @property
    def is_known(self) -> bool:
        return self._health.requests > 0

    @property
    def has_only_failed(self) -> bool:
        return 0 < self._health.requests == self._health.errors

    @property
    def is_bad(self) -> bool:
        return self._health.slow or self.has_only_failed

    @property
    def is_silent(self) -> bool:
        """Its last request hung, in this run or an earlier one."""
        return self._health.slow and (self._hangs > 0 or self.has_backed_off)

    @property
    def has_given_up(self) -> bool:
        return self._health.gave_up_at > self._context.run.started and not self._context.options.watch

    def give_up(self, reason: str) -> None:
        """Ask it nothing more in this run, and leave its rows due. Under `watch` it is only paused."""
        self._health.gave_up_at = self._context.now()
        self._pause(politeness.failure_pause(self._health.pauses + 5 * self._context.options.watch), reason, True)
        self._health.pauses += 1
        self._failures = self._hangs = 0
        self._gate.turn_away(reason)

    def rest(self, reason: str, seconds: float) -> None:
        """Like `give_up`, but the next run need not wait. Under `watch` it is paused for so long."""
        self._health.gave_up_at, self.has_news = self._context.now(), True
        if self._context.options.watch:
            self._pause(seconds, reason, is_back_off=True)
        self._gate.turn_away(reason)

    def note_robots(self, error: str | None) -> None:
        self._health.robots_error, self.has_news = error and error[:200], True

    @property
    def is_private(self) -> bool:
        return self._health.is_private

    @property
    def well_at(self) -> float:
        return self._health.well_at

    def note_refusal(self, password: str) -> None:
        """Count a refusal of the password with this hash, once in a run."""
        health = self._health
        is_same = health.refused_password == password
        if not is_same or health.refused_at < self._context.run.started:
            health.refusals = health.refusals + 1 if is_same else 1
            health.refused_password, health.refused_at, self.has_news = password, self._context.now(), True

    def note_accepted(self) -> None:
        if self._health.refused_password:
            self._health.refused_password, self._health.refusals, self.has_news = None, 0, True

    def why_password_waits(self, password: str) -> str | None:
        """Why a password that an earlier run had refused is not sent yet, or None if it may be."""
        health, context = self._health, self._context
        if health.refused_password != password or context.options.refresh:
            return None
        until = health.refused_at + politeness.refusal_pause(health.refusals)
        if health.refused_at >= context.run.started or until <= context.now():
            return None
        return (
            f"it has refused this password, which is not sent again before {iso(until)}. Change it, or give --refresh"
        )

    def observe(self, state: RequestState, result: Response | BaseException) -> None:
        if isinstance(result, StaleConnection | Postponed):
            return
        self._health.requests += 1
        self._health.seconds += state.elapsed or 0.0
        if isinstance(result, Response):
            self._health.is_private = state.is_private
            if state.purpose is Purpose.PAGE and (200 <= result.status < 300 or result.status == 304):
                self._health.well_at = self._context.now()
        self._note_pace(state, result)
        status = result.status if isinstance(result, Response) else None
        if not (is_transient(result) if isinstance(result, Response) else isinstance(result, TransientError)):
            if isinstance(result, FetchError):
                self._note_error(str(result))
            elif state.purpose is Purpose.PAGE:
                self._failures = self._health.pauses = 0
            return
        self._note_error(f"HTTP {status}" if status else str(result))
        if isinstance(result, Response):
            self._obey_retry_after(result)
        first_try = state.tries - state.own_redirects - state.needs_new_connection <= 1
        # A URL that is known to be broken says nothing about its host.
        if state.row and first_try and (not state.row.failures or status in (None, *_OVERLOADED)):
            self.count_failure()

    def _note_pace(self, state: RequestState, result: Response | BaseException) -> None:
        threshold = min(politeness.SLOW_RESPONSE_SECONDS, self._context.options.timeout)
        self._health.slow = (state.elapsed or 0.0) >= 0.95 * threshold
        self._hangs = self._hangs + 1 if self._health.slow and isinstance(result, TransientError) else 0
        has_answered = self._health.requests > self._health.errors + 1
        if self._hangs >= politeness.HANGS_BEFORE_GIVING_UP - (not has_answered) and self._is_one_of_many():
            self.give_up(f"it does not answer: {result}")

    def count_failure(self) -> bool:
        """Count a URL that failed. True if that pauses the host."""
        self._failures += 1
        enough = politeness.FAILURES_BETWEEN_PAUSES if self.has_backed_off else politeness.FAILURES_BEFORE_PAUSE
        if self._failures < enough:
            return False
        self.back_off(f"many failures in a row, the last being {self._health.last_error}")
        return True

    def back_off(self, reason: str) -> None:
        """Pause a failing host. A run of many hosts gives it up instead of waiting."""
        if self._is_one_of_many():
            self.give_up(reason)
            return
        self._pause(politeness.failure_pause(self._health.pauses), reason, is_back_off=True)
        self._health.pauses += 1
        self._failures = 0

    def _note_error(self, error: str) -> None:
        self._health.errors += 1
        self._health.last_error = error[:200]

    def _obey_retry_after(self, response: Response) -> None:
        value, date = ((response.headers.get(name) or b"").decode("latin-1") for name in ("Retry-After", "Date"))
        if seconds := politeness.retry_after(value, self._context.now(), date):
            self._pause(seconds, f"Retry-After of {spoken(seconds)}")
        elif seconds is None and response.status == 429:
            self._pause(politeness.throttle_pause(self._gate.delay), "HTTP 429, too many requests")

    def _pause(self, seconds: float, reason: str, is_back_off: bool = False) -> None:
        self.has_news |= self._gate.extend_pause(Pause(monotonic() + seconds, reason, is_back_off))
