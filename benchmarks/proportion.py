"""Prints how CPU time and memory grow when each kind of input is made ten times as large, in a crawl or a reader.

Memory is the peak of Python's own allocations, so it leaves out what C libraries hold.
"""

import gzip
import time
import tracemalloc

import brotli
import zstandard

from crawlproject.config.table import Options
from crawlproject.console.markdown import as_html
from crawlproject.extract.jobs import MarkdownSource, make_markdown
from crawlproject.extract.parser import Parser
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.http.bodies import BodyLimit
from crawlproject.http.reader import ResponseReader
from crawlproject.limits import SITEMAP_BYTES
from crawlproject.model import Capture, Document, Selectors, UrlRow
from crawlproject.outputs.chunks.chunk import chunks_of
from crawlproject.outputs.search.words import count_terms, count_words
from crawlproject.policy.robots import Robots
from crawlproject.policy.urls import normalize

OK = b"HTTP/1.1 200 OK\r\n"
URL = "http://example.com/"
PACKET = 1400


def lines(form, count):
    return b"".join(form % n for n in range(count))


def response(wire):
    def receive():
        limit = BodyLimit(RequestState(Purpose.LOAD), Options())
        reader = ResponseReader(True, limit.allow)
        assert any(reader.feed(wire[at : at + PACKET]) for at in range(0, len(wire), PACKET))
        limit.body(reader.head, reader)

    return receive


def compressed(name, pack):
    def prepare(scale):
        body = pack(lines(b"<p>%07d</p>\n", 70_000 * scale))
        return response(OK + b"Content-Encoding: %b\r\nContent-Length: %d\r\n\r\n" % (name, len(body)) + body)

    return prepare


def chunked(scale):
    return response(
        OK + b"Transfer-Encoding: chunked\r\n\r\n" + lines(b"64\r\n%0100d\r\n", 10_000 * scale) + b"0\r\n\r\n"
    )


def headers(scale):
    return response(OK + lines(b"X-%06d: some text\r\n", 1000 * scale) + b"Content-Length: 0\r\n\r\n")


def robots(scale):
    body = b"User-agent: *\n" + lines(b"Disallow: /*/%05d/x\n", 2400 * scale)
    return lambda: Robots(body, "crawlproject").allows("http://example.com/a/b")


def url(scale):
    text = "http://example.com/" + "%7e/../é/" * 40 * scale + "?" + "a=1&utm_b=2&" * 30 * scale
    return lambda: [normalize(text) for _ in range(100)]


def sitemap(scale):
    body = b"<urlset>" + lines(b"<url><loc>http://example.com/%d</loc></url>", 5000 * scale) + b"</urlset>"
    return lambda: read_sitemap(body, "http://example.com/sitemap.xml", SITEMAP_BYTES)


def markdown(html):
    """As a parsing process makes it for an export."""
    capture = Capture(200, [("Content-Type", "text/html")], html)
    page = Parser("benchmark").parse(UrlRow("example.com 0", URL), capture)
    source = MarkdownSource(URL, "text/html", capture, page.content, Selectors(), page.choice, (0, 0))
    return lambda: make_markdown(source)


def paragraphs(scale):
    return markdown(lines(b"<p>Paragraph %05d has <b>some</b> words, and <a href=/a>a link</a>.</p>", 300 * scale))


def long_base(scale):
    base = b'<base href="/%b/">' % (b"x" * 700 * scale)
    return markdown(base + lines(b'<p>Words and <a href="#%d">a link</a></p>', 200 * scale))


def chunks(scale):
    heading = " ".join(["An unclosed heading"] * 200 * scale)
    source = f"# {heading}\n\n" + lines(b"Paragraph %05d has some words.\n\n", 1000 * scale).decode()
    document = Document(URL, "Title", source, None, None, "text/html", None, None, 0, False, {}, {}, source, source)
    return lambda: list(chunks_of(document))


def accents(scale):
    text = "a" + "\u0301\u0316" * 5000 * scale
    return lambda: count_terms(count_words(text), "english")


def references(scale):
    source = "[a]: /" + "x" * 2000 * scale + "\n\n" + "[a] " * 700 * scale
    return lambda: as_html(source, URL, str)


CASES = {
    "body of 1 MB": compressed(b"identity", bytes),
    "the same in chunks of 100 bytes": chunked,
    "the same in gzip": compressed(b"gzip", gzip.compress),
    "the same in brotli": compressed(b"br", lambda body: brotli.compress(body, quality=4)),
    "the same in zstd": compressed(b"zstd", zstandard.compress),
    "headers of 21 kB": headers,
    "robots.txt of 50 kB": robots,
    "URL of 740 characters": url,
    "sitemap of 5,000 URLs": sitemap,
    "Markdown of 300 paragraphs": paragraphs,
    "the same under a long base": long_base,
    "chunks under a long heading": chunks,
    "search terms of stacked accents": accents,
    "console's view of 700 references": references,
}


def cost(work):
    seconds = []
    for _ in range(3):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


if __name__ == "__main__":
    for name, prepare in CASES.items():
        (seconds, peak), (more_seconds, more_peak) = cost(prepare(1)), cost(prepare(10))
        times = f"{seconds * 1000:6.1f} ms, then {more_seconds * 1000:6.1f} ms"
        print(f"{name:32} {times}   memory ×{more_peak / peak:4.1f}", flush=True)
