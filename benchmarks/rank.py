"""`rank` beside NetworkX's PageRank on the Python manual, and its time and memory on a large crawl."""

import argparse
import json
import os
from pathlib import Path

import networkx
import numpy as np
from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python  # the public one needs SciPy

from benchmarks.rig.measure import CRAWLPROJECT, Bench, table
from benchmarks.rig.nginx import Nginx
from crawlproject.batching import batches
from crawlproject.crawldb.migrate import create_crawl
from crawlproject.model import Capture, Link, Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.store.connection import Store
from crawlproject.store.pages import PageWrite

MANUAL = Path("/usr/share/doc/python3/html")
LINKS_PER_PAGE = 50


def listing(bench: Bench, name: str) -> list[dict]:
    return list(map(json.loads, bench.command(name, "--crawl", "manual", "--format", "jsonl").splitlines()))


def compare_on_the_manual(bench: Bench) -> None:
    with Nginx(MANUAL) as server:
        flags = ["--delay", 0, "--render", "off", "--js", "false"]
        bench.command("run", f"{server.origins[0]}/index.html", "--crawl", "manual", *flags)
    bench.command("rank", "--crawl", "manual")
    rows = {row["url"]: row for row in listing(bench, "urls") if row["status"] != "skipped"}
    graph = networkx.DiGraph()
    graph.add_nodes_from(rows)
    for link in listing(bench, "links"):
        source, target = link["source"], rows[link["source"]]["duplicate_of"] or link["target"]
        if target in rows and target != source:
            graph.add_edge(source, target)
    theirs = {url: len(graph) * rank for url, rank in _pagerank_python(graph, tol=1e-12, max_iter=500).items()}
    apart = max(abs(rows[url]["score"] / rank - 1) for url, rank in theirs.items())
    figures = [f"{len(graph):,}", f"{graph.number_of_edges():,}", f"{apart:.3%}"]
    table("The Python manual", ["URLs", "links", "largest difference from NetworkX"], [figures])


def store_graph(bench: Bench, pages: int) -> None:
    """A few pages get most of the links."""
    os.environ["CRAWLPROJECT_HOME"] = bench.env["CRAWLPROJECT_HOME"]
    os.environ.pop("CRAWLPROJECT_MONGO_URI", None)
    crawl, random = create_crawl(Store(), "large"), np.random.default_rng(1)
    links = [Link(f"http://h{number % 1000}.test/articles/{number}.html", "An article") for number in range(pages)]
    for batch in batches(links, 2000):
        rows = [UrlRow(key_of(link.url), link.url, Status.FETCHED, digest="0") for link in batch]
        targets = (pages * random.random((len(rows), LINKS_PER_PAGE)) ** 2).astype(int).tolist()
        crawl.urls.write([(None, row) for row in rows])
        crawl.pages.write([
            PageWrite(row.key, 1.0, Capture(200, [], b""), None, [links[number] for number in numbers])
            for row, numbers in zip(rows, targets, strict=True)
        ])  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench rank", description=__doc__)
    parser.add_argument("--links", type=int, default=10_000_000)
    pages = parser.parse_args().links // LINKS_PER_PAGE
    with Bench() as bench:
        compare_on_the_manual(bench)
        store_graph(bench, pages)
        result = bench.measure([CRAWLPROJECT, "rank", "--crawl", "large"], None)
        costs = [f"{figure:.0f}" for figure in (result.seconds, result.cpu, result.store_cpu, result.megabytes)]
        columns = ["pages", "links", "seconds", "CPU seconds", "mongod's", "MB"]
        table("A large crawl", columns, [[f"{pages:,}", f"{pages * LINKS_PER_PAGE:,}", *costs]])


if __name__ == "__main__":
    main()
