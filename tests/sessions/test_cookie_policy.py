"""The site spider sends the cookies that it needs to get in, and no others."""

import json

import pytest

from crawlproject.config.cookie_file import read_cookie_file
from crawlproject.errors import UsageError
from crawlproject.policy.cookies import SavedCookie
from fixtures.witness import Reply, page, redirect

LINES = (
    "# Netscape HTTP Cookie File\n\n#HttpOnly_.site.test\tTRUE\t/\tTRUE\t0\tsid\ta=b\n"
    "site.test\tFALSE\t/w\tFALSE\t2000000000\tempty\t\n"
)
STATE = {
    "cookies": [
        {"name": "sid", "value": "a=b", "domain": ".site.test", "path": "/", "expires": -1, "secure": True},
        {"name": "empty", "value": "", "domain": "site.test", "path": "/w", "expires": 2000000000},
    ],
    "origins": [],
}


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(), LINES.replace("\n", "\r\n").encode("utf-8-sig"), LINES.encode("utf-16"),
        LINES.replace("\t", "  ").encode(), LINES.partition("\n")[2].encode(), json.dumps(STATE).encode("utf-8-sig"),
        json.dumps(STATE["cookies"]).encode(),
    ],
)  # fmt: skip
def test_a_cookie_file_as_people_save_it(tmp_path, content):
    (tmp_path / "cookies").write_bytes(content)
    assert read_cookie_file(tmp_path / "cookies") == [
        SavedCookie("sid", "a=b", ".site.test", "/", None, True),
        SavedCookie("empty", "", "site.test", "/w", 2e9, False),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sid=hunter2", "line 1"),
        ("# none\n", "no cookie"),
        ('{"hunter2"', "not JSON"),
        ('[{"value": "hunter2"}]', "no list"),
    ],
)
def test_a_bad_cookie_file_is_named_and_not_quoted(tmp_path, content, cause):
    (tmp_path / "cookies").write_text(content)
    with pytest.raises(UsageError, match=cause) as error:
        read_cookie_file(tmp_path / "cookies")
    assert "hunter2" not in str(error.value)


@pytest.mark.slow
def test_no_link_or_page_changes_other_pages(product, site, tmp_path):
    later = site.leaves(*(f"/p/{n}" for n in range(5)))
    site["/"] = page("/de", "/euro", "/one", headers={"Set-Cookie": "visited=1"})
    site["/de"] = Reply(status=302, headers={"Location": "/p/0", "Set-Cookie": "locale=de"})
    site["/euro"] = page("/two", headers={"Set-Cookie": "money=eur"})
    site["/one"] = page("/two", headers={"Set-Cookie": "sid=renewed"})
    site["/two"] = page(*later)
    (tmp_path / "cookies.txt").write_text(
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tsaved\n127.0.0.1\tFALSE\t/\tFALSE\t0\tlocale\ten\n"
    )
    product.crawl(site.url(), cookies=tmp_path / "cookies.txt")
    assert {hit.headers["Cookie"] for hit in site.hits if hit.target in later[1:]} == {"locale=en; sid=renewed"}


@pytest.mark.slow
@pytest.mark.parametrize("denial", [Reply(status=403), redirect("/", 302)])
def test_a_cookie_from_the_home_page_is_sent_once_a_page_needs_it(product, site, denial):
    inner = [f"/p/{n}" for n in range(20)]
    site["/"] = page(*inner, headers={"Set-Cookie": "pass=1"})
    site.routes |= dict.fromkeys(inner, lambda hit: page()(hit) if hit.headers["Cookie"] else denial)
    product.crawl(site.url())
    assert len(product.documents()) == 21
    assert len(site.pages()) <= 26


@pytest.mark.slow
def test_the_open_web_gets_none_of_a_browsers_other_cookies(product, site, foreign, tmp_path):
    site["/"] = page(foreign.url(*foreign.leaves("/")))
    (tmp_path / "all.txt").write_text("".join(f"127.0.0.{n}\tFALSE\t/\tFALSE\t0\tsid\tsaved\n" for n in (1, 2)))
    product.crawl(site.url(), cookies=tmp_path / "all.txt", scope="any", contact="a@b.test")
    assert {hit.headers["Cookie"] for hit in site.hits} == {"sid=saved"}
    assert [hit.headers["Cookie"] for hit in foreign.hits if hit.target == "/"] == [None]
