"""A steady download earns time, and an archive that nobody will read is dropped at its headers."""

import gzip
import itertools
import time

import pytest

from crawlproject.http.connection import MOST_TIMEOUTS, SLOWEST_DOWNLOAD, Deadline
from crawlproject.policy.media import is_unread_archive
from fixtures.witness import Reply, page, sitemap

ZIP_PARSER = """
class Zip:
    def parse(self, page, body):
        page.text, page.readable = "unzipped", True
"""


def steady(pieces, then_stall=0):
    for _ in range(pieces):
        time.sleep(0.1)
        yield b"word " * 4000
    time.sleep(then_stall)


@pytest.mark.slow
def test_a_steady_download_outlasts_the_timeout_and_a_stalled_one_does_not(product, site):
    site["/"] = page("/steady", "/stalls")
    site["/steady"] = lambda hit: Reply(steady(45), type="text/plain")
    site["/stalls"] = lambda hit: Reply(steady(10, then_stall=10), type="text/plain")
    product.crawl(site.url(), timeout=2, retries=0, host_concurrency=2)
    rows = product.urls()
    assert [rows[site.url(target)]["status"] for target in ("/steady", "/stalls")] == ["fetched", "retry"]
    assert product.documents()[site.url("/steady")]["text"].count("word") == 45 * 4000


@pytest.mark.parametrize(
    ("rate", "may_extend", "seconds"),
    [
        (0, True, 30),
        (10, True, 31),
        (SLOWEST_DOWNLOAD // 2, True, 60),
        (10**6, True, 30 * MOST_TIMEOUTS),
        (10**6, False, 30),
    ],
)
def test_how_long_an_endless_body_is_read(rate, may_extend, seconds):
    deadline = Deadline(0, 30, lambda: may_extend)
    for now in itertools.count(1):
        deadline.note_progress(rate * now, now)
        if deadline.current() <= now:
            break
    assert now == seconds


@pytest.mark.parametrize(
    ("media", "path", "parsed", "dropped"),
    [
        ("application/zip", "/get?id=1", (), True),
        ("application/zip", "/a.zip", ("application/zip",), False),
        ("application/octet-stream", "/Setup.EXE?v=2", (), True),
        ("application/octet-stream", "/a.zip", ("application/zip",), False),
        ("application/octet-stream", "/a.jar", ("application/zip",), False),
        ("application/octet-stream", "/a.zip", ("application/octet-stream",), False),
        ("application/octet-stream", "/report.pdf", (), False),
        ("application/x-msdownload", "/download.php", (), False),
        ("application/x-gzip", "/a.tar.gz", (), True),
        ("application/gzip", "/sitemap.xml.gz", (), False),
        ("text/html", "/wiki/File:A.zip", (), False),
    ],
)
def test_which_responses_are_unread_archives(media, path, parsed, dropped):
    assert is_unread_archive(media, f"http://a.example{path}", parsed) is dropped


@pytest.mark.slow
def test_an_archive_is_dropped_until_it_is_a_seed_or_has_a_parser_or_assets_are_on(product, site, tmp_path):
    types = {"/a.zip": "application/zip", "/b.msi": "application/octet-stream", "/seed.zip": "application/zip"}
    site.routes |= {target: Reply(b"PK\x03\x04" + target.encode(), type=media) for target, media in types.items()}
    site["/map.xml.gz"] = Reply(gzip.compress(sitemap(site.url("/listed")).body.encode()), type="application/gzip")
    site["/"] = page("/a.zip", "/b.msi", "/map.xml.gz")
    site.leaves("/listed")
    (tmp_path / "zips.py").write_text(ZIP_PARSER)
    product.env["PYTHONPATH"] = str(tmp_path)

    def skipped(**options):
        product.crawl(site.url(), site.url("/seed.zip"), **options)
        return [
            url.removeprefix(site.origin) for url, row in sorted(product.urls().items()) if row["reason"] == "asset"
        ]

    assert skipped() == skipped(depth=9) == ["/a.zip", "/b.msi"]
    assert (site.count("/a.zip"), site.count("/listed")) == (1, 1)
    assert skipped(refresh="true", flags=["-s", 'CRAWLPROJECT_PARSERS={"application/zip": "zips.Zip"}']) == ["/b.msi"]
    assert product.documents()[site.url("/a.zip")]["text"] == "unzipped"
    assert skipped(assets="true") == []
