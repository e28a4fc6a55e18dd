"""Sitemaps, feeds, JSON and style sheets."""

import gzip
import tracemalloc
from datetime import UTC, datetime

import pytest

from crawlproject.extract import sitemap as sitemaps
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.model import Role, Via

H = "http://h.test"
PLAIN = f"<urlset><url><loc>{H}/a</loc></url><url><loc>{H}/b?x&amp;y</loc></url></urlset>"
SITEMAPS = {
    "plain": PLAIN,
    "blank_lines_and_mark": f'\ufeff\n \n<?xml version="1.0"?><?xml-stylesheet href="a>b"?>{PLAIN}',
    "after_a_php_warning": f"<br /><b>Warning</b>: x<br />{PLAIN}",
    "prefixed": PLAIN.replace("<", "<s:").replace("<s:/", "</s:"),
    "upper_case": PLAIN.replace("loc>", "LOC>"),
    "bare_ampersand": PLAIN.replace("&amp;", "&"),
    "numeric_reference": PLAIN.replace("&amp;", "&#x26;"),
    "cdata_and_spaces": PLAIN.replace("/b?x&amp;y", "<![CDATA[/b?x&y\xa0]]>\n").replace("<loc>", "<loc>\u2003"),
    "commented_out": PLAIN.replace("<urlset>", f"<urlset><!-- <url><loc>{H}/no</loc></url> -->"),
    "relative": PLAIN.replace(H, ""),
    "cut_in_a_tag": PLAIN[:-17],
    "cut_in_a_url": PLAIN.replace("</urlset>", f"<url><loc>{H}/lon"),
    "unclosed_entries": PLAIN.replace("</url>", ""),
    "no_loc": PLAIN.replace("<loc>", "").replace("</loc>", ""),
    "alternate": f'<urlset><url><loc>{H}/a</loc><x:link rel="alternate" href="{H}/b?x&amp;y"/></url></urlset>',
    "utf16": PLAIN.encode("utf-16"),
    "text": f"\ufeff{H}/a \r\n\r\n# note\rftp://h.test/no\n  {H}/b?x&y",
    "text_with_a_heading": f"Our pages\n{H}/a\n{H}/b?x&y\n",
    "gzip": gzip.compress(PLAIN.encode(), mtime=0) + b"\njunk",
    "gzip_twice": gzip.compress(gzip.compress(PLAIN.encode())),
    "gzip_in_parts": gzip.compress(PLAIN[:40].encode()) + gzip.compress(PLAIN[40:].encode()),
    "gzip_cut": gzip.compress(PLAIN.encode())[:-8],
    "feed": f"<rss><channel><item><link>{H}/a</link></item><item><guid>{H}/b?x&amp;y</guid></item></channel></rss>",
}


def entries(body, most=10**6):
    return read_sitemap(body.encode() if isinstance(body, str) else body, f"{H}/map.xml", most)


def urls(body):
    return [link.url.removeprefix(H) for link in entries(body).links]


@pytest.mark.parametrize("form", SITEMAPS)
def test_a_sitemap_is_read_in_any_form(form):
    assert urls(SITEMAPS[form]) == ["/a", "/b?x&y"]


def test_a_page_in_place_of_a_sitemap_gives_nothing():
    assert urls(f'<!doctype html><html><link rel="next" href="/a"><p>Not found\n{H}/b\n</p>') == []


def test_an_index_gives_sitemaps():
    index = entries("<sitemapindex><sitemap><loc>/1.xml</loc><loc>2.xml?utm_x=1</loc></sitemap></sitemapindex>")
    assert (index.sitemaps, index.links) == ([f"{H}/1.xml", f"{H}/2.xml?utm_x=1"], [])


def test_images_in_a_sitemap_are_assets():
    found = entries("<urlset><url><i:image><i:loc>/i</i:loc></i:image><loc>/a</loc></url></urlset>").links
    assert [(link.url, link.role) for link in found] == [(f"{H}/i", Role.ASSET), (f"{H}/a", Role.PAGE)]


@pytest.mark.parametrize(
    ("lastmod", "moment"),
    [
        ("2020-02-03", (2020, 2, 3)), ("2020-02", (2020, 2, 1)), ("2020", (2020, 1, 1)),
        ("2020-02-03T04:05+01:00", (2020, 2, 3, 3, 5)), ("2020-02-03t04:05:06.000z", (2020, 2, 3, 4, 5, 6)),
        ("2020-02-03 04:05:06", (2020, 2, 3, 4, 5, 6)), ("yesterday", None), ("0000-00-00", None),
    ],
)  # fmt: skip
def test_lastmod_belongs_to_its_own_entry(lastmod, moment):
    found = entries(f"<urlset><url><lastmod>{lastmod}</lastmod><loc>/a</loc></url><url><loc>/b</loc></url>").links
    assert [link.lastmod for link in found] == [moment and datetime(*moment, tzinfo=UTC).timestamp(), None]


def test_priority_orders_the_entries_and_a_bad_one_is_the_default():
    rows = "".join(f"<url><loc>/{n}</loc><priority>{n}</priority></url>" for n in ("1", "0,6", "", "nan", "7", "0.1"))
    top, high, default, *bad, low = (link.score for link in entries(f"<urlset>{rows}").links)
    assert top > high > default > low
    assert bad == [default, default]


def test_no_entity_is_expanded_or_fetched(site, tmp_path, roles):
    (tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    doctype = (
        f'<!DOCTYPE x SYSTEM "{site.url("/dtd")}" [<!ENTITY e0 "ha">{laughs}<!ENTITY web SYSTEM "{site.url("/e")}">'
        f'<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}"><!ENTITY tag "<loc>/no</loc>">]>'
    )
    targets = ("/&e12;", "/&web;", "/&file;", "/a")
    assert urls(doctype + "<urlset>" + "".join(f"<url><loc>{target}</loc></url>" for target in targets)) == ["/a"]
    feed = doctype + "<rss>" + "".join(f"<item><link>{target}</link></item>" for target in targets)
    assert list(roles(feed, "application/rss+xml")) == ["/a"]
    assert site.hits == []


def test_a_gzip_bomb_is_read_up_to_the_limit_in_bounded_memory():
    bomb = gzip.compress(PLAIN.encode()) + gzip.compress(b" " * 10**7) * 1000
    tracemalloc.start()
    try:
        found = entries(bomb)
        assert tracemalloc.get_traced_memory()[1] < 5 * 10**6
    finally:
        tracemalloc.stop()
    assert (len(found.links), found.excess) == (2, "it is over 1000000 bytes once unzipped")


def test_a_list_that_passes_a_limit_keeps_only_whole_entries(monkeypatch):
    listed = "".join(f"{H}/page-{n}\n" for n in range(9))
    assert [link.url for link in entries(listed, most=60).links] == [f"{H}/page-0", f"{H}/page-1"]
    monkeypatch.setattr(sitemaps, "SITEMAP_ENTRIES", 3)
    assert (len(entries(listed).links), entries(listed).excess) == (3, "it has more than 3 entries")


def test_a_sitemap_that_is_fetched_as_a_page_gives_its_entries(roles):
    assert list(roles(PLAIN, "text/xml")) == list(roles(SITEMAPS["gzip"], None)) == ["/a", "/b?x&y"]
    assert list(roles("<sitemapindex><sitemap><loc>/1.xml</loc></sitemap>", "text/xml")) == ["/1.xml"]


def test_rss(read, roles):
    feed = f"""<rss><channel><link>{H}/home</link><atom:link rel="hub" href="/no"/><image><url>/logo</url></image>
        <item><title><![CDATA[A & B]]></title><link>/a</link><guid>{H}/?p=1</guid>
          <enclosure url="/talk" type="audio/mpeg"/><enclosure url="/paper" type="application/pdf"/></item>
        <item><guid>urn:x</guid></item></channel></rss>"""
    assert roles(feed, "text/xml") == {
        "/logo": "ASSET",
        "/home": "PAGE",
        "/talk": "ASSET",
        "/paper": "PAGE",
        "/a": "PAGE",
    }
    page = read(feed, "application/rss+xml")
    assert (page.links[-1].anchor, page.links[-1].via, page.readable) == ("A & B", Via.FEED, False)


def test_atom_with_bases_and_times(read):
    feed = """<feed xml:base="/blog/"><id>http://h.test/no</id><link rel="next" href="2.xml"/>
        <entry xml:base="2020/"><link href="a"/><link rel="edit" href="no"/><updated>1970-01-02</updated></entry>
        <entry><link rel='alternate' href='b'></link></entry></feed>"""
    found = [(link.url.removeprefix(H), link.lastmod) for link in read(feed, "application/atom+xml").links]
    assert found == [("/blog/2.xml", None), ("/blog/2020/a", 86400), ("/blog/b", None)]


def test_rdf_and_other_xml(roles):
    assert list(roles(f'<rdf:RDF><item rdf:about="{H}/a"><title>t</title></item>', "application/rdf+xml")) == ["/a"]
    other = f'<list xmlns="{H}/no"><at>{H}/a</at><part xlink:href="b.png"/><note>and/or</note></list>'
    assert roles(other, "application/xml") == {"/a": "GUESS", "/dir/b.png": "ASSET"}


def test_json(roles):
    answer = """{"items": [{"href": "post/1", "kind": "text/html", "day": "1/2/2020", "photo": "/p.jpg?w=1"}, "/a"],
        "next": "?page=2", "/key": 1, "root": "/", "note": "/ not a path", "url": "none", "glob": "/x/*", "n": 1e999,
        "route": "/blog/[slug]", "drop": {"href": "/b", "method": "delete"}, "main": "./m.js", "$schema": "/no",
        "basePath": "/no", "assetPrefix": "/no", "servers": [{"url": "/no"}], "@context": {"name": "/no"}}"""
    assert roles(answer, "application/hal+json") == {
        "/dir/post/1": "GUESS", "/p.jpg?w=1": "ASSET", "/a": "GUESS", "/dir/page?page=2": "GUESS",
        "/blog/[slug]": "TEMPLATE", "/b": "WRITE", "/dir/m.js": "SCRIPT",
    }  # fmt: skip


@pytest.mark.parametrize(
    "answer",
    ['{"a": "/t"}\n{"/b": 1}\n', ')]}\'\n["\\/t"]', '["/t", "/cut-sh', pytest.param("[" * 10**5 + '"/t"', id="deep")],
)
def test_json_that_is_not_quite(roles, answer):
    assert list(roles(answer, "application/json")) == ["/t"]


def test_a_style_sheet(roles):
    sheet = r"""@import "a.css"; @import url(b.css) print; @namespace url(/no); /* url(/no) */
        p { content: "url(/no)"; background: url( ../c\).png ), url('d e.png'), url(#no), url(data:image/png,no) }
        q { background: image-set("f.png" 1x, "g.png" 2x); src: url("\68 .woff") format("woff") }"""
    found = roles(sheet, "text/css")
    assert list(found) == [
        "/dir/a.css",
        "/dir/b.css",
        "/c).png",
        "/dir/d%20e.png",
        "/dir/f.png",
        "/dir/g.png",
        "/dir/h.woff",
    ]
    assert set(found.values()) == {"ASSET"}
    assert list(roles(b'@charset "koi8-r"; @import "/\xf0";', "text/css")) == ["/%D0%9F"]
