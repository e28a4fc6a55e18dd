"""Redirects and cookies, as the server sees them."""

from crawlproject.limits import REDIRECT_HOPS
from fixtures.witness import Reply, page, redirect, sitemap


def setting(cookie, location):
    return Reply(status=302, headers={"Location": location, "Set-Cookie": f"{cookie}; Path=/"})


def behind(cookie, gate, *links):
    """A page with an ETag, for those who have the cookie."""

    def route(hit):
        if cookie not in (hit.headers["Cookie"] or ""):
            return gate
        return (
            Reply(status=304) if hit.headers["If-None-Match"] == '"v"' else page(*links, headers={"ETag": '"v"'})(hit)
        )

    return route


def statuses(product, site):
    return {url.removeprefix(site.origin): row["status"] for url, row in product.urls().items()}


def test_cookie_gates_are_passed_in_every_run(product, site):
    site["/"] = behind("own=1", setting("own=1", "/"), "/other", "/check", "/session")
    site["/other"] = behind("other=1", redirect("/gate", 302))
    site["/gate"] = setting("other=1", "/other")
    site["/check"] = behind("check=1", setting("check=1", "/check-1"))
    site["/check-1"], site["/check-2"] = redirect("/check-2", 302), redirect("/check", 302)
    site["/session"] = redirect("/session;jsessionid=A1", 302)
    site["/session;jsessionid=A1"] = page()
    pages = ["/", "/other", "/check", "/session"]
    product.crawl(site.url(), interval="1ms")
    assert [statuses(product, site)[target] for target in pages] == ["fetched"] * 4
    for options in ({}, {"refresh": "true"}):
        product.crawl(**options)
        assert [statuses(product, site)[target] for target in pages] == ["notmodified"] * 4
        assert product.rows("changes") == []


def test_a_gate_that_is_not_due_still_lets_a_new_page_in(product, site):
    """The gate sends each visitor back to where they came from."""
    came_from = []

    def guarded(hit):
        came_from.append(hit.target)
        return page()(hit) if hit.headers["Cookie"] else redirect("/gate", 302)

    site["/a"] = site["/b"] = guarded
    site["/gate"] = lambda hit: setting("ok=1", came_from[-1])
    product.crawl(site.url("/a"))
    product.crawl(site.url("/b"))
    assert set(product.documents()) == {site.url("/a"), site.url("/b")}


def test_a_login_wall_is_not_tried_again_for_each_page(product, site):
    members = [f"/m/{n}" for n in range(10)]
    site["/"] = page("/login", "/members")
    site["/members"] = page(*members)
    site["/login"], site["/form"] = setting("next=1", "/form"), page()
    site.routes |= dict.fromkeys(members, redirect("/login", 302))
    product.crawl(site.url())
    assert site.count("/login") <= 2
    assert {statuses(product, site)[target] for target in members} == {"redirected"}


def test_odd_redirects_end_and_are_named(product, site):
    failing = ["/self", "/nowhere", "/mail", "/broken", "/never-enough"]
    site["/"] = page(*failing, "/ping", "/cookie-ping", "/utf8", "/latin", "/spaced", "/endless/0")
    site["/self"], site["/nowhere"] = redirect("/self"), Reply(status=302)
    site["/mail"], site["/broken"] = redirect("mailto:a@example.org"), redirect("http://[oops/")
    site["/never-enough"] = setting("a=1", "/never-enough")
    site["/ping"], site["/pong"] = redirect("/pong"), redirect("/ping")
    site["/cookie-ping"], site["/cookie-pong"] = setting("b=1", "/cookie-pong"), setting("c=1", "/cookie-ping")
    site["/utf8"], site["/latin"] = redirect("/caf\xc3\xa9"), redirect("/caf\xe9?\xe9")
    site["/spaced"] = redirect("\\a b#part")
    for n in range(100):
        site[f"/endless/{n}"] = redirect(f"/endless/{n + 1}")
    product.crawl(site.url())
    assert site.missed(["/caf%C3%A9", "/caf%E9?%E9", "/a%20b"]) == []
    assert sum(target.startswith("/endless") for target in site.pages()) == REDIRECT_HOPS + 1
    assert (site.count("/self"), site.count("/ping"), site.count("/pong")) == (1, 1, 1)
    assert site.count("/never-enough") + site.count("/cookie-ping") <= 20
    failed = {url.removeprefix(site.origin) for url, row in product.urls().items() if row["reason"] == "redirects"}
    assert failed - {"/cookie-ping", "/cookie-pong"} == {*failing, "/pong", f"/endless/{REDIRECT_HOPS}"}
    assert failed & {"/cookie-ping", "/cookie-pong"}


def test_a_seed_that_has_moved_off_its_site_says_where_to(product, site, foreign):
    site["/"], site["/hop"] = redirect("/hop"), redirect(foreign.url("/home"))
    product.start(site.url()).wait().refused(1, foreign.url("/home"))
    assert foreign.hits == []


def test_www_is_the_same_site_and_cookies_stay_with_their_own(product, site):
    """`site` is a proxy here, and plays every host."""
    site["http://shop.test/"] = Reply(
        status=301, headers={"Location": "//www.shop.test/", "Set-Cookie": "wide=1; Domain=shop.test"}
    )
    site["http://www.shop.test/"] = page(
        "http://WWW.SHOP.TEST.:80/a", "http://shop.test.other.test/", "http://myshop.test/",
        "http://shop.test@other.test/", "http://blog.shop.test/", "http://shop.test:8080/",
        headers={"Set-Cookie": "all=1; Domain=test"},
    )  # fmt: skip
    site["http://bank.test/"] = page("/b")
    product.crawl("http://shop.test", "http://bank.test", proxy=site.origin)
    cookies = {hit.target: hit.headers["Cookie"] for hit in site.hits}
    assert (cookies["http://www.shop.test/a"], cookies["http://bank.test/b"]) == ("wide=1", None)
    assert {hit.headers["Host"] for hit in site.hits} == {"shop.test", "www.shop.test", "bank.test"}


def test_a_sitemap_may_stand_behind_a_cookie_gate(product, site):
    listed = sitemap(*map(site.url, site.leaves("/", "/listed")))
    site["/sitemap.xml"] = lambda hit: listed if hit.headers["Cookie"] else redirect("/gate", 302)
    site["/gate"] = setting("ok=1", "/sitemap.xml")
    product.crawl(site.url())
    assert "/listed" in site.seen()
