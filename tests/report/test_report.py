"""The HTML report."""

import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawlproject.model import Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.report.charts import lay_out
from crawlproject.report.page import report_page
from crawlproject.report.survey import Survey
from crawlproject.report.tallies import Best, Groups, Timeline
from crawlproject.report.templating import environment
from fixtures.witness import Reply, page, script, text

HOSTILE = "</script></style><img src=x onerror=alert(1)>"

PARAGRAPH = environment().from_string(
    '{% from "macros.html" import address %}<p title="{{ words }}">{{ words }}{{ address(words) }}</p>'
)


@pytest.fixture
def report(product, site, foreign, tmp_path):
    def month(hit):
        number = int(hit.target.rpartition("/")[2])
        return Reply(f'<title>Month</title><p>Nothing on <a href="/month/{number + 1}">next</a>')

    site.routes.update({f"/month/{number}": month for number in range(200)})
    site["/robots.txt"] = text("User-agent: *\nDisallow: /<b>\nDisallow: /private\n")
    anchor = f'<a href="/dead?{"long" * 200}">{HOSTILE.replace("<", "&lt;")}</a><script src="/app.js"></script>'
    site["/"] = page("/month/1", "/private", "/<b>", "/print/1", "/slow", "/odd", foreign.url("/out"), body=anchor)
    site["/slow"] = page(pause=0.3)
    site["/odd"] = Reply("?", type="text/<img src=x>")
    site["/app.js"] = script("fetch('/api/cart')")
    product.crawl(site.url(), exclude="/print/ <img")
    product.command("report", "--output", tmp_path / "report.html")
    return tmp_path / "report.html"


def test_the_report_tells_what_happened_and_site_text_stays_text(product, site, report):
    tree = LexborHTMLParser(report.read_text())
    expected = {
        "broken": ["404", "/dead", HOSTILE],
        "endpoints": ["/api/cart", "/app.js"],
        "traps": ["127.0.0.1/month/#"],
        "slow": ["/slow"],
        "hosts": ["127.0.0.1"],
        "elsewhere": ["127.0.0.2"],
        "left-out": ["exclude = /print/", "--exclude", "Disallow: /private", "/out"],
        "folders": ["/month/"],
        "depth": ["Depth 0: 2 fetched"],
        "time": ["gone"],
    }
    assert [
        (name, w) for name, words in expected.items() for w in words if w not in tree.css_first(f"#{name}").text()
    ] == []
    requested = int(tree.css_first("#traps .number").text().split()[0])
    assert 45 < requested <= sum(target.startswith("/month/") for target in site.pages())
    legend = {li.css_first(".name").text(): int(li.css_first(".number").text()) for li in tree.css(".legend li")}
    assert legend == Counter(row["status"] for row in product.urls().values() if row["status"] != "skipped")
    assert tree.css("script, img, link, iframe, [src], [style]") == []
    assert {link.attributes["href"].partition(":")[0] for link in tree.css("a.url")} == {"http"}
    assert site.url() in {link.attributes["href"] for link in tree.css("#broken .sources a")}


@pytest.mark.slow
def test_a_browser_loads_nothing_else_and_needs_no_sideways_scrolling(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        events, backgrounds = [], set()
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.goto(report.as_uri())
        for width, scheme in ((1280, "light"), (700, "dark"), (340, "light")):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.emulate_media(color_scheme=scheme)
            assert tab.evaluate("document.documentElement.scrollWidth") == width
            backgrounds.add(tab.evaluate("getComputedStyle(document.documentElement).backgroundColor"))
        assert events == [report.as_uri()]
        assert len(backgrounds) == 2, "the policy lets the style sheet apply"
        tab.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
        assert tab.evaluate("window.ran") is None


def test_an_empty_crawl_has_a_report(crawl):
    assert "It has not been run yet." in report_page(Survey(crawl))


def test_folders_are_shown_below_one_that_holds_everything_and_in_their_own_letters(crawl):
    urls = [f"https://example.com/en/{folder}/{n}" for folder in ("caf%C3%A9", "a%2F%E2%80%AE") for n in range(5)]
    crawl.urls.write([(None, UrlRow(key_of(url), url)) for url in urls])
    tiles = LexborHTMLParser(report_page(Survey(crawl))).css(".tile .name")
    assert {tile.text() for tile in tiles} == {"/en/café/", "/en/a%2F%E2%80%AE/"}


def test_the_page_stops_growing(crawl):
    def size_after(numbers):
        rows = []
        for n in numbers:
            url, status = f"https://h{n}.example.com/{n}/{'x' * 500}", list(Status)[n % len(Status)]
            facts = {"fetched_at": n * 1e4, "elapsed": 1 + n % 7, "http_status": 404, "inlinks": [[url, "a" * 200]] * 3}
            reason = "scope" if status is Status.SKIPPED else None
            rows.append((None, UrlRow(key_of(url), url, status, reason, f"rule {n}", depth=n, **facts)))
        crawl.urls.write(rows)
        return len(report_page(Survey(crawl)))

    assert size_after(range(600)) * 1.3 > size_after(range(600, 6000))


@given(st.text(st.sampled_from("<>&\"'/= \0\n-!ap;#\u202e")))
def test_any_text_stays_text(words):
    tree = LexborHTMLParser(PARAGRAPH.render(words=words))
    assert [node.tag for node in tree.css("body *")] == ["p", "span"]
    assert set(tree.css_first("p").attributes) == {"title"}


@given(st.lists(st.floats(0, 2e9), max_size=80))
def test_a_timeline_keeps_every_fetch_in_few_columns(moments):
    timeline = Timeline(10)
    for moment in moments:
        timeline.add(moment, "fetched")
    columns = timeline.columns()
    assert len(columns) <= 10
    for start, counts in filter(None, columns):
        assert counts.total() == sum(start <= moment < start + timeline.width for moment in moments)
    assert sum(counts.total() for _, counts in filter(None, columns)) == len(moments)


def test_tallies_keep_the_largest():
    best, groups = Best(2), Groups(10)
    for number in range(1000):
        best.add((number % 500,), number)
        groups.add("common" if number % 3 == 0 else f"rare {number}", "fetched")
    assert (best.items(), best.total) == ([499, 999], 1000)
    assert groups.largest(1) == [("common", {"fetched": 334})]
    assert len(groups.largest(1000)) <= 10


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=25))
def test_a_tiles_area_follows_its_count(sizes):
    areas = [width * height for _, _, width, height in lay_out(sizes, (0, 0, 3, 1))]
    assert areas == pytest.approx([3 * size / sum(sizes) for size in sizes])
