"""The frontier's parts, each by itself."""

import asyncio
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.config.plugins import Plugins
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.budgets import PageBudget
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.fetch.errors import Postponed, TransientError
from crawlproject.fetch.state import Purpose, RequestState, Stage
from crawlproject.frontier.frontier import Frontier
from crawlproject.frontier.hosts.gate import Gate
from crawlproject.frontier.hosts.health import HostHealthTracker
from crawlproject.frontier.hosts.queue import HostQueue
from crawlproject.model import HostHealth, HostRecord, RobotsFile, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.store.crawls import RunRecord


def rows(host, count):
    return [UrlRow(key_of(url), url) for url in (f"http://{host}/{number}" for number in range(count))]


@pytest.fixture
def new_frontier(crawl):
    with Writer(crawl) as writer:

        def build(hosts, **options):
            config = CrawlConfig(Options(delay=0, sitemaps=False, **options), Plugins())
            context = RunContext(config, writer, RunRecord("run", 0.0, "stream", None))
            frontier = Frontier(context, RunStatus(lambda: False, lambda: True), None, lambda: None)
            for name, count in hosts.items():
                host = frontier.hosts.adopt(HostRecord(name, robots=[RobotsFile(f"http://{name}", context.now(), 404)]))
                host.queue.refill(rows(name, count), drained=True)
                frontier.hosts.mark_ready(host)
            return frontier

        yield build


def next_request(frontier):
    return frontier.selector.next_request(lambda state: state.request(state.row.url))


def test_a_budget_spends_only_what_was_granted_and_gives_back_the_rest():
    budget = PageBudget(10)
    assert not budget.allows_page
    budget.receive(budget.order(3), granted=2)
    for _ in range(2):
        assert budget.allows_page
        budget.spend()
    assert budget.is_exhausted
    budget.refund()
    assert (budget.is_exhausted, budget.order(0), budget.allows_page) == (False, -1, False)


def test_a_row_is_kept_out_of_refills_until_its_outcome_is_stored():
    queue, (first, second) = HostQueue(), rows("a.test", 2)
    queue.refill([first, second], drained=True)
    assert queue.take() is first
    assert queue.keys_in_hand(written=set()) == [first.key, second.key]
    assert queue.keys_in_hand(written={first.key}) == [second.key]
    queue.note_stored(queue.take().key)
    assert (queue.is_dry, queue.is_done) == (True, False)
    queue.note_stored(first.key)
    assert queue.is_done


def test_a_pause_that_the_host_asked_for_reaches_its_next_owner():
    def owner(now, gate, health):
        context = SimpleNamespace(now=lambda: now, options=Options())
        return HostHealthTracker(context, gate, health, is_one_of_many=lambda: False)

    tracker = owner(1000.0, Gate(0, 1, lambda: None), HostHealth())
    tracker.observe(RequestState(Purpose.PAGE), Response("http://a.test/", status=429, headers={"Retry-After": "600"}))
    tracker.back_off("a shorter pause of our own")
    health, ready = tracker.snapshot()
    assert (round(ready), health.backing_off) == (1600, False)
    owner(1100.0, gate := Gate(0, 1, lambda: None), health)
    assert gate.why_closed() == "Retry-After of 10 min"


def test_hosts_take_turns_within_their_own_and_the_overall_concurrency(new_frontier):
    frontier = new_frontier({"a.test": 9, "b.test": 1, "c.test": 9}, host_concurrency=2, concurrency=4)
    urls = [request.url for request in iter(lambda: next_request(frontier), None)]
    assert urls == ["http://a.test/0", "http://b.test/0", "http://c.test/0", "http://a.test/1"]


def test_a_request_cannot_be_finished_twice(new_frontier):
    frontier = new_frontier({"a.test": 1})
    state = frontier.tracker.downloaded(next_request(frontier))
    frontier.tracker.finish(state, IgnoreRequest())
    with pytest.raises(RuntimeError, match="FINISHED to FINISHED"):
        frontier.tracker.finish(state, IgnoreRequest())
    assert len(frontier.buffer.take().outcomes) == 1


@pytest.mark.parametrize("seed", range(20))
def test_each_row_gets_one_outcome_in_any_order_of_events(new_frontier, seed):
    chance, sizes = random.Random(seed), {"a.test": 12, "b.test": 5}
    frontier = new_frontier(sizes, host_concurrency=chance.choice([1, 3]), concurrency=chance.choice([2, 50]))
    tracker, downloading, scraping = frontier.tracker, [], []

    async def download(request):
        if chance.random() < 0.7:
            await frontier.politeness.enter(request.meta["crawlproject"], request.url)
        if chance.random() < 0.3:
            request.meta.clear()
        state = tracker.downloaded(request)
        if (way := chance.randrange(5)) == 0:
            tracker.retry(state, request.copy())
        elif way == 1:
            tracker.finish(state, chance.choice([Postponed(), IgnoreRequest(), TransientError("timeout", "")]))
        else:
            tracker.scrape(state)
            scraping.append(state)

    async def play():
        while (request := next_request(frontier)) or downloading or scraping:
            downloading.extend(filter(None, [request]))
            if downloading and chance.random() < 0.5:
                await download(downloading.pop(chance.randrange(len(downloading))))
            if scraping and chance.random() < 0.5:
                state = scraping.pop(chance.randrange(len(scraping)))
                tracker.finish(state, Response(state.row.url))
                assert state.stage is Stage.FINISHED

    asyncio.run(play())
    expected = Counter(row.url for name, count in sizes.items() for row in rows(name, count))
    assert Counter(outcome.row.url for outcome in frontier.buffer.take().outcomes) == expected
    assert (tracker.active, frontier.politeness.in_flight) == (0, 0)
    assert all(host.is_quiet for host in frontier.hosts)
