"""The one form of a URL, and the scope that no spelling gets past."""

import random
import re
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.model import SkipReason, UrlRow
from crawlproject.policy.addresses import is_private, registered_domain
from crawlproject.policy.scope import Rules
from crawlproject.policy.seed_scope import SeedScope, root_of
from crawlproject.policy.urls import key_of, normalize, resolve

BASE = "http://shop.example/docs/page?q=1"
SESSION = "0123456789abcdef0123456789abcdef"

FORMS = {
    "": BASE,
    "?": "http://shop.example/docs/page",
    " \t../a\nb ": "http://shop.example/ab",
    "\\\\other.example\\a": "http://other.example/a",
    "http:a": "http://shop.example/docs/a",
    "https:a.example": "https://a.example/",
    "HTTP://SHOP.Example.:80/%7e/%2e%2E/%c3%a9": "http://shop.example/%C3%A9",
    "//shop.example.:81": "http://shop.example:81/",
    "//me:secret@shop.example/": "http://shop.example/",
    "//Bücher。example/ü?ü#ü": "http://xn--bcher-kva.example/%C3%BC?%C3%BC",
    "//faß.example": "http://xn--fa-hia.example/",
    "//0x7f.1/": "http://127.0.0.1/",
    "//[0:0::1]:80/": "http://[::1]/",
    "/a%2fb//c?b=2&a=1&&b": "http://shop.example/a%2Fb//c?b=2&a=1&&b",
    "/%61/100%": "http://shop.example/a/100%",
    "/%%34%31": "http://shop.example/%%341",
    "/a?utm_source=x&id=7&amp;utm_medium=y&fbclid": "http://shop.example/a?id=7",
    "/a?utm=1&gclid_of=2&sid=42": "http://shop.example/a?utm=1&gclid_of=2&sid=42",
    f"/a;JSESSIONID={SESSION}.node1;v=2?sessid={SESSION}": "http://shop.example/a;v=2",
    "/(S(lit3py55t21z5v55vlm25s55))/a.aspx": "http://shop.example/a.aspx",
    "/a#!/route": "http://shop.example/a#!/route",
    "/docs/.a/../../secret": "http://shop.example/secret",
    "http://shop.example/.well-known/./a/..": "http://shop.example/.well-known/",
    "/a^b?c^d": "http://shop.example/a%5Eb?c^d",
    "/a#/": "http://shop.example/a",
    **dict.fromkeys(["mailto:a@b", "javascript:go()", "ftp://a/", "//a b/", "//a:99999/", "//./", "/\ud800"]),
    f"//{'a.' * 200}example/": None,
}

PIECES = [
    *"/\\.:@?#&;=%[] \t\n(é。0\0",
    *["//", "..", "%2e", "%2F", "%5c", "%25", "%40", "%6", "%61", "http:", "https:", ":80", ":81", "127.1"],
    *["shop.example", "other.example", "www.", "docs", "admin", "/../", "/./", "/.a", "/..", "/a"],
    *["xn--", "utm_a=", "amp;", ";jsessionid=1", "#/", "::1", "/(S(lit3py55t21z5v55vlm25s55))"],
]
REFERENCES = st.builds(
    lambda start, pieces: start + "".join(pieces),
    st.sampled_from(["", "/", "//", "http://shop.example", "/docs/", "https://www."]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12),
)


def judge(url, scope="host", seed=BASE, **rules):
    return Rules(SeedScope(scope, [root_of(seed)]), **rules).judge(UrlRow(key_of(url), url))


@pytest.mark.parametrize("reference", FORMS, ids=ascii)
def test_a_reference_has_one_form(reference):
    assert normalize(reference, BASE) == FORMS[reference]


@given(REFERENCES)
def test_normalising_twice_changes_nothing(reference):
    if url := normalize(reference, BASE):
        assert normalize(url) == normalize(url, BASE) == url
        assert re.fullmatch(r"[!-~]+", url)  # so it can go in a request line
        assert not {".", ".."} & set(urlsplit(url).path.split("/"))
        assert resolve(url) == url.partition("#")[0]


def test_the_short_cut_for_plain_urls_changes_no_result(monkeypatch):
    chance = random.Random(0)
    pieces = [*"?&=%2Dd47e./:#!;@(xé", "%2F", "%41", "%5f", "amp;", "utm_x", "_ga", "FBCLID", "sid=", "a" * 32]
    starts = ("http://a.example/", "https://a.example.", "http://x")
    references = [chance.choice(starts) + "".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(20_000)]
    quick = list(map(normalize, references))
    monkeypatch.setattr("crawlproject.policy.urls._NEEDS_CARE", bool)
    assert list(map(normalize, references)) == quick


@given(REFERENCES, st.sampled_from(["host", "prefix", "domain"]))
def test_no_link_however_spelt_gets_past_the_scope(reference, scope):
    """The witness is another parser, and a server that decodes a path before it resolves it."""
    url = normalize(reference, BASE)
    if url is None or judge(url, scope, exclude=[re.compile("/admin")]):
        return
    parts = urlsplit(url)
    if scope == "domain":
        assert f".{parts.hostname}".endswith(".shop.example")
    else:
        assert parts.netloc in ("shop.example", "www.shop.example")
    assert not unquote(parts.path).startswith("/admin")
    served = []
    for segment in unquote(parts.path).replace("\\", "/").split("/")[1:]:
        served = served[:-1] if segment.partition(";")[0] == ".." else [*served, segment]
    assert scope != "prefix" or served[:1] == ["docs"]


@pytest.mark.parametrize(
    ("scope", "url", "admitted"),
    [
        ("host", "https://www.shop.example/", True),
        ("host", "http://shop.example:8080/", False),
        ("host", "http://blog.shop.example/", False),
        ("prefix", "http://shop.example/docs", True),
        ("prefix", "http://shop.example/docs/a%2Fb..c", True),
        ("prefix", "http://shop.example/docs-old/", False),
        ("prefix", "http://shop.example/docs/..%2Fadmin", False),
        ("prefix", "http://shop.example/docs/..;/admin", False),
        ("domain", "http://a.b.shop.example:8080/", True),
        ("domain", "http://myshop.example/", False),
        ("any", "http://other.example:8025/a:25/", True),
        ("any", "http://other.example:25/", False),
        ("any", "http://[2a00::1]:22/", False),
    ],
)
def test_scopes(scope, url, admitted):
    assert (judge(url, scope) is None) is admitted


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.shop.co.uk", "shop.co.uk"),
        ("a.me.github.io", "me.github.io"),
        ("a.b.xn--55qx5d.cn", "b.xn--55qx5d.cn"),
        ("a.b.internal", "b.internal"),
        ("co.uk", "co.uk"),
        ("127.0.0.1", "127.0.0.1"),
        ("[::1]", "[::1]"),
    ],
)
def test_registered_domains(host, domain):
    assert registered_domain(host) == domain


@pytest.mark.parametrize(
    "host",
    [
        "localhost.",
        "a.localhost",
        "2130706433",
        "0177.1",
        "0",
        "10.1",
        "192.168.0.1",
        "100.64.0.1",
        "169.254.0.9",
        "224.0.0.1",
        "[::]",
        "[::1]",
        "[fe80::1]",
        "[fd00::9]",
        "[fec0::1]",
        "[::ffff:10.0.0.1]",
        "[::10.0.0.1]",
        "[64:ff9b::10.0.0.1]",
        "[2002:a00:1::]",
    ],
)
def test_a_private_address_is_known_in_any_spelling(host):
    url = normalize(f"http://{host}/")
    assert judge(url, "any").reason is SkipReason.PRIVATE
    assert judge(url, "any", private=True) is None
    assert judge(url, "any", seed="http://127.0.0.9/").reason is SkipReason.PRIVATE


@pytest.mark.parametrize("host", ["11.0.0.1", "[2a00::1]", "::ffff:11.0.0.1", "localhost.example"])
def test_a_public_address_is_not_private(host):
    assert not is_private(host)


@pytest.mark.parametrize(
    ("url", "address", "from_private", "private", "is_allowed"),
    [
        ("http://other.example/", "11.0.0.1", False, None, True),
        ("http://other.example/", "10.0.0.1", False, None, False),
        ("http://other.example/", "10.0.0.1", True, None, True),
        ("http://other.example/", "10.0.0.1", True, False, False),
        ("http://other.example/", "10.0.0.1", False, True, True),
        ("http://other.example/", "169.254.1.1", True, None, False),
        ("http://other.example/", "::ffff:169.254.1.1", True, None, False),
        ("http://other.example/", "fe80::1", True, None, False),
        ("http://seed.example/", "169.254.1.1", False, None, True),
        ("http://seed.example/", "10.0.0.1", False, False, True),
        ("http://seed.example:9200/", "10.0.0.1", False, None, False),
        ("http://seed.example:9200/", "10.0.0.1", True, False, True),
    ],
)
def test_only_a_private_page_leads_to_a_private_address(url, address, from_private, private, is_allowed):
    rules = Rules(SeedScope("any", ["seed.example/", "127.0.0.9/"]), private=private)
    assert rules.may_connect(url, address, from_private) is is_allowed
