"""What robots.txt's status, Retry-After and failures do to a crawl."""

import time
from email.utils import formatdate

from crawlproject.crawldb.migrate import open_crawl
from crawlproject.policy.schedule import ROBOTS_LIFETIME
from fixtures.witness import Reply, in_turn, page, redirect, text

RULES = "User-agent: *\nDisallow: /no\n"


def test_what_each_answer_for_robots_txt_means(product, site):
    """`site` is a proxy here, and plays every host."""
    answers = {
        "ok": (Reply(RULES, type="image/png"), ["/yes"]),
        "moved": (redirect("http://hops.test/1"), ["/yes"]),
        "long": (text(RULES + "# padding\n" * 300_000), ["/yes"]),
        "flaky": (in_turn(Reply(status=500), text(RULES)), ["/yes"]),
        "forbidden": (Reply(RULES, status=403), ["/no", "/yes"]),
        "locked": (Reply(RULES, status=401), ["/no", "/yes"]),
        "loop": (redirect("/robots.txt"), ["/no", "/yes"]),
        "broken": (Reply(status=500), []),
        "throttled": (Reply(status=429, headers={"Retry-After": "3600"}), []),
        "cut": (Reply(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *\n"), []),
    }
    site.fallback = page()
    site.routes |= {f"http://{name}.test/robots.txt": reply for name, (reply, _) in answers.items()}
    site.routes |= {f"http://hops.test/{n}": redirect(f"/{n + 1}") for n in range(1, 5)}
    site["http://hops.test/5"] = text(RULES)
    seeds = [f"http://{name}.test{target}" for name in answers for target in ("/no", "/yes")]
    result = product.crawl(*seeds, proxy=site.origin, sitemaps="false", max_wait=1.5)
    assert site.seen() & set(seeds) == {f"http://{name}.test{t}" for name, (_, seen) in answers.items() for t in seen}
    assert site.count("http://throttled.test/robots.txt") == 1
    assert "throttled.test is paused (Retry-After" in result.err
    assert "broken.test is paused (robots.txt cannot be read: HTTP 500)" in result.err
    assert product.urls()["http://broken.test/yes"]["status"] == "unfetched"


def test_a_crawl_held_up_by_robots_txt_says_so_and_carries_on_later(product, site):
    site["/"] = page(*site.leaves("/no", "/yes"))
    site["/robots.txt"] = Reply(status=503)
    product.start(site.url(), max_wait=1).wait().refused(1, "robots.txt")
    assert site.pages() == []
    site["/robots.txt"] = text(RULES)
    product.crawl(site.url(), refresh="true")
    assert site.pages() == ["/", "/yes"]


def test_robots_txt_is_kept_for_a_day(product, site, store):
    site.leaves("/a", "/b", "/no")
    product.crawl(site.url("/a"))
    site["/robots.txt"] = text(RULES)
    product.crawl(site.url("/b"))
    assert site.count("/robots.txt") == 1
    open_crawl(store, product.name).hosts.collection.update_many(
        {}, {"$inc": {"robots.0.fetched_at": -ROBOTS_LIFETIME}}
    )
    product.crawl(site.url("/no"))
    assert (site.count("/robots.txt"), site.pages()) == (2, ["/a", "/b"])


def test_a_host_that_asks_for_a_pause_gets_it(product, new_site):
    def until(hit):
        return Reply(status=503, headers={"Retry-After": formatdate(time.time() + 3, usegmt=True)})

    asks = [
        (Reply(status=429, headers={"Retry-After": "2"}), 2),
        (Reply(status=403, headers={"Retry-After": "2"}), 2),
        (until, 2),
        (Reply(status=429), 1),
    ]
    sites = [new_site() for _ in asks]
    for site, (reply, _) in zip(sites, asks, strict=True):
        site["/"], site["/a"] = page("/a", "/b"), in_turn(reply, page())
        site["/b"] = site.routes["/a"]
    product.crawl(*(site.url() for site in sites))
    for site, (_, seconds) in zip(sites, asks, strict=True):
        refused = site.times(site.pages()[1])[0]
        assert min(hit.at for hit in site.hits if hit.at > refused) - refused >= seconds - 0.01
    waiting = [url for url, row in product.urls().items() if row["status"] != "fetched"]
    assert waiting == [sites[1].url(sites[1].pages()[1])]  # a 403 is not tried again before the next run


def test_long_pauses_outlast_the_run_and_hold_up_no_one(product, new_site):
    slow, busy, fine = new_site(), new_site(), new_site()
    slow["/robots.txt"] = text("User-agent: *\nCrawl-delay: 600\n")
    busy["/"] = Reply(status=503, headers={"Retry-After": "7200"})
    targets = fine.tree(5)
    for options in ({}, {"refresh": "true"}):
        result = product.crawl(slow.url(), busy.url(), fine.url(), sitemaps="false", **options)
        assert "127.0.0.1 is paused (Crawl-delay" in result.err
        assert "127.0.0.2 is paused (Retry-After" in result.err
    assert (len(slow.hits), len(busy.hits), fine.missed(targets)) == (1, 2, [])


def test_a_host_that_has_gone_down_is_left_alone_with_its_urls_kept(product, site):
    site["/"] = page(*(f"/p/{n}" for n in range(100)))
    site.fallback = Reply(status=503)
    site["/robots.txt"] = site["/sitemap.xml"] = Reply(status=404)
    assert "many failures in a row, the last being HTTP 503" in product.crawl(site.url(), max_wait=1).err
    assert len(site.hits) <= 60
    site.fallback = page()
    product.crawl(site.url(), refresh="true")
    assert len(product.documents()) == 101
