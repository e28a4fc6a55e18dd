"""Whole crawls keep to what owners allow, as their wishes and the crawl's purpose change."""

import json
from datetime import UTC, datetime

import pytest

from crawlproject.crawldb.migrate import open_crawl
from fixtures.witness import Reply, in_turn, page, prose, text

TDMREP = "/.well-known/tdmrep.json"
NOAI = '<meta name="robots" content="noai">'


def cached(topic, head="", **headers):
    """A page that answers 304 whenever it can."""

    def route(hit):
        sent = {"ETag": '"1"', **headers}
        if hit.headers["If-None-Match"]:
            return Reply(status=304, headers=sent)
        return Reply(f"<title>{topic}</title>{head}<p>{prose(topic)}", headers=sent)

    return route


def reserving(*locations):
    return Reply(json.dumps([{"location": at, "tdm-reservation": 1} for at in locations]), type="application/json")


@pytest.fixture
def kept(product, site):
    return lambda: {url.removeprefix(site.origin): document for url, document in product.documents().items()}


@pytest.fixture
def publisher(site):
    site["/robots.txt"] = text("User-agent: *\nContent-Signal: /signal search=yes, ai-train=no\nAllow: /\n")
    site[TDMREP] = reserving("/paper")
    site.routes |= {
        "/signal": cached("signal"),
        "/paper/1": cached("paper"),
        "/paper/free": cached("free", '<meta name="tdm-reservation" content="0">'),
        "/art": cached("art", NOAI),
        "/art/copy": cached("art"),
        "/closed": cached("closed", **{"Content-Usage": "search=n"}),
    }
    site["/"] = page("/signal", "/paper/1", "/paper/free", "/art", "/art/copy", "/closed")
    return site


def test_a_new_purpose_applies_at_once_and_can_be_taken_back(product, publisher, kept):
    for_search = {"/", "/signal", "/paper/1", "/paper/free", "/art"}
    said = product.crawl(publisher.url()).err
    assert "1 opted out of search" in said
    assert "opt out of a use: 2 of ai-train" in said
    documents = kept()
    assert (documents.keys(), publisher.count(TDMREP)) == (for_search, 0)
    assert documents["/signal"]["usage"] == {"search": True, "ai_input": None, "ai_train": False}

    publisher.hits.clear()
    product.crawl(purpose="ai-train")
    assert kept().keys() == {"/", "/paper/free", "/art/copy", "/closed"}
    assert (publisher.pages()[0], len(publisher.pages())) == (TDMREP, 2)
    gone = {row["url"]: row["reason"] for row in product.rows("changes") if row["change"] == "gone"}
    assert gone == {publisher.url(target): "usage" for target in ("/signal", "/paper/1", "/art")}
    assert "opts out" in product.command("why", publisher.url("/art"))
    assert prose("signal") not in product.command("export", "--format", "warc")

    publisher.hits.clear()
    product.crawl(purpose="search")
    assert (kept().keys(), publisher.pages()) == (for_search, [])


def test_new_wishes_reach_pages_that_answer_304_or_are_not_asked(product, publisher, kept):
    product.crawl(publisher.url(), purpose="ai-train")
    publisher["/robots.txt"] = text("User-agent: *\nContent-Usage: /closed train-ai=n\n")
    publisher[TDMREP] = reserving("/art/")
    product.crawl(refresh=True, max_pages=1)
    assert kept().keys() == {"/", "/signal", "/paper/1", "/paper/free"}

    publisher["/signal"] = cached("signal", **{"Content-Signal": "ai-train=no"})
    product.crawl(refresh=True)
    assert kept().keys() == {"/", "/paper/1", "/paper/free"}


def test_the_earlier_versions_of_a_page_that_is_gone_keep_to_its_wishes(product, publisher):
    product.crawl(publisher.url())
    then = datetime.now(UTC).isoformat()
    publisher["/art"] = publisher["/signal"] = Reply(status=404)
    product.crawl(refresh=True)
    urls = [publisher.url("/art"), publisher.url("/signal")]
    assert [product.rows("show", url, "--at", then)[0]["usage"]["ai_train"] for url in urls] == [False, False]
    product.crawl(purpose="ai-train")
    assert [product.run("show", url, "--at", then, "--crawl", product.name).code for url in urls] == [1, 1]


def test_undo_does_not_put_back_a_version_that_opted_out(product, site, kept):
    site["/"] = cached("art", NOAI)
    product.crawl(site.url())
    site["/"] = page()
    product.crawl(refresh=True, purpose="ai-train")
    product.command("undo")
    assert prose("art") not in str(kept())


def test_robots_tags_ignore_overrules_a_page_and_not_its_sites_files(product, publisher, kept):
    product.crawl(publisher.url(), purpose="ai-train", robots_tags="ignore")
    documents = kept()
    assert documents.keys() == {"/", "/paper/free", "/art", "/closed"}
    assert documents["/art"]["usage"]["ai_train"] is False


def test_a_page_stored_by_an_older_release_is_read_for_a_new_purpose(product, site, store, kept):
    site["/"], site["/art"] = page("/art"), cached("art", NOAI)
    product.crawl(site.url())
    open_crawl(store, product.name).urls.collection.update_many({}, {"$unset": {"own_usage": True}})
    product.crawl(purpose="ai-input")
    assert kept()["/art"]["usage"]["ai_train"] is False


def test_no_page_is_fetched_before_tdmrep_can_be_read(product, site, kept):
    site[TDMREP] = in_turn(Reply(status=503), reserving("/paper"))
    site["/"] = page(*site.leaves("/paper"))
    product.crawl(site.url(), purpose="ai-train", retries=0)
    assert (site.pages()[:3], kept().keys()) == ([TDMREP, TDMREP, "/"], {"/"})


def test_a_402_is_for_sale_and_421_and_425_are_tried_again(product, site):
    site["/"] = page("/paid", "/421", "/425")
    site["/paid"] = Reply(status=402, headers={"crawler-price": "USD 0.01"})
    for status in (421, 425):
        site[f"/{status}"] = in_turn(Reply(status=status), page())
    product.crawl(site.url())
    fates = {url.removeprefix(site.origin): (row["status"], row["reason"]) for url, row in product.urls().items()}
    assert fates == {"/paid": ("blocked", "payment")} | dict.fromkeys(["/", "/421", "/425"], ("fetched", None))
    why = product.command("why", site.url("/paid"))
    assert ("USD 0.01" in why, "robots.txt" in why, site.count("/paid")) == (True, False, 1)
    assert product.rows("links", "--broken") == []
    assert "For sale" in product.command("report")

    site["/421"] = Reply(status=402)
    product.crawl(refresh=True)
    assert site.url("/421") in product.documents()  # one refusal withdraws nothing
