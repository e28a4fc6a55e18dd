"""What one page's bad response does to its document: the table in docs/reference/recrawl.md."""

import pytest

from fixtures.witness import Reply, page, redirect, text

NOTICE = Reply("<title>Maintenance</title><p>This site is down for maintenance. Please try again later.</p>")
SIGN_IN = Reply('<title>Sign in</title><form method="post"><input name="user"><input type="password" name="p"></form>')
CHALLENGE = Reply("<title>Just a moment...</title>", status=403, headers={"cf-mitigated": "challenge"})


def test_each_kind_of_bad_response_is_believed_in_its_own_time(product, site):
    bad = {
        "/p/4": Reply(status=404),
        "/p/5": redirect("/docs/sso"),
        "/p/6": Reply(status=403),
        "/p/7": redirect("/login?next=/p/7", 302),
        "/p/8": NOTICE,
        "/p/9": CHALLENGE,
    }
    site.tree(16)
    site["/docs/sso"], site["/login?next=/p/7"] = page(), SIGN_IN
    product.crawl(site.url())
    before, left = product.documents(), []
    site.routes.update(bad)
    for _ in range(3):
        product.crawl(site.url(), refresh="true")
        documents = product.documents()
        texts = {target: documents.get(site.url(target), {}).get("text") for target in bad}
        left.append([target for target in bad if texts[target] == before[site.url(target)]["text"]])
    assert left == [["/p/6", "/p/7", "/p/8", "/p/9"], ["/p/6", "/p/7", "/p/8", "/p/9"], ["/p/9"]]
    assert site.url("/docs/sso") in documents
    assert site.url("/p/7") not in documents
    assert "maintenance" in texts["/p/8"]


@pytest.mark.parametrize("status", [403, 404])
def test_a_small_site_that_fails_altogether_keeps_its_documents_and_its_robots_txt(product, site, status):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /private")
    site["/"] = page(*site.leaves("/a", "/b", "/private"))
    product.crawl(site.url())
    site.routes.clear()
    site.fallback = Reply(status=status)
    product.start(site.url(), refresh="true").wait().refused(1, "suspect")
    assert len(product.documents()) == 3
    assert "/private" not in site.seen()
