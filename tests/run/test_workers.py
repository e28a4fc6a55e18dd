"""Several processes on one crawl, and what happens when one of them, or the store, dies."""

import signal
from collections import Counter

import psutil
import pytest
from product import eventually

from fixtures.witness import page


def trees(sites, size):
    return [site.tree(size) for site in sites].pop()


def all_urls(sites, targets):
    return {site.url(target) for site in sites for target in targets}


def test_workers_fetch_each_page_once_and_keep_each_hosts_delay(product, new_site):
    sites = [new_site() for _ in range(8)]
    targets = trees(sites, 25)
    product.crawl(*(site.url() for site in sites), workers=3, delay=0.2)
    assert set(product.documents()) == all_urls(sites, targets)
    for site in sites:
        assert set(Counter(hit.target for hit in site.hits).values()) == {1}
        assert min(site.gaps()) >= 0.19


def test_the_same_command_twice_shares_the_crawl(product, site):
    targets = site.tree(30)
    jobs = [product.start(site.url(), delay=0.15) for _ in range(2)]
    assert [job.wait().code for job in jobs] == [0, 0]
    assert sorted(site.pages()) == sorted(targets)
    assert min(site.gaps()) >= 0.14


@pytest.mark.slow
def test_the_survivor_finishes_a_dead_workers_hosts(product, new_site):
    sites = [new_site() for _ in range(6)]
    targets = trees(sites, 60)
    seeds = [site.url() for site in sites]
    doomed = product.start(*seeds, delay=0.2)
    sites[0].wait_for(3)
    survivor = product.start(*seeds, delay=0.2)
    sites[0].wait_for(30)
    doomed.kill()
    assert survivor.wait(120).code == 0
    assert set(product.documents()) == all_urls(sites, targets)
    assert min(min(site.gaps()) for site in sites) >= 0.19


@pytest.mark.slow
def test_a_frozen_worker_that_wakes_does_not_crawl_a_host_it_has_lost(product, site):
    targets = site.tree(120)
    sleeper = product.start(site.url(), delay=0.2)
    site.wait_for(10)
    sleeper.signal(signal.SIGSTOP, group=True)
    heir = product.start(site.url(), delay=0.2)
    site.wait_for(30, seconds=90)
    sleeper.signal(signal.SIGCONT, group=True)
    assert [job.wait(120).code for job in (heir, sleeper)] == [0, 0]
    assert set(product.documents()) == all_urls([site], targets)
    assert sum(gap < 0.19 for gap in site.gaps()) <= 2, "one request may have been under way"


def test_hosts_are_shared_fairly(product, new_site):
    sites = [new_site() for _ in range(6)]
    targets = trees(sites, 40)
    seeds = [site.url() for site in sites]
    first = product.start(*seeds, delay=0.2, contact="first@example.org")
    sites[0].wait_for(2)
    second = product.start(*seeds, delay=0.2, contact="second@example.org")
    eventually(lambda: sum("second" in site.hits[-1].headers["User-Agent"] for site in sites) == 3)
    assert [job.wait().code for job in (first, second)] == [0, 0]
    for site in sites:
        assert sorted(site.pages()) == sorted(targets)
        assert min(site.gaps()) >= 0.19


def test_workers_share_max_pages_and_one_summary(product, new_site):
    sites = [new_site() for _ in range(4)]
    for site in sites:
        site.tree(60)
    result = product.crawl(*(site.url() for site in sites), workers=2, delay=0.2, max_pages=90)
    assert sum(len(site.pages()) for site in sites) == 90
    assert result.err.count("90 URLs requested") == result.err.count("Data:") == 1


def test_workers_keep_to_the_same_rounds(product, new_site):
    sites = [new_site() for _ in range(4)]
    for site in sites:
        site.tree(60)
    product.crawl(*(site.url() for site in sites), workers=2, delay=0.3, rounds=3)
    assert [row["fetched"] for row in product.rows("segments")] == [4, 12, 36]
    assert [len(site.pages()) for site in sites] == [13] * 4


@pytest.mark.parametrize(("stop", "group"), [(signal.SIGINT, True), (signal.SIGTERM, False), (signal.SIGKILL, False)])
def test_stopping_the_command_stops_all_its_workers(product, new_site, stop, group):
    sites = [new_site() for _ in range(4)]
    targets = trees(sites, 70)
    job = product.start(*(site.url() for site in sites), workers=2, delay=0.2)
    sites[0].wait_for(20)
    helpers = [child for child in psutil.Process(job.pid).children() if "site" in child.cmdline()]
    job.signal(stop, group)
    assert "Traceback" not in job.wait().err
    eventually(lambda: not any(helper.is_running() and helper.status() != "zombie" for helper in helpers))
    assert len(helpers) == 1
    assert sites[0].missed(targets)
    product.crawl()
    assert set(product.documents()) == all_urls(sites, targets)
    assert stop == signal.SIGKILL or all(len(site.pages()) == len(targets) for site in sites)


def test_a_running_crawl_takes_up_injected_seeds(product, site, foreign):
    site.tree(30)
    site["/p/1"] = page(foreign.url("/linked"))
    foreign.leaves("/", "/linked")
    job = product.start(site.url(), delay=0.3)
    site.wait_for(8)
    product.command("inject", foreign.url())
    assert job.wait().code == 0
    assert sorted(foreign.pages()) == ["/", "/linked"]
