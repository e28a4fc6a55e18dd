"""What a page says that it is, and where a stub forwards to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.extract.forwarding import forward_target
from crawlproject.extract.parser import Parser
from crawlproject.model import Capture, Status, UrlRow
from crawlproject.policy.accounts import redirects_to_sign_in
from crawlproject.policy.lifecycle import apply_lastmod
from crawlproject.policy.schedule import DAY
from crawlproject.policy.suspects import notices
from crawlproject.policy.validators import if_none_match
from fixtures.witness import prose

ORIGIN = "https://a.example"
MENU = f"<nav>{prose('menu', 300)}</nav>"
PASSWORD = "<form><input name=pw type='password'></form>"


def read(markup, path="/old/page", **headers):
    capture = Capture(200, [("Content-Type", "text/html; charset=utf-8"), *headers.items()], markup.encode())
    return capture, Parser("bot").parse(UrlRow("a.example 0", ORIGIN + path), capture)


def kind_of(markup, path):
    capture, page = read(markup, path)
    kinds = {
        "missing": notices.is_soft_404(page),
        "challenge": notices.is_challenge(page, capture.body),
        "outage": notices.is_outage_notice(page),
        "sign-in": notices.is_sign_in_page(page, capture.body),
    }
    return " ".join(kind for kind, found in kinds.items() if found) or "page"


@pytest.mark.parametrize(
    ("kind", "path", "markup"),
    [
        ("missing", "/x", "<title>404 Page not found</title>There is nothing at /x."),
        ("missing", "/x", f"<title>Page not found – Acme</title>{MENU}<main>Try a search.</main>"),
        ("missing", "/x", "<title>Acme</title><h1>Oops! That page can’t be found.</h1>"),
        ("missing", "/x", "<title>Acme</title><p>Sorry, we couldn't find that page. It may have moved."),
        ("missing", "/x", "<title>Acme</title><p>The page you are looking for does not exist."),
        ("missing", "/item/404", "<title>Shop</title><h1>Product not found</h1>"),
        ("missing", "/x", "<title>Fehler 404: Seite nicht gefunden</title>"),
        ("missing", "/x", "<h1>ページが見つかりません</h1>"),
        ("page", "/x", f"<title>404 Not Found</title><h1>404 Not Found</h1><p>{prose('about it', 120)}"),
        ("page", "/docs/errors/404", "<title>404 Not Found</title>The API gives this for an unknown id."),
        ("page", "/x", "<title>How to fix page not found errors</title>Check the URL."),
        ("page", "/x", "<title>Room 404</title>On the fourth floor."),
        ("page", "/x", "<title>Lost and found</title>Your keys were not found."),
        ("challenge", "/x", "<title>Just a moment...</title>Enable JavaScript and cookies to continue"),
        ("challenge", "/x", "<title>Making sure you're not a bot!</title>"),
        ("challenge", "/x", '<title>Un instant</title><script id="anubis_challenge">{}</script>'),
        ("page", "/blog/are-you-a-robot", "<title>Are you a robot?</title>A quiz."),
        ("page", "/contact", "<title>Contact</title><div class=g-recaptcha></div>Write to us."),
        ("outage", "/x", "<title>Maintenance</title><h1>Briefly unavailable for scheduled maintenance.</h1>"),
        ("outage", "/x", "<title>Database Error</title><h1>Error establishing a database connection</h1>"),
        ("page", "/docs/maintenance-mode", "<title>Maintenance mode</title>Run `app down`."),
        ("sign-in", "/x", f"<title>Log in | Acme</title>{prose('terms', 100)}{PASSWORD}"),
        ("sign-in", "/x", f"<title>Kirjaudu</title>{PASSWORD}"),
        ("sign-in", "/x", f"<title>Login required - Wiki</title>{MENU}<main>Please log in to view other pages.</main>"),
        ("page", "/x", f"<title>News</title>{prose('news', 60)}{PASSWORD}"),
        ("page", "/x", f"<title>Sign in with a passkey</title>{prose('how to', 60)}"),
    ],
)
def test_what_a_page_says_that_it_is(kind, path, markup):
    assert kind_of(markup, path) == kind


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (f"{ORIGIN}/accounts/login/?next=/a", True),
        (f"{ORIGIN}/users/sign_in", True),
        (f"{ORIGIN}/wp-login.php", True),
        (f"{ORIGIN}/w/index.php?title=Special:UserLogin&returnto=A", True),
        ("https://id.example/o?client_id=1&redirect_uri=x", True),
        (f"{ORIGIN}/docs/login/troubleshooting", False),
        (f"{ORIGIN}/blog/how-to-login", False),
        (f"{ORIGIN}/blogin", False),
        (f"{ORIGIN}/docs/sso", False),
        (f"{ORIGIN}/auth/sso?next=/report", True),
        (f"{ORIGIN}/search?q=login", False),
        (f"{ORIGIN}/ucp.php?mode=login", True),
        ("https://sso.b.example/start", True),
    ],
)
def test_which_urls_are_for_signing_in(url, expected):
    assert redirects_to_sign_in("https://a.example/report", url, 302) == expected


@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ('<META HTTP-EQUIV="Refresh" CONTENT="0;URL=\'new\'">', "/old/new"),
        ('<base href="/v2/"><meta http-equiv=refresh content="1; url=new">Moved', "/v2/new"),
        ('<script>window.location.href = "/new";</script>', "/new"),
        ("<script>\n// moved\nlocation.replace('\\/new' + location.search + location.hash)</script>", "/new"),
        ('<script>var anchor = 1; location="/new"</script>', "/new"),
        ('<meta http-equiv=refresh content="30; url=/new">', None),
        ('<meta http-equiv=refresh content="0">', None),
        ('<meta http-equiv=refresh content="0; url=/old/page">', None),
        ('<meta http-equiv=refresh content="0; url=javascript:alert(1)">', None),
        (f'<meta http-equiv=refresh content="0; url=/new">{prose("own text", 100)}', None),
        ('<noscript><meta http-equiv=refresh content="0; url=/no-js"></noscript><div id=app></div>', None),
        ('<script>if (!user) location = "/login"</script>', None),
        ('<script>function go() { location = "/new" }</script>', None),
        ('<script>location = "/" + language + "/"</script>', None),
        ('<script>document.cookie = "a=1"</script><script>location = "/new"</script>', None),
        ('<script type="text/template">location = "/new"</script>', None),
        ("<button onclick=\"location = '/new'\">Go</button>", None),
    ],
)
def test_where_a_page_forwards_to(markup, target):
    assert forward_target(f"{ORIGIN}/old/page", *read(markup)) == (target and ORIGIN + target)


def test_a_refresh_header_forwards_too():
    assert forward_target(f"{ORIGIN}/old/page", *read("Moved", Refresh="0; url=/new")) == f"{ORIGIN}/new"


PIECES = [
    "<script>",
    "</script>",
    "location",
    "=",
    '"',
    "/x",
    "[",
    "//",
    "<meta http-equiv=refresh content=",
    "0;",
    " ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join))
def test_any_stub_forwards_to_a_web_url_or_nowhere(markup):
    target = forward_target(f"{ORIGIN}/old/page", *read(markup))
    assert target is None or target.startswith(("http://", "https://"))


@pytest.mark.parametrize(
    ("etag", "sent"), [('"a-gzip"', '"a-gzip", "a"'), ('W/"a-br"', 'W/"a-br", W/"a"'), ('"a-bread"', '"a-bread"')]
)
def test_a_tag_is_also_sent_without_its_codings_suffix(etag, sent):
    assert if_none_match(etag) == sent


def test_a_date_makes_a_page_due_when_it_changes_and_once_more_when_the_day_is_over():
    today, visits = 20_000 * DAY, []
    row = UrlRow("a.example 0", ORIGIN, Status.FETCHED, fetched_at=today + 3600, due=today + 99 * DAY)
    for hour in range(2, 72):
        now = today + hour * 3600
        apply_lastmod(row, today if hour >= 10 else today - 30 * DAY, now)
        if row.due <= now:
            row.fetched_at, row.due = now, now + 99 * DAY
            visits.append(hour)
    assert visits == [10, 24]
