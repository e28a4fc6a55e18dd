"""What a page says about itself."""

import json

import pytest

from crawlproject.extract.html.dates import read_date
from crawlproject.extract.language import detect_language


def json_ld(value):
    return f'<script type="application/ld+json">{value if isinstance(value, str) else json.dumps(value)}</script>'


@pytest.mark.parametrize(
    ("markup", "headline"),
    [
        ("<title>It’s here – Blog</title><h1>It's here</h1>", "It's here"),
        ("<title>Harbour | Radio</title><h1>Radio</h1>", "Harbour"),
        ('<title>Radio - Harbour</title><meta property="og:site_name" content="Radio">', "Harbour"),
        ("<title>Well-known ports</title>", "Well-known ports"),
        ("<title>Radio</title>" + json_ld({"@type": "NewsArticle", "headline": "A &amp; B"}), "A & B"),
        ("<h1>Harbour</h1>", "Harbour"),
        ("<p>Words", None),
    ],
)
def test_the_headline_is_the_title_without_the_site(read, markup, headline):
    assert read(markup).headline == headline


GRAPH = [
    {"@type": "ImageObject", "datePublished": "2001-01-01"},
    {"@type": "Article", "author": [{"@id": "#a"}, "Bo Ek"], "datePublished": "2025-03-04T05:06:07Z"},
    {"@type": "WebPage", "dateModified": "2025-04-01"},
    {"@id": "#a", "@type": "Person", "name": "Ada Quill"},
]


@pytest.mark.parametrize(
    ("markup", "about"),
    [
        (json_ld({"@graph": GRAPH}), ("Ada Quill, Bo Ek", "2025-03-04T05:06:07+00:00", "2025-04-01")),
        (
            '<meta name="Author" content="Ada"><meta property="article:published_time" content="2025-03-04">',
            ("Ada", "2025-03-04", None),
        ),
        (
            "<h1>T</h1><p>By Ada Quill</p><p>March 4th, 2025. Updated 1 April 2025</p>",
            ("Ada Quill", "2025-03-04", "2025-04-01"),
        ),
        ('<h1>T</h1><p><time datetime="2025-03-04">Yesterday</time></p>', (None, "2025-03-04", None)),
        ('<meta property="article:author" content="https://h.test/ada"><h1>T</h1><p>By the way', (None, None, None)),
        (json_ld({"@type": [1], "author": {"name": []}, "datePublished": 7, "@graph": 3}), (None, None, None)),
    ],
)
def test_author_and_dates(read, markup, about):
    page = read(markup)
    assert (page.author, page.published, page.modified) == about


@pytest.mark.parametrize(
    ("footer", "published"),
    [
        ('<time datetime="2024-01-01">New Year</time>', "2024-01-01"),
        (
            '<time class="updated" datetime="2024-05-05">May</time> <time class="entry-date published" '
            'datetime="2024-01-01">New Year</time>',
            "2024-01-01",
        ),
        ('<time datetime="2024-05-05">May</time> <time datetime="2024-01-01">New Year</time>', None),
        ("No date", None),
    ],
)
def test_the_date_of_a_post_may_stand_at_its_foot_and_is_not_that_of_a_comment(read, footer, published):
    story = "".join(f"<p>The harbour's wall number {n} was mended with stone from the quarry.</p>" for n in range(20))
    comments = "".join(f'<article><time datetime="2026-02-0{n}">Lately</time><p>Thanks</p></article>' for n in (1, 2))
    page = read(f"<article><h1>Harbour</h1>{story}<footer>{footer}</footer>{comments}{story}</article>")
    assert page.published == published


def test_a_date_in_the_url_is_the_last_resort(read):
    assert read("<p>Words", url="http://h.test/2025/03/04/harbour").published == "2025-03-04"


@pytest.mark.parametrize(
    "written",
    ["2025-03-14", "20250314", "14 March 2025", "Mar. 14, 2025", "Fri, 14 Mar 2025 10:00:00 GMT", "14. März 2025",
     "14.03.2025", "03/14/2025", "14/03/2025", "2025/3/14", "2025年3月14日", "14 de marzo de 2025"],
)  # fmt: skip
def test_dates_become_iso_8601(written):
    assert read_date(written) == "2025-03-14"


@pytest.mark.parametrize("written", ["", "2025", "0001-01-01T00:00:00Z", "1970-01-01", "2025-02-30", "Room 14, 2025"])
def test_what_is_no_date_gives_none(written):
    assert read_date(written) is None


def test_structured_data_is_read_forgivingly(read):
    page = read(
        json_ld('/*<![CDATA[*/ [{"a": "two\nlines",}, 3] /*]]>*/')
        + json_ld("{broken")
        + json_ld('{"a":' * 200 + "1" + "}" * 200)
        + '<meta name="csrf-token" content="x"><meta property="OG:Type" content="product">'
        '<div itemscope itemtype="https://schema.org/Product"><b itemprop="name">Kettle</b>'
        '<p hidden itemprop="offers" itemscope><meta itemprop="price" content="12"></p>'
        '<i itemprop="color">red</i><i itemprop="color">blue</i></div>'
    )
    offer = {"type": None, "properties": {"price": "12"}}
    properties = {"name": "Kettle", "offers": offer, "color": ["red", "blue"]}
    assert page.structured == {
        "json_ld": [{"a": "two lines"}],
        "microdata": [{"type": "https://schema.org/Product", "properties": properties}],
        "meta": {"og:type": "product"},
    }


def test_a_heading_has_the_fragment_that_leads_to_it(read):
    page = read(
        '<h1 id="a">A</h1><section id="b"><h2>B</h2><h3>C</h3></section><h2><a name="d"></a>D</h2>'
        '<a name="e"></a><h2>E</h2><nav><h2>Menu</h2></nav>'
    )
    assert [tuple(heading.values()) for heading in page.headings] == [
        (1, "A", "a"), (2, "B", "b"), (3, "C", None), (2, "D", "d"), (2, "E", "e"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The library opens every day in the morning, and closes when it gets dark.", "en"),
        ("La bibliothèque ouvre tous les matins et ferme quand la nuit tombe sur la ville.", "fr"),
        ("図書館は毎朝開いていて、暗くなると閉まります。", "ja"),
        ("Hello", None),
        ("12 34 56 78 90 12 34 56 78 90", None),
    ],
)
def test_language_is_detected_or_left_open(text, language):
    assert detect_language(text) == language
