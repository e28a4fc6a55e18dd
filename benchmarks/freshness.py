"""Freshness and requests of the adaptive schedule beside a fixed interval, on a virtual clock.

Each page changes at random moments (a Poisson process) at its own rate. A visit goes through the product's
`apply_outcome`, which sets the page's next due time, and each page is visited the moment it is due, as under `watch`.
"""

import argparse
import bisect
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.rig.measure import table
from crawlproject.model import Capture, Outcome, Status, UrlRow
from crawlproject.policy.lifecycle import Timing, apply_outcome
from crawlproject.policy.schedule import DAY

#: For each site, its kinds of page: the mean days between changes, and the share of pages.
SITES = {
    "manual": {7: 0.05, 30: 0.15, 365: 0.30, math.inf: 0.50},
    "news": {1 / 24: 0.02, 1: 0.08, 7: 0.10, math.inf: 0.80},
    "shop": {1: 0.25, 3: 0.25, 7: 0.25, 30: 0.25},
}
COLUMNS = ["site", "schedule", "requests a page", "freshness", "mean age, days", "versions seen"]

Changes = list[float]
Schedule = Callable[[Changes, float], Iterator[float]]


@dataclass(frozen=True)
class Result:
    requests: float  # a page
    freshness: float  # the share of time for which a stored page is the same as the live one
    age: float  # how long a stored page has been out of date, on average over time, in days
    seen: float  # the share of changes whose version was fetched

    def cells(self) -> list[str]:
        return [f"{self.requests:.1f}", f"{self.freshness:.1%}", f"{self.age:.2f}", f"{self.seen:.1%}"]


def changes_of(chance: random.Random, mean_days: float, end: float) -> Changes:
    changes, now = [], 0.0
    while mean_days < math.inf and (now := now + chance.expovariate(1 / (mean_days * DAY))) < end:
        changes.append(now)
    return changes


def adaptive(changes: Changes, end: float) -> Iterator[float]:
    row, timing = UrlRow("example.com 0", "https://example.com/"), Timing(watching=True)
    while (now := row.due) < end:
        yield now
        version = str(bisect.bisect(changes, now)).encode()
        apply_outcome(row, Outcome(row, now, Status.FETCHED, capture=Capture(200, [], version)), timing)


def fixed(interval: float) -> Schedule:
    return lambda _, end: (number * interval for number in range(math.ceil(end / interval - 1e-9)))


def measure(schedule: Schedule, pages: list[Changes], end: float) -> Result:
    requests, stale, age, seen = 0, 0.0, 0.0, 0
    for changes in pages:
        visits = list(schedule(changes, end))
        requests += len(visits)
        for visit, following in zip(visits, [*visits[1:], end], strict=True):
            first = bisect.bisect(changes, visit)
            if first < len(changes) and changes[first] < following:
                stale += following - changes[first]
                age += (following - changes[first]) ** 2 / 2
                seen += following < end
    lifetime = len(pages) * end
    return Result(requests / len(pages), 1 - stale / lifetime, age / lifetime / DAY, seen / sum(map(len, pages)))


def compare(site: str, size: int, days: int) -> dict[str, Result]:
    chance, end = random.Random(site), days * DAY
    pages = [changes_of(chance, mean, end) for mean, share in SITES[site].items() for _ in range(round(share * size))]
    ours = measure(adaptive, pages, end)
    equal = end / round(ours.requests)
    return {
        "adaptive": ours,
        "fixed, 1 day": measure(fixed(DAY), pages, end),
        f"fixed, {equal / DAY:.1f} days": measure(fixed(equal), pages, end),
    }


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench freshness", description=__doc__)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--days", type=int, default=365)
    args = parser.parse_args()
    results = {site: compare(site, args.pages, args.days) for site in SITES}
    rows = [[site, name, *result.cells()] for site in SITES for name, result in results[site].items()]
    table(f"{args.pages:,} pages a site, over {args.days} days", COLUMNS, rows)


if __name__ == "__main__":
    main()
