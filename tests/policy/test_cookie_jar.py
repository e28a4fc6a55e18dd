"""Which cookies go back to which URLs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject import limits
from crawlproject.policy.cookies import Jar
from crawlproject.sessions.jars import CookieJars
from crawlproject.sessions.walls import SetCookie

NOW = 1_800_000_000
HERE = "http://www.shop.co.uk/dir/page"


def sent(headers, url=HERE, later=0):
    jar = Jar("shop.co.uk")
    for header in headers:
        jar.take(header, HERE, NOW)
    return jar.header(url, NOW + later)


@pytest.mark.parametrize(
    ("header", "url", "goes"),
    [
        ("a=1", "https://www.shop.co.uk:8443/dir", True),
        ("a=1", "http://www.shop.co.uk/dirt", False),
        ("a=1; Path=/", "http://a.www.shop.co.uk/", False),
        ("a=1; path=/; DOMAIN=.Shop.co.uk", "http://blog.shop.co.uk/", True),
        ("a=1; Domain=co.uk", HERE, False),
        ("a=1; Path=/; Domain=blog.shop.co.uk", "http://blog.shop.co.uk/", False),
        ("a=1; Secure", HERE, False),
        ("a=1; Expires=Thu, 01-Jan-1970 00:00:01 GMT", HERE, False),
        ("a=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT; Max-Age=60", HERE, True),
        ("a=1; Expires=never; HttpOnly; SameSite=Lax", HERE, True),
    ],
)
def test_where_a_cookie_goes(header, url, goes):
    assert sent([header], url) == ("a=1" if goes else "")


def test_cookies_are_replaced_deleted_and_expire():
    headers = ["a=1; Path=/", "b=1", "b=2", "c=1", "c=; Max-Age=0", "d=1; Max-Age=5"]
    assert (sent(headers), sent(headers, later=6)) == ("b=2; d=1; a=1", "b=2; a=1")


def test_a_value_goes_back_as_it_came():
    assert sent(['a={"b": "\xc3\xa0", "c"=1}', "bare"]) == 'a={"b": "\xc3\xa0", "c"=1}; bare'


def test_a_site_cannot_fill_the_jar_or_the_header():
    assert sent(f"c{n}=1" for n in range(1000)).count("=") == limits.COOKIES_PER_DOMAIN
    header = sent([*(f"c{n}={'x' * 1000}" for n in range(100)), "huge=" + "x" * 5000])
    assert len(header) <= 8000
    assert "c99=" in header
    assert "huge" not in header


PIECES = ["a", "=", ";", " ", "\n", ",", ":", "-", "9" * 30, "1", "Jan", "expires=", "max-age=", "domain=", "path=/"]


@given(st.lists(st.sampled_from(PIECES) | st.text(st.characters(max_codepoint=255), max_size=2)).map("".join))
def test_any_header_gives_one_that_can_be_sent(header):
    assert not {"\r", "\n", "\0", ";"} & set(sent([header]))


def test_when_cookies_take_too_much_memory_those_of_the_domain_used_longest_ago_go():
    jars = CookieJars()
    for url in ("http://used.example/", "http://idle.example/"):
        jars.take([SetCookie("a=1", url)])
    for site in range(100):
        jars.take(SetCookie(f"c{n}={'x' * 4000}", f"http://site{site}.example/") for n in range(180))
        assert jars.header("http://used.example/") == b"a=1"
    assert jars.header("http://idle.example/") is None
    assert sum(len(cookie.value) for _, _, cookies in jars.saved() for cookie in cookies) < 48 * limits.MIB
