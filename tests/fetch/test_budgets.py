"""No host takes the memory, the connections or the time of the others."""

import asyncio
import gzip
import random
from collections import Counter

import pytest
from product import BIN

from crawlproject.fetch.budgets import ByteBudget, ConnectionBudget
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.limits import MIB
from fixtures.witness import Reply, in_turn, page, prose


@pytest.mark.parametrize("seed", range(10))
def test_large_bodies_stay_within_the_budget_and_all_get_through(seed):
    chance, budget, sizes = random.Random(seed), ByteBudget(lambda: 0, 16 * MIB), {}

    async def download():
        state, size = RequestState(Purpose.PAGE), chance.choice([1, 2, 8]) * MIB
        for step in [size] if chance.random() < 0.5 else [size // 4, size // 2, size]:  # the length may be unknown
            if turn := budget.reserve(state, step):
                await turn
            sizes[state] = step
            assert sum(each for each in sizes.values() if each >= MIB) <= 24 * MIB
            await asyncio.sleep(chance.uniform(0, 0.002))
        del sizes[state]
        budget.release(state)
        return size

    async def crawl():
        return await asyncio.wait_for(asyncio.gather(*(download() for _ in range(40))), 30)

    assert sum(asyncio.run(crawl())) > 64 * MIB


def test_a_small_body_does_not_wait_behind_large_ones():
    async def ask():
        budget = ByteBudget(lambda: 0, 16 * MIB)
        return [budget.reserve(RequestState(Purpose.PAGE), size) is None for size in (10 * MIB, 10 * MIB, 1000)]

    assert asyncio.run(ask()) == [True, False, True]


def test_small_bodies_stop_new_requests_but_keep_no_large_body_waiting():
    async def ask():
        budget, states = ByteBudget(lambda: 0, 16 * MIB), [RequestState(Purpose.PAGE) for _ in range(60)]
        for state in states:
            budget.hold(state, 400_000)
        was_full, turn = budget.is_full, budget.reserve(RequestState(Purpose.PAGE), 15 * MIB)
        for state in states[20:]:
            budget.release(state)
        return was_full, turn, budget.is_full

    assert asyncio.run(ask()) == (True, None, False)


@pytest.mark.slow
def test_large_bodies_that_waited_for_memory_arrive_whole(product, new_site):
    body = prose("x", 200).encode() * 12_000
    sites = [new_site() for _ in range(8)]
    for number, site in enumerate(sites):
        text = b"%d %b end" % (number, body)
        zipped = Reply(gzip.compress(text, 1), type="text/plain", headers={"Content-Encoding": "gzip"})
        site["/"] = zipped if number % 2 else Reply(text, type="text/plain")
    product.crawl(*(site.url() for site in sites))
    documents = product.documents()
    whole = [documents[site.url()]["text"].encode() == b"%d %b end" % (n, body) for n, site in enumerate(sites)]
    assert whole == [True] * 8
    assert [site.count("/") for site in sites] == [1] * 8


def hanging_sites(new_site, count):
    sites = [new_site() for _ in range(count)]
    for site in sites:
        site.fallback = Reply(pause=30)
    return sites


@pytest.mark.slow
def test_hosts_that_hang_get_few_tries_and_the_next_run_asks_again(product, new_site):
    good, bad = new_site(), hanging_sites(new_site, 8)
    targets = good.tree(5)
    said = product.crawl(good.url(), *(site.url() for site in bad), concurrency=4, timeout=1).err
    assert (good.missed(targets), {len(site.hits) for site in bad}) == ([], {2})
    assert "it does not answer" in said
    for site in bad:
        site.fallback = page()
    product.crawl()
    assert len(product.documents()) == 5 + len(bad)


@pytest.mark.parametrize(
    ("bad", "in_flight", "waiting", "has_room"),
    [(31, 255, 900, True), (32, 32, 900, False), (32, 128, 0, False), (127, 127, 0, True), (128, 128, 0, False)],
)
def test_bad_hosts_get_an_eighth_of_the_connections_and_what_is_spare_of_half(bad, in_flight, waiting, has_room):
    assert ConnectionBudget(lambda: 256, 10_000).has_room_for_bad(bad, in_flight, waiting) is has_room


@pytest.mark.slow
def test_when_only_hanging_hosts_are_left_their_last_tries_run_side_by_side(product, new_site):
    sites = hanging_sites(new_site, 8)
    product.start(*(site.url() for site in sites), concurrency=8, timeout=3).wait()
    last_tries = [site.times("/robots.txt")[1] for site in sites]
    assert max(last_tries) - min(last_tries) < 3


@pytest.mark.slow
def test_a_run_does_not_wait_to_try_every_hanging_host_again(product, new_site):
    good, bad = new_site(), hanging_sites(new_site, 60)
    targets = good.tree(5)
    product.crawl(good.url(), *(site.url() for site in bad), concurrency=10, timeout=1)
    tries = Counter(len(site.hits) for site in bad)
    assert (good.missed(targets), tries.keys()) == ([], {1, 2})
    assert tries[2] <= 30
    for site in bad:
        site.fallback = page()
    product.crawl(refresh=True)
    assert len(product.documents()) == 5 + len(bad)


@pytest.mark.slow
def test_slow_hosts_that_answer_are_all_waited_for(product, new_site):
    sites = [new_site() for _ in range(24)]
    for site in sites:
        site["/robots.txt"] = in_turn(Reply(pause=30), Reply("", type="text/plain", pause=0.2))
        site["/"] = page()
    product.crawl(*(site.url() for site in sites), concurrency=8, timeout=1)
    assert len(product.documents()) == len(sites)


@pytest.mark.slow
def test_redirects_of_robots_txt_keep_within_the_concurrency(product, new_site):
    sites = [new_site() for _ in range(12)]
    for site in sites:
        site["/robots.txt"] = Reply(status=301, headers={"Location": "/rules.txt"}, pause=0.4)
        site["/rules.txt"] = Reply("", type="text/plain", pause=0.4)
        site["/"] = page(pause=0.4)
        site.fallback = Reply(status=404, pause=0.4)
    product.crawl(*(site.url() for site in sites), concurrency=3, delay=0.3)
    starts = [hit.at for site in sites for hit in site.hits]
    assert len(product.documents()) == len(sites)
    assert max(sum(0 <= start - other < 0.3 for other in starts) for start in starts) == 3


def test_a_low_limit_on_open_files_lowers_the_concurrency(product, new_site):
    sites = [new_site() for _ in range(60)]
    for site in sites:
        site["/"] = page(pause=0.3)
    product.run("db", "uri")
    argv = [BIN / "crawlproject", "run", *(site.url() for site in sites), "--crawl", product.name, "--delay", 0]
    result = product.spawn(["sh", "-c", 'ulimit -n 80; exec "$@"', "-", *argv, "--render", "off"]).wait()
    assert "open files lowers the concurrency" in result.err
    assert (len(product.documents()), {row["errors"] for row in product.rows("hosts")}) == (60, {0})
