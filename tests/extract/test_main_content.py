"""Which part of a page is its own content."""

import pickle

import pytest

from crawlproject.extract.edits import follow_edits
from crawlproject.extract.html.corrections import keep_prices_on_cards
from crawlproject.extract.html.repeats import keep_together, slots_of
from crawlproject.extract.html.view import View, parse
from crawlproject.policy.changes import digest_of
from crawlproject.policy.per_host import PerHost

STORY = "The ferry leaves the harbour at seven, and comes back late in the evening. " * 5 + "That is all."
P = f"<p>{STORY}</p>"
MENU = '<a href="/">Start</a> | <a href="/a">News</a>'
PLAIN = {
    "landmarks": (f"<header>Radio</header><nav>Menu</nav><h1>T</h1>{P}<aside>More</aside><footer>End</footer>", "T\n@"),
    "main": (f"<div>Offer</div><main><h1>T</h1>{P}<nav>Next</nav></main><div>Offer</div>", "T\n@"),
    "a main that is only a teaser": (f"<main>Hello</main>{P}", "Hello\n@"),
    "a story in an aside": (f"<header>Radio</header><aside><article><h1>T</h1>{P}</article></aside>", "T\n@"),
    "an aside with no mark": (f"<p>Radio</p><aside>{P}<nav>Next</nav></aside>", "Radio\n@"),
    "a long sidebar": (f"<article><h1>T</h1><p>Short</p></article><aside><article>{P}</article></aside>", "T\nShort"),
    "a nav that is never closed": (f"<nav><main><h1>T</h1>{P}</main>", "T\n@"),
    "a note": (f'<main>{P}<aside class="note">Mind the gap</aside></main>', "@\nMind the gap"),
    "consent": (f'<div class="cookie-banner">We use cookies</div>{P}<div role="dialog">Join us</div>', "@"),
    "names": (f'<div id="menu">Menu</div>{P}<div class="sidebar">More</div><div class="footer">End</div>', "@"),
    "a section about menus": (f'{P}<section id="menu"><h2>Menu</h2>Soup</section>', "@\nMenu\nSoup"),
    "bare menus": (f"<div>{MENU}</div><div><h1>T</h1>{P}</div><div>{MENU}</div><p>© 2020 Radio</p>", "T\n@"),
    "a price beside the story": (f"<div><h1>T</h1>{P}</div><div>£12</div>", "T\n@\n£12"),
    "a list of links": ('<h1>T</h1><ul><li><a href="/a">One</a><li><a href="/b">Two</a></ul>', "T\nOne\nTwo"),
    "a title in the header": (f"<header><h1>T</h1><p>{MENU}</p></header>{P}", "T\n@"),
    "Sphinx": (f'<p>Docs</p><div class="body" role="main">{P}<nav class="contents">One</nav></div>', "@\nOne"),
    "MediaWiki": (f'<h1>T</h1>Wiki<p class="mw-x"><div id="mw-content-text">{P}<p class="printfooter">x</div>', "T\n@"),
    "sections": (f'<div class="s"><h1>T</h1>{P}</div><div class="s"><a href="/a">See also</a></div>', "T\n@\nSee also"),
}


@pytest.mark.parametrize("case", PLAIN)
def test_plain_markup_loses_only_what_is_clearly_furniture(read, case):
    markup, content = PLAIN[case]
    assert read(markup).content == content.replace("@", STORY)


PARAGRAPHS = [
    "The council voted on Tuesday to dredge the old harbour, ending a dispute that has lasted for nine years.",
    "Fishermen had complained that their boats could leave only at high tide, and that two had run aground.",
    '"We should have done this long ago," said the mayor, who has promised that the work will start in spring.',
    "Opponents say that the mud holds heavy metals from the shipyard, and they have asked for another survey.",
    "The work is expected to take eleven months. The ferry will use the eastern pier until it is finished.",
]


def designed(paragraphs=PARAGRAPHS, teaser="Storm closes the bridge", headline="Harbour to be dredged"):
    """A page with as many classes as a theme gives it, hardly any of which says what it is for."""

    def links(group, words):
        items = (f'<li class="{group}{n}"><a href="/{group}/{n}">{word}</a></li>' for n, word in enumerate(words))
        return f'<div class="{group}"><ul>{"".join(items)}</ul></div>'

    return (
        "<title>Harbour to be dredged | Coast News</title>"
        + links("q", ["Home", "News", "Sport", "Business", "Culture", "Travel", "Weather", "Video", "Sign in"])
        + f'<div class="k"><div class="j"><h1>{headline}</h1><div class="z"><p>{"<p>".join(paragraphs)}</div></div>'
        + "<h3>Most read</h3>"
        + links("related", [teaser, *(f"Another story from the coast, number {n}" for n in range(8))])
        + "</div>"
        + links("v", ["About us", "Contact", "Careers", "Privacy policy", "Terms of use", "Advertise", "Sitemap"])
        + '<div class="y" role="dialog"><p>We and our partners store cookies to measure your visits.</p></div>'
    )


def test_a_designed_page_gives_its_story(read):
    page = read(designed())
    assert page.content.removeprefix("Harbour to be dredged\n") == "\n".join(PARAGRAPHS)
    assert [heading["text"] for heading in page.headings] == [page.headline] == ["Harbour to be dredged"]
    assert pickle.loads(pickle.dumps(page)) == page


def test_a_change_of_the_story_or_its_heading_counts_and_one_of_the_furniture_does_not(read):
    pages = designed(), designed(teaser="Bridge opens again"), designed(PARAGRAPHS[:4]), designed(headline="Harbour")
    first, teaser, story, heading = (digest_of(read(markup), b"") for markup in pages)
    assert first == teaser
    assert len({first, story, heading}) == 3


def test_a_product_keeps_its_price_its_stock_line_and_its_reviews(read):
    offer = '</h1><div class="meta">£12.50</div><p class="state">Out of stock</p>'
    review = '<section><article class="review"><p>Sturdy.</p></article></section></article>'
    markup = designed().replace("</h1>", offer).replace('<div class="j">', '<article class="product">')
    lines = read(markup.replace("</div></div><h3>", f"</div>{review}<h3>")).content.splitlines()
    assert {"£12.50", "Out of stock", "Sturdy."} <= set(lines)


def test_a_lesser_heading_that_is_the_title_is_kept_with_the_code_after_it(read):
    markup = designed().replace("<h1>", "<h3>").replace("</h1>", '</h3><a href="/b">Browse</a><pre>By Ann.</pre>')
    assert {"Harbour to be dredged", "By Ann."} <= set(read(markup).content.splitlines())


def thread(posts, more=""):
    """Each post's source is in the page too, as on a forge."""
    items = (
        f'<div class="item comment" id="c{n}"><div class="head"><a href="/u">ann</a> wrote</div><div class="text">'
        f'<p>{post}</div><div class="raw d-none">*{post}* [](http://h.test/a)</div></div>'
        for n, post in enumerate(posts)
    )
    return designed([]).replace('<div class="z"><p></div>', f'<div class="z">{more}{"".join(items)}</div>')


def test_a_thread_keeps_each_reply_once_however_short(read):
    posts = [" ".join(PARAGRAPHS[:3]), "Same here.", PARAGRAPHS[3], "Me too", PARAGRAPHS[4], "Fixed!"]
    content = read(thread(posts)).content
    assert [content.count(post) for post in posts] == [1] * len(posts)


@pytest.mark.parametrize(
    "reply",
    [
        '<div class="comment"><a href="/u">ann</a><div class="text">{1}</div></div>',
        '<article><header><a href="/u">ann</a></header><p>{1}</p></article>',
        '<table class="t"><tr><td class="alt2">ann<td class="alt1"><div id="post_{0}">{1}</div></table>',
    ],
)
def test_replies_stand_with_a_short_question_and_with_one_another(read, reply):
    posts = ["+1", *([] if "table" not in reply else PARAGRAPHS[2:]), "Same here.", "Try the fuse.", "Me too"]
    replies = "".join(reply.format(*numbered) for numbered in enumerate(posts))
    markup = designed(PARAGRAPHS[:2]).replace("</div></div><h3>", f"</div><section>{replies}</section></div><h3>")
    content = read(markup).content
    assert [content.count(post) for post in posts] == [1] * len(posts)


def test_teasers_below_a_short_text_are_no_replies(read):
    posts = (f'<article class="post"><h3><a href="/{n}">Storm {n}</a></h3><p>Winds rose.</article>' for n in range(3))
    box = f'<section class="related-posts">{"".join(posts)}</section>'
    assert "Winds" not in read(designed().replace("</div></div><h3>", f"</div></div>{box}<h3>")).content


def test_text_that_a_class_hides_is_kept_if_it_says_something_new(read):
    markup = '<main><p>The small plan is 5 a month.</p><p class="hidden">The small plan is 50 a year.</p></main>'
    assert read(markup).content == "The small plan is 5 a month.\nThe small plan is 50 a year."


def test_a_notice_that_can_be_closed_and_a_pop_up_are_no_content(read):
    notice = '<div class="warning message"><button class="close"></button><p>This page has odd characters.</div>'
    popup = '<div class="modal"><p>Do you really want to delete this page? That cannot be undone.</div>'
    content = read(thread(PARAGRAPHS, more=notice + popup)).content
    assert "odd characters" not in content
    assert "delete this page" not in content


@pytest.mark.parametrize(("guessed", "stands"), [("11010", True), ("01000", False)])
def test_cards_stand_or_fall_together_with_their_prices(guessed, stands):
    cards = (
        f'<li class="card c{n}"><div class="name"><a href="/{n}">Jug {n}</a></div><p class="sum">£{n}' for n in range(5)
    )
    outline = View(parse(f"{P}<ul>{''.join(cards)}</ul>")).outline
    kept, slots = (
        [True, *(is_name and digit == "1" for digit in guessed for is_name in (True, False))],
        slots_of(outline),
    )
    keep_together(outline, slots, kept)
    keep_prices_on_cards(outline, slots, kept)
    assert kept == [True, *[stands] * 10]


@pytest.mark.parametrize(
    ("content", "ignore", "expected"),
    [
        ("#real", None, "Short truth 12:00"),
        ("#real", ".clock", "Short truth"),
        (None, "main b, #real", "Teaser"),
        ("#absent", ".absent", "Teaser bold"),
        (".clock, b", None, "bold\n12:00"),
        ("#x", None, "Hidden"),
        ("body", "nav", "Teaser bold\nShort truth 12:00"),
        (None, "body", ""),
    ],
)
def test_selectors_overrule_the_guess(read, content, ignore, expected):
    markup = (
        "<nav>Menu</nav><main>Teaser <b>bold</b></main>"
        '<div id="real">Short truth <span class="clock">12:00</span></div>'
        '<p id="x" hidden>Hidden</p>'
    )
    page = read(markup, content_selector=PerHost(content), ignore_selector=PerHost(ignore))
    assert page.content == expected
    assert page.text.startswith("Menu\nTeaser bold\nShort truth 12:00")


def test_a_host_has_its_own_selectors(read):
    selectors = PerHost("#a", {"h.test": "#b"})
    markup = '<p id="a">a</p><p id="b">b</p>'
    assert read(markup, content_selector=selectors).content == "b"
    assert read(markup, url="http://other.test/", content_selector=selectors).content == "a"


def test_a_forum_that_keeps_its_posts_in_noscript_has_them_as_content(read):
    page = read(f"<div>Loading</div><noscript><nav>Menu</nav><h1>T</h1>{P}{P}</noscript>")
    assert page.content == f"T\n{STORY}\n{STORY}"


def test_a_redaction_of_the_text_reaches_all_that_derives_from_it(read):
    page = read(
        '<meta name="author" content="Ada Quill"><meta name="keywords" content="boats"><nav>Menu</nav>'
        '<script type="application/ld+json">{"articleBody": "Ask Ada Quill", "inLanguage": "en"}</script>'
        '<h1>Harbour</h1><h2 id="quill">On Quill</h2><p>Ask <a href="mailto:quill@h.test">Ada Quill</a></p>'
    )
    page.text = page.text.replace("Quill", "X")
    follow_edits(page, ["mine.Redact"])
    assert (page.main_text, page.markdown) == ("Harbour\nOn X\nAsk Ada X", "# Harbour\n\nOn X\n\nAsk Ada X")
    assert "quill" not in repr([page.headings, page.headline, page.author, page.structured]).lower()
    assert (page.headline, page.structured["meta"]["keywords"]) == ("Harbour", "boats")


@pytest.mark.parametrize(("kept", "description"), [(slice(1, 3), None), (slice(0, 2), "Ask Ada Quill")])
def test_a_description_goes_with_a_line_that_it_quotes_unless_the_text_was_only_cut_short(read, kept, description):
    page = read('<meta name="description" content="Ask Ada Quill"><p>Ask Ada Quill<p>We open at nine.<p>Ada rows.')
    page.text = "\n".join(page.text.split("\n")[kept])
    follow_edits(page, ["mine.Redact"])
    assert page.description == description
