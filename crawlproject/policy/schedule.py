"""When a URL is due again.

The `learned` schedule takes a page to change at random, at one of a few rates. Its host's pages give the prior, and its
own visits the likelihood. Its times are in units of the `interval` option, which sets the range of a request's price.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from math import exp, expm1, log
from operator import mul
from typing import NamedTuple

from crawlproject.model import UrlRow

DAY = 86400.0
LONGEST = 90 * DAY
GONE_INTERVAL = 30 * DAY
ROBOTS_LIFETIME = DAY  # RFC 9309 §2.4
RUNS_BEFORE_FAILED = 3
_SHORTEST_SHARE = 4  # a page that changes faster than it is visited takes many requests, and is stale all the same

RATES = tuple(24 / 2.6**power for power in range(15))  # changes in one interval
_WAITS = tuple(2 ** (power / 4) for power in range(-12, 29))
_PRICES = tuple(0.2 * 1.06**step for step in range(36))  # of a request, in intervals of freshness
_AGE_PRICE = 0.015  # in freshness, for each interval of mean age
_BUDGET = 0.8  # the share of the `nutch` rule's requests to aim at, which leaves some for finding the rates out
_MOST_CHANGES_MISSED, _WAIT_FOR_THE_FASTEST = 3.0, 2 / 3
_PRIOR_PAGES = 0.3  # at each rate, so that a host's first pages decide little
_MEMORY = 360.0  # evidence fades over this time, since a page's habits may change
_SCALE = 255


@dataclass(frozen=True, slots=True)
class Timing:
    interval: float = DAY
    watching: bool = False
    schedule: str = "learned"


def next_wait(row: UrlRow, waited: float, changed: bool, timing: Timing, host_rates: Sequence[float]) -> float:
    """The wait after a revisit, which the row's history takes in."""
    interval = row.own_interval or timing.interval
    if timing.schedule == "fixed":
        return interval
    if timing.schedule == "nutch":
        return next_interval(row.interval, timing.interval, changed)
    history = History(*row.history or ()).after(waited, changed, interval)
    probabilities = posterior(history, host_rates, interval)
    row.history, row.belief = list(history), belief_of(probabilities)
    return min(best_wait(probabilities, host_rates, interval), max(LONGEST, interval))


def next_interval(current: float | None, first: float, changed: bool) -> float:
    """Nutch's adaptive rule. `first` is the `interval` option, and `current` the page's last wait."""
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


def missing_wait(visits: int, interval: float) -> float:
    """The wait for a page that has gone, which doubles with each further visit that finds it so."""
    return min(interval * 2.0 ** min(visits, 20), max(GONE_INTERVAL, interval))


def gone_wait(interval: float) -> float:
    return max(min(interval * 30, GONE_INTERVAL), interval)


class History(NamedTuple):
    """What a page's visits have shown. It is stored on its row."""

    changes: float = 0.0  # visits that found it changed
    changed_seconds: float = 0.0  # the waits before those
    unchanged_seconds: float = 0.0

    def after(self, waited: float, changed: bool, interval: float) -> History:
        kept = exp(-waited / interval / _MEMORY)
        news = (1.0, waited, 0.0) if changed else (0.0, 0.0, waited)
        return History(*(old * kept + new for old, new in zip(self, news, strict=True)))


def _gain(wait: float, rate: float) -> float:
    """Of visiting at this pace for ever."""
    freshness = -expm1(-rate * wait) / (rate * wait)
    return freshness - _AGE_PRICE * (wait / 2 - (1 - freshness) / rate)


@cache
def _gains() -> list[list[float]]:
    return [[_gain(wait, rate) for rate in RATES] for wait in _WAITS]


def _best(gains: Sequence[float], price: float) -> float:
    return max(zip(_WAITS, gains, strict=True), key=lambda pair: pair[1] - price / pair[0])[0]


@cache
def _savings() -> list[list[float]]:
    """For each price and rate: the budget, less the requests that a page known to have that rate would get."""
    # The `nutch` rule settles where three visits in five find a change, and waits a quarter of an interval at least.
    budgets = [_BUDGET / min(max(0.92 / rate, 0.25), _WAITS[-1]) for rate in RATES]
    by_rate = list(zip(*_gains(), strict=True))
    return [
        [budget - 1 / _best(gains, price) for budget, gains in zip(budgets, by_rate, strict=True)] for price in _PRICES
    ]


def _prior(host: Sequence[float]) -> list[float]:
    return [max(pages, 0) / _SCALE + _PRIOR_PAGES for pages in host or [0.0] * len(RATES)]


def _price(host: Sequence[float]) -> float:
    """The lowest at which the host gets no more requests than its budget."""
    prior = _prior(host)
    step = bisect_left(_savings(), 0.0, key=lambda savings: sum(map(mul, savings, prior)))
    return _PRICES[min(step, len(_PRICES) - 1)]


def posterior(history: History, host: Sequence[float], interval: float) -> list[float]:
    """The probability of each rate. `host` is the sum of its pages' beliefs, or empty."""
    changes, unchanged = history.changes, history.unchanged_seconds / interval
    usual = max(history.changed_seconds / changes / interval, 1e-9) if changes else 1.0
    logs = [changes * log(-expm1(-rate * usual)) - rate * unchanged for rate in RATES]
    best = max(logs)
    weights = [exp(each - best) * pages for each, pages in zip(logs, _prior(host), strict=True)]
    total = sum(weights)
    return [weight / total for weight in weights]


def belief_of(probabilities: Sequence[float]) -> bytes:
    """As it is stored, a byte for each rate."""
    return bytes(round(_SCALE * each) for each in probabilities)


def best_wait(probabilities: Sequence[float], host: Sequence[float], interval: float) -> float:
    """The one that gives most expected freshness, less the price of its requests and a small charge for age."""
    wait = _best([sum(map(mul, gains, probabilities)) for gains in _gains()], _price(host))
    # Freshness alone would give up on a page that changes faster than it can be visited, such as a front page.
    median = RATES[bisect_left(list(accumulate(probabilities)), 0.5)]
    return interval * min(wait, max(_MOST_CHANGES_MISSED / median, _WAIT_FOR_THE_FASTEST))
