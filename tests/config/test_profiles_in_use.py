"""What a profile does to a crawl, and what becomes of its secrets."""

import ssl
from base64 import b64encode

import pytest
import trustme
import zstandard

from fixtures.witness import Reply, page, redirect

BASIC = b64encode(b"ann:opensesame").decode()


def test_a_profile_sets_options_and_settings_and_the_command_line_beats_it(product, site, tmp_path):
    site["/"] = page("/a", "/print/a")
    site["/a"] = page(*site.leaves("/b"))
    (tmp_path / "seeds.txt").write_text(site.url())
    (tmp_path / "docs.toml").write_text(
        'seeds = ["seeds.txt"]\nexclude = ["/print/"]\ndepth = 5\n'
        '[scrapy]\nDEFAULT_REQUEST_HEADERS = { Accept-Language = "id" }\nLOG_LEVEL = "DEBUG"\n'
    )
    result = product.crawl(profile=tmp_path / "docs.toml", depth=1)
    assert site.pages() == ["/", "/a"]
    assert site.hits[-1].headers["Accept-Language"] == "id"
    assert "DEBUG: Crawled (200)" in result.err


def test_a_host_has_its_own_delay(product, site, foreign, tmp_path):
    site.tree(2)
    foreign.tree(2)
    (tmp_path / "two.toml").write_text('[hosts."127.0.0.2"]\ndelay = 0.3\n')
    product.crawl(site.url(), foreign.url(), profile=tmp_path / "two.toml")
    assert min(foreign.gaps()) >= 0.29
    assert {row["host"]: row["delay"] for row in product.rows("hosts")} == {"127.0.0.1": 0, "127.0.0.2": 0.3}


def test_a_second_site_does_not_join_the_crawl_of_a_profile_without_seeds(product, site, foreign, tmp_path):
    site.leaves("/")
    (profile := tmp_path / f"{product.name}.toml").write_text("depth = 1")
    product.crawl(site.url(), profile=profile, crawl=None)
    product.start(foreign.url(), profile=profile, crawl=None).wait().refused(2, "--crawl NAME")
    assert set(product.urls()) == {site.url()}


@pytest.mark.parametrize(
    ("profile", "expected"),
    [("broad", ["/", "/a"]), pytest.param("spa", ["/", "/a", "/drawn"], marks=pytest.mark.slow)],
)
def test_a_shipped_profile_crawls(product, site, profile, expected):
    draw = "document.body.append(Object.assign(document.createElement('a'), {href: atob('L2RyYXdu'), text: 'Go'}))"
    site["/"] = page("/a", body=f"<script>{draw}</script>")
    site.leaves("/a", "/drawn")
    product.crawl(site.url(), profile=profile, contact="ann@example.com", render=None)
    assert sorted(site.pages()) == expected


def all_that_is_stored(store):
    def unpacked(value):
        packed = isinstance(value, bytes) and value.startswith(zstandard.FRAME_HEADER)
        return zstandard.decompress(value) if packed else value

    documents = (doc for name in store.database.list_collection_names() for doc in store.database[name].find())
    return repr([[unpacked(value) for value in doc.values()] for doc in documents])


def test_credentials_go_to_their_host_alone_and_are_never_kept(product, site, foreign, store, tmp_path):
    site["/"] = page("/away", "/account/logout", "/broken", foreign.url("/linked"))
    site["/away"] = redirect(foreign.url("/redirected"))
    site["/broken"] = Reply(status=500)
    foreign.leaves("/")
    (profile := tmp_path / "intranet.toml").write_text(
        '[hosts."127.0.0.1"]\nbasic_auth = "ann:${SITE_SECRET}"\nheaders = { X-Key = "${SITE_SECRET}" }\n'
    )
    product.env["SITE_SECRET"] = ""
    product.start(site.url(), profile=profile).wait().refused(2, "SITE_SECRET")
    product.env["SITE_SECRET"] = "opensesame"
    said = product.crawl(site.url(), foreign.url(), profile=profile, max_pages=2, flags=["-L", "DEBUG"]).said
    said += product.crawl(flags=["-L", "DEBUG"]).said  # a repeat reads them from the profile again
    assert {(hit.headers["Authorization"], hit.headers["X-Key"]) for hit in site.hits} == {
        (f"Basic {BASIC}", "opensesame")
    }
    assert foreign.missed(["/linked", "/redirected"]) == []
    assert {(hit.headers["Authorization"], hit.headers["X-Key"]) for hit in foreign.hits} == {(None, None)}
    assert site.missed(["/account/logout", "/away"]) == ["/account/logout"]

    del product.env["SITE_SECRET"]
    product.start().wait().refused(2, "SITE_SECRET")
    assert "sign-out" in product.command("why", site.url("/other/logout"))
    assert product.rows("probe", "--profile", profile) == []
    warc, stored = product.command("export", "--format", "warc"), all_that_is_stored(store)
    assert "WARC-Target-URI" in warc
    assert "link 3</a>" in stored
    for kept in (said, warc, stored, product.command("report")):
        assert "opensesame" not in kept
        assert BASIC not in kept


def test_a_proxy_gets_every_request_and_its_password_is_not_kept(product, site, foreign, store):
    foreign[site.url()] = page("/a")
    said = product.crawl(
        site.url(), proxy=foreign.origin.replace("//", "//ann:opensesame@"), flags=["-L", "DEBUG"]
    ).said
    assert site.hits == []
    assert foreign.missed(map(site.url, ["/robots.txt", "/", "/a"])) == []
    assert {hit.headers["Proxy-Authorization"] for hit in foreign.hits} == {f"Basic {BASIC}"}
    assert "opensesame" not in said + all_that_is_stored(store)
    product.start().wait().refused(2, 'Give "proxy" again')


def test_a_host_that_was_named_by_https_gets_no_credentials_over_http(product, site, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    secure = type(site)("127.0.0.1")
    secure._server.socket = context.wrap_socket(secure._server.socket, server_side=True)
    secure["/"] = page(site.url("/plain"))
    (profile := tmp_path / "intranet.toml").write_text(
        'ca_file = "ca.pem"\nscope = "domain"\n[hosts."127.0.0.1"]\nbasic_auth = "ann:opensesame"'
    )
    try:
        product.crawl(secure.url().replace("http:", "https:"), profile=profile)
    finally:
        secure.close()
    assert {hit.headers["Authorization"] for hit in secure.hits} == {f"Basic {BASIC}"}
    assert site.pages() == ["/plain"]
    assert {hit.headers["Authorization"] for hit in site.hits} == {None}


def test_a_cookie_that_the_site_renews_replaces_the_profiles(product, site, tmp_path):
    site["/"] = page(*site.leaves("/a"), headers={"Set-Cookie": "session=new"})
    (tmp_path / "in.toml").write_text('[hosts."127.0.0.1"]\nheaders = { Cookie = "session=old; theme=dark" }')
    product.crawl(site.url(), profile=tmp_path / "in.toml")
    cookies = {hit.target: hit.headers["Cookie"] for hit in site.hits}
    assert (cookies["/"], cookies["/a"]) == ("session=old; theme=dark", "session=new; theme=dark")
