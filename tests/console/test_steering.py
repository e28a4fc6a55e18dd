"""`pause`, `resume`, `stop` and `set`, judged by what the server saw."""

import time

import pytest
from product import BIN, eventually

from crawlproject.store.steering import read_steering, update_steering
from fixtures.witness import Reply, page

pytestmark = pytest.mark.slow


def stays_quiet(*sites):
    before = [len(site.hits) for site in sites]
    time.sleep(1.2)
    return [len(site.hits) for site in sites] == before


def two_kinds(site, size):
    site["/"] = page(*site.leaves(*(f"/{kind}/{n}" for n in range(size) for kind in ("keep", "drop"))))


def test_pause_resume_and_stop_reach_every_worker_and_one_that_joins(product, site, foreign):
    site.tree(500), foreign.tree(500)
    first = product.start(site.url(), foreign.url(), delay=0.05)
    site.wait_for(5)
    product.command("pause")
    second = product.start(delay=0.05)
    eventually(lambda: "The run is paused" in second.err)
    assert stays_quiet(site, foreign)
    assert "Resumed 2 workers" in product.run("resume", "--crawl", product.name).err
    site.wait_for(len(site.hits) + 3), foreign.wait_for(len(foreign.hits) + 3)
    product.command("pause")
    product.command("stop")
    assert not product.rows("status")[0]["running"]
    assert (first.wait(20).code, second.wait(20).code) == (0, 0)
    fetched = len(site.pages()) + len(foreign.pages())
    assert len(product.documents()) == fetched < 1000
    product.run("pause", "--crawl", product.name).refused(1, "No run")
    product.crawl(max_pages=3)  # neither the pause nor the stop outlasts its run
    assert len(site.pages()) + len(foreign.pages()) == fetched + 3


def test_a_delay_for_one_host_holds_at_once_and_can_be_shortened_again(product, site, foreign):
    site.tree(900), foreign.tree(900)
    product.start(site.url(), foreign.url(), delay=0.05)
    site.wait_for(5)
    product.command("set", "--delay", "1h", "--host", site.url())
    others = len(foreign.hits)
    assert stays_quiet(site)
    assert len(foreign.hits) > others
    product.command("set", "--delay", "0.3", "--host", "127.0.0.1")
    site.hits.clear()
    site.wait_for(4, 20)
    assert min(site.gaps()) >= 0.29


def test_a_new_rule_withdraws_documents_and_is_kept_until_a_run_gives_its_own(product, site):
    two_kinds(site, 60)
    job = product.start(site.url(), delay=0.2)
    eventually(lambda: any("/drop/" in target for target in site.pages()))
    product.command("set", "--exclude", "/drop/")
    site.hits.clear()
    assert {row["reason"] for url, row in product.urls().items() if "/drop/" in url} == {"exclude"}
    product.command("set", "--delay", "0")
    assert job.wait().code == 0
    assert len(product.documents()) == 61
    again = product.crawl(site.url(), refresh=True)
    assert "Kept from `crawlproject set`: exclude = /drop/." in again.err
    assert "rules differ" not in again.err
    assert [target for target in site.pages() if "/drop/" in target] == []
    product.crawl(site.url(), exclude="")
    assert len(product.documents()) == 121


def test_a_lifted_rule_lets_urls_into_the_same_run(product, site):
    two_kinds(site, 30)
    job = product.start(site.url(), delay=0.5, exclude="/drop/", max_per_host=20)
    site.wait_for(4)
    product.command("set", "--exclude", "", "--max-per-host", "none", "--delay", "0")
    assert job.wait().code == 0
    assert len(site.pages()) == len(set(site.pages())) == 61


def test_the_run_applies_a_rule_when_set_lacks_its_url_filter(product, site, tmp_path):
    two_kinds(site, 30)
    (rules := tmp_path / "regex-urlfilter.txt").write_text("-/keep/1$\n+.\n")
    job = product.start(site.url(), delay=0.5, exclude="/drop/", urlfilter=rules)
    site.wait_for(4)
    rules.unlink()
    assert "the run will apply" in product.run("set", "--exclude", "", "--delay", "0", "--crawl", product.name).err
    assert job.wait().code == 0
    assert site.missed(site.routes) == ["/keep/1"]


def test_more_requests_in_flight_than_the_run_began_with(product, site):
    waiting = []

    def held(hit):
        waiting.append(hit)
        eventually(lambda: len(waiting) >= 20)
        return Reply("ok")

    site["/"] = page(*(f"/{n}" for n in range(40)))
    site.routes.update({f"/{n}": held for n in range(40)})
    job = product.start(site.url(), concurrency=2, retries=0, follow="all")  # no wait for samples of views
    eventually(lambda: waiting)
    product.command("set", "--host-concurrency", "20", "--concurrency", "20")
    assert job.wait(25).code == 0
    assert product.rows("status")[0]["counts"]["retry"] == 0


def test_a_joining_run_says_what_it_cannot_apply(product, site):
    site.tree(900)
    product.start(site.url(), delay=0.1)
    site.wait_for(3)
    product.start(delay=0.1, exclude="/a b").wait().refused(2, f"crawlproject set --crawl {product.name} --exclude /a")
    joiner = product.start(delay=5)
    eventually(lambda: f"crawlproject set --crawl {product.name} --delay 5" in joiner.err)
    product.command("set", "--exclude", "/p/7")
    late = product.start(site.url(), delay=0.1)
    eventually(lambda: "exclude = not set is not applied, since `set` has made it /p/7" in late.err)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Say what to set"),
        (["--depth", "2"], "cannot be set for a running crawl"),
        (["--exclude", "("], "regular expressions"),
        (["--exclude", "/a", "--host", "example.com"], "Leave out --host"),
        (["--delay", "1", "--host", "example.com"], 'no host "example.com"'),
    ],
)
def test_a_wrong_set_changes_nothing(product, crawl, flags, cause):
    product.run("set", "--crawl", crawl.name, *flags).refused(2, cause)
    assert read_steering(crawl).version == 0


def test_of_two_commands_at_once_neither_is_lost(crawl):
    def interrupted(steering):
        if not steering.options:
            update_steering(crawl, lambda other: type(other)(options={"delay": 2}))
        return type(steering)(options={**steering.options, "concurrency": 3})

    update_steering(crawl, interrupted)
    assert read_steering(crawl).options == {"delay": 2, "concurrency": 3}


def test_a_users_spider_is_steered_alike_and_resumes_its_pass(product, site, tmp_path):
    targets = site.tree(60)
    (spider := tmp_path / "own.py").write_text(f"""
import scrapy

class Own(scrapy.Spider):
    name = "{product.name}"
    start_urls = ["{site.url()}"]

    def parse(self, response):
        yield {{"url": response.url}}
        yield from response.follow_all(css="a")
""")
    command = [BIN / "crawlproject", "runspider", spider, "-O", feed := tmp_path / "items.jsonl"]
    job = product.spawn([*command, "--delay", "0.5"])
    site.wait_for(3)
    product.command("pause")
    assert stays_quiet(site)
    product.command("set", "--delay", "0")
    product.command("stop")
    assert (job.wait(20).code, len(site.pages()) < 60) == (0, True)
    assert product.spawn(command).wait().code == 0
    assert sorted(site.pages()) == sorted(targets)
    assert len(feed.read_text().splitlines()) == 60


def test_a_response_that_arrives_after_its_exclusion_makes_no_document(product, site):
    is_set = []
    site["/"] = page("/late")
    site["/late"] = lambda hit: eventually(lambda: is_set) and page()(hit)
    job = product.start(site.url(), timeout=90)
    eventually(lambda: site.count("/late"))
    product.command("set", "--exclude", "/late")
    is_set.append(True)
    assert job.wait().code == 0
    assert (list(product.documents()), product.urls()[site.url("/late")]["reason"]) == ([site.url()], "exclude")


def test_a_hosts_delay_that_is_taken_back_is_not_kept(product, site):
    site.tree(3)
    product.crawl(site.url(), max_pages=1)
    for delay in ("1h", "none"):
        product.command("set", "--delay", delay, "--host", "127.0.0.1")
    assert "Kept from" not in product.crawl(max_pages="none").err
    assert len(site.pages()) == 3
