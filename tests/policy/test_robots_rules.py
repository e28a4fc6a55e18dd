"""The reading of robots.txt and of Retry-After."""

import gc
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject import limits
from crawlproject.policy.politeness import LONGEST_PAUSE, retry_after
from crawlproject.policy.robots import PathRules, RankedRules, Robots, robots_name
from crawlproject.policy.urls import normalize


def against(rules, target, agent="AcmeBot/2.0"):
    body = rules if isinstance(rules, bytes) else rules.encode()
    return Robots(body, agent).rule_against(normalize(f"http://a.example{target}"))


@pytest.mark.parametrize(
    ("rules", "forbidden", "allowed"),
    [
        ("Disallow: /", ["/", "/a"], ["/robots.txt"]),
        ("Disallow:", [], ["/"]),
        ("Disallow: /a # why", ["/a", "/ab", "/a?b"], ["/A", "/b/a"]),
        ("Disallow: /a\nAllow: /a/b\nDisallow: /a/b/c", ["/a/x", "/a/b/c"], ["/a/b"]),
        ("Disallow: /a\nAllow: /a", [], ["/a"]),
        ("Disallow: /\nAllow: /$", ["/a", "/?a"], ["/"]),
        ("Disallow: /\nAllow: /index.html", ["/"], ["/index.html"]),
        ("Disallow: /*?\nAllow: /abc", ["/x?y"], ["/abc?y"]),
        ("Disallow: /*.pdf$", ["/a.pdf", "/a.pdf/b.pdf"], ["/a.pdf?x", "/a.pdfs"]),
        ("Disallow: *?*sort=", ["/a?b&sort=1"], ["/sort=?a"]),
        ("Disallow: /a*a$", ["/aa"], ["/a"]),
        ("Disallow: /a%2A\nDisallow: /b$c", ["/a*", "/b$c", "/b%24c"], ["/ab", "/b"]),
        ("Disallow: /café\nDisallow: /%7ex y", ["/caf%c3%a9", "/~x%20y"], ["/cafe"]),
        ("Disallow: /%E4\nDisallow: /%c3", ["/%E4", "/%e4x", "/é"], ["/%E5", "/%EF%BF%BD", "/%C4"]),
        ("Disallow: /%E4", ["/%E4"], ["/ä"]),
        ("Disallow: /a%2Fb", ["/a%2fb"], ["/a/b"]),
        ("Disallow: /?to=http://b", ["/?to=http://b", "/?to=http%3A%2F%2Fb"], ["/?to=b"]),
        ("Disallow: http://a.example/full", ["/full"], ["/"]),
        ("dissallow /typo", ["/typo"], ["/"]),
    ],
)
def test_paths(rules, forbidden, allowed):
    assert [t for t in forbidden + allowed if against(f"User-agent: *\n{rules}", t)] == forbidden


@pytest.mark.parametrize(
    ("rules", "forbidden"),
    [
        ("User-agent: *\nDisallow: /a\nUser-agent: ACMEBOT/1\nDisallow: /b", ["/b"]),
        (
            "User-agent: acmebot\nDisallow: /a\nUser-agent: x\nDisallow: /\nUser-agent: acmebot\nDisallow: /b",
            ["/a", "/b"],
        ),
        ("User-agent: acmebot\n\nCrawl-delay: 1\nSitemap: /s\nHost: a\nUser-agent: x\nDisallow: /a", ["/a"]),
        ("User-agent: acme\nUser-agent: acmebot-news\nDisallow: /\nUser-agent: *\nDisallow: /b", ["/b"]),
        ("User-agent: acmebot\nDisallow:\nUser-agent: *\nDisallow: /", []),
        ("Disallow: /a", []),
        ("\ufeffuser-agent : *\rDISALLOW:\t/a\r", ["/a"]),
        ("User-agent: *\r\nDisallow: /a".encode("utf-16"), ["/a"]),
        ("<html><body>Not found. Disallow: /</body></html>", []),
    ],
)
def test_groups(rules, forbidden):
    assert [target for target in ("/a", "/b") if against(rules, target)] == forbidden


def test_bytes_that_are_not_utf8_match_themselves():
    assert against(b"User-agent: *\nDisallow: /caf\xe9", "/caf%E9")


WEBKIT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36"


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("Acme/2.0 (compatible; Other)", "acme"),
        ("Mozilla/5.0 (compatible; ExampleBot/0.1; https://www.example.com/bot.html)", "examplebot"),
        ("Mozilla/5.0 (compatible;acme_news; +http://a.example/v/1)", "acme_news"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; Acme-User/1.0", "acme-user"),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; AcmeSpider)", "acmespider"),
        (f"{WEBKIT} (compatible; Acme/2.1)", "acme"),
        (f"{WEBKIT} (+https://robot.example/a/1; bot@a.example) Acme/1.0", "acme"),
        (WEBKIT, "mozilla"),
    ],
)
def test_the_name_is_found_in_an_agent_that_begins_like_a_browsers(agent, name):
    assert robots_name(agent) == name
    assert against(f"User-agent: *\nAllow: /\nUser-agent: {name.upper()}\nDisallow: /a", "/a", agent)


def test_the_line_that_decided_is_named():
    rules = "User-agent: *\nDisallow: /\nAllow: /a\nDisallow: /a*/private"
    assert against(rules, "/ab/private") == "Disallow: /a*/private"


def test_a_file_is_read_up_to_the_limit_but_not_half_a_rule():
    start = b"User-agent: *\n" + b"".join(b"Disallow: /p/%d/\n" % n for n in range(25_000))
    robots = Robots(start.ljust(limits.ROBOTS_BYTES - 12, b"#") + b"\nDisallow: /long\nDisallow: /late", "a")
    assert [robots.allows(f"http://a/{path}") for path in ("p/24999/", "other", "late")] == [False, True, True]


LITERALS = st.lists(st.sampled_from([*"/xyz?=&:~é $%", "%2F", "%2f", "%3A", "%3F", "%78", "%E4", "%c3%a9"]), max_size=3)


@given(st.lists(st.tuples(st.booleans(), st.lists(LITERALS, min_size=1, max_size=3)), max_size=8), st.data())
def test_passing_over_rules_that_cannot_match_changes_no_verdict(drawn, data):
    rules = [(allows, ("/" + "*".join(map("".join, parts))).encode()) for allows, parts in drawn]
    pieces = data.draw(st.lists(st.one_of(LITERALS, *(st.sampled_from(parts) for _, parts in drawn)), max_size=3))
    url = normalize("http://a.example/" + "".join(map("".join, pieces)))
    assert PathRules(rules).pattern_against(url) == RankedRules(rules).pattern_against(url)


def test_the_right_line_decides_among_very_many_that_may_match():
    rules = "User-agent: *\n" + "".join(f"Disallow: /products/*{n}$\n" for n in range(100, 300))
    assert (against(rules, "/products/x299"), against(rules, "/products/x300")) == ("Disallow: /products/*299$", None)


def test_no_pattern_makes_matching_explode():
    assert against(f"User-agent: *\nDisallow: /{'*a' * 500}*b$", "/" + "a" * 7000) is None


@pytest.mark.parametrize(
    ("value", "seconds"), [("2", 2), ("0,5", 0.5), ("10s", 10), ("-1", 0), ("nan", 0), ("9" * 400, LONGEST_PAUSE)]
)
def test_crawl_delay(value, seconds):
    rules = f"User-agent: other\nCrawl-delay: 99\nDisallow:\nUser-agent: *\nCrawl-delay: {value}"
    assert Robots(rules.encode(), "a").crawl_delay == seconds


PATTERNS = st.builds("/{}{}".format, st.text("ab/*?", max_size=5), st.sampled_from(["", "$"]))


@given(st.lists(st.tuples(st.booleans(), PATTERNS)), st.text("ab/?", max_size=6))
def test_matching_agrees_with_regular_expressions(rules, rest):
    rules = [(allows, pattern) for allows, pattern in rules if "/" not in pattern.partition("?")[2]]
    matching = [
        (len(pattern), allows)
        for allows, pattern in rules
        if re.match(pattern.replace("?", r"\?").replace("*", ".*"), f"/{rest}")
    ]
    lines = "".join(f"{'Allow' if allows else 'Disallow'}: {pattern}\n" for allows, pattern in rules)
    robots = Robots(f"User-agent: *\n{lines}".encode(), "a")
    assert robots.allows(f"http://a/{rest}") is max(matching, default=(0, True))[1]


PIECES = [b"User-agent:", b"Disallow:", b"Allow:", b"Crawl-delay:", b"Sitemap:", b"\n", b"*", b"/", b"%", b"$", b"1"]


@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)).map(b"".join), st.sampled_from([b"", b"User-agent:*\n"])
)
def test_any_bytes_can_be_read(body, start):
    robots = Robots(start + body, "a")
    assert 0 <= robots.crawl_delay <= LONGEST_PAUSE
    assert (robots.rule_against("http://a/1%/*?$") or "Disallow: ").startswith("Disallow: ")


NOW = 1_800_000_000  # Fri, 15 Jan 2027 08:00:00 GMT


@pytest.mark.parametrize(
    ("value", "date", "seconds"),
    [
        (" 120 ", None, 120),
        ("1.5", None, 1.5),
        ("9" * 400, None, LONGEST_PAUSE),
        ("Fri, 15 Jan 2027 08:01:00 GMT", None, 60),
        ("Friday, 15-Jan-27 08:01:00 GMT", "junk", 60),
        ("Fri Jan 15 08:01:00 2027", None, 60),
        ("Mon, 01 Jan 2001 00:00:30 GMT", "Mon, 01 Jan 2001 00:00:00 GMT", 30),
        ("Mon, 01 Jan 2001 00:00:30 GMT", None, 0),
        *((junk, None, None) for junk in ("", "-5", "soon", "²", "Fri, 99 Jan 2027 08:01:00 GMT")),
    ],
)
def test_retry_after(value, date, seconds):
    assert retry_after(value, NOW, date) == seconds


def test_the_rules_of_a_long_file_take_less_memory_than_the_file():
    body = b"User-agent: *\n" + b"".join(b"Disallow: /shop/item-%d/\n" % n for n in range(15_000))
    tracemalloc.start()
    robots = Robots(body, "a")
    assert [robots.allows(f"http://a/shop/item-{n}/") for n in (14_999, 15_000)] == [False, True]
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < len(body) / 2
