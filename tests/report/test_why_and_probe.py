"""Explanations, on one crawl that has a URL of each kind."""

import shlex
from types import SimpleNamespace

import pytest
from product import Product

from crawlproject.crawldb.migrate import open_crawl
from fixtures.witness import Reply, Site, page, redirect, sitemap, text


@pytest.fixture(scope="module")
def done(home):
    product, site, foreign = Product(home), Site("127.0.0.1"), Site("127.0.0.2")
    site["/robots.txt"] = text("User-agent: *\nDisallow: /sec*t\n\nUser-agent: other\nDisallow: /shop/\n")
    site["/sitemap.xml"] = sitemap(*map(site.url, site.leaves("/listed")))
    site["/"] = page("/middle", "/moved", "/dead", "/quiet", foreign.url(), *site.leaves("/shop/1", "/café"))
    site["/middle"] = page("/secret", "/secret/print/1", "/print/1", "/deep")
    site["/deep"] = page("/deeper")
    site["/moved"] = redirect("/print/moved")
    site["/quiet"] = Reply('<meta name="robots" content="noindex"><p>Hush')
    product.crawl(site.url(), exclude=r"/print/", depth=2, sitemaps="true")
    yield SimpleNamespace(product=product, site=site, foreign=foreign, hits=len(site.hits))
    site.close()
    foreign.close()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/secret", ["blocked", "Disallow: /sec*t", "/middle"]),
        ("/moved", ["redirected", "/print/moved", "exclude = /print/", "--exclude ''"]),
        ("/dead", ["gone", "404"]),
        ("/quiet", ["noindex"]),
        ("/listed", ["fetched", "/sitemap.xml"]),
        ("/print/2", ["unknown", "exclude = /print/"]),
        ("/secret/2", ["unknown", "blocked", "Disallow: /sec*t"]),
        ("/sitemap.xml", ["sitemaps have no row"]),
        ("/orphan", ["unknown", "would let it in", "robots.txt allows it", "seed"]),
    ],
)
def test_why_gives_the_status_and_the_deciding_rule(done, target, expected):
    said = done.product.command("why", done.site.url(target))
    assert [words for words in expected if words not in said] == []
    assert len(done.site.hits) == done.hits


def test_why_gives_the_path_from_the_seed_as_a_record(done):
    (record,) = done.product.rows("why", done.site.url("/deeper"))
    assert (record["known"], record["status"], record["rule"]) == (True, "skipped", "depth = 2")
    steps = [("seed", "/"), ("link", "/middle"), ("link", "/deep"), ("link", "/deeper")]
    assert record["path"] == [{"via": via, "url": done.site.url(target)} for via, target in steps]
    (record,) = done.product.rows("why", done.foreign.url("/never"))
    assert (record["known"], record["status"], record["would_be"], record["reason"]) == (
        False,
        None,
        "skipped",
        "scope",
    )


@pytest.mark.parametrize("spelling", ["{}/café", " <HTTP://{}/x/../caf%c3%a9?utm_source=a#top>", "https://{}/café/"])
def test_why_takes_any_spelling(done, spelling):
    (record,) = done.product.rows("why", spelling.format(done.site.origin.removeprefix("http://")))
    assert (record["known"], record["url"]) == (True, done.site.url("/caf%C3%A9"))


def test_why_refuses_what_is_no_url(done):
    done.product.run("why", "/middle", "--crawl", done.product.name).refused(2, "not an http")


def test_why_reads_only_the_rows_on_the_path(done, store):
    rows = open_crawl(store, done.product.name).urls.collection
    store.database.command("profile", 2)
    try:
        done.product.command("why", done.site.url("/deeper"))
    finally:
        store.database.command("profile", 0)
    reads = list(store.database["system.profile"].find({"ns": rows.full_name}))
    store.database.drop_collection("system.profile")
    assert sum(read["docsExamined"] for read in reads) == 4


def probe(done, *flags):
    rows = done.product.rows("probe", *flags)
    return {row["url"].removeprefix(done.site.origin): (row["change"], row["rule"]) for row in rows}


@pytest.mark.parametrize("target", ["/deeper", "/print/1"])
def test_the_cure_that_why_gives_does_let_the_url_in(done, target):
    cure = done.product.rows("why", done.site.url(target))[0]["cure"]
    assert probe(done, *shlex.split(cure[cure.index("--") :])[:2])[target][0] == "admitted"


def test_probe_starts_from_the_last_runs_options_and_changes_nothing(done):
    before = done.product.urls()
    assert probe(done) == {}
    assert probe(done, "--exclude", "/shop/", "--delay", "3") == {
        "/print/1": ("admitted", "exclude = /print/"),
        "/print/moved": ("admitted", "exclude = /print/"),
        "/shop/1": ("rejected", "exclude = /shop/"),
    }, "/deeper is still too deep, and robots.txt still forbids /secret/print/1"
    assert (len(done.site.hits), done.product.urls()) == (done.hits, before)


def test_probe_tries_another_agent_a_profile_and_more_seeds(done, tmp_path):
    assert probe(done, "--agent", "other") == {
        "/secret": ("admitted", "robots.txt: Disallow: /sec*t"),
        "/shop/1": ("rejected", "robots.txt: Disallow: /shop/"),
    }
    (tmp_path / "wider.toml").write_text("exclude = ['/print/']")
    assert probe(done, "--profile", tmp_path / "wider.toml") == {"/deeper": ("admitted", "depth = 2")}
    assert probe(done, done.foreign.url()) == {done.foreign.url(): ("admitted", "scope = host")}
    assert done.foreign.hits == []
