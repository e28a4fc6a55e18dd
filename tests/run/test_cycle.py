"""The crawl cycle, the crawl database, scope, identity and politeness."""

import json
import signal
import socket
from collections import Counter

import pytest
from product import Product

from fixtures.witness import Reply, in_turn, page, redirect, script, sitemap, text


def chain(site, length):
    targets = ["/", *(f"/chain/{n}" for n in range(1, length + 1))]
    for n, target in enumerate(targets):
        site[target] = page(*targets[n + 1 : n + 2])
    return targets


def test_one_command_finds_pages_chain_script_literals_and_sitemap_entries(product, site):
    pages = site.leaves("/a", "/b", "/c", "/d")
    deep = chain(site, 3)
    orphans = site.leaves("/listed-1", "/listed-2")
    endpoints = ["/api/js-endpoint-7", "/api/js-endpoint-8"]
    site["/"] = page(*pages, deep[1], head='<script src="/app.js"></script>')
    site["/app.js"] = script("fetch('/api/js-endpoint-7');\nconst other = \"/api/js-endpoint-8\";")
    site["/sitemap.xml"] = sitemap(*map(site.url, orphans))
    product.crawl(site.url())
    assert site.hits[0].target == "/robots.txt"
    assert sorted(site.pages()) == sorted([*pages, *deep, *orphans, *endpoints, "/app.js"])
    urls = product.urls()
    literal = urls[site.url(endpoints[0])]
    assert (literal["via"], literal["referrer"]) == ("js", site.url("/app.js"))
    assert urls[site.url("/listed-1")]["via"] == "sitemap"
    assert [urls[site.url(target)]["depth"] for target in deep] == [0, 1, 2, 3]


def test_js_and_sitemaps_can_be_turned_off(product, site):
    site["/"] = page(body="<script>fetch('/api/inline')</script>")
    site["/sitemap.xml"] = sitemap(site.url("/listed"))
    product.crawl(site.url(), js="false", sitemaps="false")
    assert site.seen() == {"/robots.txt", "/"}


def test_404_and_500_get_distinct_states_and_the_crawl_goes_on(product, site):
    site["/"] = page("/missing", "/broken", "/flaky", *site.leaves("/fine"))
    site["/broken"] = Reply(status=500)
    site["/flaky"] = in_turn(Reply(status=502), page())
    product.crawl(site.url())
    states = {url: (row["status"], row["http_status"]) for url, row in product.urls().items()}
    assert states[site.url("/missing")] == ("gone", 404)
    assert states[site.url("/broken")] == ("retry", 500)
    assert states[site.url("/flaky")] == states[site.url("/fine")] == ("fetched", 200)
    assert (site.count("/missing"), site.count("/broken")) == (1, 3)
    assert product.rows("status")[0]["counts"]["fetched"] == 3


@pytest.mark.parametrize("depth", [0, 2])
def test_depth_is_a_flag(product, site, depth):
    targets = chain(site, 4)
    product.crawl(site.url(), depth=depth)
    assert site.pages() == targets[: depth + 1]
    beyond = product.urls()[site.url(targets[depth + 1])]
    assert (beyond["status"], beyond["reason"]) == ("skipped", "depth")


def test_raising_the_depth_carries_on_without_fetching_anything_twice(product, site):
    targets = chain(site, 4)
    product.crawl(site.url(), depth=1)
    product.crawl(site.url(), depth=3)
    assert site.pages() == targets[:4]


def test_depth_is_the_shortest_path_even_when_the_long_one_answers_first(product, site):
    site["/"] = page("/slow", "/long1")
    site["/slow"] = page("/meet", pause=1.5)
    site["/long1"] = page("/long2")
    site["/long2"] = page("/meet")
    site["/meet"] = page(*site.leaves("/prize"))
    product.crawl(site.url(), depth=3, host_concurrency=4)
    assert (site.count("/meet"), site.count("/prize")) == (1, 1)


def test_a_redirect_is_recorded_and_costs_no_depth(product, site):
    site["/"] = page("/old")
    site["/old"] = redirect("/new")
    site.leaves("/new")
    product.crawl(site.url(), depth=1)
    urls = product.urls()
    assert urls[site.url("/old")]["status"] == "redirected"
    assert urls[site.url("/old")]["redirect_to"] == site.url("/new")
    assert (urls[site.url("/new")]["status"], urls[site.url("/new")]["depth"]) == ("fetched", 1)


def test_no_way_out_of_scope_by_default(product, site, foreign):
    site["/"] = page(
        foreign.url("/link"),
        "/away",
        head=f'<script src="{foreign.url("/lib.js")}"></script>',
        body=f"<script>fetch('{foreign.url('/api')}')</script>",
    )
    site["/away"] = redirect(foreign.url("/redirected"))
    site["/sitemap.xml"] = sitemap(foreign.url("/listed"))
    product.crawl(site.url())
    assert foreign.hits == []
    row = product.urls()[foreign.url("/link")]
    assert (row["status"], row["reason"], row["referrer"]) == ("skipped", "scope", site.url())


def test_the_open_web_is_opt_in_and_needs_a_contact(product, site, foreign):
    site["/"] = page(foreign.url(*foreign.leaves("/page")))
    product.start(site.url(), scope="any").wait().refused(2, "contact")
    assert site.hits == []
    product.crawl(site.url(), scope="any", contact="ops@example.org")
    assert foreign.hits[0].target == "/robots.txt"
    assert foreign.pages() == ["/page"]


def test_prefix_include_and_exclude_narrow_the_scope(product, site):
    links = site.leaves("/docs/v2/a", "/docs/v2/print/a", "/docs/v1/a", "/docs-old/v2/a", "/v2/a")
    site["/docs/index.html"] = page(*links)
    product.crawl(site.url("/docs/index.html"), scope="prefix", include="/v2/", exclude="/print/")
    assert site.pages() == ["/docs/index.html", "/docs/v2/a"]


def test_a_new_exclusion_applies_to_urls_already_queued(product, site):
    site["/"] = page(*site.leaves("/keep", "/drop"))
    product.crawl(site.url(), max_pages=1)
    product.crawl(site.url(), exclude="/drop")
    assert site.pages() == ["/", "/keep"]


def test_a_run_given_only_its_name_keeps_its_rules(product, site):
    site["/"] = page(*site.leaves("/keep", "/drop"))
    product.crawl(site.url(), exclude="/drop", max_pages=1)
    product.crawl()
    assert site.pages() == ["/", "/keep"]


def test_every_request_carries_the_identity_and_robots_rules_follow_it(product, site):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /\n\nUser-agent: acmebot\nDisallow: /no\n")
    site["/"] = page(*site.leaves("/yes", "/no"))
    product.crawl(site.url(), agent="AcmeBot", contact="https://example.org/bot")
    assert site.pages() == ["/", "/yes"]
    for hit in site.hits:
        assert "AcmeBot" in hit.headers["User-Agent"]
        assert "https://example.org/bot" in hit.headers["User-Agent"]
    assert product.urls()[site.url("/no")]["status"] == "blocked"


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("agent", ""),
        ("agent", "a\r\nX-Extra: 1"),
        ("depth", "-1"),
        ("depth", "deep"),
        ("delay", "nan"),
        ("scope", "galaxy"),
        ("exclude", "(open"),
        ("dpeth", "2"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(product, site, option, value):
    product.start(site.url(), **{option: value}).wait().refused(2, option)
    assert site.hits == []


def test_a_crawl_that_gets_nothing_fails_and_says_why(product, site):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /\n")
    product.start(site.url()).wait().refused(1, "robots.txt")
    assert site.pages() == []


def test_an_unreachable_store_is_a_clear_error(product, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        product.env["CRAWLPROJECT_MONGO_URI"] = f"mongodb://me:hunter2@127.0.0.1:{port}/"
        result = product.start(site.url()).wait(20)
    result.refused(1, "mongo")
    assert "hunter2" not in result.said
    assert site.hits == []


def test_the_default_delay_is_a_floor_for_every_request(product, site):
    site["/"] = page("/old", *site.leaves("/a"))
    site["/old"] = redirect("/a")
    product.crawl(site.url(), delay=None)
    assert min(site.gaps()) >= 0.99
    assert site.missed(["/old", "/a"]) == []


def test_a_longer_crawl_delay_wins(product, site):
    site["/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.7\n")
    site.tree(4)
    product.crawl(site.url(), delay=0.1)
    assert min(site.gaps()) >= 0.69
    assert len(site.pages()) == 4


def test_a_slow_host_does_not_hold_up_the_others(product, new_site):
    slow, quick = new_site(), new_site()
    slow["/robots.txt"] = text("User-agent: *\nCrawl-delay: 3\n")
    slow["/"] = page(*slow.leaves(*(f"/{n}" for n in range(200))))
    quick.tree(60, pause=0.07)
    job = product.start(slow.url(), quick.url(), sitemaps="false")
    quick.wait_for(61, seconds=40)
    job.kill()
    assert len(slow.hits) <= 5


def test_a_finished_crawl_fetches_nothing_again_and_says_so(product, site):
    site.tree(5)
    product.crawl(site.url())
    result = product.crawl(site.url())
    assert len(site.pages()) == 5
    assert "due" in result.err


@pytest.mark.parametrize(("stop", "repeats"), [(signal.SIGINT, 0), (signal.SIGKILL, 60)])
def test_an_interrupted_crawl_resumes_with_nothing_lost(product, site, stop, repeats):
    targets = site.tree(300, pause=0.02)
    job = product.start(site.url())
    site.wait_for(150)
    job.signal(stop)
    job.wait(30)
    assert site.missed(targets)
    product.crawl(site.url())
    assert set(product.documents()) == set(map(site.url, targets))
    assert len(site.pages()) <= len(targets) + repeats


def test_crawls_share_nothing(product, home, site):
    site.tree(4)
    product.crawl(site.url())
    Product(home).crawl(site.url())
    assert set(Counter(site.pages()).values()) == {2}


@pytest.mark.parametrize("rounds", [1, 3])
def test_round_r_fetches_what_round_r_minus_one_found(product, site, rounds):
    targets = chain(site, 4)
    product.crawl(site.url(), rounds=rounds)
    assert site.pages() == targets[:rounds]
    assert [row["fetched"] for row in product.rows("segments")] == [1] * rounds


def test_inject_generate_and_fetch_work_as_separate_steps(product, site, tmp_path):
    site["/high"] = page("/found")
    site.leaves("/low", "/middle")
    seeds = tmp_path / "seeds.txt"
    scores = {"/low": 1, "/high": 9, "/middle": 5}
    seeds.write_text("".join(f"{site.url(t)}\tnutch.score={s}\n" for t, s in scores.items()))
    product.command("inject", seeds)
    segment = product.command("generate", "--top-n", 2).strip()
    assert site.hits == []
    product.crawl(segment=segment)
    assert sorted(site.pages()) == ["/high", "/middle"]
    product.command("inject", seeds)
    urls = product.urls()
    assert urls[site.url("/high")]["status"] == "fetched"
    assert urls[site.url("/low")]["status"] == urls[site.url("/found")]["status"] == "unfetched"


def test_a_profile_drives_a_run_and_survives_it(product, site, tmp_path):
    site.tree(5)
    profile = tmp_path / "my site.toml"
    content = f'seeds = ["{site.url()}"]\ndelay = 0\nrender = "off"\ndepth = 1\n'
    profile.write_text(content)
    product.command("run", "--profile", profile)
    assert len(site.pages()) == 4
    product.crawl(flags=["--profile", str(profile)], _job="as-scrapyd-passes-it")
    assert profile.read_text() == content


def test_an_overwriting_feed_holds_the_whole_crawl_after_every_run(product, site, tmp_path):
    site.tree(6)
    feed = tmp_path / "pages.jsonl"
    sizes = []
    for limit in (2, None, None):
        product.crawl(site.url(), max_pages=limit, flags=["-O", str(feed)])
        sizes.append(len(feed.read_text().splitlines()))
    assert sizes == [2, 6, 6]


def test_run_works_outside_the_checkout_and_scrapy_feeds_get_documents(product, site, tmp_path):
    site["/"] = Reply(
        '<html lang="en"><title>Home</title><meta name="description" content="About us">'
        "<style>p{color:red}</style><h1>One</h1><p>Un<b>broken</b> two</p><script>var hidden</script>"
    )
    feed = tmp_path / "pages.jsonl"
    product.crawl(site.url(), flags=["-O", str(feed)])
    [document] = map(json.loads, feed.read_text().splitlines())
    assert (document["title"], document["description"], document["lang"]) == ("Home", "About us", "en")
    assert document["text"].split() == ["One", "Unbroken", "two"]
    flags = ["--crawl", f"{product.name}b", "--delay", "0", "--render", "off"]
    assert product.run("run", site.url(), *flags, cwd=tmp_path).code == 0
    assert site.count("/") == 2
