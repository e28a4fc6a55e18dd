"""Answers that are not what their status says, and changes that lie outside a page's body."""

import pytest

from fixtures.witness import NOT_FOUND, Reply, page, prose, redirect, script, sitemap

pytestmark = pytest.mark.slow


def paths(product, site):
    return sorted(url.removeprefix(site.origin) for url in product.documents())


def test_soft_404s_and_stubs_are_no_documents_and_the_summary_says_so(product, site):
    site["/"] = page("/dead", "/via-error", "/stub", "/script", "/hidden", "/data", "/about-errors")
    site["/via-error"] = redirect("/errors/404")
    site["/stub"] = Reply('<meta http-equiv="refresh" content="0; url=/one"><a href="/one">Moved</a>')
    site["/script"] = Reply('<script>location.replace("/two")</script>')
    site["/hidden"] = page(head='<meta name="robots" content="noindex">')
    site["/data"] = Reply("{}", type="application/json")
    site["/about-errors"] = Reply(f"<title>404 Not Found</title>{prose('errors', 120)}")
    site.leaves("/one", "/two")
    site.fallback = Reply("<title>Page not found</title>There is nothing here.")
    said, urls = product.crawl(site.url()).err, product.urls()
    assert paths(product, site) == ["/", "/about-errors", "/one", "/two"]
    assert [urls[site.url(stub)]["redirect_to"] for stub in ("/stub", "/script")] == [
        site.url("/one"),
        site.url("/two"),
    ]
    assert (urls[site.url("/dead")]["status"], urls[site.url("/dead")]["reason"]) == ("gone", "soft_404")
    assert {row["target"] for row in product.rows("links", "--broken")} == {site.url("/dead"), site.url("/via-error")}
    for words in ("That makes 4 documents", "2 soft 404", "1 noindex", "1 application/json", ", 2 errors"):
        assert words in said
    assert product.rows("hosts")[0]["errors"] == 2


def test_a_forwarded_seed_admits_its_new_folder_unless_that_is_above_it_or_for_signing_in(product, site):
    site["/docs/"] = redirect("/en/docs/", 302)
    site["/en/docs/"] = Reply('<meta http-equiv="refresh" content="0; url=/v2/docs/index.html">')
    site["/v2/docs/index.html"] = page(*site.leaves("/v2/docs/a", "/v2/blog"))
    site["/old/manual/"] = redirect("/old/")
    site["/staff/"] = redirect("/accounts/login/")
    site["/wiki/"] = redirect("/door/")
    site["/door/"] = Reply('<title>Sign in</title><input type="password"><a href="/door/help">Help</a>')
    seeds = ["/docs/", "/old/manual/", "/staff/", "/wiki/"]
    product.crawl(*map(site.url, seeds), scope="prefix")
    assert sorted(site.pages()) == sorted([*seeds, "/en/docs/", "/v2/docs/index.html", "/v2/docs/a", "/door/"])


def test_headers_on_a_304_take_effect_both_ways(product, site):
    hidden, statuses = {"/a", "/c"}, {}

    def file(hit):
        headers = {"ETag": '"1-gzip"'} | ({"X-Robots-Tag": "noindex"} if hit.target in hidden else {})
        status = statuses[hit.target] = 304 if '"1"' in (hit.headers["If-None-Match"] or "") else 200
        return Reply(prose(hit.target) if status == 200 else "", status, headers=headers)

    site["/"] = page("/a", "/b", "/c", "/d")
    site.routes |= dict.fromkeys(["/a", "/b", "/c", "/d"], file)
    product.crawl(site.url())
    hidden = {"/b", "/c"}
    product.crawl(site.url(), refresh="true")
    assert paths(product, site) == ["/", "/a", "/d"]
    assert statuses == {"/a": 200, "/b": 200, "/c": 304, "/d": 304}
    assert [row["reason"] for row in product.rows("changes") if row["change"] == "gone"] == ["noindex"]


def test_dropped_links_leave_the_broken_links_and_the_report(product, site):
    def broken():
        listed = {(row["source"], row["target"]) for row in product.rows("links", "--broken")}
        card = product.command("report", "--output", "-").partition('id="broken"')[2].partition("</section>")[0]
        assert {name for name in names if f'href="{site.url(name)}"' in card} == {
            t[len(site.origin) :] for _, t in listed
        }
        return {tuple(url.removeprefix(site.origin) for url in pair) for pair in listed}

    names = ["/unlinked", "/unlisted", "/linked", "/listed", "/in-old-map"]
    site["/robots.txt"] = Reply("Sitemap: /sitemap.xml\nSitemap: /old.xml", type="text/plain")
    site["/"], site["/old.xml"] = page("/unlinked", "/linked"), sitemap(site.url("/in-old-map"))
    site["/sitemap.xml"], site["/listed"] = sitemap(site.url("/unlisted"), site.url("/listed")), page()
    product.crawl(site.url())
    assert len(broken()) == 4
    site["/"], site["/sitemap.xml"] = page("/linked"), sitemap(site.url("/listed"))
    site["/old.xml"] = site["/listed"] = NOT_FOUND
    product.crawl(site.url(), refresh="true")
    assert broken() == {("/", "/linked"), ("/sitemap.xml", "/listed")}


def test_files_that_nothing_names_any_more_are_not_revisited(product, site):
    def deploy(*names):
        head = "".join(
            f'<script src="/{name}.js"></script><link rel="stylesheet" href="/{name}.css">' for name in names
        )
        site["/"] = page("/unchanged", head=head)
        site.hits.clear()
        product.crawl(site.url(), assets="true", refresh="true")
        return {target for target in site.pages() if "." in target}

    unchanged = page(head='<script src="/shared.js"></script>', headers={"ETag": '"1"'})
    site["/unchanged"] = lambda hit: Reply(status=304) if hit.headers["If-None-Match"] else unchanged(hit)
    for name in ("old", "new", "shared"):
        site[f"/{name}.js"], site[f"/{name}.css"] = script(f"import('./{name}-chunk.js')"), Reply(name, type="text/css")
        site[f"/{name}-chunk.js"] = script(f"import './{name}.js'")
    first = deploy("old", "shared")
    deploy("new")
    assert deploy("new") == {"/new.js", "/new-chunk.js", "/new.css", "/shared.js", "/shared-chunk.js"}
    assert first <= deploy("old", "shared")
