"""Stops a host's pages while a streak of like answers waits for the commit, which may find the host suspect."""

from __future__ import annotations

from crawlproject.model import Outcome, Status

_STREAK = 10
_STOPS_BEFORE_EASING = 3


class StreakBrake:
    """Without it, a quick host would get hundreds of requests between two commits."""

    def __init__(self) -> None:
        self._likeness: object = None
        self._length = 0
        self._unstored: set[str] = set()

    @property
    def is_on(self) -> bool:
        """A long streak has been found harmless, and is stopped ever less often."""
        return len(self._unstored) >= max(_STREAK, self._length // _STOPS_BEFORE_EASING)

    def observe(self, outcome: Outcome) -> None:
        if (likeness := _likeness(outcome)) != self._likeness:
            self._likeness, self._length = likeness, 0
            self._unstored.clear()
        if likeness is not None:
            self._length += 1
            self._unstored.add(outcome.row.key)

    def note_stored(self, key: str) -> None:
        self._unstored.discard(key)


def _likeness(outcome: Outcome) -> object:
    """A quick stand-in for the commit's own comparison."""
    if outcome.status is Status.FETCHED:
        page = outcome.page
        return (page.title[:200], page.content[:30]) if page and page.readable else None
    if outcome.status is Status.REDIRECTED:
        return (outcome.redirect_to or "").partition("?")[0]
    is_refusal = outcome.status is Status.GONE and (outcome.row.digest or outcome.http_status not in (200, 404, 410))
    return outcome.http_status if is_refusal or outcome.reason == "challenge" else None
