"""Crawls through a real SOCKS5 server. The crawler's own lookups meet a stub that knows no name."""

import pytest
import trustme
from network.socks_server import find_microsocks, microsocks
from network.wires import port_of, relay_to

from fixtures.witness import page, script

pytestmark = pytest.mark.slow


@pytest.fixture
def proxy(tmp_path):
    if not find_microsocks():
        pytest.skip("microsocks is not installed")
    with microsocks(tmp_path / "socks.log", "-u", "me", "-P", "s3/cr@t") as port:
        yield f"me:s3%2Fcr%40t@127.0.0.1:{port}"


def test_http_and_https_go_through_it_and_it_looks_the_names_up(product, site, wire, dns, proxy, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    ports = {"http": port_of(site), "https": wire(relay_to(port_of(site)), authority.issue_cert("localhost")).port}
    site.leaves("/")
    seeds = [f"{scheme}://localhost:{port}/" for scheme, port in ports.items()]
    result = product.crawl(*seeds, proxy=f"socks5://{proxy}", ca_file=tmp_path / "ca.pem", flags=dns.flags)
    assert site.pages() == ["/", "/"]
    assert all(f"localhost:{port}" in (tmp_path / "socks.log").read_text() for port in ports.values())
    assert dns.asked() == []
    assert not any(hit.headers["Proxy-Authorization"] for hit in site.hits)
    assert "cr%40t" not in result.said


def test_a_refused_password_is_named_and_the_proxy_is_not_bypassed(product, site, proxy):
    site.leaves("/")
    product.env["ALL_PROXY"] = f"socks5h://{proxy.replace('s3', 'wrong')}"
    product.start(site.url()).wait().refused(1, "password authentication failure")
    assert site.hits == []


def test_the_browser_goes_through_it_too(product, site, dns, proxy):
    origin = f"http://localhost:{port_of(site)}"
    site["/"] = page(head='<script src="/app.js"></script>')
    site["/app.js"] = script("fetch(atob('L2RhdGE=')).then(r => r.text()).then(t => document.body.append(t))")
    site["/data"] = script("loaded by the browser")
    product.crawl(origin, proxy=f"socks5://{proxy}", render="always", flags=dns.flags)
    assert "loaded by the browser" in product.documents()[f"{origin}/"]["text"]
    assert dns.asked() == []  # a direct request would have asked, and failed
