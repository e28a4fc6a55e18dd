"""Main content as Markdown. A CommonMark parser is the judge of what it means."""

import html
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.html.content import content_of
from crawlproject.extract.html.markdown import markdown_of
from crawlproject.extract.jobs import MarkdownSource, make_markdown
from crawlproject.extract.markdown import text_as_markdown
from crawlproject.model import Selectors

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


def markdown(markup):
    return markdown_of(*content_of(markup, "http://h.test/dir/page", Selectors("body"), is_rendered=False))


CASES = {
    "<h2>A <em>b</em><a href='#a'>¶</a></h2><p>c<br>d</p>": "## A b\n\nc  \nd",
    "<p>a <b> bold <i>both</i></b> <code>x`y</code> <del>no</del>": "a **bold *both*** `` x`y `` ~~no~~",
    '<a href="../a b(1)#part">one</a> <a href="javascript:x()">two</a>': "[one](http://h.test/a%20b%281%29#part) two",
    '<base href="/x/"><p>a <img src="i.png" alt="A [b]"><img src="t.gif" alt="">': "a ![A \\[b\\]](http://h.test/x/i.png)",
    '<a href="/c"><h3>Card</h3><p>Text</p></a>': "### [Card](http://h.test/c)\n\nText",
    '<ol start="3"><li>a<ul><li>b<li>c</ul><li><p>d<p>e</ol>': "3. a\n   - b\n   - c\n4. d\n\n   e",
    "<ul><li><h3>a</h3>b</ul>": "### a\n\nb",
    "<blockquote><p>a<p>b</blockquote>": "> a\n>\n> b",
    '<div class="highlight-sh"><div><pre>a\n  ```\n</pre></div></div>': "````sh\na\n  ```\n````",
    "<ul><li>a<pre>b\n\n c</pre></ul>": "- a\n\n  ```\n  b\n\n   c\n  ```",
    "<table><caption>T<tr><th>a<th>b<th>c<tr><td>1|2<td><td><p>x<p>y</table>": (
        "T\n\n| a | b | c |\n| --- | --- | --- |\n| 1\\|2 |  | x y |"
    ),
    '<table><tr><td rowspan="2">a<td colspan="2">b<tr><td>c<td>d</table>': (
        "| a | b |  |\n| --- | --- | --- |\n|  | c | d |"
    ),
    f"<table><tr><td><ul>{'<li>a' * 12}</ul><td><ul><li>b</ul></table>": "- a\n" * 12 + "\n- b",
    "<table><tr><td><h1>Layout</h1><td>a</table>": "# Layout\n\na",
    "<p># a<p>1. b<p>&lt;script&gt; *c* snake_case 2 * 3": "\\# a\n\n1\\. b\n\n\\<script> \\*c\\* snake_case 2 * 3",
    "<p>10<sup>6</sup> Wow!<a href='/a'>b</a>": "10^6 Wow\\![b](http://h.test/a)",
    "<code>a</code><code>`b</code> <b>c</b><b>d</b> e<i>(f)</i>g": "`` a`b `` **cd** e(f)g",
    '<code>f(<a href="/t">T</a>)</code>': "`f(`[`T`](http://h.test/t)`)`",
    "<ul><li><pre>a&#13;b</pre></ul>": "- ```\n  a\n  b\n  ```",
    '<p><span style="text-decoration: line-through">64 €</span>48 €': "~~64 €~~ 48 €",
    '<p>Now<span class="old-price">$64</span> $48, <s>$9</s>.': "Now ~~$64~~ $48, ~~$9~~.",
    '<style>.was { text-decoration: line-through }</style><div class="was"><p>64<p>65</div>48': (
        "~~64~~\n\n~~65~~\n\n48"
    ),
    "<table><tr><th>Plan<th><h3>Plus</h3><tr><td>Seats<td>50</table>": "| Plan | Plus |\n| --- | --- |\n| Seats | 50 |",
    "<table><tr><th>a<th>b<tr><td>c<td><table><tr><td>d<td>1<tr><td>e<td>2</table></table>": (
        "| a | b |\n| --- | --- |\n| c | - d 1 - e 2 |"
    ),
    "<table><tr><td>Menu<td><table><tr><td>a<td>b<tr><td>c<td>d</table></table>": (
        "Menu\n\n| a | b |\n| --- | --- |\n| c | d |"
    ),
    r"<p>If $x_1 &lt; \alpha$ or \(a_{i}^*\), pay $5 or $6*": r"If $x_1 < \alpha$ or $`a_{i}^*`$, pay $5 or $6\*",
    r"<p>So<br>\[ \frac{a}{b} \]<p>$$w^* = [a]$$": "So\n\n$$\\frac{a}{b}$$\n\n```math\nw^* = [a]\n```",
    r'<span class="math">\(x\)</span> and <math><mi>y</mi></math>s': "$x$ and $y$s",
}
LAZY_IMAGES = [
    '<img alt="A" src="data:image/gif;base64,R0"><noscript><img alt="A" src="/a.png"></noscript>',
    '<noscript><img alt="A" src="/a.png"></noscript><img alt="A" data-src="/a.png">',
    '<noscript><img alt="A" src="/a.png"></noscript><noscript><img width="1" src="/count"></noscript>',
    '<img alt="A" src="/img/placeholder.svg" data-srcset="/small.png 1x, /a.png 2x">',
    '<img alt="A" src="/grey.gif" data-original="/a.png">',
    '<picture><source srcset="/a.png"><img alt="A"></picture>',
]


@pytest.mark.parametrize("markup", LAZY_IMAGES)
def test_a_lazy_image_is_the_real_one_and_stands_once(markup):
    assert markdown(f"<p>See {markup}") == "See ![A](http://h.test/a.png)"


@pytest.mark.parametrize("length", [7000, 1_000_000])
def test_a_long_base_cannot_blow_the_links_up(length):
    links = "".join(f'<a href="{n}">word</a> ' for n in range(5000))
    written = markdown(f'<base href="/{"x" * length}/"><p><a href="/first">one</a> {links}')
    assert written.startswith("[one](http://h.test/first)")
    assert written.count("word") == 5000
    assert len(written) < 3_000_000


def test_a_long_link_around_many_images_cannot_blow_them_up():
    images = '<div><img src="http://h.test/i.png"></div>' * 5000
    assert len(markdown(f'<base href="/{"x" * 7000}/"><p>a</p><a href="b">{images}</a><p>c')) < 3_000_000


def test_writing_leaves_the_content_as_it_was():
    content, base = content_of("<p>a <b>b</b>", "http://h.test/", Selectors(), is_rendered=False)
    assert markdown_of(content, base) == markdown_of(content, base) == "a **b**"


@pytest.mark.parametrize("markup", CASES)
def test_structure_is_kept(markup):
    assert markdown(markup) == CASES[markup]


@pytest.mark.parametrize("tag", ["div", "b", "blockquote", "ul><li", "table><tr><td"])
def test_deep_nesting_loses_no_word(tag):
    assert markdown(f"<{tag}>word " * 400).count("word") == 400


def test_spanning_cells_cannot_blow_a_table_up():
    assert len(markdown("<table>" + '<tr><td colspan="99999" rowspan="99999">a<td>b' * 200)) < 200_000


PIECES = [*"#*_`[]()<>!&\\|-+=~:. \n", "a", "1", "amp;", "http://x", "<b>", "```", "---"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_text_from_a_site_stays_text(words):
    escaped = words.replace("&", "&amp;").replace("<", "&lt;")
    for written in (markdown(f"<p>{escaped}</p>"), text_as_markdown(words)):
        tree = LexborHTMLParser(render(written))
        assert {node.tag for node in tree.body.traverse()} <= {"body", "p"}
        assert tree.body.text().split() == words.split()


HOSTILE = [
    *PIECES, *"ab1 \r\t\"'€é", "<img src=q>", "](javascript:q)", "[a]: /q", "<1@q.r>", "~~", "**", "1.", "# ", "&#35;",
    "\n\n", "    ", "\xa0", "\u2028", "|-|",
]  # fmt: skip
TEX = ["$", "$$", "\\(", "\\)", "\\[", "\\]", "x^2", "a_{b}", "\\sum", "\\begin{a}", "\\end{a}"]
#: Elements with room for more, and the tags that each may give once it is rendered.
ELEMENTS = {
    "<p>@</p>": "", "<span>@</span>": "", "<div>@</div>": "", "@<br>@": "br", "<b>@</b>": "strong", "<i>@</i>": "em",
    "<s>@</s>": "s", "<code>@</code>": "code pre", "<pre>@</pre>": "pre code", "<h2>@</h2>": "h2",
    '<a href="/ours#?">@</a>': "a", '<img src="/ours#?" alt="x?">': "img", "<blockquote>@</blockquote>": "blockquote",
    "<ul><li>@<li>@</ul>": "ul li", "<ol><li>@</ol>": "ol li",
    "<table><tr><th>@<th>@<tr><td>@<td>@</table>": "table thead tbody tr th td",
}  # fmt: skip


def random_markup(rng, pieces, allowed, depth=0):
    def words(_=None):
        return html.escape("".join(rng.choices(pieces, k=rng.randint(0, 4)))).replace("\r", "&#13;")

    def element():
        template = rng.choice(list(ELEMENTS))
        allowed.update(ELEMENTS[template].split())
        return re.sub(
            r"@|\?", lambda at: words() if at[0] == "?" else random_markup(rng, pieces, allowed, depth + 1), template
        )

    return "".join(element() if rng.random() < 0.6 - 0.15 * depth else words() for _ in range(rng.randint(1, 3)))


@pytest.mark.parametrize("with_tex", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_no_text_of_a_page_becomes_markup(seed, with_tex):
    """Rendered, the Markdown has the page's characters, and only elements and addresses that the page had."""
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    reader.validateLink = lambda url: True
    rng = random.Random(seed)
    unseen = r"[\s$\\()[\]-]" if with_tex else r"[\s-]"  # a formula's brackets become dollars, and cells get bullets
    for _ in range(300):
        allowed = {"body", "p", "br", *(["code", "pre"] if with_tex else [])}
        markup = random_markup(rng, HOSTILE + TEX * 3 * with_tex, allowed)
        content, base = content_of(markup, "http://h.test/", Selectors("body"), is_rendered=False)
        written = markdown_of(content, base)
        body = LexborHTMLParser(reader.render(written)).body
        addresses = [node.attributes.get("href") or node.attributes["src"] for node in body.css("a, img")]
        assert {node.tag for node in body.traverse()} <= allowed, (markup, written)
        assert all(address.startswith("http://h.test/ours") for address in addresses), (markup, written)
        if with_tex or "\\" not in content.text:
            assert re.sub(unseen, "", body.text()) == re.sub(unseen, "", content.text), (markup, written)


def test_a_page_that_an_earlier_extractor_read_keeps_its_markup_unless_it_may_have_been_edited():
    markup = '<main><p>Menu</p><p>Take <a href="/tea">tea</a>, <math><mfrac><mn>3</mn><mn>4</mn></mfrac></math></p>'
    source = MarkdownSource("http://h.test/", "text/html", markup, "Menu\nTake tea, 34", Selectors(), None, (1, 0))
    assert make_markdown(source) is None
    assert make_markdown(source._replace(is_unedited=True)) == r"Take [tea](http://h.test/tea), $\frac{3}{4}$"
