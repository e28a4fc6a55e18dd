"""Traps are left and real sites are not. Each site is walked in memory, by the real learner and HTML parser."""

import calendar
import datetime
import random
import re
from collections import deque
from urllib.parse import parse_qsl, urlencode

import pytest

from crawlproject.crawldb.linkdb import new_row
from crawlproject.extract.parser import Parser
from crawlproject.model import Capture, Outcome, Status, UrlRow
from crawlproject.policy.changes import digest_of
from crawlproject.policy.learning.evidence import Source
from crawlproject.policy.learning.learner import Learner
from crawlproject.policy.scope import Rules
from crawlproject.policy.seed_scope import SeedScope, root_of
from crawlproject.policy.url_patterns import family_of, repeats_segments
from crawlproject.policy.urls import key_of
from fixtures.witness import prose

ORIGIN = "https://site.example"
TEMPLATE = f"<div>{prose('template', 120)}</div>"


def walk(site, start, limit=2500):
    """The targets requested, breadth first. `site` gives a target's HTML, or None for a 404."""
    rules, parser, sources, lessons, originals = (
        Rules(SeedScope("host", [root_of(ORIGIN + "/")])),
        Parser("t"),
        {},
        {},
        {},
    )
    learner = Learner(lambda: rules, lambda url: sources.get(url, Source()))
    queue, known, requested, skipped = deque([UrlRow(key_of(ORIGIN + start), ORIGIN + start)]), {ORIGIN + start}, [], []
    while queue and len(requested) < limit:
        row = queue.popleft()
        if (left := rules.left_patterns(row, lessons)) and not learner.wants_sample(row, left):
            skipped.append(row)
            continue
        requested.append(target := row.url.removeprefix(ORIGIN))
        outcome, found = Outcome(row, 0.0, Status.GONE), []
        if (html := site(target)) is not None:
            media = "text/calendar" if target.endswith(".ics") else "text/html"
            outcome.capture = Capture(200, [("Content-Type", f"{media}; charset=utf-8")], html.encode())
            outcome.status, outcome.page = Status.FETCHED, (page := parser.parse(row, outcome.capture))
            row.digest, row.readable, row.content_type = digest_of(page, html.encode()), page.readable, media
            original = originals.setdefault(row.digest, row.url)
            row.duplicate_of = original if original != row.url and page.content else None
            sources[row.url] = Source(page.text, page.content)
            new = [link for link in page.links if link.url not in known]
            known.update(link.url for link in new)
            found = [child for link in new if not rules.judge(child := new_row(key_of(link.url), link, row.url, 1, 0))]
        finding = learner.observe(row, outcome, found, lessons)
        lessons |= finding.learned
        if [lessons.pop(name) for name in finding.disproved if name in lessons]:
            queue += skipped
            skipped = []
        for child in found:
            child.barren_hops = finding.barren_hops
        queue += found
    return requested


def links(*targets):
    return "".join(f'<li><a href="{target}">go</a></li>' for target in targets)


def number(target):
    return int(re.search(r"\d+", target)[0])


def days(target, more=""):
    n = number(target)
    return (
        f"<title>Day {n}</title>{TEMPLATE}<p>No events on day {n}.</p>{links(f'/day/{n - 1}', f'/day/{n + 1}')}{more}"
    )


def days_by_ordinal(target):
    day = datetime.date.fromordinal(number(target))
    return days(target, f"<h1>{day:%A %d %B %Y}</h1><p>Nothing on {day:%b} {day.day}th, {day.year}, or {day}.</p>")


def days_in_japanese(target):
    day = datetime.date.fromordinal(number(target))
    return days(target, f"<h1>{day.year}年{day.month}月{day.day}日の予定はありません</h1>")


def days_with_stamps(target):
    chance = random.Random(target)
    clock = f"{chance.randrange(24)}:{chance.randrange(60):02}:{chance.randrange(60):02}"
    stamps = f"<p>Made at {clock} in {chance.random():.4f} seconds, request {chance.getrandbits(128):032x}</p>"
    return days(target, f'{stamps}<img src="/pixel.gif?r={chance.getrandbits(40)}">')


def days_with_side_links(target):
    if target.startswith("/add"):
        return None
    if target.endswith(".ics"):
        return f"BEGIN:VCALENDAR\nUID:{prose(target, 9)}"
    return days(target, links(f"/add?on={number(target)}", f"/export/{number(target)}.ics"))


def days_in_one_long_paragraph(target):
    n = number(target)
    return f"<p>{prose('terms', 1000)} Week {n * 7}.</p>{links(f'/day/{n + 1}')}"


def months_by_name(target):
    names = [name.lower() for name in calendar.month_name]
    year, month = number(target), names.index(target.rpartition("/")[2])
    onward = [f"/cal/{year + (month + step - 1) // 12}/{names[(month + step - 1) % 12 + 1]}" for step in (-1, 1)]
    return f"<title>{names[month]} {year}</title>{calendar.HTMLCalendar().formatmonth(year, month)}{links(*onward)}"


def bare_chain(target):
    return f'<a href="/n/{number(target) + 1}"></a>'


def sorted_and_filtered(target):
    if target.startswith("/item"):
        return f"<p>{prose(target)}</p>"
    chosen = dict(parse_qsl(target.partition("?")[2]))
    facets = [(name, value) for name in ("color", "size", "brand", "fit", "sale", "sort", "view") for value in "abc"]
    shown = random.Random(target).sample(range(150), 30 if chosen else 150)
    items = "".join(f'<li><a href="/item/{n}">{prose(str(n), 2)}</a><div>${n}.99</div><div>Buy</div>' for n in shown)
    return items + links(*("/shop?" + urlencode(sorted({**chosen, name: value}.items())) for name, value in facets))


def facets_in_the_path(target):
    chosen = target.split("/")[2:]
    return TEMPLATE + links(*(f"{target}/{name}" for name in prose("facets", 7).split() if name not in chosen))


def soft_404s(target):
    slugs = (prose(f"{target}{n}", 2).replace(" ", "-") for n in range(3))
    name = target.rpartition("/")[2].replace("-", " ")
    return f"<title>{name}</title><h1>Sorry, {name} was not found</h1>{TEMPLATE}{links(*slugs)}"


def listed_soft_404s(target):
    if target == "/":
        return links(*(f"/product/{n}" for n in range(1000)))
    return f"<title>Not found</title>{TEMPLATE}<p>There is no product {number(target)}.</p>"


def sessions(token, pages):
    def site(target):
        n, mine = int(target.rpartition("/")[2]), token(random.Random(target))
        return f"<p>{prose(str(n))}</p>{links(*(f'/{mine}/page/{m}' for m in (0, 1, 2, min(n + 1, pages - 1))))}"

    return site


TRAPS = [
    (days, "/day/9000", 80),
    (days_by_ordinal, "/day/740000", 120),
    (days_in_japanese, "/day/740000", 80),
    (days_with_stamps, "/day/9000", 80),
    (days_with_side_links, "/day/9000", 300),
    (days_in_one_long_paragraph, "/day/9000", 100),
    (months_by_name, "/cal/2026/march", 300),
    (bare_chain, "/n/1", 80),
    (sorted_and_filtered, "/shop", 600),
    (facets_in_the_path, "/shop", 600),
    (soft_404s, "/wiki/start", 600),
    (listed_soft_404s, "/", 200),
]


@pytest.mark.parametrize(("site", "start", "most"), TRAPS, ids=[site.__name__ for site, _, _ in TRAPS])
def test_a_trap_is_left(site, start, most):
    assert 50 <= len(walk(site, start)) <= most


@pytest.mark.parametrize(
    ("token", "pages"),
    [(lambda chance: f"{chance.getrandbits(64):016x}", 150), (lambda chance: prose(str(chance.random()), 1), 15)],
    ids=["hex", "letters"],
)
def test_sessions_in_the_path_are_left_and_every_page_behind_them_is_still_reached(token, pages):
    requested = walk(sessions(token, pages), "/start/page/0")
    assert {int(target.rpartition("/")[2]) for target in requested} == set(range(pages))
    assert len(requested) <= 1500


def test_filters_hide_no_item():
    assert sum(target.startswith("/item/") for target in walk(sorted_and_filtered, "/shop")) == 150


def chinese(topic, length):
    return "".join(chr(code) for code in random.Random(topic).choices(range(0x4E00, 0x5200), k=length))


def cells(n, count, values):
    return "<table><tr>" + "".join(f"<td>{value}" for value in random.Random(n).choices(values, k=count)) + "</table>"


REAL = {
    "articles": lambda n: f"{TEMPLATE}<p>{prose(str(n), 8)}</p>",
    "short pages": lambda n: f"<p>{prose(str(n), 1)}</p>",
    "a gallery": lambda n: f'<title>Photo {n}</title>{TEMPLATE}<img src="/photos/{prose(str(n), 1)}.jpg">',
    "a gallery of one script": lambda n: f'<title>Photo</title>{TEMPLATE}<img src="/image.php?id={n}">',
    "a gallery on a CDN": lambda n: f'<img src="https://cdn.example/{prose(str(n), 1)}.jpg?width=800">',
    "small figures": lambda n: TEMPLATE + cells(n, 24, range(100)),
    "decimals": lambda n: TEMPLATE + cells(n, 3, [f"{value / 10}" for value in range(400)]),
    "a timetable": lambda n: TEMPLATE + cells(n, 12, [f"{h}:{m:02}" for h in range(24) for m in range(60)]),
    "Chinese": lambda n: f"<p>{chinese('template', 400)}{chinese(n, 14)}</p>",
    "Thai": lambda n: TEMPLATE + "".join(map(chr, random.Random(n).choices(range(0x0E01, 0x0E2F), k=40))),
    "an index with no text": lambda n: links(f"/story/{prose(str(n), 1)}"),
    "an event a month": lambda n: f"{TEMPLATE}<p>{prose(str(n), 20) if n % 30 == 0 else 'No events'}</p>",
}


@pytest.mark.parametrize("kind", REAL)
def test_a_long_real_series_is_followed_to_its_end(kind):
    def site(target):
        if target.startswith("/story/"):
            return f"<p>{prose(target)}</p>"
        return REAL[kind](number(target)) + links(f"/series/{min(number(target) + 1, 400)}")

    assert "/series/400" in walk(site, "/series/1")


def test_a_trap_takes_nothing_else_behind_the_same_script_with_it():
    def site(target):
        n = number(target)
        if "day" in target:
            return TEMPLATE + links(*(f"/index.php?day={3 * n + step}" for step in (1, 2, 3)))
        return f"<p>{prose(target)}</p>" + links(f"/index.php?id={min(n + 1, 300)}", "/index.php?day=0")

    requested = walk(site, "/index.php?id=1")
    assert "/index.php?id=300" in requested
    assert len(requested) <= 450


def test_the_few_changed_pages_of_a_manuals_second_version_are_found():
    def site(target):
        version, *place = target.strip("/").split("/")
        parts = [prose(f"{place}{n}", 1) + "/" for n in range([120, 4, 0][len(place)])]
        changed = version == "v2" and len(place) == 2 and random.Random(target).random() < 0.01
        onward = ["/v2/"] if target == last else []
        return f"<p>{prose(target if changed else str(place))}</p>{links(*parts, *onward)}"

    chapter = prose("[]119", 1)
    last = f"/v1/{chapter}/{prose(f'{[chapter]}3', 1)}/"
    assert len(walk(site, "/v1/")) == 2 * (1 + 120 + 480)


@pytest.mark.parametrize(
    ("url", "family"),
    [
        ("https://www.a.example/cal/2026/March/05", "a.example/cal/#/#/#"),
        ("https://a.example/cal-2026-sept.html?b=1&a=2&f7=x", "a.example/cal-#-#.html?a&b&f#"),
        ("https://a.example/s/9f86d081884c/x", "a.example/s/#/x"),
        ("https://a.example/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "a.example/(S(#))/a.aspx"),
        ("https://a.example/123e4567-e89b-12d3-a456-426614174000", "a.example/#"),
        ("https://a.example/python311/chapter12/marching", "a.example/python#/chapter#/marching"),
        ("https://a.example/%E4%B8%AD/2", "a.example/%E4%B8%AD/#"),
        ("https://a.example/app#/users/7?tab=2", "a.example/app/users/#?tab"),
    ],
)
def test_families(url, family):
    assert family_of(url) == family


@pytest.mark.parametrize(
    ("path", "trap"),
    [
        ("/docs/more/docs/more/docs/more/docs/more/", True),
        ("/a/a/a/a/a/a/a/a/", True),
        ("/docs/api/docs/api/docs/", False),
        ("/tiles/1/1/1/1/1.png", False),
        ("/files/000/000/000/000/017", False),
        ("/a/b?x=/docs/docs/docs/docs/", False),
    ],
)
def test_paths_that_repeat(path, trap):
    assert repeats_segments(ORIGIN + path) is trap
