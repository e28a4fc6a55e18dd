"""What a real page costs: in a crawl, in a recrawl that finds it unchanged, in an export, and to two peers."""

import argparse
import gzip
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

from benchmarks.rig.measure import COLUMNS, CRAWLPROJECT, Bench, Measure, median, table
from benchmarks.rig.nginx import Nginx, loopback_addresses

PEER = Path(__file__).parent / "peers" / "stock_scrapy_pages.py"
HOSTS = [f"127.0.1.{number}" for number in range(1, 51)]
BROAD_HOSTS = loopback_addresses(1200)
NO_VALIDATORS = 'etag off; if_modified_since off; add_header Last-Modified "";'
RATIOS = [
    ("a crawl", "stock Scrapy"), ("a crawl", "Scrapy with trafilatura"), ("a recrawl", "a crawl"),
    ("an export", "a crawl"),
]  # fmt: skip


def unpack(source: Path, site: Path, most: int | None) -> list[str]:
    """Gives the pages' targets. They are spread evenly over the files, if there are more than `most`."""
    files = sorted(path for path in source.rglob("*") if path.name.endswith((".html", ".htm", ".html.gz")))
    if not files:
        sys.exit(f"There is no .html or .html.gz file under {source}.")
    if most and most < len(files):
        files = [files[number * len(files) // most] for number in range(most)]
    site.mkdir()
    for number, path in enumerate(files):
        body = path.read_bytes()
        (site / f"page{number}.html").write_bytes(gzip.decompress(body) if path.suffix == ".gz" else body)
    return [f"/page{number}.html" for number in range(len(files))]


def compare(bench: Bench, title: str, site: Path, targets: list[str], hosts: list[str], runs: int) -> None:
    """Every page is a seed, and no link is followed. All have 16 connections, and the server sends no validators."""
    with Nginx(site, hosts, directives=NO_VALIDATORS) as server:
        seeds = bench.folder / "seeds.txt"
        seeds.write_text("".join(f"{server.origins[n % len(hosts)]}{target}\n" for n, target in enumerate(targets)))
        rounds = [dict(take_turns(bench, server, seeds)) for _ in range(runs)]
    results = {name: median([each[name] for each in rounds]) for name in rounds[0]}
    table(title, ["", *COLUMNS], [[name, *result.cells()] for name, result in results.items()])
    for one, other in RATIOS:
        if other in results:
            ratios = [each[one].cpu_per_page / each[other].cpu_per_page for each in rounds]
            spread = f"{min(ratios):.2f}" + (f" to {max(ratios):.2f}" if runs > 1 else "")
            print(f"\nCPU of {one} / {other}: {spread}")
    print(f"\nOn disk: {bench.disk('pages') / 1000:.0f} kB a page, and {bench.disk('urls'):.0f} bytes a URL.")


def take_turns(bench: Bench, server: Nginx, seeds: Path) -> Iterator[tuple[str, Measure]]:
    """One after another, so that a slow spell of the machine falls on all."""
    crawl = bench.product(seeds, "--depth", 0, "--delay", 0, "--concurrency", 16, "--host-concurrency", 16)
    yield "a crawl", (first := bench.measure(crawl, server))
    yield "stock Scrapy", bench.measure([sys.executable, str(PEER), str(seeds)], server)
    yield "a recrawl", bench.measure([*crawl, "--refresh"], server)
    export = [CRAWLPROJECT, "export", "--crawl", crawl[crawl.index("--crawl") + 1], "--output", "pages.jsonl"]
    yield "an export", replace(bench.measure(export, None), hits=first.hits)
    if find_spec("trafilatura"):
        yield "Scrapy with trafilatura", bench.measure([sys.executable, str(PEER), str(seeds), bench.uri], server)


def broad(bench: Bench, site: Path, targets: list[str]) -> None:
    """They come far faster than they are parsed, so every budget of memory fills."""
    with Nginx(site, BROAD_HOSTS) as server:
        seeds, turns = bench.folder / "seeds.txt", cycle(targets)
        seeds.write_text("".join(f"{origin}{next(turns)}\n" for origin in server.origins for _ in range(3)))
        result = bench.measure(bench.product(seeds, "--depth", 0, "--delay", 0), server)
    table(f"Three of them on each of {len(BROAD_HOSTS):,} hosts, at the default concurrency", COLUMNS, [result.cells()])


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench pages", description=__doc__)
    parser.add_argument("folder", type=Path, help="Saved pages, as .html or .html.gz files at any depth.")
    parser.add_argument("--pages", type=int, help="Use only this many of them.")
    parser.add_argument("--runs", type=int, default=1, help="Give the median of this many runs, and the range.")
    parser.add_argument("--only", choices=["one-host", "many-hosts", "broad"])
    arguments = parser.parse_args()
    with Bench() as bench:
        site = bench.folder / "site"
        targets = unpack(arguments.folder, site, arguments.pages)
        size = sum(path.stat().st_size for path in site.iterdir()) / len(targets)
        about = f"{len(targets):,} pages of {size / 1000:.0f} kB"
        if arguments.only in (None, "one-host"):
            compare(bench, f"{about} on one host", site, targets, HOSTS[:1], arguments.runs)
        if arguments.only in (None, "many-hosts"):
            compare(bench, f"{about} on {len(HOSTS)} hosts", site, targets, HOSTS, arguments.runs)
        if arguments.only in (None, "broad"):
            broad(bench, site, targets)


if __name__ == "__main__":
    main()
