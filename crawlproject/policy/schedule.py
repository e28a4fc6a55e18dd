"""When a URL is due again."""

DAY = 86400.0
LONGEST = 90 * DAY
GONE_INTERVAL = 30 * DAY
ROBOTS_LIFETIME = DAY  # RFC 9309 §2.4
RUNS_BEFORE_FAILED = 3
_SHORTEST_SHARE = 4  # a page that changes faster than it is visited takes many requests, and is stale all the same


def next_interval(current: float | None, first: float, changed: bool) -> float:
    """The wait after a successful fetch. `first` is the `interval` option, and `current` the page's last wait."""
    if current is None:
        return first
    if changed:
        return max(current * 0.8, min(first / _SHORTEST_SHARE, current))
    return min(current * 1.4, max(LONGEST, first, current))


def retry_wait(failures: int, interval: float, watching: bool) -> float:
    """The wait after a passing failure. Without `watch` it is none, since the next run is the next try."""
    return min(interval, 300.0 * 4 ** (failures - 1)) if watching else 0.0


def failed_wait(failures: int, interval: float) -> float:
    """The wait after a lasting failure, which doubles with each one."""
    return min(interval * 2.0 ** min(max(failures - RUNS_BEFORE_FAILED, 0), 10), max(GONE_INTERVAL, interval))


def gone_wait(interval: float) -> float:
    return max(min(interval * 30, GONE_INTERVAL), interval)
