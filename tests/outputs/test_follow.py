"""What a target is sent, through commits in flight, crashes and rejections. The target is an output of one's own."""

import threading
from dataclasses import replace

import pytest

from crawlproject.crawldb.writer import Writer
from crawlproject.errors import CrawlError
from crawlproject.model import Capture, Page, Status, UrlRow
from crawlproject.outputs.elastic import short_id
from crawlproject.outputs.follow import BATCH_BYTES, Reach, Stopped, follow
from crawlproject.outputs.meter import Meter
from crawlproject.outputs.nutch_fields import FIELDS, id_of, nutch_fields
from crawlproject.outputs.own import OwnOutput
from crawlproject.outputs.target import Parcel
from crawlproject.policy.urls import key_of
from crawlproject.store.pages import PageWrite


class Shelf:
    def __init__(self):
        self.documents, self.batches = {}, []
        self.after_write = lambda documents: None

    def write(self, documents):
        self.batches.append(documents)
        self.documents |= {document.url: document for document in documents}
        return self.after_write(documents)

    def delete(self, urls):
        for url in urls:
            self.documents.pop(url, None)


def commit(crawl, name, text="text", age=0.0, fields=None, **changes):
    """Land a document that was stamped `age` seconds ago."""
    url = f"https://example.com/{name}"
    parsed = Page(url, text=text, readable=True, fields=fields or {})
    crawl.pages.write([PageWrite(key_of(url), 1.0, Capture(200, [], b""), parsed, [])])
    row = UrlRow(key_of(url), url, Status.FETCHED, document=True, revised=crawl.store.now() - age)
    crawl.urls.write([(crawl.urls.get(row.key), replace(row, **changes))])
    return url


def run(crawl, shelf, reach=Reach.RECENT, stop=None):
    tally = follow(crawl, OwnOutput(shelf), reach, Meter("", ""), stop)
    return tally.sent, tally.deleted, tally.rejected


def test_only_changes_are_sent_and_each_target_has_its_own_record(crawl):
    shelf, other = Shelf(), Shelf()
    other.name = "other"
    urls = [commit(crawl, name) for name in "abc"]
    commit(crawl, "never-sent", document=False)
    assert run(crawl, shelf) == (3, 0, 0)
    assert run(crawl, shelf) == run(crawl, shelf, Reach.COMPARE) == (0, 0, 0)
    commit(crawl, "a", "edited")
    commit(crawl, "b", document=False)
    assert run(crawl, shelf) == (1, 1, 0)
    assert run(crawl, other) == (2, 0, 0)
    assert {url: document.text for url, document in shelf.documents.items()} == {urls[0]: "edited", urls[2]: "text"}
    assert run(crawl, shelf, Reach.RESEND)[0] == 2


def test_a_commit_that_lands_after_a_pass_is_not_skipped(crawl):
    shelf = Shelf()
    with Writer(crawl):
        commit(crawl, "first")
        run(crawl, shelf)
        slow = commit(crawl, "slow", age=60)
        run(crawl, shelf)
        assert slow in shelf.documents
        frozen = commit(crawl, "frozen", age=86400)
    assert run(crawl, shelf) == (1, 0, 0)
    assert frozen in shelf.documents


def test_batches_go_by_bytes_and_a_crash_repeats_only_one_and_loses_no_deletion(crawl):
    shelf = Shelf()
    for number in range(5):
        commit(crawl, number, "é" * (BATCH_BYTES // 5))
    shelf.after_write = lambda documents: 1 / 0 if len(shelf.batches) == 2 else None
    with pytest.raises(CrawlError, match="failed in write: ZeroDivisionError"):
        run(crawl, shelf)
    assert list(map(len, shelf.batches)) == [2, 2]
    arrived_unconfirmed = commit(crawl, shelf.batches[1][0].url[-1], document=False)
    assert run(crawl, shelf) == (2, 1, 0)
    assert len(shelf.documents) == 4
    assert arrived_unconfirmed not in shelf.documents


def test_a_rejected_document_is_named_and_tried_again(crawl, capsys):
    shelf = Shelf()
    bad, _ = commit(crawl, "bad"), commit(crawl, "good")
    shelf.after_write = lambda documents: {bad: "too \x1b[2Jdull"}
    assert run(crawl, shelf) == (1, 0, 1)
    assert f"rejected {bad}: too  [2Jdull" in capsys.readouterr().err
    assert run(crawl, shelf) == (0, 0, 0)  # `watch` does not nag
    shelf.after_write = lambda documents: None
    assert run(crawl, shelf, Reach.COMPARE) == (1, 0, 0)


def test_a_second_sender_waits_for_the_first(crawl):
    first, second = Shelf(), Shelf()
    commit(crawl, "a")

    def meanwhile(documents):
        threading.Timer(0.5, (stop := threading.Event()).set).start()
        with pytest.raises(Stopped):
            run(crawl, second, stop=stop)

    first.after_write = meanwhile
    assert run(crawl, first) == (1, 0, 0)
    assert run(crawl, second) == (0, 0, 0)
    assert second.batches == []


def test_own_fields_never_replace_nutchs_and_are_never_objects(crawl):
    fields = {"id": "7", "og.price": ["1", None], "_version_": {"set": 1}, "none": None, "shop": "a", "": 2}
    url = commit(crawl, "a", fields=fields, metadata={"shop": "b", "url": "c"})
    run(crawl, shelf := Shelf())
    row = crawl.urls.get(key_of(url))
    sent = nutch_fields(Parcel(row, shelf.documents[url]))
    assert sent["id"] == sent["url"] == url
    assert {name: value for name, value in sent.items() if name not in FIELDS} == {
        "field_id": "7",
        "og_price": ["1"],
        "field__version_": '{"set": 1}',
        "shop": "a",
        "field_": "2",
        "meta_shop": "b",
        "meta_url": "c",
    }
    assert id_of(replace(row, key=key_of(url, "POST"))).startswith(f"{url}#")


def test_long_ids_fit_and_stay_apart():
    assert short_id("x" * 512) == "x" * 512
    ids = {short_id(start * 512 + end) for start in "xé" for end in "ab"}
    assert len(ids) == 4
    assert all(len(name.encode()) <= 512 for name in ids)
