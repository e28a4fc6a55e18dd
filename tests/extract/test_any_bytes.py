"""No bytes make an extractor raise, and none make it take time out of proportion."""

import re
from contextlib import suppress
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.html.nesting import NESTING, flatten
from crawlproject.extract.parser import Parser
from crawlproject.extract.pool.pool import run_in_pool
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.model import Capture, UrlRow
from crawlproject.policy.urls import normalize

PIECES = """
<a href=" " ' > < </ /> <!-- --> <![CDATA[ ]]> <? <!DOCTYPE <!ENTITY &# &#x1d; &#xD800; &amp; ; / // ? # % : \\
http://h.test/ javascript: <base <svg> <text> <template shadowrootmode=open> </template> <noscript> <iframe srcdoc=
<pre> <nav> </nav> <table> <td> <b> <p> <select> <frameset> <noframes> <script> </script> <style> url( @import )
<meta <link rel=canonical http-equiv=refresh content= charset= utf-16 shift_jis hidden onclick= srcset= <form action=
<title> <urlset> <url> <loc> </loc> <lastmod> 9999-12-31 <priority> <rss> <item> <feed xml:base= <link> </link>
{ } [ ] , "href": \\ud800 é 日 \0 \x1d \x1c \ufeff \ufffe
""".replace("\n", " ").split(" ")
bodies = st.lists(st.sampled_from([b" ", b"\n", *map(str.encode, PIECES)]) | st.binary(max_size=4), max_size=60).map(
    b"".join
)
header_values = bodies.map(lambda body: body.decode("latin-1"))
TYPES = [
    None, "text/html", "text/html; charset=iso-2022-jp", "application/xhtml+xml", "text/plain", "text/css", "text/xml",
    "application/json", "application/gzip", "text/javascript",
]  # fmt: skip


def assert_sound(links):
    for link in links:
        assert normalize(link.url) == link.url
        link.anchor.encode()


@given(bodies)
@example(b"<p>cut short at <META")
def test_no_body_raises(read, body):
    for label in TYPES:
        page = read(body, label, fields={"text": "p::text", "link": "a::attr(href)"})
        assert_sound(page.links)
        assert len({link.url for link in page.links}) == len(page.links)
        (page.title + page.text).encode()


@given(st.lists(st.tuples(st.sampled_from(["Link", "Refresh", "X-Robots-Tag", "Content-Type"]), header_values)))
def test_no_header_raises(read, headers):
    assert_sound(read(b"<a href='?\xe9'>", headers=headers).links)


@given(st.sampled_from([b"", b"<urlset><url>", b"<sitemapindex>", b"<feed>", b"\x1f\x8b\x08"]), bodies)
def test_no_sitemap_raises(start, body):
    assert_sound(read_sitemap(start + body, "http://h.test/", 200).links)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 700), st.integers(0, 40), st.binary(max_size=8)), max_size=4))
def test_a_damaged_pdf_raises_only_its_named_error(read, pdf, edits):
    body = pdf("(Words) Tj", link="/t")
    for start, length, replacement in edits:
        body = body[:start] + replacement + body[start + length :]
    with suppress(UnreadableError):
        assert_sound(read(body, "application/pdf").links)


def depth_of(node):
    return next(depth for depth in range(10**6) if (node := node.parent) is None)


@pytest.mark.parametrize(
    "opening", ["<div>", "<span>", "<ul><li>", "<svg><g>", "<table><td>", "<b class={}>", "<p><font size={}>"]
)
@pytest.mark.parametrize("closed", [False, True])
def test_deep_markup_is_flattened_and_loses_nothing(read, opening, closed):
    markup = "".join(opening.format(n) + "w " for n in range(4000)) + '<div onclick="go()"><a href="/t">end</a>'
    markup += "".join(f"</{name}>" for name in re.findall(r"<(\w+)", opening)[::-1]) * 4000 * closed
    tree = LexborHTMLParser(flatten(markup.encode()))
    assert depth_of(tree.css_first("a")) < 3 * NESTING
    assert len(tree.css("*")) < 20 * 4000
    page = read(markup)
    assert page.text.split() == ["w"] * 4000 + ["end"]
    assert ([link.anchor for link in page.links], len(page.scripts)) == (["end"], 1)


@pytest.mark.parametrize("row", ["<li><span>x", "<p>x<br><img>", "<tr><td><div>x<td>y", "<svg><path/></svg><dt>x<dd>y"])
def test_a_long_page_that_leaves_out_end_tags_is_not_flattened(row):
    markup = f"<table><td><script>{'<div>' * 999}</script>{row * 3000}".encode()
    assert flatten(markup) == markup


REPEATED = {
    "text/html": [
        "<div>",
        "<a ",
        "<!--",
        "<svg>x",
        "<svg><title>",
        "<svg><a></q>",
        "<a href=x>y<table><td>",
        "<img srcset='(,'>",
        "<noscript>",
        " ",
    ],
    "application/xhtml+xml": ["<a ", "<a '", "<![CDATA[", "<script>", "<script "],
    "text/xml": ["<", "<a ", '<a "', "<!--", "<!x '", "<a x", "&", "a", "<url>"],
    "text/css": ["url(", "/*", '"', "url(\\", "@import ", "1x,", "\\"],
    "application/json": ['"', '\\"', "[", '"/', '" '],
}


@pytest.mark.slow
@pytest.mark.parametrize("label", REPEATED)
def test_no_repeated_piece_takes_the_square_of_its_size(label):
    """At 400,000 bytes that would be minutes, and the allowance is of CPU time, so load does not bear on it."""
    for piece in REPEATED[label]:
        start = {"text/css": "url(", "text/xml": "<feed><a "}.get(label, "")
        capture = Capture(200, [("Content-Type", label)], (start + piece * (400_000 // len(piece))).encode())
        page = run_in_pool(partial(Parser("a").parse, UrlRow("", "http://h.test/"), capture), 15)
        assert page.content_type == label


@pytest.mark.parametrize("piece", ["<", "<a>;", '<a>;b="', " ", ";", "a:", "0"])
def test_no_repeated_header_takes_the_square_of_its_size(piece):
    headers = [(name, piece * 100_000) for name in ("Link", "Refresh", "X-Robots-Tag", "Content-Type")]
    page = run_in_pool(partial(Parser("a").parse, UrlRow("", "http://h.test/"), Capture(200, headers, b"<p>x")), 5)
    assert page.text == "x"
