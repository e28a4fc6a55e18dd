"""Credentials go to few origins, are masked where a site repeats them, and are not sent again once refused."""

import pytest

from crawlproject.fetch.responses import Hop, after_redirect
from crawlproject.policy.credentials import credential_sites, is_among, secrets_in_header
from fixtures.witness import Reply, Site, page, redirect, text

KEY, SESSION = "made-up/key+4f9c2e71", "0f3a9c71b2d84e55"


def profile(folder, table):
    (folder / "staff.toml").write_text(f'[hosts."127.0.0.1"]\n{table}')
    return folder / "staff.toml"


@pytest.mark.parametrize(
    ("named", "url", "gets_them"),
    [
        (["http://h.test/"], "https://www.h.test/a", True),
        (["https://h.test/"], "http://h.test/", False),
        (["https://h.test/"], "https://h.test:8443/", False),
        (["http://h.test:8000/"], "http://h.test/", False),
        (["https://sso.test/"], "http://h.test/", True),
        ([], "http://h.test:8000/", False),
    ],
)
def test_the_origins_that_get_credentials(named, url, gets_them):
    assert is_among(url, credential_sites("h.test", named)) is gets_them


@pytest.mark.parametrize("target", ["http://h.test/", "https://h.test:8443/", "https://other.test/"])
def test_authorization_does_not_follow_a_redirect_to_another_origin(target):
    given = {"Authorization": "Bearer x", "Accept": "*/*"}
    assert after_redirect(Hop("https://h.test/", target, 302), "GET", given, b"")[1] == {"Accept": "*/*"}
    assert after_redirect(Hop("https://h.test/", "https://h.test/b", 302), "GET", given, b"")[1] == given


def test_an_ordinary_header_or_cookie_is_no_secret():
    assert secrets_in_header("X-Team", "marketing") == secrets_in_header("Cookie", "theme=midnight") == []


def test_another_port_gets_no_password_and_no_cookie(product, site, tmp_path):
    other = Site("127.0.0.1")
    site["/"], site["/robots.txt"] = page(), text(f"Sitemap: {other.url('/map.xml')}")
    table = 'basic_auth = "crawler:made-up"\nheaders = { Cookie = "sid=1" }'
    try:
        product.crawl(site.url(), profile=profile(tmp_path, table))
    finally:
        other.close()
    assert all(hit.headers["Authorization"] for hit in site.hits)
    assert {(hit.headers["Authorization"], hit.headers["Cookie"]) for hit in other.hits} == {(None, None)}


def test_a_secret_that_the_site_repeats_is_not_stored(product, site, tmp_path):
    body = f"<p>Your key is {KEY}, and your session {SESSION}. See /k/made-up%2fkey%2b4f9c2e71."
    site["/"] = page("/report?key=made-up%2Fkey%2B4f9c2e71&year=2020", "/go", body=body, headers={"X-Seen": KEY})
    site["/go"], site["/report?year=2020"] = redirect(f"/report?year=2020&s={SESSION}"), page()
    table = f'headers = {{ X-Api-Key = "{KEY}", Cookie = "session={SESSION}" }}'
    product.crawl(site.url(), profile=profile(tmp_path, table))
    product.command("export", "--output", tmp_path / "out.warc")
    stored = repr([product.rows(name) for name in ("export", "urls", "links")]) + (tmp_path / "out.warc").read_text()
    assert "4f9c2e71" not in stored
    assert SESSION not in stored
    assert site.url("/report?year=2020") in product.documents()


@pytest.mark.parametrize(
    "table",
    ['basic_auth = "ann:{}"', 'login = {{ url = "ORIGIN/login", fields = {{ user = "ann", password = "{}" }} }}'],
)
def test_a_refused_password_waits_until_it_changes_or_refresh_is_given(product, site, tmp_path, table):
    site["/"] = Reply(status=401)
    site["/login"] = Reply('<form method="post"><input name="user"><input name="password" type="password"></form>')

    def sends(password, **options):
        site.hits.clear()
        path = profile(tmp_path, table.format(password).replace("ORIGIN", site.origin))
        assert product.start(site.url(), profile=path, interval="1ms", **options).wait().code == 1
        return any(hit.method == "POST" or hit.headers["Authorization"] for hit in site.hits)

    assert [sends("wrong"), sends("wrong"), sends("wrong", refresh="true")] == [True, False, True]
    assert [sends("wrong"), sends("other")] == [False, True]
