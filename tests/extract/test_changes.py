"""What counts as a change of a page."""

import pytest

from crawlproject.policy.changes import digest_of, has_changed
from fixtures.witness import prose

PAGE = f"""<!doctype html><title>Kettle</title>
<header><a href="/">Shop</a></header><nav><a href="/tea">Tea</a> <a href="/issues">Issues 12</a></nav>
<main><h1>Kettle</h1><p>Updated 3 minutes ago</p><span class="views">41 views</span>
<div class="buy"><p>£20.00</p><p>In stock</p><a href="/basket?csrf=one">Buy</a></div>
<p>{prose("kettle", 120)} It was patented 300 years ago. <a href="/manual-1.pdf">Manual</a></p>
<table><tr><td>Small<tr><td>£1<tr><td>Large<tr><td>£2</table>
<section class="comments"><div class="comment"><p>Works well.</p></div></section>
<div class="related"><h2>You may also like</h2><a href="/pot">Teapot</a></div></main>
<footer>© 2024 Shop</footer><script>token = "one"</script>"""

CHANGES = {
    "the title": ("<title>Kettle", "<title>Red kettle"),
    "a price": ("£20.00", "£21.00"),
    "a stock line": ("In stock", "Sold out"),
    "a line that goes": ("<p>In stock</p>", ""),
    "a reply": ("</section>", '<div class="comment"><p>Mine leaks.</p></div></section>'),
    "a link's target": ("manual-1", "manual-2"),
    "an age in prose": ("300 years", "400 years"),
    "two prices that change places": ("£1<tr><td>Large<tr><td>£2", "£2<tr><td>Large<tr><td>£1"),
}
NO_CHANGES = {
    "a relative time": ("3 minutes ago", "about an hour ago"),
    "a counter": ("41 views", "1.2k views"),
    "a count in the menu": ("Issues 12", "Issues 11"),
    "related pages": ('"/pot">Teapot', '"/mug">Mug'),
    "the footer": ("2024", "2025"),
    "a token in a script": ('"one"', '"two"'),
    "a token in a link": ("csrf=one", "csrf=two"),
    "markup alone": ("<p>In stock", '<p class="green">\n  In stock'),
}


def versions(read, old, new):
    assert PAGE.count(old) == 1
    return read(PAGE), read(PAGE.replace(old, new))


@pytest.mark.parametrize("case", CHANGES)
def test_what_a_page_says_of_its_own_is_a_change(read, case):
    before, after = versions(read, *CHANGES[case])
    assert has_changed(before, after)
    assert has_changed(after, before)
    assert digest_of(before, b"") != digest_of(after, b"")


@pytest.mark.parametrize("case", NO_CHANGES)
def test_furniture_is_no_change(read, case):
    before, after = versions(read, *NO_CHANGES[case])
    assert not has_changed(before, after)
    assert not has_changed(after, before)


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("2 uur geleden", "een dag geleden", False),
        ("un'ora fa", "2 giorni fa", False),
        ("час назад", "2 дня назад", False),
        ("godzinę temu", "2 dni temu", False),
        ("3시간 전", "2일 전", False),
        ("4 people are viewing this", "9 people are viewing this", False),
        (f"2 days ago<br>{prose('long')}", f"3 days ago<br>{prose('long')}", False),
        ("A 2 door sedan", "A 4 door sedan", True),
        ("2 views of the sea", "3 views of the sea", True),
    ],
)
def test_times_and_counters_are_told_from_figures_that_only_look_like_them(read, old, new, is_change):
    assert has_changed(*(read(PAGE.replace("In stock", line)) for line in (old, new))) == is_change


@pytest.mark.parametrize(
    ("box", "old", "new", "when_shared"),
    [
        ("<p>%s</p><button>Buy</button>", "£20", "£25", True),
        ("<p>%s</p>", "In stock", "Sold out", True),
        ('<p><a href="/pot">Teapot</a><p>%s', "£20", "£25", False),
        ("<dl><dt>Place<dd>%s</dl>", "Northgate", "Eastmere", False),
    ],
)
def test_a_fact_in_a_side_box_is_a_change(read, box, old, new, when_shared):
    before, after = (read(PAGE.replace("</main>", f"</main><aside>{box % value}</aside>")) for value in (old, new))
    assert has_changed(before, after)
    assert has_changed(before, after, lambda _: True) == when_shared


def test_a_line_in_doubt_is_a_change_unless_the_sites_other_pages_have_it(read):
    markup = f"<div><p>%s</p></div><div><h1>Kettle</h1><p>{prose('kettle', 120)}</p></div>"
    before, after = read(markup % "Free delivery in May"), read(markup % "Free delivery in June")
    assert has_changed(before, after)
    assert not has_changed(before, after, lambda lines: "Free delivery in May" in lines)


def test_a_link_in_a_sentence_is_the_pages_own_even_if_the_sites_other_pages_have_it(read):
    assert has_changed(*versions(read, "manual-1", "manual-2"), lambda _: True)
    assert not has_changed(*versions(read, "/basket", "/cart"), lambda _: True)
