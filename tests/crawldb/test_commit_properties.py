"""The crawl database on random webs, whatever the order of arrival, the batches and the failures."""

import gc
import random
from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pytest

from crawlproject.config.plugins import Plugins
from crawlproject.config.table import Options
from crawlproject.crawldb import dedup, linkdb
from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.refilter import refilter
from crawlproject.crawldb.updatedb import Updater
from crawlproject.model import Capture, Link, Outcome, Seed, Status, Via
from crawlproject.policy.urls import key_of
from crawlproject.store.urls import Urls
from fixtures.witness import prose


class PowerCut(Exception):
    pass


@dataclass(frozen=True)
class Node:
    links: tuple = ()
    topic: int = 0
    footnote: bool = False  # much the same as the others of its topic, but not the same
    canonical: str | None = None
    status: Status = Status.FETCHED

    def html(self):
        head = f'<link rel="canonical" href="{self.canonical}">' if self.canonical else ""
        menu = "".join(f'<a href="{link}">to {link}</a>' for link in self.links)
        return f"{head}<nav>{menu}</nav><p>{prose(str(self.topic), 80)}</p>{'For print' * self.footnote}"


def random_web(chance, size):
    urls = [f"https://{chance.choice('ab')}.example/{chance.choice(['x', 'yy', 'zzz'])}{n}" for n in range(size)]
    topics = {url: chance.randrange(size // 4) for url in urls}
    web = {}
    for n, url in enumerate(urls):
        kin = [other for other in urls if topics[other] == topics[url] or chance.random() < 0.03]
        links = {*urls[n + 1 : n + 3], *chance.sample(urls, chance.choice([0, 0, 1, 2]))} - {url}
        canonical = chance.choice(kin) if chance.random() < 0.4 else None
        web[url] = Node(tuple(sorted(links)), topics[url], chance.random() < 0.3, canonical)
        if n > 3 and (fate := chance.random()) < 0.15:
            moved = Node((urls[(n + 1) % size],), status=Status.REDIRECTED)
            web[url] = Node(status=Status.GONE) if fate < 0.05 else moved
    return web


def edited(chance, web):
    """Links stay, since a depth never grows."""
    pages = [node for node in web.values() if node.status is Status.FETCHED]
    for url, node in web.items():
        if node.status is Status.FETCHED and (fate := chance.random()) < 0.4:
            other = replace(chance.choice(pages), links=node.links)
            yield url, replace(node, status=Status.GONE) if fate < 0.15 else other
        else:
            yield url, replace(node, status=Status.FETCHED) if node.status is Status.GONE and node.links else node


def shortest_depths(web, seeds, limit):
    depths, queue = dict.fromkeys(seeds, 0), deque(seeds)
    while queue:
        node = web[url := queue.popleft()]
        depth = depths[url] + (node.status is not Status.REDIRECTED)
        for link in node.links if limit is None or depths[url] <= limit else ():
            if depth < depths.get(link, len(web) + 1):
                depths[link] = depth
                queue.append(link)
    return depths


def expected_originals(web, urls):
    """By the words of the manual, and with none of the product's code."""
    pages = {url: web[url] for url in urls if web[url].status is Status.FETCHED}
    named = {url: node.canonical if node.canonical != url else None for url, node in pages.items()}
    contents, groups = {}, defaultdict(list)
    for url, node in pages.items():
        target = pages.get(named[url])
        if target and named[named[url]] is None and target.topic == node.topic:
            contents[url] = (target.topic, target.footnote)
        else:
            contents[url] = (node.topic, node.footnote)
            groups[contents[url]].append(url)
    return {url: min(groups[content], key=lambda url: (len(url), url)) for url, content in contents.items()}


class Worker:
    """Fetches from the web in memory, and commits to the real store, whose writes it cuts short now and then."""

    def __init__(self, crawl, chance, monkeypatch, cuts, **options):
        self.crawl, self.chance, self.cuts = crawl, chance, 0
        self.config = CrawlConfig(Options(trap_exempt=(".",), **options), Plugins())
        self.writer = Writer(crawl)
        self.updater = Updater(self.writer, self.config)
        self._risk, self._committing = cuts, False
        monkeypatch.setattr(crawl.urls, "write", partial(self._write, Urls.write))

    def _write(self, write, changes):
        if self._committing and self.chance.random() < self._risk:
            if landed := [change for change in changes if self.chance.random() < 0.5]:
                write(self.crawl.urls, landed)
            self.cuts += 1
            raise PowerCut
        return write(self.crawl.urls, changes)

    def seed(self, urls):
        list(inject(self.writer, self.config, map(Seed, urls)))

    def outcome(self, row, node):
        outcome = Outcome(row, self.crawl.store.now(), node.status)
        if node.status is Status.REDIRECTED:
            outcome.capture, outcome.redirect_to = Capture(301, [], b""), node.links[0]
            outcome.links = [Link(node.links[0], via=Via.REDIRECT)]
        elif node.status is Status.FETCHED:
            outcome.capture = Capture(200, [("Content-Type", "text/html")], node.html().encode())
            outcome.page = self.config.parser.parse(row, outcome.capture)
            outcome.links = [Link(url, f"to {url}") for url in node.links]
        return outcome

    def run(self, web, unchanged=(), refresh=False):
        """The URLs in `unchanged` answer 304."""
        began = self.crawl.store.now()
        while True:
            rows = [row for row in self.crawl.urls.scan() if row.status is not Status.SKIPPED]
            due = [row for row in rows if row.status is Status.UNFETCHED or (refresh and row.fetched_at < began)]
            if not due:
                return self.updater.finish()
            due.sort(key=lambda row: -row.depth + 3 * self.chance.random())  # deep first, so that depths must be mended
            self.commit([
                Outcome(row, self.crawl.store.now(), Status.NOTMODIFIED) if row.url in unchanged and row.digest
                else self.outcome(row, web[row.url])
                for row in due[: self.chance.choice([1, 2, 5, 12])]
            ])  # fmt: skip

    def commit(self, outcomes):
        self._committing = True
        while True:
            with suppress(PowerCut):
                self.updater.commit(outcomes, [], None, 0.0)
                if self.chance.random() < 0.85:  # or else its answer was lost, and it is made again
                    break
                continue
            if self.chance.random() < 0.5:  # the process died, and its outcomes with it
                self.updater = Updater(self.writer, self.config)
                break
        self._committing = False


def check_counts(crawl):
    rows = list(crawl.urls.scan())
    assert crawl.entry().counts == Counter(row.state for row in rows)
    for host in crawl.hosts.scan():
        assert host.counts == Counter(row.state for row in rows if row.host == host.name)


def check_documents(crawl, web):
    rows = [row for row in crawl.urls.scan() if row.status is not Status.SKIPPED]
    originals = expected_originals(web, [row.url for row in rows])
    documents = {row.url: row.digest for row in rows if row.document}
    assert documents.keys() == set(originals.values())
    assert len(set(documents.values())) == len(documents)
    for row in rows:
        if row.digest and not row.document:  # one that is a copy on both counts may name either original
            assert row.duplicate_of == originals[row.url] or documents.get(row.duplicate_of) == row.digest
    assert all((row.status is Status.DUPLICATE) == bool(row.duplicate_of) for row in rows)
    for url in set(originals.values()):
        assert prose(str(web[url].topic), 80) in crawl.pages.get(key_of(url)).text


@pytest.mark.parametrize("seed", [*range(6), 30, 33, 127])
def test_any_order_and_any_failure_end_in_the_same_database(crawl, monkeypatch, seed):
    chance = random.Random(seed)
    web, limit = random_web(chance, 36), [None, 4][seed % 2]
    seeds = [next(url for url in web if f"//{host}." in url) for host in "ab"]
    worker = Worker(crawl, chance, monkeypatch, cuts=0.2, depth=limit)
    with worker.writer:
        for _ in range(2):
            worker.seed(seeds)
            worker.run(web)
            worker.writer.commit(lambda unit: None)  # any commit mends the counts that a failed one left
            assert {row.url: row.depth for row in crawl.urls.scan()} == shortest_depths(web, seeds, limit)
            check_documents(crawl, web)
            check_counts(crawl)
            seeds.append(chance.choice(list(web)))
        for _ in range(2):
            before, web = web, dict(edited(chance, web))
            worker.run(web, unchanged={url for url in web if web[url] == before[url]}, refresh=True)
            check_documents(crawl, web)
        worker.writer.commit(lambda unit: None)
        check_counts(crawl)
    assert worker.cuts > 0


@pytest.mark.parametrize("seed", range(3))
def test_rules_that_narrow_and_widen_again_change_nothing(crawl, monkeypatch, seed):
    chance = random.Random(seed)
    web = random_web(chance, 36)
    worker = Worker(crawl, chance, monkeypatch, cuts=0)
    with worker.writer:
        worker.seed([next(url for url in web if f"//{host}." in url) for host in "ab"])
        worker.run(web)
        before = {row.url: (row.status, row.document, row.due) for row in crawl.urls.scan()}
        for options in ({"exclude": ("/x",)}, {"depth": 2}, {"include": ("a.example",)}, {}):
            refilter(worker.writer, CrawlConfig(Options(**options), Plugins()), only_skipped=False)
            assert bool(options) == any(row.status is Status.SKIPPED for row in crawl.urls.scan())
            check_documents(crawl, web)
            check_counts(crawl)
    assert {row.url: (row.status, row.document, row.due) for row in crawl.urls.scan()} == before


@pytest.mark.parametrize("seed", range(3))
def test_each_link_is_credited_once_however_often_it_is_committed(crawl, monkeypatch, seed):
    chance = random.Random(seed)
    web = random_web(chance, 24)
    web = {url: replace(node, status=Status.FETCHED) for url, node in web.items()}
    worker = Worker(crawl, chance, monkeypatch, cuts=0)
    with worker.writer:
        worker.seed([next(url for url in web if f"//{host}." in url) for host in "ab"])
        worker.run(web)
        scores = {row.url: row.score for row in crawl.urls.scan()}
        worker.run(web, refresh=True)
    rows = list(crawl.urls.scan())
    assert {row.url: row.score for row in rows} == scores
    for row in rows:
        sources = sorted(url for url in scores if row.url in web[url].links)
        assert sorted(row.inlinks or ()) == [[source, f"to {row.url}"] for source in sources]


def test_more_copies_than_one_commit_takes_all_follow_their_new_original(crawl, monkeypatch):
    monkeypatch.setattr(dedup, "_COPIES_AT_ONCE", 4)
    web = {f"https://a.example/{n}": Node() for n in range(30)}
    worker = Worker(crawl, random.Random(0), monkeypatch, cuts=0)
    with worker.writer:
        worker.seed(web)
        worker.run(web)
        check_documents(crawl, web)
        web[first := "https://a.example/0"] = Node(status=Status.GONE)
        worker.commit([worker.outcome(crawl.urls.get(key_of(first)), web[first])])
    check_documents(crawl, web)


def test_a_full_memory_still_gives_each_url_its_first_inlinks(crawl, monkeypatch):
    monkeypatch.setattr(linkdb, "_MOST_CREDITS", 5)
    monkeypatch.setattr(linkdb, "_SEEN_URLS", 10)
    monkeypatch.setattr(linkdb, "_WRITES_AT_ONCE", 1)
    chance, urls = random.Random(0), [f"https://a.example/{n}" for n in range(40)]
    web = {url: Node(tuple(set(chance.sample(urls, 8)) - {url}), n) for n, url in enumerate(urls)}
    worker = Worker(crawl, chance, monkeypatch, cuts=0)
    with worker.writer:
        worker.seed(urls[:1])
        worker.run(web)
    rows = list(crawl.urls.scan())
    assert {row.url: row.depth for row in rows} == shortest_depths(web, urls[:1], None)
    for row in rows:
        kept, sources = {source for source, _ in row.inlinks or ()}, {url for url in web if row.url in web[url].links}
        assert kept <= sources
        assert len(kept) >= min(len(sources), 3)


def test_a_commit_is_freed_without_the_cycle_collector(crawl, monkeypatch):
    worker = Worker(crawl, random.Random(0), monkeypatch, cuts=0)
    gc.collect()
    gc.disable()
    try:
        with worker.writer:
            worker.seed([url := "https://a.example/"])
            worker.run({url: Node(topic=1)})
        assert UnitOfWork not in map(type, gc.get_objects())  # `isinstance` fails on a dead weak proxy
    finally:
        gc.enable()


def test_a_stale_owner_changes_nothing(crawl, monkeypatch):
    url, config = "https://a.example/", CrawlConfig(Options(), Plugins())
    worker = Worker(crawl, random.Random(0), monkeypatch, cuts=0)
    with worker.writer:
        worker.seed([url])
        [row] = crawl.urls.scan()
        stale = worker.outcome(row, Node(topic=1))
        worker.run({url: Node(topic=2)})
        Updater(worker.writer, config).commit([stale], [], None, 0.0)
    check_documents(crawl, {url: Node(topic=2)})
    assert crawl.urls.write([(row, replace(row, depth=5))]) == {row.key}
    assert crawl.urls.get(row.key).depth == 0


def test_two_workers_that_elect_at_the_same_moment_end_with_one_document(crawl, monkeypatch):
    web = dict.fromkeys(["https://a.example/", "https://b.example/"], Node())
    one, other = (Worker(crawl, random.Random(0), monkeypatch, cuts=0) for _ in web)
    with one.writer, other.writer:
        for worker in (one, other):
            crawl.workers.join(worker.writer.id, "run")
        one.seed(web)
        first, second = ([one.outcome(row, Node())] for row in crawl.urls.scan())

        def write_after_the_other(changes):
            monkeypatch.delattr(crawl.urls, "write")
            other.updater.commit(second, [], None, 0.0)
            return crawl.urls.write(changes)

        monkeypatch.setattr(crawl.urls, "write", write_after_the_other)
        one.updater.commit(first, [], None, 0.0)
    check_documents(crawl, web)
