"""Every way in which markup and headers name a URL."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproject import limits
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.links import Links
from crawlproject.model import Role, Script, Via
from crawlproject.policy.urls import normalize

BY_ROLE = {
    "PAGE": [
        '<map name="m"><area href="/t"></map>', '<iframe src="/t"></iframe>', '<iframe data-src="/t"></iframe>',
        "<iframe srcdoc=\"<a href='/t'>in</a>\"></iframe>", "<A HREF=/t>x</A>", '<a href="  /\nt\t ">x</a>',
        '<noscript><a href="/t">x</a></noscript>', '<head><noscript><meta http-equiv=refresh content="0;/t">',
        '<div><template shadowrootmode="open"><a href="/t">x</a></template></div>',
        '<svg><a xlink:href="/t"><text>x</text></a></svg>', '<link rel="next" href="/t">',
        '<link rel="alternate" hreflang="de" href="/t">', '<link rel="canonical" href="/t">',
        '<link rel="preload" as="fetch" href="/t">', '<link rel="prefetch" href="/t">',
        "<meta http-equiv=\"Refresh\" content=\"0; URL='/t'\">", '<meta http-equiv=refresh content=" 1.5 , url = /t">',
        '<button hx-get="/t">x</button>', '<p data-hx-get="/t">', '</body></html><a href="/t">x</a>',
        '<frameset><frame src="/t"></frameset>', '<frameset><noframes><a href="/t">x</a></noframes></frameset>',
        '<object data="/t"></object>', '<embed src="/t">', '<blockquote cite="/t">', '<a hidden href="/t#part">x</a>',
        '<div style="display:none"><a href="/t">x</a></div>', '<a rel="nofollow" href="/t">x</a>',
        '<img src="/t"><form method=post action="/t"></form><a href="/t">x</a>', '<a data-method="get" href="/t">x</a>',
        '<turbo-frame src="/t"></turbo-frame>', '<video><a href="/t">download</a></video>',
    ],
    "SCRIPT": [
        '<script src="/t"></script>', '<link rel="modulepreload" href="/t">', '<link rel=preload as=script href="/t">',
        '<a href="/t">source</a><script type="module" src="/t"></script>',
    ],
    "ASSET": [
        '<img src="/t">', '<img data-src="/t">', '<img srcset=" /t 2x">', '<picture><source srcset="/t,"></picture>',
        '<video poster="/t"></video>', '<audio><source src="/t"></audio>', '<video><track src="/t"></video>',
        '<link rel="Shortcut Icon" href="/t">', '<link rel="alternate stylesheet" href="/t">', '<body background="/t">',
        '<link rel="preload" as="font" href="/t">', "<p style=\"background:URL( '/t' )\">", "<input type=image src=/t>",
        "<style>@import '/t';</style>", '<svg><use href="/t#icon"/></svg>', '<svg><image xlink:href="/t"/></svg>',
        '<meta property="og:image" content="/t">', '<object type="image/svg+xml" data="/t"></object>',
    ],
    "GUESS": [
        '<form action="/t"></form>', '<select><option value="/t">x</select>', '<div data-href="/t">x</div>',
        '<script type="application/json">{"next": "\\/t"}</script>', '<form><button formaction="/t">x</button>',
        '<script type="application/ld+json">{"@context": "https://schema.org", "url": "/t"}</script>',
    ],
}  # fmt: skip
WRITES = {
    '<form method=" Post " action="/t"></form>': "POST",
    '<form method="post"><p><button formaction="/t">x</button></form>': "POST",
    '<form><button formmethod="post" formaction="/t">x</button></form>': "POST",
    '<button hx-delete="/t">x</button><div data-url="/t"></div>': "DELETE",
    '<p hx-put="/t">': "PUT",
    '<a href="/t" data-method="delete">x</a>': "DELETE",
    '<a href="/t" data-turbo-method="patch">x</a>': "PATCH",
}
NO_LINKS = [
    *(f'<a href="{href}">x</a>' for href in ("mailto:a@b.test", "data:text/html,x", "#top", "", "http://[", "?q#x")),
    '<!-- <a href="/t">x</a> -->', '<textarea><a href="/t">x</a></textarea>', '<template><a href="/t">x</a></template>',
    '<link rel="preconnect" href="/t">', '<link rel="pingback" href="/t">', '<link rev="made" href="a@b.test">',
    '<link rel="https://api.w.org/" href="/t">', '<link rel=alternate type="application/json+oembed" href="/t">',
    '<meta http-equiv="refresh" content="300">', '<select><option value="12/2020">x</select>', '<input value="/t">',
    '<form method="dialog" action="/t"></form>', '<svg><use href="#icon"/></svg>', '<div data-src="users">',
]  # fmt: skip


@pytest.mark.parametrize(("markup", "role"), [(markup, role) for role, forms in BY_ROLE.items() for markup in forms])
def test_a_url_is_found_in_its_role(roles, markup, role):
    assert roles(markup) == {"/t": role}


@pytest.mark.parametrize("markup", WRITES)
def test_what_writes_is_recorded_with_its_method(read, markup):
    assert [(link.role, link.method) for link in read(markup).links] == [(Role.WRITE, WRITES[markup])]


@pytest.mark.parametrize("markup", NO_LINKS)
def test_what_is_no_link_gives_none(roles, markup):
    assert roles(markup) == {}


def test_an_unfilled_template_is_a_hole(roles):
    assert set(roles('<a href="/u/{{ id }}">x</a><img src="${picture}">').values()) == {"TEMPLATE"}


def test_a_source_set_may_hold_commas(roles):
    markup = '<img srcset="/a.png, /b,c.png 2x,/d.png 100w (x, y), data:image/gif;base64,AA 3x">'
    assert list(roles(markup)) == ["/a.png", "/b,c.png", "/d.png"]


def test_routes_are_the_only_fragments_kept(roles):
    assert list(roles('<a href="/#/a"></a><a href="/#!/b"></a><a href="/#c"></a>')) == ["/#/a", "/#!/b", "/"]


def test_the_first_base_with_an_address_applies_to_the_whole_page(roles):
    markup = '<a href="t"></a><!-- <base href="/no/"> --><base target="_top"><base href="/yes/"><base href="/no/">'
    assert list(roles(markup + '<noscript><a href="u"></a></noscript><a href="#x">')) == ["/yes/t", "/yes/", "/yes/u"]
    assert list(roles('<base href="javascript:;"><a href="t">')) == ["/dir/t"]


def test_scripts_are_set_aside_once_each_with_the_base(read):
    page = read(
        '<base href="/b/"><script>one()</script><script type="text/html">no</script><script src="a.js">no</script>'
        '<p onclick="two()"><p onclick="two()"><a href=" JavaScript:go(%22#three%22)">x</a><script> </script>'
    )
    base = "http://h.test/b/"
    assert page.scripts == [Script(source, base, base) for source in ("one()", "two()", 'go("#three")')]
    assert [(link.url, link.via, link.base) for link in page.links] == [(f"{base}a.js", Via.ASSET, base)]


def test_a_script_resolves_against_the_page_that_loads_it(read):
    for label in ("text/javascript", "text/html", "text/plain", "application/octet-stream", None):
        page = read("go('/t')", label, role=Role.SCRIPT)
        assert ([script.source for script in page.scripts], page.readable) == (["go('/t')"], False)
    assert read("<!doctype html>Not found", role=Role.SCRIPT).scripts == []


def test_an_anchor_is_the_first_text_or_label_that_a_link_has(read):
    page = read(
        '<a href="/a"><img src="i"></a><a href="/a#x"> Read\n on </a><a href="/b"><h2>Head</h2><p>line'
        f'</p><script>x</script></a><a href="/c"><img alt="Logo"></a><a href="/d">{"word " * 999}</a>'
    )
    anchors = [link.anchor for link in page.links if link.role is Role.PAGE]
    assert anchors == ["Read on", "Head line", "Logo", "word " * 40]


def test_link_and_refresh_headers(read, roles):
    headers = [
        (
            "Link",
            '</a,b>; title="x, <y>; rel=icon"; rel="next", </s.css>; rel=preload; as=style, </no>; rel=hub',
        ),
        ("link", "</caf\xc3\xa9>;REL=canonical"),
        ("Refresh", "5; url=/later"),
    ]
    found = roles("{}", "application/json", headers)
    assert found == {"/a,b": "PAGE", "/s.css": "ASSET", "/caf%C3%A9": "PAGE", "/later": "PAGE"}
    assert read("<p>", headers=headers).canonical == "http://h.test/caf%C3%A9"


def test_the_first_canonical_counts(read):
    assert read('<link rel=canonical href="a#x"><link rel=canonical href="b">').canonical == "http://h.test/dir/a"


@pytest.mark.parametrize(
    ("meta", "headers", "noindex", "nofollow"),
    [
        ('name="ROBOTS" content="NOFOLLOW"', [], False, True),
        ('name="robots" content="noindex,follow"', [], True, False),
        ('name="robots" content="noindex nofollow"', [], True, True),
        ('name="robots" content="none"', [], True, True),
        ('name="robots" content="max-image-preview: none"', [], False, False),
        ('name="ourbot" content="noindex"', [], True, False),
        ('name="otherbot" content="none"', [], False, False),
        ('name="robots" content="all"', ["noindex"], True, False),
        ("", ["otherbot: noindex, nofollow"], False, False),
        ("", ["otherbot: noindex", "nofollow"], False, True),
        ("", ["otherbot: nofollow, OURBOT: noindex"], True, False),
        ("", ["max-snippet: 20, unavailable_after: 25 Jun 2099 15:00:00 PST, nofollow"], False, True),
    ],
)
def test_robots_directives(read, meta, headers, noindex, nofollow):
    page = read(f'<meta {meta}><a href="/t">x</a>', headers=[("X-Robots-Tag", value) for value in headers])
    assert (page.noindex, page.nofollow, bool(page.links)) == (noindex, nofollow, not nofollow)


def test_a_rendered_dom_is_read_in_place_of_the_body(read):
    page = read('<a href="/old">x</a>', dom='<a href="/new">é</a>', headers=[("X-Robots-Tag", "noindex")])
    assert [link.url for link in page.links] == ["http://h.test/new"]
    assert (page.text, page.rendered, page.dom, page.noindex) == ("é", True, '<a href="/new">é</a>', True)


def test_dot_segments_are_removed_after_a_name_that_starts_with_a_dot(roles):
    assert list(roles('<a href=".a/../../up">x</a>')) == ["/up"]


def test_too_many_links_are_a_named_refusal(read, monkeypatch):
    monkeypatch.setattr(limits, "LINKS_PER_PAGE", 50)
    assert len(read("".join(f"<a href=/{n % 50}>x</a>" for n in range(99))).links) == 50
    with pytest.raises(UnreadableError) as refusal:
        read("".join(f"<a href=/{n}>x</a>" for n in range(51)))
    assert refusal.value.reason == "too_many_links"


def test_links_that_repeat_a_very_long_base_are_a_named_refusal(read):
    with pytest.raises(UnreadableError, match="more than 16 MiB"):
        read(f"<base href=/{'x' * 7000}/>" + "".join(f"<a href={n}>" for n in range(2500)))


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(["/", "\\", ".", "..", "?", "#", ":", " ", "\t", "a", "http:", "https://", "%2e", "é"])),
    st.sampled_from(["http://h.test/", "http://h.test/a/b?c/d", "https://h.test:8/a/#/r/s", "http://h.test/a//b"]),
)
def test_the_cache_of_resolved_urls_changes_no_result(pieces, base):
    assert Links(base).resolve("".join(pieces)) == normalize("".join(pieces), base)
