"""`preview` shows what a crawl would make of one page."""

import json

import pytest

from crawlproject.store.crawls import crawl_names
from fixtures.witness import Reply, page, prose, redirect, script, text

pytestmark = pytest.mark.slow


def preview(product, url, *flags, render="off"):
    result = product.run("preview", url, "--delay", "0", "--render", render, "--format", "jsonl", *flags)
    assert result.code == 0, result.err
    shown = json.loads(result.out)
    return shown["document"], {link["url"]: link["reason"] for link in shown["links"]}, result.err


def test_a_profile_gives_its_fields_and_scope_and_feeds_nothing(product, site, foreign, store, tmp_path):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /docs/closed\n")
    site["/docs/a/old"] = redirect("/docs/a/page")
    links = ("/docs/b/", "/blog/", "/docs/closed", "/docs/print/1", foreign.url())
    site["/docs/a/page"] = page(*links, body='<b class="price">9</b><script src="/app.js"></script>')
    (profile := tmp_path / "shop.toml").write_text(f"""
        seeds = ["{site.url("/docs/")}"]
        scope = "prefix"
        exclude = ["/print/"]
        solr = "{foreign.url("/solr/core")}"
        [fields]
        price = ".price::text"
        [scrapy]
        FEEDS = {{ "{tmp_path}/feed.jsonl" = {{ format = "jsonl" }} }}
    """)
    document, fates, said = preview(product, site.url("/docs/a/old"), "--profile", profile)
    assert (document["url"], document["fields"]) == (site.url("/docs/a/page"), {"price": "9"})
    assert fates == {
        site.url("/docs/b/"): None, site.url("/app.js"): None, site.url("/blog/"): "scope", foreign.url(): "scope",
        site.url("/docs/closed"): "robots", site.url("/docs/print/1"): "exclude",
    }  # fmt: skip
    assert (site.pages(), foreign.hits, said) == (["/docs/a/old", "/docs/a/page"], [], "")
    assert (crawl_names(store, hidden=True), (tmp_path / "feed.jsonl").exists()) == ([], False)


def test_it_takes_a_crawls_options_and_leaves_the_crawl_alone(product, site):
    site["/"], site["/old/1"] = page(), page("/old/2", "/new", body="<p>\x1b[2J</p>")
    product.crawl(site.url(), exclude="/old/")
    before = product.urls()
    result = product.run("preview", site.url("/old/1"), "--crawl", product.name, "--content-selector", "#no")
    assert "#no matches 0 elements" in result.out
    assert "would not follow a link to this page: exclude = /old/" in result.err
    assert "2 links, of which 1 would be followed" in result.out
    assert "\x1b" not in result.out
    assert product.urls() == before


def test_it_renders_as_a_crawl_would(product, site):
    site["/"] = Reply('<title>App</title><main></main><script src="/app.js"></script>')
    site["/app.js"] = script(f'document.querySelector("main").textContent = "{prose("app")}"')
    document, _, _ = preview(product, site.url(), render="always")
    assert (document["rendered"], prose("app") in document["text"]) == (True, True)


def test_a_url_that_gives_no_page_gets_the_cause(product, site, foreign, store):
    site["/away"] = redirect(foreign.url())
    product.run("preview", site.url("/missing"), "--delay", "0").refused(1, "HTTP 404")
    product.run("preview", site.url("/away"), "--delay", "0").refused(1, "out of scope")
    product.run("preview", "ftp://127.0.0.1/").refused(2, "not an http")
    assert (crawl_names(store, hidden=True), foreign.hits) == ([], [])
