"""Scrapy's feeds, for the site spider."""

import csv
import json
import signal

import pytest
from product import eventually

from crawlproject.batching import sized_batches
from crawlproject.extensions.feeds import _BATCH_CHARACTERS, _BATCH_ITEMS, _end_torn_line, _size_of
from crawlproject.model import Document
from fixtures.witness import Reply, in_turn, page, prose


def fed(path):
    return [json.loads(line)["url"] for line in path.read_text().splitlines(keepends=True) if line.endswith("\n")]


def test_an_appending_feed_gets_what_is_new_or_changed_and_no_copy(product, site, tmp_path):
    site["/"] = page("/edited", "/story", "/story/copy")
    site["/edited"] = in_turn(Reply(prose("old")), Reply(prose("new")))
    site["/story"] = site["/story/copy"] = Reply(prose("story"))
    feed = tmp_path / "pages.jsonl"
    product.crawl(site.url(), flags=["-o", feed])
    assert sorted(fed(feed)) == [site.url(target) for target in ("/", "/edited", "/story")]
    product.crawl(site.url(), flags=["-o", feed], refresh="true")
    assert fed(feed)[3:] == [site.url("/edited")]


def test_what_a_killed_run_stored_is_fed_by_the_next(product, site, tmp_path):
    targets, feed = site.tree(100, pause=0.02), tmp_path / "pages.jsonl"
    job = product.start(site.url(), flags=["-o", feed])
    site.wait_for(70)
    job.kill()
    product.crawl(site.url(), flags=["-o", feed])
    assert sorted(fed(feed)) == sorted(map(site.url, targets))


def test_under_watch_documents_are_fed_while_it_runs(product, site, tmp_path):
    targets, feed = site.tree(4), tmp_path / "pages.jsonl"
    job = product.start(site.url(), watch="true", flags=["-o", feed])
    eventually(lambda: feed.exists() and len(fed(feed)) == 4)
    job.signal(signal.SIGINT)
    assert job.wait().code == 0
    assert sorted(fed(feed)) == sorted(map(site.url, targets))


def test_a_csv_feed_holds_no_formula(product, site, tmp_path):
    site["/"] = Reply("<title>=1+1</title><p>@SUM(A1)")
    product.crawl(site.url(), flags=["-O", tmp_path / "pages.csv"])
    [row] = csv.DictReader((tmp_path / "pages.csv").read_text().splitlines())
    assert (row["title"], row["text"], row["fields"]) == ("'=1+1", "'@SUM(A1)", "{}")


def test_a_feed_that_cannot_be_written_is_refused_before_any_request(product, site, tmp_path):
    (tmp_path / "file").touch()
    product.start(site.url(), flags=["-O", tmp_path / "file" / "pages.jsonl"]).wait().refused(2, "pages.jsonl")
    assert site.hits == []


def test_a_feed_that_fails_at_the_end_fails_the_run_and_loses_nothing(product, site, tmp_path):
    site.tree(4)
    product.start(site.url(), flags=["-o", "/dev/full:jsonl", "--nolog"]).wait().refused(1, "feed")
    product.crawl(site.url(), flags=["-o", tmp_path / "pages.jsonl"])
    assert len(fed(tmp_path / "pages.jsonl")) == len(site.pages()) == 4


def test_large_documents_are_fed_a_few_at_a_time_and_so_are_many_items():
    empty = dict.fromkeys(Document.__dataclass_fields__)
    documents = [Document(**empty | {"text": "x" * size}) for size in (4, 4, 4, 11, 1)]
    batches = sized_batches([*documents, *[{}] * 4], _size_of, most_bytes=10, most_items=3)
    assert list(map(len, batches)) == [2, 1, 1, 3, 2]
    large = [Document(**empty | {"text": "x" * 3_000_000})] * 5
    assert list(map(len, sized_batches(large, _size_of, _BATCH_CHARACTERS, _BATCH_ITEMS))) == [1] * 5


@pytest.mark.parametrize(
    ("name", "content", "added"),
    [("a.jsonl", '{}\n{"url": "h', "\n"), ("a.jsonl", "{}\n", ""), ("a.csv", 'url\n"a,', '"\n'), ("a.csv", "", "")],
)
def test_a_torn_record_is_ended_and_nothing_before_it_is_touched(tmp_path, name, content, added):
    (tmp_path / name).write_text(content)
    _end_torn_line(str(tmp_path / name))
    assert (tmp_path / name).read_text() == content + added
