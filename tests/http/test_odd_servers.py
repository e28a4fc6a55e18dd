"""Whole crawls of servers that are odd, or that go past the limits."""

import gzip
import itertools
import time

import brotli
import zstandard

from crawlproject import limits
from fixtures.witness import Reply, page, sitemap, text


def raw(*headers, body):
    return Reply(raw=b"\r\n".join([b"HTTP/1.1 200 OK", b"Content-Type: text/html", *headers, b"", body]))


def encoded(coding, pack):
    return lambda body: Reply(pack(body), headers={"Content-Encoding": coding})


ODD = {
    "curly": lambda body: raw("‘x-a’: 1".encode(), b"Powered by hamsters", body=body),
    "huge": lambda body: raw(b"Content-Security-Policy: " + b"a" * 200_000, body=body),
    "bad-etag": lambda body: raw(b'ETag: "a\rb\xff"', b"Set-Cookie: a=\xff\0", body=body),
    "plain": encoded("gzip", bytes),
    "gzip": encoded("gzip", lambda body: gzip.compress(body) + b"junk"),
    "br": encoded("br", brotli.compress),
    "zstd": encoded("zstd", zstandard.compress),
}


def test_odd_responses_are_kept_run_after_run(product, site):
    site["/"] = page(*ODD)
    for name, reply in ODD.items():
        site[f"/{name}"] = reply(f"<title>{name}</title>".encode())
    product.crawl(site.url())
    assert {document["title"] for document in product.documents().values()} == {"Page", *ODD}
    product.crawl(refresh="true")
    assert {row["status"] for row in product.urls().values()} == {"notmodified"}


def test_a_browser_like_agent_is_addressed_by_its_own_name(product, site):
    site["/robots.txt"] = text("User-agent: AcmeBot\nDisallow: /closed")
    site["/"] = page("/tagged", *site.leaves("/closed"))
    site["/tagged"] = page(head='<meta name="acmebot" content="noindex">')
    product.crawl(site.url(), agent="Mozilla/5.0 (compatible; AcmeBot/1.0)")
    assert (site.pages(), set(product.documents())) == (["/", "/tagged"], {site.url()})


def test_urls_are_requested_once_and_as_a_browser_would(product, site):
    kept = ["/i.php?/topic/5/", "/s?wsdl", "/s?b=2&a=1&b=1", "/a%2Fb//c", "/100%", "/a|b?c={d}[]"]
    site["/"] = page(*kept, "/café menu", "\\win\\path", "/~a", "/%7ea#part", "/x/../~a?utm_source=mail")
    product.crawl(site.url())
    assert sorted(site.pages()) == sorted(["/", *kept, "/caf%C3%A9%20menu", "/win/path", "/~a"])


def test_responses_past_the_limits_cost_only_themselves(product, site):
    def drip():
        while True:
            time.sleep(0.2)
            yield b"<p>more"

    fates = {
        "/endless": (lambda hit: Reply(itertools.repeat(b"<p>more" * 9999)), "failed", "too_large"),
        "/packed": (encoded("gzip", gzip.compress)(bytes(20_000_000)), "failed", "too_large"),
        "/headers": (raw(b"A: " + b"a" * limits.HEADER_BYTES, body=b""), "failed", "too_large"),
        "/events": (lambda hit: Reply(drip(), type="text/event-stream"), "failed", "stream"),
        "/film": (lambda hit: Reply(drip(), type="video/mp4"), "skipped", "asset"),
        "/missing": (lambda hit: Reply(itertools.repeat(b"no" * 9999), status=404), "gone", None),
        "/drip": (lambda hit: Reply(drip()), "retry", "timeout"),
        "/cut": (raw(b"Content-Length: 9999", body=b"<p>some"), "retry", "connection"),
        "/silent": (Reply(raw=b""), "retry", "connection"),
        "/" + "x" * (limits.URL_LENGTH - len(site.origin)): (page(), "skipped", "too_long"),
    }
    site["/"] = page(*fates, *site.leaves("/fine"))
    site.routes |= {target: reply for target, (reply, *_) in fates.items()}
    product.crawl(site.url(), timeout=3, retries=0, max_bytes=1_000_000, host_concurrency=4)
    urls = product.urls()
    for target, (_, *fate) in fates.items():
        assert [urls[site.url(target)]["status"], urls[site.url(target)]["reason"]] == fate, target[:20]
    assert set(product.documents()) == {site.url(), site.url("/fine")}


def test_a_sitemap_past_the_limits_is_named(product, site):
    site.leaves("/")
    site["/robots.txt"] = text("Sitemap: /huge.xml\nSitemap: /0.xml")
    site["/huge.xml"] = raw(b"Content-Length: %d" % (limits.SITEMAP_BYTES + 1), body=b"")
    for n in range(20):
        site[f"/{n}.xml"] = sitemap(site.url(f"/{n + 1}.xml"), root="sitemapindex")
    said = product.crawl(site.url()).err
    assert "/huge.xml was not read: its body is over" in said
    assert f"/{limits.SITEMAP_DEPTH + 1}.xml was not read: it lies below" in said
    assert site.count(f"/{limits.SITEMAP_DEPTH + 1}.xml") == 0
