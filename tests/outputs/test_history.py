"""Showing, comparing, undoing and forgetting a crawl's past."""

import json
import time
from datetime import UTC, datetime

import pytest
from editors import NAME, profile_with

from crawlproject.crawldb.migrate import open_crawl
from crawlproject.policy.urls import key_of
from fixtures.witness import Reply, page, text


def now():
    time.sleep(0.01)
    return datetime.now(UTC).isoformat()


@pytest.fixture
def shop(product, site):
    """A crawl in which /p/1 has had two prices, and /p/2 has gone. Gives a time between the two runs."""
    site.tree(4)
    site["/p/1"] = page(body="<p>Price: £20</p>")
    product.crawl(site.url())
    between = now()
    site["/p/1"], site["/p/2"] = page(body="<p>Price: £25</p>"), Reply(status=404)
    product.crawl(site.url(), refresh="true")
    return between


def test_the_past_is_shown_listed_and_compared(product, site, shop):
    edited, gone = site.url("/p/1"), site.url("/p/2")
    versions = product.rows("history", edited)
    assert [version["change"] for version in versions] == ["new", "changed"]
    assert "£20" in product.command("show", edited, "--at", versions[0]["at"])
    assert "£25" in product.command("show", edited)
    assert [(one["change"], one["reason"]) for one in product.rows("history", gone)][1] == ("gone", "http_404")
    product.run("show", gone, "--crawl", product.name).refused(1, "has no document")
    product.run("show", gone, "--at", "last tuesday", "--crawl", product.name).refused(2, "--at")
    changes = {row["url"]: row for row in product.rows("changes", "--since", shop, "--diff")}
    assert {url: row["change"] for url, row in changes.items()} == {edited: "changed", gone: "gone"}
    assert "\n-Price: £20\n+Price: £25\n" in changes[edited]["diff"]


def test_a_change_that_is_taken_back_is_none_over_the_whole_span(product, site, shop):
    site["/p/1"], site["/p/2"] = page(body="<p>Price: £20</p>"), page()
    product.crawl(site.url(), refresh="true")
    assert len(product.rows("changes")) == 2
    assert product.rows("changes", "--since", shop) == []


def test_undo_puts_documents_back_with_no_request_and_the_next_run_looks_again(product, site, shop):
    site.hits.clear()
    product.command("undo")
    documents = product.documents()
    assert len(documents) == 4
    assert "£20" in documents[site.url("/p/1")]["text"]
    assert not site.hits
    product.command("undo")
    assert product.documents() == documents
    product.crawl(site.url())
    assert sorted(site.pages()) == ["/p/1", "/p/2"]
    assert "£25" in product.command("show", site.url("/p/1"))


def test_forget_leaves_no_version_until_the_url_is_a_seed(product, site, shop, store):
    url = site.url("/p/1")
    product.command("forget", url)
    product.run("show", url, "--at", shop, "--crawl", product.name).refused(1, "no version")
    crawl = open_crawl(store, product.name)
    assert crawl.pages.get(key_of(url)) is None
    assert crawl.pages.versions.collection.count_documents({}) == 0
    site.hits.clear()
    product.crawl(site.url(), refresh="true")
    assert "/p/1" not in site.seen()
    assert product.urls()[url]["reason"] == "forgotten"
    product.crawl(site.url(), url)
    assert url in product.documents()


@pytest.mark.parametrize("ban", ["robots", "noindex", "exclude"])
def test_no_version_is_shown_of_a_page_that_is_kept_out(product, site, shop, ban):
    if ban == "robots":
        site["/robots.txt"] = text("User-agent: *\nDisallow: /p/1")
    elif ban == "noindex":
        site["/p/1"] = page(head='<meta name="robots" content="noindex">')
    product.crawl(site.url(), refresh="true", exclude="/p/1" if ban == "exclude" else None)
    product.run("show", site.url("/p/1"), "--at", shop, "--crawl", product.name).refused(1, "no version")
    assert "£2" not in product.command("changes", "--since", shop, "--diff")
    product.command("undo")
    assert site.url("/p/1") not in product.documents()


def test_a_new_pipeline_deletes_the_versions_that_it_has_not_seen(product, site, tmp_path):
    site["/"] = page(body=f"<p>Ask {NAME} on Monday</p>")
    product.crawl(site.url())
    before = now()
    site["/"] = page(body=f"<p>Ask {NAME} on Friday</p>")
    product.crawl(site.url(), refresh="true", profile=profile_with(product, tmp_path, "Redact"))
    assert NAME not in product.run("show", site.url(), "--at", before, "--crawl", product.name).out
    assert NAME not in json.dumps(product.rows("changes", "--diff"))


def test_versions_older_than_history_are_deleted_and_not_asked_for(product, site, shop, store):
    product.crawl(site.url(), history="0", refresh="true")
    crawl = open_crawl(store, product.name)
    assert crawl.pages.versions.collection.count_documents({}) == 0
    assert crawl.pages.get(key_of(site.url("/p/2"))) is None
    product.run("changes", "--since", shop, "--crawl", product.name).refused(2, "reaches back only")


def test_a_body_that_comes_back_as_it_was_is_not_written_again(product, site, store):
    site["/"] = page()
    product.crawl(site.url())
    pages = open_crawl(store, product.name).pages.collection
    before = pages.find_one()
    product.crawl(site.url(), refresh="true")
    assert site.count("/") == 2
    assert pages.find_one() == before
    site["/"] = page(headers={"X-Robots-Tag": "noindex"})
    product.crawl(site.url(), refresh="true")
    assert product.documents() == {}
