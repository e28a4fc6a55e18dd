"""`rank`, against NetworkX's PageRank."""

import random

import networkx
import pytest
from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python  # the public one needs SciPy

from fixtures.witness import Reply, page, prose, redirect


def test_rank_is_pagerank_over_the_pages_of_the_crawl(product, site):
    choose = random.Random(1)
    targets = ["/", *(f"/p/{name}" for name in prose("names", 25).split())]
    links = {target: choose.sample(targets, choose.randrange(5)) for target in targets}
    links["/"] = [*targets[1:], "/moved", "/twin/copy", "/twin", "/missing"]
    for target, linked in links.items():
        site[target] = page(*linked, target, "http://other.test/", head='<script src="/app.js"></script>')
    site["/moved"] = redirect(targets[3])
    site["/twin"] = site["/twin/copy"] = Reply(f'<p>{prose("twin")}<a href="{targets[5]}">on</a>')
    product.crawl(site.url())
    site.hits.clear()

    graph = networkx.DiGraph(links | {"/moved": [targets[3]], "/twin/copy": ["/twin"], "/twin": [targets[5]]})
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    expected = {site.url(target): len(graph) * rank for target, rank in _pagerank_python(graph, tol=1e-10).items()}
    for _ in range(2):
        product.command("rank")
        rows = product.urls()
        assert {url: rows[url]["score"] for url in expected} == pytest.approx(expected, abs=1e-3)
    assert site.hits == []
