"""Changes that are posted to a URL."""

import json
from base64 import b64encode

from standardwebhooks import Webhook

from fixtures.witness import Reply, page

SECRET = f"whsec_{b64encode(b'a secret of some length').decode()}"


def received(hits):
    return [(change["url"], change["change"]) for hit in hits for change in json.loads(hit.body)["changes"]]


def test_each_change_is_posted_once_with_a_signature_that_the_standards_library_accepts(product, site, foreign):
    product.env["CRAWLPROJECT_WEBHOOK_SECRET"] = SECRET
    foreign["/hook"], site["/"] = Reply(status=204), page(body="<p>Open</p>")
    product.crawl(site.url(), webhook=foreign.url("/hook"))
    site["/"] = page(body="<p>Closed</p>")
    for _ in range(2):
        product.crawl(site.url(), webhook=foreign.url("/hook"), refresh="true")
    assert received(foreign.hits) == [(site.url(), "new"), (site.url(), "changed")]
    body = Webhook(SECRET).verify(foreign.hits[1].body, dict(foreign.hits[1].headers))
    assert body["crawl"] == product.name
    assert "-Open\n+Closed" in body["changes"][0]["diff"]


def test_changes_wait_while_the_receiver_refuses_them_and_its_path_is_never_shown(product, site, foreign):
    hook = foreign.url("/hook/hidden-token")
    for word in ("Open", "Closed"):
        site["/"] = page(body=f"<p>{word}</p>")
        result = product.start(site.url(), webhook=hook, refresh="true").wait()
        result.refused(1, "HTTP 404")
        assert "hidden-token" not in result.said
    foreign.hits.clear()
    foreign["/hook/hidden-token"] = Reply()
    product.command("index", "--webhook", hook)
    assert received(foreign.hits) == [(site.url(), "new"), (site.url(), "changed")]
