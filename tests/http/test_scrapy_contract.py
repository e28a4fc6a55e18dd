"""What Scrapy documents of a download. Each spider runs under stock Scrapy too, and must see the same there."""

import json
import socket
import time
from contextlib import closing

import pytest
import trustme
from network.wires import port_of, read_head, relay_to, tunnel_to
from product import BIN

from fixtures.witness import Reply, page

pytestmark = pytest.mark.slow

SPIDER = """
import json, scrapy
from scrapy import exceptions, signals

class Probe(scrapy.Spider):
    name = "probe"

    async def start(self):
        self.crawler.signals.connect(self.on_headers, signals.headers_received)
        self.crawler.signals.connect(self.on_bytes, signals.bytes_received)
        for case, given in json.loads(CASES).items():
            yield scrapy.Request(**given, errback=self.failed, cb_kwargs={"case": case}, dont_filter=True)

    def on_headers(self, headers, body_length, request, spider):
        if "stop-at-headers" in request.url or "robots" in request.url:
            raise exceptions.StopDownload(fail="fail" in request.url)

    def on_bytes(self, data, request, spider):
        if "stop-at-bytes" in request.url:
            raise exceptions.StopDownload(fail=False)

    def parse(self, response, case):
        names = response.certificate and response.certificate.getIssuer().organizationName.decode().split()[0]
        seen = [response.body[:40].decode(), response.flags, str(response.ip_address), names]
        yield {"case": case, "seen": seen}

    def failed(self, failure):
        kinds = [kind.__name__ for kind in type(failure.value).__mro__ if kind.__module__ == exceptions.__name__]
        yield {"case": failure.request.cb_kwargs["case"], "seen": kinds}
"""


@pytest.fixture
def run(product, tmp_path):
    def run(cases, stock=False, **settings):
        """Gives what each request's callback or errback saw, and the log."""
        (tmp_path / "probe.py").write_text(f"CASES = {json.dumps(cases)!r}\n{SPIDER}")
        ours = {"CRAWL_NAME": product.name, "CRAWL_DELAY": 0, "CRAWL_RENDER": "off", "CRAWL_RETRIES": 0}
        own = {"RETRY_ENABLED": 0, "TELNETCONSOLE_ENABLED": 0, "REMOTE_CONTROL_ENABLED": 0} if stock else ours
        flags = [f"-s{name}={value}" for name, value in (own | settings).items()]
        argv = [BIN / "scrapy", "runspider", tmp_path / "probe.py", "-O", tmp_path / "items.jsonl", *flags]
        product.forked = not stock
        result = (product.spawn(argv, tmp_path) if stock else product.spawn(argv)).wait()
        items = map(json.loads, (tmp_path / "items.jsonl").read_text().splitlines())
        return {item["case"]: item["seen"] for item in items}, result.err

    return run


def slowly():
    for piece in (b"first", b"second"):
        yield piece
        time.sleep(0.7)


def test_limits_signals_addresses_and_errors_are_as_under_scrapy(run, site, wire, tmp_path):
    def tell_address(connection):
        if "robots" in read_head(connection):
            return connection.sendall(b"HTTP/1.0 404 No\r\n\r\n")
        return connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + connection.getpeername()[0].encode())

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    front, heads = wire(relay_to(port_of(site)), authority.issue_cert("127.0.0.1")), []
    proxy = wire(tunnel_to(front.port, heads, "Bearer t0ken"), address="127.0.0.3")
    secure, mirror = f"https://127.0.0.1:{front.port}/small", f"http://127.0.0.1:{wire(tell_address).port}"
    site["/small"] = site["/small2"] = Reply("small")
    site["/huge"] = site["/huge2"] = Reply("x" * 5000)
    site["/large"] = Reply("x" * 500)
    site["/cut"] = Reply(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart")
    site["/robots.txt"] = site["/sitemap.xml"] = Reply(status=404)
    site.fallback = lambda hit: Reply(slowly())
    here = "127.0.0.1"
    with closing(socket.socket()) as closed:
        closed.bind(("127.0.0.4", 0))
        cases = {
            "warned": (site.url("/large"), {}, ["x" * 40, [], here, None]),
            "too large": (site.url("/huge"), {}, ["DownloadCancelledError"]),
            "no limit": (site.url("/huge2"), {"download_maxsize": 0}, ["x" * 40, [], here, None]),
            "own limit": (site.url("/small"), {"download_maxsize": 4}, ["DownloadCancelledError"]),
            "loss allowed": (
                site.url("/cut"),
                {"download_fail_on_dataloss": False},
                ["part", ["dataloss"], here, None],
            ),
            "timeout": (site.url("/slow"), {"download_timeout": 0.5}, ["DownloadTimeoutError"]),
            "stopped": (site.url("/stop-at-bytes"), {}, ["first", ["download_stopped"], here, None]),
            "stopped early": (site.url("/stop-at-headers"), {}, ["", ["download_stopped"], here, None]),
            "stopped to fail": (site.url("/stop-at-headers-fail"), {}, ["StopDownload"]),
            "refused": (f"http://127.0.0.4:{closed.getsockname()[1]}/", {}, ["DownloadConnectionRefusedError"]),
            "certificate": (secure, {}, ["small", [], here, "trustme"]),
            "bound by setting": (f"{mirror}/a", {}, ["127.0.0.7", ["partial"], here, None]),
            "bound by meta": (f"{mirror}/b", {"bindaddress": "127.0.0.8"}, ["127.0.0.8", ["partial"], here, None]),
            "proxy": (f"{secure}2", {"proxy": f"http://127.0.0.3:{proxy.port}"}, ["small", [], "127.0.0.3", "trustme"]),
        }
        requests = {case: {"url": url, "meta": meta} for case, (url, meta, _) in cases.items()}
        requests["proxy"]["headers"] = {"Proxy-Authorization": "Bearer t0ken"}
        settings = {"DOWNLOAD_MAXSIZE": 1000, "DOWNLOAD_WARNSIZE": 100, "DOWNLOAD_BIND_ADDRESS": "127.0.0.7"}
        expected = {case: seen for case, (*_, seen) in cases.items()}
        seen, log = run(requests, CRAWL_CA_FILE=tmp_path / "ca.pem", CRAWL_MAX_WAIT=0, **settings)
        assert seen == expected, log
        assert "Expected to receive 500 bytes which is larger than download warn size (100)" in log
        assert not any(hit.headers["Proxy-Authorization"] for hit in site.hits)
        del requests["proxy"], expected["proxy"]  # Scrapy's middleware keeps the header only if it made it
        seen, log = run(requests, stock=True, **settings)
        assert {case: each[:2] for case, each in seen.items()} == {case: each[:2] for case, each in expected.items()}, (
            log
        )


def test_data_loss_fails_by_default_and_no_signal_handler_can_blank_robots_txt(run, site):
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: /closed", type="text/plain")
    site["/cut"], site["/closed"] = Reply(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart"), page()
    seen, log = run({target: {"url": site.url(target)} for target in ("/cut", "/closed")})
    assert "ResponseDataLossError" in seen["/cut"]
    assert log.count("DOWNLOAD_FAIL_ON_DATALOSS") == 1
    assert site.count("/closed") == 0
