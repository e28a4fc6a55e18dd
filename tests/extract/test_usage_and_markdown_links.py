"""A response's usage and licence, the links of Markdown, and the finer points of Atom."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproject.extract.usage import usage_in_response
from crawlproject.model import Capture
from crawlproject.policy.usage import combine

H = "http://h.test"
NO = {"ai_train": False}


@pytest.mark.parametrize(
    ("headers", "body", "said"),
    [
        ({}, '<meta name="robots" content="index, NoAI">', NO),
        ({}, '<meta name="robots" content="noimageai"><p>noai', {}),
        ({"X-Robots-Tag": "otherbot: noai"}, "", {}),
        ({"X-Robots-Tag": "noai", "Content-Signal": "ai-train=yes, search=yes"}, "", NO | {"search": True}),
        ({"Content-Usage": "search=n"}, "", {"search": False}),
        ({"TDM-Reservation": "1"}, "", NO),
        ({"TDM-Reservation": "1"}, '<meta name="tdm-reservation" content="0">', {"ai_train": True}),
        ({"TDM-Reservation": "1"}, '<meta name="tdm-reservation" content="unset">', NO),
    ],
)
def test_what_a_page_says_of_its_use(read, headers, body, said):
    page = read(f"{body}<p>Text", headers=headers.items())
    assert (combine(None, page.usage), page.noindex) == (said, False)
    assert usage_in_response(Capture(200, list(headers.items()), body.encode()), "text/html", "OurBot") == page.usage


@pytest.mark.parametrize("xmp", ["<tdm:reservation>1</tdm:reservation>", '<rdf:Description tdm:reservation="1"/>'])
def test_a_pdf_reserves_its_rights_in_xmp(read, pdf, xmp):
    metadata = f"<< /Type /Metadata /Subtype /XML /Length {len(xmp)} >>\nstream\n{xmp}\nendstream"
    assert combine(None, read(pdf("", more=[metadata]), "application/pdf").usage) == NO


def test_an_epub_reserves_its_rights_in_its_package_file():
    with ZipFile(book := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("OEBPS/content.opf", '<metadata><meta property="tdm:reservation">1</meta></metadata>')
    assert usage_in_response(Capture(200, [], book.getvalue()), "application/epub+zip", "") == {"tdm": False}


@pytest.mark.parametrize(
    ("headers", "body", "url"),
    [
        ({"Link": '</terms>; rel="license"'}, '<link rel="license" href="/later">', f"{H}/terms"),
        ({}, '<link rel="license" href="by"><a rel="license" href="/photo">x</a>', f"{H}/dir/by"),
        ({}, '<a rel="noopener License" href="https://l.test/by/">CC BY</a>', "https://l.test/by/"),
        ({}, '<link rel="license" href="javascript:x()"><a href="/license">x</a>', None),
    ],
)
def test_the_first_licence_holds(read, headers, body, url):
    assert read(body, headers=headers.items()).license == url


MARKDOWN = """# Docs

- [The *first*
  `step`](a.md "title"): see also [b][ref], <http://h.test/c> and http://h.test/d_(e).
- [![Logo](logo.png)](/f?x=[1]&amp;y=2) <a class="x" href="/g">g</a> [mail](mailto:a@h.test)

`[code](/no)` and \\[escaped\\](/no) <!-- <a href="/no"> -->

```
[fenced](/no) http://h.test/no
```

    [indented](/no)

[ref]: ../b
"""


def test_markdown_gives_its_links_and_its_code_gives_none(read):
    found = {link.url.removeprefix(H): (link.role.name, link.anchor) for link in read(MARKDOWN, "text/markdown").links}
    assert found == {
        "/dir/a.md": ("PAGE", "The first step"), "/b": ("PAGE", "b"), "/c": ("PAGE", f"{H}/c"), "/d_(e)": ("PAGE", ""),
        "/dir/logo.png": ("ASSET", ""), "/f?x=[1]&y=2": ("PAGE", "Logo"), "/g": ("PAGE", ""),
    }  # fmt: skip


@pytest.mark.parametrize(("name", "count"), [("llms.txt", 1), ("llms-full.txt", 1), ("README.MD?x", 1), ("a.txt", 0)])
def test_plain_text_is_markdown_by_its_name(read, name, count):
    assert len(read("[a](/a)", "text/plain", url=f"{H}/{name}").links) == count


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*"[]()!<>`\\\n *:", "http://", "h.test/", "<a href='", "\0"]), max_size=30))
def test_any_markdown_gives_only_http_links(read, pieces):
    assert all(link.url.startswith("http") for link in read("".join(pieces), "text/markdown").links)


def test_an_entrys_source_lends_it_no_date_title_or_link(read):
    feed = """<feed><entry><updated>1970-01-02</updated>
        <source><title>Theirs</title><link href="/theirs"/><updated>1970-01-09</updated></source>
        <title>Ours</title><content><source src="/a.mp4"></content><source/><link href="/a"/></entry></feed>"""
    found = [(link.url, link.anchor, link.lastmod) for link in read(feed, "application/atom+xml").links]
    assert found == [(f"{H}/a.mp4", "", None), (f"{H}/a", "Ours", 86400)]


def test_xml_base_holds_within_any_element_that_has_it(roles):
    feed = """<feed xml:base="/blog/"><entry xml:base="1/"><link xml:base="own/" href="a"/><link href="b"/>
        <content><div xml:base="/in/"><div></div><a href="c">c</a></div><a href="d">d</a></content>
        <entry><link href="e"/></entry></feed>"""
    assert list(roles(feed, "application/atom+xml")) == ["/blog/1/own/a", "/blog/1/b", "/in/c", "/blog/1/d", "/blog/e"]
    other = '<list><group xml:base="/g/"><part href="a"/></group><part href="b"/></list>'
    assert list(roles(other, "application/xml")) == ["/g/a", "/dir/b"]
