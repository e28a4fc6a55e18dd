"""`links`, `links --broken` and `hosts`."""

import csv
import io

from fixtures.witness import Reply, in_turn, page, redirect, sitemap, text


def pairs(site, rows):
    return sorted((row["source"].removeprefix(site.origin), row["target"].removeprefix(site.origin)) for row in rows)


def test_broken_links_are_listed_at_every_source(product, site):
    many = [f"/p/{n}" for n in range(25)]
    others = ["/moved", "/old", "/loop", "/error", "/huge", "/limited", "/dead#/route"]
    site["/"] = page(*many, *others, body='<a href="/shop">Our <b>old</b> shop</a>')
    site.routes.update(dict.fromkeys(many, page("/dead")))
    site["/moved"], site["/old"], site["/older"] = redirect("/"), redirect("/older"), redirect("/dead")
    site["/loop"], site["/pool"] = redirect("/pool"), redirect("/loop")
    site["/error"], site["/limited"], site["/huge"] = Reply(status=500), Reply(status=429), Reply("x" * 50_000)
    site["/sitemap.xml"] = sitemap(site.url("/listed"), site.url("/p/1"))
    product.crawl(site.url(), retries=0, max_bytes=20_000)

    broken = product.rows("links", "--broken")
    from_home = [("/", target) for target in ("/shop", "/old", "/loop", "/error", "/dead#/route")]
    assert pairs(site, broken) == sorted([*((p, "/dead") for p in many), *from_home, ("/sitemap.xml", "/listed")])
    by_target = {row["target"].removeprefix(site.origin): row for row in broken}
    assert by_target["/shop"]["anchor"] == "Our old shop"
    assert (by_target["/old"]["ends_at"], by_target["/old"]["http_status"]) == (site.url("/dead"), 404)
    assert (by_target["/error"]["status"], by_target["/loop"]["status"]) == ("retry", "failed")
    assert {("/", "/p/3"), ("/p/3", "/dead"), ("/moved", "/")} <= set(pairs(site, product.rows("links")))
    assert len(list(csv.DictReader(io.StringIO(product.command("links", "--broken", "--format", "csv"))))) == 31


def test_a_link_that_was_mended_or_whose_page_went_is_broken_no_more(product, site):
    site["/"] = page("/mended", "/removed", "/careless")
    site["/mended"] = in_turn(page("/dead"), page())
    site["/removed"] = in_turn(page("/dead"), Reply(status=404))
    site["/careless"] = page("/dead")
    product.crawl(site.url())
    product.crawl(site.url(), refresh="true")
    assert pairs(site, product.rows("links", "--broken")) == [("/", "/removed"), ("/careless", "/dead")]


def test_hosts_lists_those_that_are_crawled(product, site, foreign, new_site):
    linked = new_site()
    site["/robots.txt"] = text("User-agent: *\nDisallow: /secret\nCrawl-delay: 0.05\n")
    site["/"] = page("/dead", "/secret", "/error", linked.url())
    site["/error"] = Reply(status=500)
    foreign.leaves("/")
    product.crawl(site.url(), foreign.url(), retries=0)
    first, second = product.rows("hosts")
    assert (first["host"], first["robots"], first["delay"]) == ("127.0.0.1", "found", 0.05)
    assert {status for status, count in first["counts"].items() if count} == {"fetched", "gone", "blocked", "retry"}
    assert (first["requests"], first["failed_requests"], first["last_error"]) == (len(site.hits), 1, "HTTP 500")
    assert first["response_time"] > 0
    assert (second["host"], second["robots"], second["traps"]) == ("127.0.0.2", "none", [])
    assert "1 fetched, 1 gone" in product.command("hosts")
