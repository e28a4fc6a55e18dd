"""The `learned` and `fixed` schedules."""

import pytest

from crawlproject.crawldb.migrate import open_crawl
from crawlproject.model import UrlRow
from crawlproject.policy.schedule import DAY, LONGEST, RATES, Timing, next_wait
from fixtures.witness import in_turn, page, prose

LEARNED = Timing()


def wait_after(visits, host=(), timing=LEARNED, **fields):
    row, wait = UrlRow("a.test 1", "http://a.test/", **fields), timing.interval
    for changed in visits:
        wait = next_wait(row, wait, changed, timing, host)
    return wait


def test_the_more_often_a_page_changes_the_sooner_it_is_due():
    waits = [wait_after([number % period == 0 for number in range(1, 25)]) for period in (2, 6, 99)]
    assert waits == sorted(set(waits))
    assert waits[-1] <= LONGEST


def test_a_page_that_has_never_changed_comes_back_quickly_once_it_does():
    assert wait_after([False] * 8 + [True] * 4) < wait_after([False] * 8) / 2


def test_a_page_learns_from_its_hosts_other_pages():
    still, lively = ([25_500 * (index == chosen) for index in range(len(RATES))] for chosen in (14, 4))
    assert wait_after([False], still) > 5 * wait_after([False], lively)


@pytest.mark.parametrize(("fields", "wait"), [({}, DAY), ({"own_interval": 60}, 60)])
def test_a_fixed_schedule_keeps_the_interval(fields, wait):
    assert wait_after([True, False, False], timing=Timing(schedule="fixed"), **fields) == wait


def test_a_crawl_keeps_what_it_has_learned_with_the_host(product, site, store):
    site["/"] = page(*site.leaves("/still"), "/busy")
    site["/busy"] = in_turn(*(page(body=prose(str(number))) for number in range(3)))
    for _ in range(3):
        product.crawl(site.url(), refresh="true")
    rows = product.urls()
    assert rows[site.url("/busy")]["interval"] < rows[site.url("/still")]["interval"]
    [rates] = open_crawl(store, product.name).hosts.change_rates({"127.0.0.1"}).values()
    assert sum(rates) / 255 == pytest.approx(3, abs=0.1)
