"""Freshness and requests of each schedule, on a virtual clock.

Each page changes at random moments (a Poisson process) at its own rate. A visit goes through the product's
`apply_outcome`, which sets the page's next due time, and each page is visited the moment it is due, as under `watch`.
"""

import argparse
import bisect
import heapq
import math
import random
from dataclasses import dataclass

from benchmarks.rig.measure import table
from crawlproject.model import Capture, Outcome, Status, UrlRow, Versioning
from crawlproject.policy.lifecycle import apply_outcome
from crawlproject.policy.schedule import DAY, RATES, Timing

#: For each site, its kinds of page: the mean days between changes, and the share of pages.
SITES = {
    "manual": {7: 0.05, 30: 0.15, 365: 0.30, math.inf: 0.50},
    "news": {1 / 24: 0.02, 1: 0.08, 7: 0.10, math.inf: 0.80},
    "shop": {1: 0.25, 3: 0.25, 7: 0.25, 30: 0.25},
}
COLUMNS = ["site", "schedule", "requests a page", "freshness", "mean age, days", "versions seen"]

Changes = list[float]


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


def visits_of(pages: list[Changes], end: float, timing: Timing) -> list[list[float]]:
    """The pages share a host, and are visited in order of time, so that each learns from the others."""
    rows = [UrlRow(f"example.com {number}", f"https://example.com/{number}") for number in range(len(pages))]
    visits: list[list[float]] = [[] for _ in pages]
    due, rates = [(0.0, number) for number in range(len(pages))], [0] * len(RATES)
    while due[0][0] < end - 1e-3:
        now, number = due[0]
        row, versioning = rows[number], Versioning(edition=bisect.bisect(pages[number], now))
        visits[number].append(now)
        before = row.belief or bytes(len(RATES))
        apply_outcome(row, Outcome(row, now, Status.FETCHED, capture=Capture(200, [], b"")), timing, rates, versioning)
        rates = [total + new - old for total, new, old in zip(rates, row.belief or before, before, strict=True)]
        heapq.heapreplace(due, (row.due, number))
    return visits


def measure(schedule: str, pages: list[Changes], end: float, interval: float = DAY) -> Result:
    requests, stale, age, seen = 0, 0.0, 0.0, 0
    for changes, visits in zip(pages, visits_of(pages, end, Timing(interval, True, schedule)), strict=True):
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
    nutch = measure("nutch", pages, end)
    equal = end / round(nutch.requests)
    return {
        "learned": measure("learned", pages, end),
        "nutch": nutch,
        "fixed, 1 day": measure("fixed", pages, end),
        f"fixed, {equal / DAY:.1f} days": measure("fixed", pages, end, equal),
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
