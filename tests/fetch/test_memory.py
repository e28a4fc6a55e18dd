"""Responses, and what they are parsed into, stay within their budgets, however many hosts send them at once."""

import gzip
import platform
import random
import subprocess
import sys
import time
from contextlib import suppress
from itertools import repeat

import psutil
import pytest
from product import BIN
from scrapy.http import Response

from crawlproject.fetch.budgets import ResultBudget
from crawlproject.fetch.state import Purpose, RequestState, capture_of
from crawlproject.frontier.hosts.queue import HostQueue
from crawlproject.limits import MIB
from crawlproject.model import UrlRow
from crawlproject.policy.suspects.notices import declares_challenge
from fixtures.witness import Reply, page, text


def peak_megabytes(job, seconds):
    """Of the main process, until it ends or the time is up."""
    process, peak, end = psutil.Process(job.pid), 0, time.monotonic() + seconds
    with suppress(psutil.NoSuchProcess):
        while job.code is None and time.monotonic() < end:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    return peak / 1e6


HEAVY = {
    "links on a long base": f"<base href=/{'x' * 3000}/>" + "".join(f"<a href={n}>" for n in range(3000)),
    "empty JSON-LD": '<script type="application/ld+json">{"@type":"Thing","a":[' + "{}," * 160_000 + "{}]}</script>",
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", HEAVY)
def test_pages_that_are_parsed_into_far_more_than_their_size_wait_their_turn(product, new_site, kind):
    sites = [new_site() for _ in range(80)]
    for site in sites:
        site["/"] = Reply(HEAVY[kind])
    assert peak_megabytes(product.start(*(site.url() for site in sites), depth=0), 12) < 450
    assert all(site.count("/") == 1 for site in sites)


@pytest.mark.slow
def test_pages_that_waited_for_memory_lose_no_link(product, new_site):
    sites, folder = [new_site() for _ in range(5)], "x" * 7000
    for site in sites:
        links = "".join(f"<a href={n}>page {n}</a>" for n in range(2200))
        site["/"] = Reply(f"<base href=/{folder}/>{links}<script>{'x();' * 1000} fetch('/api')</script>")
    product.crawl(*(site.url() for site in sites), exclude=folder[:9])
    assert product.rows("status")[0]["skipped"] == {"exclude": 5 * 2200}
    assert [site.count("/api") for site in sites] == [1] * 5


@pytest.mark.slow
def test_an_idle_connection_does_not_keep_its_last_page(product, new_site):
    sites = [new_site() for _ in range(40)]
    for number, site in enumerate(sites):
        site["/"] = page(body=f"<!--{'x' * 10_000_000}-->", pause=number / 10)
    assert peak_megabytes(product.start(*(site.url() for site in sites), depth=0), 120) < 400
    assert len(product.documents()) == len(sites)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "reason"), [("", "http"), ("<script>window._cf_chl_opt={}</script>", "held")])
def test_requests_that_wait_for_another_try_do_not_keep_their_error_pages(product, new_site, start, reason):
    sites, error = [new_site() for _ in range(120)], Reply(start + "x" * 1_000_000, status=500)
    seeds = [site.url(f"/{n}") for site in sites for n in range(4)]
    for site in sites:
        site["/robots.txt"], site.fallback = text(""), error
    assert peak_megabytes(product.start(*seeds, depth=0, concurrency=32, delay=0.5), 120) < 300
    assert product.rows("status")[0]["counts"]["retry"] == len(seeds)
    assert {row["reason"] for row in product.urls().values()} == {reason}


@pytest.mark.parametrize(("body", "is_check"), [(b"Sorry", False), (b"<script>window._cf_chl_opt={}</script>", True)])
def test_a_waiting_request_still_knows_whether_it_got_a_bot_check(body, is_check):
    state = RequestState(Purpose.PAGE, last_result=Response("http://a/", status=503, body=body + bytes(9999)))
    state.shorten_last_result()
    assert len(state.last_result.body) < 100
    assert declares_challenge(capture_of(state.last_result)) is is_check


def broken(kind):
    if kind == "endless":
        return lambda hit: Reply(repeat(b"<p>more" * 99_999))
    if kind == "cut short":
        return Reply(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 30000000\r\n\r\n" + bytes(20_000_000))
    if kind == "bomb":
        return Reply(gzip.compress(bytes(40_000_000), 1), headers={"Content-Encoding": "gzip"})
    return Reply(b"%PDF-1.4" + bytes(20_000_000), type="application/pdf")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "reason"),
    [("endless", "too_large"), ("cut short", "connection"), ("bomb", "too_large"), ("no PDF", "unreadable")],
)
def test_a_response_that_failed_leaves_no_body_behind(product, site, kind, reason):
    site["/robots.txt"], site.fallback = text(""), broken(kind)
    seeds = [site.url(f"/{n}") for n in range(9 if kind == "cut short" else 25)]  # the first get three tries each
    assert peak_megabytes(product.start(*seeds, depth=0), 120) < 400
    assert [row["reason"] for row in product.urls().values()] == [reason] * len(seeds)


SEARCHING_SPIDER = """
import scrapy

class Spider(scrapy.Spider):
    name, start_urls = "titles", {urls}

    def parse(self, response):
        yield {{"title": response.css("title::text").get()}}
"""


def start_searching(product, urls, items):
    (spider := items.with_name("spider.py")).write_text(SEARCHING_SPIDER.format(urls=urls))
    return product.spawn([BIN / "scrapy", "runspider", spider, "-a", "delay=0", "-O", items])


@pytest.mark.slow
def test_a_response_that_a_callback_has_searched_is_freed(product, site, tmp_path):
    site.fallback = Reply(f"<title>Big</title><!--{'x' * 3_000_000}-->")
    job = start_searching(product, [site.url(f"/{n}") for n in range(120)], tmp_path / "items.jsonl")
    assert peak_megabytes(job, 120) < 500
    assert (tmp_path / "items.jsonl").read_text().count('"Big"') == 120


@pytest.mark.slow
def test_a_response_that_waits_to_be_parsed_does_not_keep_the_tree_of_its_callback(product, new_site, tmp_path):
    sites, items = [new_site() for _ in range(80)], tmp_path / "items.jsonl"
    for site in sites:
        site["/"] = Reply("<title>Big</title>" + "<p class=a>b</p>" * 25_000)
    job = start_searching(product, [site.url() for site in sites], items)
    assert peak_megabytes(job, 120) < 400
    assert items.read_text().count('"Big"') == len(sites)


def test_a_queue_of_long_urls_is_shorter():
    queue = HostQueue()
    queue.refill([UrlRow("a 1", "http://a/1")], drained=False)
    usual = queue.row_weight
    queue.refill([UrlRow("a 2", f"http://a/{'x' * 3500}", referrer=f"http://a/{'y' * 3500}")], drained=False)
    assert (usual, queue.row_weight) == (1, 8)


def test_one_host_waits_for_its_own_results_and_three_stop_all():
    budget = ResultBudget(lambda: False)
    budget.add("first", "a", 500 * MIB)
    assert (budget.may_start("second", "a"), budget.may_start("first", "a")) == (False, True)
    budget.add("third", "b", 500 * MIB)
    assert budget.may_start("other", "z")
    budget.add("fourth", "c", 500 * MIB)
    assert not budget.may_start("other", "z")
    budget.release("third")
    assert budget.may_start("other", "z")


def test_nothing_is_parsed_while_the_store_is_behind():
    assert not ResultBudget(lambda: True).may_start("page", "a")


@pytest.mark.parametrize("seed", range(20))
def test_pages_that_are_parsed_in_two_steps_never_wait_for_each_other(seed):
    chance, budget = random.Random(seed), ResultBudget(lambda: False)
    steps = {(number, chance.choice("abcdef")): 2 for number in range(60)}
    while steps:
        ready = [owner for owner in steps if budget.may_start(owner, owner[1])]
        assert ready
        owner = chance.choice(ready)
        budget.add(owner, owner[1], chance.choice([0, 1, 10, 60]) * MIB)
        steps[owner] -= 1
        if not steps[owner]:
            del steps[owner]
            budget.release(owner)


FREED_BLOCKS = """
import psutil
from crawlproject.memory import keep_large_blocks_off_the_heap

keep_large_blocks_off_the_heap()
size, before = 5_000_000, psutil.Process().memory_info().rss
len(b"x" * 4 * size)
pairs = [(b"x" * size, b"x" * 100_000) for _ in range(20)]
pairs = [small for _, small in pairs]
print(psutil.Process().memory_info().rss - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is a setting of glibc's")
def test_large_bodies_that_are_freed_between_small_ones_go_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", FREED_BLOCKS])) < 20 * MIB
