"""Times and durations as people read them."""

import math
from datetime import UTC, datetime


def iso(at: float | None) -> str | None:
    return None if at is None else moment(at, "%Y-%m-%dT%H:%M:%SZ")


def spoken(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def duration(seconds: float) -> str:
    return (
        f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"
    )


def moment(at: float, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    return datetime.fromtimestamp(at, UTC).strftime(form)


def precise(at: float) -> str:
    """ISO 8601 to the millisecond, rounded up, so that the time names the version that began then."""
    return datetime.fromtimestamp(math.ceil(at * 1000) / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
