"""What pages are parsed into stays within its budget, however many hosts send them at once."""

import random
import time
from contextlib import suppress

import psutil
import pytest

from crawlproject.fetch.results import ResultBudget
from crawlproject.limits import MIB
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
def test_requests_that_wait_for_another_try_do_not_keep_their_error_pages(product, new_site):
    sites, error = [new_site() for _ in range(120)], Reply("x" * 1_000_000, status=500)
    seeds = [site.url(f"/{n}") for site in sites for n in range(4)]
    for site in sites:
        site["/robots.txt"], site.fallback = text(""), error
    assert peak_megabytes(product.start(*seeds, depth=0, concurrency=32, delay=0.5), 120) < 300
    assert product.rows("status")[0]["counts"]["retry"] == len(seeds)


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
