"""One host, one process, 16 connections: the product beside stock Scrapy, Crawlee and wget2."""

import argparse
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.rig import sites
from benchmarks.rig.measure import COLUMNS, Bench, median, table
from benchmarks.rig.nginx import Nginx
from fixtures.site import build
from fixtures.witness import Site

PEERS = Path(__file__).parent / "peers"
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def commands(bench: Bench, seed: str, peers: bool) -> dict[str, list[str]]:
    found = {"crawlproject": bench.product(seed, "--delay", 0, "--host-concurrency", 16)}
    if peers:
        found["stock Scrapy"] = [sys.executable, str(PEERS / "stock_scrapy.py"), seed]
    if peers and find_spec("crawlee"):
        found["Crawlee"] = [sys.executable, str(PEERS / "stock_crawlee.py"), seed]
    if peers and shutil.which("wget2"):
        found["wget2"] = ["wget2", "--quiet", "--recursive", "--level=inf", "--max-threads=16", "--delete-after", seed]
    return found


def compare(bench: Bench, title: str, root: Path, start: str, peers: bool, runs: int) -> None:
    with Nginx(root) as server:
        rounds = [commands(bench, server.origins[0] + start, peers) for _ in range(runs)]
        # They take turns, so that a slow spell of the machine falls on all. wget2 ends with 8 after a 404.
        timed = [{name: bench.measure(argv, server, (0, 8)) for name, argv in each.items()} for each in rounds]
    results = {name: median([each[name] for each in timed]) for name in timed[0]}
    ours = results["crawlproject"].rate
    rows = [[name, *result.cells(), f"{ours / result.rate:.2f}"] for name, result in results.items()]
    table(title, ["", *COLUMNS, "crawlproject's ratio"], rows)


def start_up(bench: Bench) -> None:
    site, second = Site("127.0.0.1"), Site("127.0.0.1")
    build(site, second)
    rounds = [commands(bench, site.url(), peers=True) for _ in range(7)]
    names = ("crawlproject", "stock Scrapy")
    timed = [[bench.measure(each[name], None) for name in names] for each in rounds]
    ours, theirs = (median(list(measures)).seconds for measures in zip(*timed, strict=True))
    cells = [f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"]
    table("The fixture, median of 7 runs, with mongod up", [*names, "ratio"], [cells])


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench speed", description=__doc__)
    parser.add_argument("--alone", action="store_true", help="Leave out the peers.")
    peers = not parser.parse_args().alone
    with Bench() as bench:
        site = sites.generate(bench.folder / "site")
        compare(bench, "The generated site: 5,000 pages of 30 KB with 60 links each", site, "/p/0.html", peers, 1)
        if MANUAL.is_dir():
            compare(bench, "The PostgreSQL 15 manual, median of 5 runs", MANUAL, "/index.html", peers, 5)
        else:
            print("\nThe PostgreSQL manual is left out. On Debian 12: apt install postgresql-doc-15")
        if peers:
            start_up(bench)


if __name__ == "__main__":
    main()
