"""A bad day on the site costs no document: whole crawls, judged by the server's log and by a real index."""

import json
import signal

import pytest
from product import eventually
from search_servers import Solr, call

from fixtures.witness import NOT_FOUND, Reply, page, prose

BANNED = Reply("<h1>Forbidden</h1>", status=403)
NOTICE = Reply("<title>Huolto</title><p>Palvelu on poissa käytöstä.", headers={"ETag": '"notice"'})
CHALLENGE = Reply("<title>Un instant</title>", status=403, headers={"cf-mitigated": "challenge"})

pytestmark = pytest.mark.slow


def texts(product):
    return {url: document["text"] for url, document in product.documents().items()}


def break_after(site, count, trouble):
    """Gives the function that mends the site."""
    routes, start = dict(site.routes), len(site.pages())
    site.routes.clear()
    site.fallback = lambda hit: (
        NOT_FOUND
        if hit.target not in routes
        else routes[hit.target](hit)
        if len(site.pages()) <= start + count
        else trouble
    )
    return lambda: site.routes.update(routes)


def test_a_ban_is_named_everywhere_and_soon_gets_no_more_requests(product, site, tmp_path):
    targets = site.tree(200)
    assert "That makes 200 documents." in product.crawl(site.url()).err
    before = texts(product)
    mend = break_after(site, 60, BANNED)
    result = product.start(site.url(), refresh="true", flags=["-o", tmp_path / "feed.jsonl"]).wait()
    result.refused(1, "--accept-changes")
    assert len(site.pages()) - 200 <= 100
    [host] = product.rows("hosts")
    assert host["suspect"].endswith("answered HTTP 403")
    assert f"127.0.0.1 is suspect: {host['suspect']}" in result.err
    assert f", {host['errors']} errors." in result.err
    assert host["suspect"] in product.command("report", "--output", "-")
    assert (texts(product), product.rows("changes"), (tmp_path / "feed.jsonl").read_text()) == (before, [], "")

    mend()
    asked = len(site.pages())
    product.crawl(site.url())
    assert set(site.pages()[200:260] + site.pages()[asked:]) == set(targets)
    assert (texts(product), product.rows("hosts")[0]["suspect"]) == (before, None)


def test_one_suspect_host_among_several_workers_is_no_failure(product, site, foreign):
    site.tree(30), foreign.tree(30)
    product.crawl(site.url(), foreign.url())
    before = texts(product)
    break_after(site, 0, CHALLENGE)
    foreign["/p/7"], foreign["/p/29"] = Reply(prose("edited")), NOT_FOUND
    result = product.crawl(site.url(), foreign.url(), refresh="true", workers=2)
    assert "127.0.0.1 is suspect" in result.err
    assert "got a bot check" in result.err
    del before[foreign.url("/p/29")]
    assert texts(product) == before | {foreign.url("/p/7"): prose("edited")}
    changes = {(row["url"], row["change"], row["reason"]) for row in product.rows("changes")}
    assert changes == {(foreign.url("/p/7"), "changed", None), (foreign.url("/p/29"), "gone", "http_404")}


def test_a_watching_crawl_sits_out_a_notice_and_then_sees_a_real_change(product, site, tmp_path):
    site.tree(12)
    product.crawl(site.url(), interval=1, schedule="fixed")
    before, feed = texts(product), tmp_path / "feed.jsonl"
    mend = break_after(site, 7, NOTICE)
    job = product.start(site.url(), watch="true", interval=1, schedule="fixed", flags=["-o", feed])
    eventually(lambda: len(site.pages()) > 60)
    assert (texts(product), bool(product.rows("hosts")[0]["suspect"])) == (before, True)
    mend()
    site["/p/11"] = Reply(prose("edited"))
    eventually(lambda: feed.exists() and feed.read_text().endswith("\n") and not product.rows("hosts")[0]["suspect"])
    job.signal(signal.SIGINT)
    assert job.wait().code == 0
    assert [json.loads(line)["url"] for line in feed.read_text().splitlines()] == [site.url("/p/11")]
    assert '"notice"' not in {hit.headers["If-None-Match"] for hit in site.hits}


def test_a_kill_in_the_middle_of_trouble_costs_nothing(product, site):
    site.tree(20)
    product.crawl(site.url())
    before = texts(product)
    mend = break_after(site, 8, NOT_FOUND)
    job = product.start(site.url(), refresh="true", delay=0.3)
    eventually(lambda: len(site.pages()) >= 32)
    job.kill()
    assert texts(product) == before
    mend()
    product.crawl(site.url())
    assert texts(product) == before
    assert {row["status"] for row in product.urls().values()} == {"notmodified"}


def test_a_round_of_segments_ends_with_a_spot_check(product, site):
    site.tree(20)
    product.crawl(site.url())
    before = texts(product)
    break_after(site, 17, NOTICE)
    product.start(site.url(), refresh="true", top_n=50).wait().refused(1, "suspect")
    assert texts(product) == before


def test_a_notice_that_was_taken_for_a_trap_is_taken_up_again(product, site):
    """The home page stays well, so nothing shows the notice for what it is until the pages are visited again."""
    targets = [f"/item/{n}" for n in range(150)]
    site["/"], site.fallback = page(*targets), NOTICE
    product.crawl(site.url(), sitemaps="false", delay=0.01)
    assert product.rows("hosts")[0]["traps"]
    site.leaves(*targets)
    product.crawl(site.url(), sitemaps="false")
    assert {hit.headers["If-None-Match"] for hit in site.hits} == {None}
    assert (len(product.documents()), product.rows("hosts")[0]["traps"]) == (151, [])


def test_an_outage_leaves_a_real_index_untouched(product, site):
    def indexed():
        return call(f"{url}/select?q=*:*&rows=100&sort=id+asc")["response"]["docs"]  # each with its `_version_`

    targets = site.tree(15)
    with Solr() as server:
        url = server.new("outage")
        product.crawl(site.url(), solr=url)
        before = indexed()
        assert len(before) == 15
        for trouble in (BANNED, NOTICE):
            mend = break_after(site, 3, trouble)
            product.start(site.url(), solr=url, refresh="true").wait().refused(1, "suspect")
            product.command("index", "--solr", url)
            assert indexed() == before
            mend()
        for target in targets[2:]:
            del site.routes[target]
        site.fallback = NOT_FOUND
        product.crawl(site.url(), solr=url, refresh="true", accept_changes="true")
        assert [document["id"] for document in indexed()] == [site.url(target) for target in targets[:2]]
