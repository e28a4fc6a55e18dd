import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.model import Capture, Page, UrlRow
from crawlproject.render.cache import ResponseCache
from crawlproject.render.decide.pages import (
    Advice,
    Learner,
    fault_behind_change,
    gains_text,
    kind_of,
    needs_body,
    reads_the_same,
)
from fixtures.witness import page, prose, script

FULL = Page("http://site.test/", text=prose("full"))


def kind(markup, page=FULL):
    return kind_of(markup.encode(), page)


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Nothing runs",
        '<script type="application/ld+json">{"a": 1}</script>',
        "<script type=text/template><b></b></script>",
        "<script> </script>",
        "<scripture>In the beginning</scripture>",
        '<a onclick="go()">Only when clicked</a>',
    ],
)
def test_a_page_where_nothing_runs_has_no_kind(markup):
    assert kind(markup) is None


@pytest.mark.parametrize(
    "body",
    [
        b"<SCRIPT SRC=a.js></SCRIPT>",
        b'<script type="module">import "./a.js"</script>',
        b"<script type='text/javascript'>go()",
        b"<script type=''>go()</script>",
        b'<body onLoad="go()">',
        b'<button onclick="go()">Load more</button>',
        b"<scripture></scripture><script>go()</script>",
        "<script>go()</script>".encode("utf-16"),
    ],
)
def test_a_page_where_something_runs_has_one(body):
    assert kind_of(body, FULL) is not None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ('<script src="static/a.js?v=1"></script>', "<script src='../static/a.js?v=2'></script>", True),
        ('<script src="/a.3f9c1.js"></script>', '<script src="/a.77be0.js"></script>', True),
        ("<script>track('One', 1)</script>", '<script>track("Two (2) x=y", 22)</script>', True),
        ('<script>data = {"a": [1]}</script>', '<script>data = {"b": {"c": 2}}</script>', True),
        ("<script>push(1)</script>", "<script>push(1)</script><script>push(2)</script>", True),
        ('<script src="a.js"></script><div id="ad-1"></div>', '<script src="a.js"></script>', True),
        ('<script src="a.js"></script>', '<script src="b.js"></script>', False),
        ('<script src="a.js"></script>', '<script src="a.js"></script><script>draw()</script>', False),
        ('<script src="a.js"></script>', '<script src="a.js"></script><div id="comments" class=c> </div>', False),
        ('<script src="a.js"></script>', '<script src="a.js"></script><button><b>Mehr laden</b></button>', False),
        ('<script src="a.js"></script>', '<script src="a.js"></script><button>Copy</button>', True),
    ],
)
def test_kinds_go_by_scripts_and_empty_containers_but_not_by_data(one, other, same):
    assert (kind(one) == kind(other)) is same


def test_an_empty_shell_is_not_of_the_kind_of_a_full_page():
    assert kind("<script src=a.js></script>") != kind("<script src=a.js></script>", Page(FULL.url, text="Loading"))


@given(st.lists(st.sampled_from(["<script", ">", "</script>", " src=", '"', "'", "\\", "f(", " id=a>", "</div>", "x"])))
def test_what_follows_the_last_tag_never_changes_the_kind(pieces):
    markup = "".join(pieces) + "></script><script src=a.js></script>"
    assert kind(markup) == kind(markup + "Other words")


HAN = "".join(map(chr, range(0x4E00, 0x4E1E)))


@pytest.mark.parametrize(
    ("static", "rendered", "gains"),
    [
        ("", "Hello", True),
        ("Loading", "Arrived", True),
        ("", "", False),
        (prose("a"), prose("a") + " « Copy", False),
        (prose("a"), f"{prose('a')} {prose('b', 7)}", True),
        (HAN, HAN + "百", False),
    ],
)
def test_a_tenth_more_words_is_a_gain(static, rendered, gains):
    assert gains_text(Page("", text=static), Page("", text=rendered)) is gains


@pytest.mark.parametrize(
    ("rendered", "same"), [("one two three «", True), ("one three", True), ("three one", False), ("one two 3", False)]
)
def test_symbols_and_folded_text_change_nothing(rendered, same):
    assert reads_the_same(Page("", text="one two three"), Page("", text=rendered)) is same


@pytest.mark.parametrize(
    ("stored", "failures", "fault", "words", "held"),
    [
        ({"words": 100}, 0, "/data", 120, True),
        ({"words": 100}, 9, "/data", 99, True),
        ({"words": 100}, 9, "timeout", 0, True),
        ({"words": 100}, 1, "/counter", 120, False),
        ({"words": 100, "faults": ["/counter"]}, 0, "/counter", 10, False),
        ({"words": 100}, 9, "script", 10, True),
        ({"words": 100}, 0, "script", 90, False),
        ({"words": 1}, 9, "/data", 0, True),
        (None, 0, "script", 0, False),
    ],
)
def test_a_fault_holds_a_change_back_only_if_it_may_be_the_cause(stored, failures, fault, words, held):
    row = UrlRow("", "", rendering=stored, failures=failures)
    assert fault_behind_change(row, [fault], words, is_empty=False) == (fault if held else None)


def renderings(pages):
    """Each page is its kind, and the links that rendering it would gain. Gives the numbers of those rendered."""
    learner, rendered = Learner(), []
    for number, (kind, links) in enumerate(pages):
        if (stats := learner.meet("site.test", kind)).advise() is Advice.RENDER:
            learner.learn(stats, links)
            rendered.append(number)
    return rendered


def test_a_kind_that_gains_nothing_is_tried_three_times_and_then_ever_more_rarely():
    assert renderings([(1, [])] * 1000) == [0, 1, 2, 34, 130, 514]


def test_a_kind_that_gains_now_and_then_is_always_rendered():
    assert len(renderings([(1, [] if n % 40 else [f"/{n}"]) for n in range(400)])) == 400


def test_the_same_link_on_every_page_is_soon_no_gain():
    assert len(renderings([(1, ["/privacy"])] * 1000)) < 12


def test_scripts_that_differ_on_every_page_do_not_have_the_host_rendered():
    assert 30 <= len(renderings([(n, []) for n in range(1000)])) <= 50


def test_pages_wait_for_the_trials_that_are_running():
    learner = Learner()
    stats = learner.meet("site.test", 1)
    stats.running = 3
    assert stats.advise() is Advice.WAIT
    assert learner.meet("other.test", 1).advise() is Advice.RENDER


def test_old_kinds_are_forgotten():
    learner = Learner()
    first = learner.meet("first.test", 1)
    assert learner.meet("first.test", 1) is first
    for n in range(25_000):
        learner.meet(f"{n}.test", 1)
    assert learner.meet("first.test", 1) is not first


@pytest.mark.parametrize(
    ("mode", "traits", "needed"),
    [
        ("auto", {}, False),
        ("auto", {"rendered": True}, True),
        ("auto", {"comparable": False}, True),
        ("always", {}, True),
        ("always", {"content_type": "application/pdf"}, False),
        ("off", {"rendered": True}, False),
    ],
)
def test_a_page_for_the_browser_is_not_asked_for_conditionally(mode, traits, needed):
    row = UrlRow("", "", **{"content_type": "text/html", "readable": True, "comparable": True, **traits})
    assert needs_body(row, mode) is needed


@pytest.mark.parametrize(
    ("headers", "shared"),
    [
        ({}, False),
        ({"Last-Modified": "then"}, True),
        ({"Cache-Control": "max-age=60", "Vary": "Accept-Encoding"}, True),
        ({"Cache-Control": "max-age=0", "Last-Modified": "then"}, False),
        ({"Cache-Control": "no-store", "Last-Modified": "then"}, False),
        ({"Cache-Control": "max-age=60", "Vary": "Referer"}, False),
    ],
)
def test_pages_share_any_script_but_only_data_that_lasts(headers, shared):
    cache = ResponseCache(60)
    cache.keep("/a", Capture(200, list(headers.items()), b"x"), has_row=False)
    assert cache.for_page("/a", is_file=True) is not None
    assert (cache.for_page("/a", is_file=False) is not None) is shared


def test_the_cache_is_bounded_and_answers_a_row_once():
    cache = ResponseCache(60, most_bytes=100_000)
    for name in "abcd":
        cache.keep(name, Capture(200, [], b"x" * 30_000), has_row=False)
    assert [cache.for_row(name) is not None for name in "abbd"] == [False, True, False, True]


@pytest.mark.slow
def test_auto_stops_where_it_adds_nothing_and_loses_no_page_that_came_during_the_trials(product, site, inject):
    plain, mapped = [f"/article/{n}" for n in range(25)], [f"/map/{n}" for n in range(6)]
    theme = '<script src="/theme.js"></script>'
    site["/theme.js"] = script("addEventListener('load', () => document.body.append('Menu'))")
    site["/"] = page(*plain, *mapped)
    for target in plain:
        site[target] = page(head=theme)
    for target in mapped:
        site[target] = page(head=theme, body=f"<script>{inject(f'{target}/dom')}</script>")
    product.crawl(site.url(), render="auto", host_concurrency=8)
    documents = product.documents()
    assert site.missed(f"{target}/dom" for target in mapped) == []
    assert sum(documents[site.url(target)]["rendered"] for target in ["/", *plain]) == 3

    product.crawl(render="auto", refresh="true", exclude="/map/", host_concurrency=1)
    assert {row["status"] for url, row in product.urls().items() if "/article/" in url} == {"notmodified"}
