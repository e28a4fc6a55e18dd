"""What a host's answers say about leaving it alone."""

from datetime import UTC
from email.utils import parsedate_to_datetime

LONGEST_PAUSE = 86400.0
FAILURES_BEFORE_PAUSE = 10  # URLs in a row
FAILURES_BETWEEN_PAUSES = 5
HANGS_BEFORE_GIVING_UP = 3  # requests in a row; one fewer for a host that has never answered
HANGS_BEFORE_PASSING_OVER = 8  # requests in a row, to any hosts that were known to be bad
FEW_HOSTS = 5  # a run with no more than these waits for one that fails
SLOW_RESPONSE_SECONDS = 5.0
TRANSIENT_STATUSES = frozenset({408, 421, 425, 429, *range(500, 600)})


def failure_pause(pauses: int) -> float:
    """How long to leave a failing host that has already been paused so many times in a row."""
    return min(2.0 ** min(pauses + 1, 20), LONGEST_PAUSE / 4)


def throttle_pause(delay: float) -> float:
    """How long to leave a host that says we ask too often, and not for how long."""
    return min(max(2 * delay, 1.0), LONGEST_PAUSE)


def retry_after(value: str, now: float, server_date: str | None = None) -> float | None:
    """RFC 9110 §10.2.3: seconds, or a date, which is read by the server's clock if it gave its time."""
    value = value.strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), LONGEST_PAUSE)
    until = _http_date(value)
    if until is None:
        return None
    return min(max(until - (_http_date(server_date or "") or now), 0.0), LONGEST_PAUSE)


def _http_date(value: str) -> float | None:
    try:
        moment = parsedate_to_datetime(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def refusal_pause(refusals: int) -> float:
    """How long to hold back a password that was refused in so many runs. Sites lock an account after a few."""
    return min(3600.0 * 4.0 ** min(refusals - 1, 10), 30 * LONGEST_PAUSE)
