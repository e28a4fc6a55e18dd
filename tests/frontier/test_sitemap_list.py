"""A host's waiting sitemaps keep their order, however they are packed and stored."""

import random
import tracemalloc
from collections import deque

import pytest

from crawlproject.frontier.hosts.sitemaps import SitemapList


@pytest.mark.parametrize("seed", range(10))
def test_it_is_a_queue_that_can_be_stored_at_any_time(seed):
    chance, sitemaps, expected, count = random.Random(seed), SitemapList(), deque(), 0
    for _ in range(40):
        for _ in range(chance.choice([0, 1, 150, 450])):
            expected.append((f"http://a/{(count := count + 1)}.xml", count % 5))
            sitemaps.append(*expected[-1])
        for _ in range(min(chance.choice([0, 1, 300, 900]), len(expected))):
            assert sitemaps.first() == expected.popleft()
            sitemaps.drop_first()
        if chance.random() < 0.3:
            sitemaps = SitemapList(sitemaps.stored())
        assert bool(sitemaps) == bool(expected)
        assert all(sitemaps.has_seen(url) for url, _ in expected)
        assert not sitemaps.has_seen(f"http://a/{count + 1}.xml")


def test_a_long_index_takes_little_memory():
    tracemalloc.start()
    sitemaps = SitemapList()
    for number in range(20_000):
        sitemaps.append(f"https://shop.example/sitemaps/products/part-{number}.xml.gz", 1)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held / sitemaps.seen_count < 25


def test_a_long_list_that_was_stored_plain_is_stored_packed():
    plain = [(f"http://a/{number}.xml", 1) for number in range(1000)]
    assert [type(part) for part in SitemapList(plain).stored()] == [bytes] * 5
