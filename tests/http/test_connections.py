"""Certificates, proxies, names and addresses. Every server is on loopback, and every lookup meets a stub."""

import socket
import ssl
import threading
import time
from base64 import b64encode
from datetime import UTC, datetime

import pytest
import trustme
from network.wires import port_of, read_head, relay_to, tunnel_to

from crawlproject.errors import UsageError
from crawlproject.fetch.errors import FetchError
from crawlproject.http.proxies import Proxies
from crawlproject.http.tls import check_ca_file
from crawlproject.limits import REQUESTS_PER_ADDRESS
from fixtures.witness import Reply, page, redirect

SECRET = "s3/cr@t#word"
BASIC = "Basic " + b64encode(f"me:{SECRET}".encode()).decode()
ANYWHERE = {"scope": "any", "contact": "ops@example.org"}


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.file = tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(authority.file)
    return authority


def test_a_certificate_is_verified_and_ca_file_is_the_cure(product, site, wire, authority):
    targets = site.tree(4)
    seed = f"https://127.0.0.1:{wire(relay_to(port_of(site)), authority.issue_cert('127.0.0.1')).port}/"
    product.start(seed).wait().refused(1, "--ca-file")
    assert site.hits == []
    product.crawl(seed, ca_file=authority.file)
    assert sorted(site.pages()) == targets


def test_each_fault_of_tls_is_named_and_old_servers_are_served(product, site, wire, authority, dns):
    def front(name, ciphers=None, **arguments):
        port = wire(relay_to(port_of(site)), authority.issue_cert(name, **arguments), ciphers=ciphers).port
        return f":{port}/"

    def unframed(connection):  # it closes without TLS's own goodbye
        read_head(connection)
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Whole</title>")

    site.leaves("/")
    past = {"not_before": datetime(2001, 1, 1, tzinfo=UTC), "not_after": datetime(2002, 1, 1, tzinfo=UTC)}
    expected = {
        "https://wrong.test" + front("other.test"): ("failed", "tls"),
        "https://expired.test" + front("expired.test", **past): ("failed", "tls"),
        f"https://plain.test:{port_of(site)}/": ("failed", "tls"),
        f"https://rude.test:{wire(lambda connection: connection.recv(9999)).port}/": ("unfetched", None),
        "https://old.test" + front("old.test", "AES128-GCM-SHA256", key_type=trustme.KeyType.RSA): ("fetched", None),
        "https://xn--bcher-kva.test" + front("bücher.test"): ("fetched", None),
        f"https://abrupt.test:{wire(unframed, authority.issue_cert('abrupt.test')).port}/": ("fetched", None),
    }
    dns.set({url.split("/")[2].split(":")[0]: ["127.0.0.1"] for url in expected})
    product.crawl(*expected, ca_file=authority.file, flags=dns.flags, retries=0, max_wait=1)
    assert {url: (row["status"], row["reason"]) for url, row in product.urls().items()} == expected


def test_a_bad_ca_file_is_refused_before_any_request(product, site, tmp_path):
    (tmp_path / "key.pem").write_text("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n")
    product.start(site.url(), ca_file=tmp_path / "key.pem").wait().refused(2, "holds no certificate")
    assert site.hits == []


def test_a_ca_file_as_people_save_it(authority):
    pem = authority.cert_pem.bytes().decode()
    for form in (
        f"# Société\n{pem}".replace("\n", "\r\n").encode("utf-8-sig"),
        pem.encode("utf-16"),
        ssl.PEM_cert_to_DER_cert(pem),
    ):
        authority.file.write_bytes(form)
        check_ca_file(str(authority.file))
    for form in ("", pem[:200] + pem[260:]):
        authority.file.write_text(form)
        with pytest.raises(UsageError, match="holds no certificate"):
            check_ca_file(str(authority.file))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_https_goes_through_a_tunnel_and_the_password_nowhere_else(product, site, wire, authority, dns, store, scheme):
    targets, heads = site.tree(4), []
    front = wire(relay_to(port_of(site)), authority.issue_cert("shop.test"))
    proxy = wire(tunnel_to(front.port, heads, BASIC), authority.issue_cert("127.0.0.1") if scheme == "https" else None)
    product.env["HTTPS_PROXY"] = url = f"{scheme}://me:s3%2Fcr%40t%23word@127.0.0.1:{proxy.port}"
    given = url if scheme == "http" else None
    result = product.crawl("shop.test", proxy=given, ca_file=authority.file, flags=[*dns.flags, "-L", "DEBUG"])
    assert sorted(site.pages()) == targets
    assert [head.split("\r\n")[0] for head in heads] == ["CONNECT shop.test:443 HTTP/1.1"]
    assert not any(hit.headers["Proxy-Authorization"] for hit in site.hits)
    assert dns.asked() == []
    stored = repr([list(store.database[name].find()) for name in store.database.list_collection_names()])
    assert "t%23word" not in result.said + stored
    assert BASIC not in result.said + stored


def test_a_proxy_that_refuses_us_is_named_at_once(product, site, wire, dns):
    proxy = wire(tunnel_to(port_of(site), [], BASIC))
    job = product.start("http://a.test", "https://b.test", proxy=f"me:wrong@127.0.0.1:{proxy.port}", flags=dns.flags)
    result = job.wait()
    result.refused(1, "proxy")
    assert result.err.count("refused the user name or password") == 2
    assert "wrong" not in result.said


def test_the_environment_names_a_proxy_and_its_exceptions(product, site, foreign, dns):
    site["http://shop.test/"] = foreign["/"] = page()
    product.env |= {"http_proxy": site.origin.replace("//", f"//me:{SECRET}@"), "NO_PROXY": "a.test, 127.0.0.2"}
    product.crawl("http://shop.test", foreign.url(), flags=dns.flags)
    assert {(hit.headers["Host"], hit.headers["Proxy-Authorization"]) for hit in site.hits} == {("shop.test", BASIC)}
    assert foreign.pages() == ["/"]


@pytest.mark.parametrize(
    ("no_proxy", "host", "exempt"),
    [
        ("*", "a.test", True),
        ("x.test,.A.test", "b.a.test", True),
        ("*.a.test", "b.a.test", True),
        ("a.test", "ba.test", False),
        ("a.test:80", "a.test", True),
        ("a.test:81", "a.test", False),
        ("127.0.0.0/8", "127.0.0.9", True),
        ("0.0.9", "127.0.0.19", False),
        ("::1", "::1", True),
        ("[::1]:80", "::1", True),
        (",", "a.test", False),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, host, exempt):
    monkeypatch.setenv("http_proxy", "127.0.0.1:9")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (Proxies(None).choose("http", host, 80, None) is None) is exempt
    assert Proxies("127.0.0.1:8").choose("http", host, 80, None).port == 8


def test_a_proxy_that_we_cannot_use_is_never_bypassed(monkeypatch):
    monkeypatch.setenv("https_proxy", "socks4://me:secret@127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(FetchError, match=r"^the environment's https_proxy must be an http, https or socks5 URL"):
        Proxies(None).choose("https", "a.test", 443, None)


def test_an_unknown_name_is_told_and_its_url_is_kept(product, site, dns):
    site.leaves("/")
    seed = f"http://shop.test:{port_of(site)}/"
    product.start(seed, flags=dns.flags).wait().refused(1, "the name shop.test was not found")
    dns.set({"shop.test": ["127.0.0.77", "127.0.0.1"]})  # nothing listens on the first
    product.crawl(seed, flags=dns.flags)
    assert site.pages() == ["/"]


def test_ipv6(product, site, wire, dns):
    try:
        port = wire(relay_to(port_of(site)), address="::1").port
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    site["/"] = page(f"http://[0:0::1]:{port}/a", *site.leaves("/a"))
    dns.set({"six.test": ["::1"]})
    product.crawl(f"http://[::1]:{port}", f"http://six.test:{port}/a", flags=dns.flags)
    seen = sorted((hit.headers["Host"], hit.target) for hit in site.hits if hit.target in ("/", "/a"))
    assert seen == [(f"[::1]:{port}", "/"), (f"[::1]:{port}", "/a"), (f"six.test:{port}", "/a")]


def test_the_private_guard_judges_the_address_connected_to(product, site, foreign, dns):
    port = port_of(foreign)
    links = [f"http://{name}:{port}/" for name in ("inside.test", "2130706434", "[::ffff:127.0.0.2]", "a.localhost")]
    site["/"] = page(*links, "/away", head=f'<script src="{links[0]}a.js"></script>')
    site["/away"] = redirect(f"{links[0]}moved")
    site["/robots.txt"] = Reply(f"Sitemap: {links[0]}sitemap.xml")
    dns.set({"shop.test": ["127.0.0.1"], "inside.test": ["127.0.0.2"]})
    seed = f"http://shop.test:{port_of(site)}/"
    product.crawl(seed, private="false", flags=dns.flags, **ANYWHERE)
    assert foreign.hits == []
    assert [row["reason"] for url, row in product.urls().items() if not url.startswith(seed)] == ["private"] * 6
    product.crawl(
        seed, private="auto", exclude="localhost", flags=dns.flags, **ANYWHERE
    )  # `auto`, and the seed is private
    assert foreign.missed(["/", "/moved", "/a.js"]) == []


@pytest.mark.parametrize("through_proxy", [False, True])
def test_many_names_on_one_address_share_a_limit(product, site, dns, through_proxy):
    inside, crowds, lock = set(), [], threading.Lock()

    def slow(hit):
        with lock:
            inside.add(id(hit))
            crowds.append(len(inside))
        time.sleep(0.1)
        inside.discard(id(hit))
        return page()(hit)

    site.fallback = slow
    names = [f"blog{n}.farm.test" for n in range(30)]
    dns.set({name: ["127.0.0.1"] for name in names})
    seeds = [f"http://{name}:{port_of(site)}/" for name in names]
    product.crawl(*seeds, sitemaps="false", proxy=site.origin if through_proxy else None, flags=dns.flags)
    assert len(site.hits) == 60
    assert 1 < max(crowds) <= REQUESTS_PER_ADDRESS
    assert sorted(dns.asked()) == ([] if through_proxy else sorted(names))


def test_a_kept_connection_that_has_gone_stale_costs_no_retry(product, wire):
    body, answered = b"".join(b'<a href="/%d">x</a>' % n for n in range(15)), []

    def one_answer_then_close(connection):
        answered.append(read_head(connection).split()[1])
        connection.sendall(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        connection.recv(1, socket.MSG_PEEK)  # with a request unread, closing is a reset

    product.crawl(f"http://127.0.0.1:{wire(one_answer_then_close).port}/", retries=0, sitemaps="false")
    assert len(answered) == len(set(answered)) == 17
    assert {row["http_status"] for row in product.urls().values()} == {200}


def test_a_server_that_never_closes_loses_no_page(product, wire):
    answers = {
        "/": b"HTTP/1.1 302 Found\r\nLocation: /whole\r\nContent-Length: 99\r\n\r\n",
        "/whole": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html><title>Whole</title></html>\n",
    }

    def serve(connection):
        while head := read_head(connection):
            connection.sendall(answers.get(head.split()[1], b"HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n"))

    product.crawl(f"http://127.0.0.1:{wire(serve).port}/", retries=0, timeout=2)
    assert [document["title"] for document in product.documents().values()] == ["Whole"]
