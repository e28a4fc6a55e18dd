"""The chain of a page's versions."""

import random

import pytest

from crawlproject.model import Capture
from crawlproject.store.pages import PageWrite, unpacked

KEY = "a.example 0"


def write(pages, body, version, now, archives=True):
    replaced = next(pages.get_packed([KEY]), None)
    notes = {"version": version}
    pages.write([PageWrite(KEY, now, Capture(200, [], body), None, [], notes, replaced, archives)], now)


def body_of(pages, version):
    packed = pages.get_version(KEY, version)
    return packed and unpacked(packed).capture.body


@pytest.mark.parametrize("seed", range(3))
def test_every_version_survives_rewrites_and_writes_that_are_cut_short(crawl, monkeypatch, seed):
    chance, pages = random.Random(seed), crawl.pages
    bodies = [chance.randbytes(3000)]
    write(pages, bodies[0], 0, 0.0)
    for now in range(1, 25):
        at, is_new = chance.randrange(3000), chance.random() < 0.6
        body = bodies[-1][:at] + chance.randbytes(20) + bodies[-1][at + 10 :]
        if chance.random() < 0.3:
            with monkeypatch.context() as patch:  # as a kill between two writes
                patch.setattr(pages, "_split", lambda *_: 1 / 0)
                with pytest.raises(ZeroDivisionError):
                    write(pages, body, len(bodies) - (not is_new), float(now), is_new)
        else:
            write(pages, body, len(bodies) - (not is_new), float(now), is_new)
            bodies = [*bodies, body] if is_new else [*bodies[:-1], body]
        assert [body_of(pages, version) for version in range(len(bodies))] == bodies


def test_an_edit_of_a_large_page_takes_little_room(crawl):
    body = random.Random(0).randbytes(2_000_000)
    write(crawl.pages, body, 0, 0.0)
    write(crawl.pages, b"An edit" + body, 1, 1.0)
    assert body_of(crawl.pages, 0) == body
    assert sum(len(doc["delta"]) for doc in crawl.pages.versions.collection.find()) < 20_000


def test_pruning_takes_the_versions_that_were_replaced_before_the_horizon(crawl):
    for version in range(4):
        write(crawl.pages, b"%d" % version, version, 10.0 * version)
    crawl.pages.versions.prune(25.0)
    assert [body_of(crawl.pages, version) for version in range(4)] == [None, None, b"2", b"3"]
