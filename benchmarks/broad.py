"""Many hosts: a polite crawl of 150 against its limit, and two workers beside one."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.rig import sites
from benchmarks.rig.measure import COLUMNS, Bench, Measure, table
from benchmarks.rig.nginx import Nginx

ADDRESSES = [f"127.0.1.{number}" for number in range(1, 151)]
PAGES_PER_HOST = 60
DELAY = 1.0


def least_gap(result: Measure) -> float:
    """From the end of a response to the next request to its host. nginx logs to the millisecond."""
    by_host = defaultdict(list)
    for hit in result.hits:
        by_host[hit.host].append(hit)
    return min(later.began - earlier.ended for hits in by_host.values() for earlier, later in pairwise(hits))


def polite(bench: Bench, site: Path, pause: float) -> list[str]:
    limit = len(ADDRESSES) / (DELAY + pause)
    with Nginx(site, ADDRESSES, pause, many_hosts=True) as server:
        seeds = [f"{origin}/p/0.html" for origin in server.origins]
        result = bench.measure(
            bench.product(*seeds, "--delay", DELAY, "--max-pages", PAGES_PER_HOST * len(seeds)), server
        )
    share = f"{result.served_rate / limit:.0%} of {limit:.0f}"
    return [f"{pause} s", *result.cells(), share, f"{least_gap(result):.3f} s"]


def workers(bench: Bench, site: Path) -> None:
    with Nginx(site, ADDRESSES, many_hosts=True) as server:
        flags = [*(f"{origin}/p/0.html" for origin in server.origins), "--delay", 0, "--max-pages", 20_000]
        results = [bench.measure(bench.product(*flags, "--workers", count), server) for count in (1, 2)]
    one = results[0]
    rows = [
        [str(count), *result.cells(), f"{result.cpu_per_page / one.cpu_per_page:.2f}", f"{result.rate / one.rate:.2f}"]
        for count, result in enumerate(results, 1)
    ]
    table("150 hosts at delay=0", ["workers", *COLUMNS, "CPU ratio", "gain"], rows)


def main() -> None:
    with Bench() as bench:
        site = sites.generate(bench.folder / "site", 500)
        rows = [polite(bench, site, pause) for pause in (0.0, 0.5)]
        table("150 hosts at delay=1", ["server takes", *COLUMNS, "share of the limit", "least gap"], rows)
        workers(bench, site)


if __name__ == "__main__":
    main()
