"""Later runs: conditional requests, intervals, sitemaps, outages, `watch` and `changes`."""

import signal
import time

import pytest
from product import eventually

from crawlproject.crawldb.migrate import open_crawl
from fixtures.witness import Reply, in_turn, page, prose, redirect, text

DAY = 86400
DATE = "Tue, 03 Mar 2026 10:00:00 GMT"


def article(topic, extra="", **reply):
    return Reply(f"<title>Article</title><p>{prose(topic, 300)}</p>{extra}", **reply)


def validated(route, condition="If-None-Match", value='"v1"'):
    return lambda hit: Reply(status=304) if hit.headers[condition] == value else route


def local(site, rows):
    return {url.removeprefix(site.origin): row for url, row in rows.items()}


def changes(product, site):
    return {row["url"].removeprefix(site.origin): row["change"] for row in product.rows("changes")}


def test_a_refresh_tells_each_kind_of_change_from_none(product, site):
    tag = {"ETag": '"v1"'}
    pages = {
        "/etag": validated(article("etag", headers=tag)),
        "/etag/copy": validated(article("etag", headers=tag)),
        "/dated": validated(article("dated", headers={"Last-Modified": DATE}), "If-Modified-Since", DATE),
        "/token": lambda hit: article("token", f'<input type="hidden" value="{hit.at}"><footer>{hit.at}</footer>'),
        "/relinked": in_turn(*(article("relinked", f'<a href="{to}">more</a>') for to in ("/", "/behind"))),
        "/edited": in_turn(article("old"), article("new", '<a href="/added">x</a>')),
        "/removed": in_turn(page(), Reply(status=410)),
        "/back": in_turn(Reply(status=404), page()),
        "/moved": in_turn(article("moved"), redirect("/moved/here")),
        "/hidden": in_turn(article("hidden"), article("hidden", '<meta name="robots" content="noindex">')),
        "/outage": in_turn(page(), Reply(status=500)),
        "/garbled": in_turn(page(), Reply("x" * 60_000)),
        "/orig": in_turn(article("story"), Reply(status=404)),
        "/orig/copy": validated(article("story", headers=tag)),
    }
    site.routes.update({**pages, "/": page(*pages), "/moved/here": article("moved")})
    site.leaves("/added", "/behind")
    product.crawl(site.url(), interval="10d", schedule="nutch")
    before = local(site, product.documents())
    assert changes(product, site) == dict.fromkeys(before, "new")

    product.crawl(site.url(), interval="10d", schedule="nutch", refresh="true", retries=0, max_bytes=50_000)
    assert changes(product, site) == {
        **dict.fromkeys(["/edited", "/relinked"], "changed"),
        **dict.fromkeys(["/added", "/behind", "/back", "/moved/here", "/orig/copy"], "new"),
        **dict.fromkeys(["/removed", "/moved", "/hidden", "/orig"], "gone"),
    }
    urls, documents = local(site, product.urls()), local(site, product.documents())
    assert {target: (urls[target]["status"], urls[target]["http_status"]) for target in pages} == {
        **dict.fromkeys(["/etag", "/dated"], ("notmodified", 304)),
        **dict.fromkeys(["/token", "/hidden"], ("notmodified", 200)),
        **dict.fromkeys(["/edited", "/relinked", "/back"], ("fetched", 200)),
        "/etag/copy": ("duplicate", 304),
        "/removed": ("gone", 410),
        "/moved": ("redirected", 301),
        "/outage": ("retry", 500),
        "/garbled": ("failed", 200),
        "/orig": ("gone", 404),
        "/orig/copy": (urls["/orig/copy"]["status"], 304),
    }
    assert all(documents[target] == before[target] for target in ("/etag", "/dated", "/outage", "/garbled"))
    assert urls["/orig/copy"]["status"] in ("fetched", "notmodified")  # by which of the two was asked first
    assert documents["/orig/copy"]["text"] == before["/orig"]["text"]
    intervals = [urls[target]["interval"] / DAY for target in ("/etag", "/token", "/edited", "/added")]
    assert intervals == pytest.approx([14, 14, 8, 10])

    site.hits.clear()
    product.crawl(site.url(), interval="10d", schedule="nutch", retries=0)
    assert (site.pages(), changes(product, site)) == (["/outage"], {})


def test_documents_outlast_three_bad_runs_and_narrower_rules(product, site):
    pages = {"/a": article("story"), "/a/copy": article("story"), "/dead": Reply(status=404)}
    site.routes.update({**pages, "/": page(*pages)})
    product.crawl(site.url())
    before = product.documents()
    site["/a"] = site["/a/copy"] = Reply(status=503)
    states = []
    for _ in range(3):
        product.crawl(site.url(), refresh="true", retries=0)
        states.append(product.urls()[site.url("/a")]["status"])
    assert states == ["retry", "retry", "failed"]
    assert (product.documents()[site.url("/a")], changes(product, site)) == (before[site.url("/a")], {})

    site.hits.clear()
    product.crawl(site.url(), exclude="/a$ dead")
    assert changes(product, site) == {"/a": "gone", "/a/copy": "new"}
    product.crawl(site.url(), depth=0, force="true")
    assert set(product.documents()) == {site.url()}
    product.crawl(site.url())
    assert (site.pages(), product.documents().keys()) == ([], before.keys())


def test_a_whole_site_that_is_down_loses_nothing(product, site):
    targets = site.tree(8)
    product.crawl(site.url())
    before, routes = product.documents(), dict(site.routes)
    site.routes.update(dict.fromkeys([*targets, "/robots.txt"], Reply(status=503)))
    product.crawl(site.url(), refresh="true", retries=0, max_wait=0)
    assert (product.documents(), changes(product, site)) == (before, {})
    site.routes.update({**routes, "/robots.txt": Reply(status=404)})
    product.crawl(site.url(), refresh="true")
    assert {row["status"] for row in product.urls().values()} == {"notmodified"}


def test_a_refresh_follows_a_changed_robots_txt_both_ways(product, site):
    site["/"] = page("/a", "/b")
    site["/a"], site["/b"] = page(), validated(article("b", headers={"ETag": '"v1"'}))
    for forbidden, allowed in (("/a", "/b"), ("/b", "/a"), ("/a", "/b")):
        site["/robots.txt"] = text(f"User-agent: *\nDisallow: {forbidden}\n")
        product.crawl(site.url(), refresh="true")
        assert set(product.documents()) == {site.url(), site.url(allowed)}
    assert (site.count("/a"), site.count("/b")) == (1, 2)


def listing(site, **dates):
    entries = "".join(f"<url><loc>{site.url('/' + to)}</loc><lastmod>{at}</lastmod></url>" for to, at in dates.items())
    return Reply(f"<urlset>{entries}</urlset>", type="application/xml")


def after_a_second():
    time.sleep(1.1)  # a lastmod has whole seconds
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def test_a_newer_lastmod_makes_a_page_due_once(product, site):
    site.leaves("/", "/edited", "/same", "/future")
    site["/back"] = in_turn(Reply(status=404), page())
    site["/sitemap.xml"] = listing(site, edited="2020-01-01", same="2020-01-01", back="2020", future="2099-01-01")
    product.crawl(site.url())
    now = after_a_second()
    site["/sitemap.xml"] = listing(site, edited=now, same="2020-01-01", back=now, future="2099-01-01")
    for _ in range(2):
        product.crawl(site.url())
    assert [site.count(target) for target in ("/edited", "/back", "/same", "/future")] == [2, 2, 1, 1]


def test_a_page_that_moves_or_changes_has_what_depends_on_it_looked_at(product, site):
    """Only the pages in the sitemap are due."""
    site["/"] = page("/old", "/new", "/page", "/page/index.html")
    site["/old"], site["/new"] = in_turn(article("swap"), redirect("/new")), in_turn(redirect("/old"), article("swap"))
    site["/page"] = site["/page/index.html"] = article("first")
    product.crawl(site.url())
    now = after_a_second()
    site["/page"] = site["/page/index.html"] = article("second")
    site["/sitemap.xml"] = listing(site, old=now, page=now)
    product.crawl(site.url())
    assert changes(product, site) == {"/old": "gone", "/new": "new", "/page": "changed"}


def test_watch_fetches_what_falls_due_by_its_interval_or_its_lastmod(product, site, tmp_path):
    site["/"] = in_turn(page(), page(*site.leaves("/news")))
    site["/rare"] = in_turn(article("old"), article("new"))
    seeds = tmp_path / "seeds.txt"
    seeds.write_text(f"{site.url()}\n{site.url('/rare')}\tnutch.fetchInterval=86400\n")
    job = product.start(seeds, watch="true", interval="1s")
    eventually(lambda: site.count("/news") >= 2)
    assert site.count("/rare") == 1
    site["/sitemap.xml"] = listing(site, rare=after_a_second())
    eventually(lambda: site.count("/rare") == 2)
    job.signal(signal.SIGINT)
    job.wait()
    assert prose("new", 300) in product.documents()[site.url("/rare")]["text"]
    first, second = site.times("/")[:2]
    assert second - first >= 0.95


def test_without_history_old_bodies_do_not_pile_up(product, site, store):
    site["/"] = page("/moving", "/removed")
    site["/moving"], site["/removed"] = lambda hit: article(str(hit.at)), in_turn(page(), Reply(status=404))
    for _ in range(2):
        product.crawl(site.url(), refresh="true", history=0)
    pages = open_crawl(store, product.name).pages
    assert (pages.collection.count_documents({}), pages.versions.collection.count_documents({})) == (2, 0)
