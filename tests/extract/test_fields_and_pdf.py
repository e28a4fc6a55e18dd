"""Selectors, and PDFs in their worker process."""

import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import crawlproject
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.html.fields import check_selector
from crawlproject.extract.pool import pool

SHOP = """<title>Shop</title><meta property="og:title" content="A, B"><p class="price"> </p>
<p class="price"><b>9</b>.50&nbsp;€<script>x</script></p><p class="price">1</p><img><img id="photo" SRC=" /p.jpg ">
<div id="d" hidden><p>one<a href="#d">¶</a></p><p>two<br>three</p></div>
<input disabled><script type="x">{"a":  1}</script>"""
VALUES = {
    ".price::text": "9.50 €",
    ".price": "9.50 €",
    "#d ::text": "one two three",
    "title::text": "Shop",
    "img::attr(src)": "/p.jpg",
    "body ::attr( 'SRC' )": "/p.jpg",
    "input::attr(disabled)": "",
    "script[type]::text": '{"a":  1}',
    '.none::text, meta[content="A, B"]::attr(property), title': "og:title",
    "p:is(.none, .price):has(b) > b::text": "9",
    ".none::text": None,
    "img::attr(none)": None,
}


def test_fields_take_the_first_value_that_matches(read):
    page = read(SHOP, fields={selector: selector for selector in VALUES})
    assert page.fields == VALUES
    assert page.text == read(SHOP).text


@pytest.mark.parametrize(
    "selector", ["p[", "p::txt", "p::attr()", "//p/text()", "p,", "p >", "p::text b", ":nosuch", "a:not(b", "p:text"]
)
def test_a_bad_selector_is_explained(selector):
    with pytest.raises(ValueError, match=r"CSS|endings|comma|brackets"):
        check_selector(selector)


def test_a_pdf_gives_its_text_properties_and_links(read, pdf):
    body = pdf(
        r"(Caf\351 annu-) Tj (al report) '", "(See http://h.test/spelt-out.) Tj",
        link="../cited", info=r"/Title (\376\377\000T\000\351) /Subject (About)",
    )  # fmt: skip
    page = read(body, "application/octet-stream")
    assert page.text == "Café annual report\nSee http://h.test/spelt-out."
    assert (page.title, page.description, page.content_type, page.readable) == ("Té", "About", "application/pdf", True)
    assert [link.url for link in page.links] == ["http://h.test/cited"]
    assert [link.url for link in read(pdf("(See http://h.test/spelt-out.) Tj")).links] == ["http://h.test/spelt-out"]
    assert read(body, "application/pdf", [("X-Robots-Tag", "nofollow")]).links == []


def test_pdfs_can_be_read_from_many_threads(read, pdf):
    with ThreadPoolExecutor(3) as threads:
        pages = threads.map(lambda n: read(pdf(f"(Number {n}) Tj"), None), range(30))
    assert [page.text for page in pages] == [f"Number {n}" for n in range(30)]


def reason_of(work):
    with pytest.raises(UnreadableError) as refusal:
        work()
    return refusal.value.reason


def test_a_broken_or_slow_pdf_costs_only_itself(read, pdf, slow_pdf):
    assert reason_of(lambda: read("%PDF-1.4 and no more", "application/pdf")) == "unreadable"
    assert reason_of(lambda: read(slow_pdf, "application/pdf", seconds=0.5)) == "too_slow"
    assert read(pdf("(Sound) Tj"), None).text == "Sound"


def test_a_worker_that_crashes_or_is_killed_while_idle_is_replaced():
    assert reason_of(lambda: pool.run_in_pool(os.abort, 9)) == "unreadable"
    assert reason_of(lambda: pool.run_in_pool(partial(bytearray, pool.MEMORY_BYTES), 9)) == "unreadable"
    first = pool.run_in_pool(os.getpid, 9)
    assert pool.run_in_pool(os.getpid, 9) == first
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert pool.run_in_pool(os.getpid, 9) != first


def test_the_worker_starts_from_a_zipped_egg(tmp_path, pdf):
    package = Path(crawlproject.__file__).parent
    with zipfile.ZipFile(tmp_path / "project.egg", "w") as egg:
        for file in package.rglob("*.py"):
            egg.write(file, file.relative_to(package.parent))
    program = """if True:
        import functools, sys
        sys.path.insert(0, "project.egg")
        from crawlproject.extract import jobs, parser
        from crawlproject.extract.pool import pool
        from crawlproject.model import Capture, UrlRow
        print(parser.Parser("a").parse(UrlRow("", "http://h.test/"), Capture(200, [], sys.stdin.buffer.read())).text)
        print(pool.run_in_pool(functools.partial(eval, "__import__('crawlproject').__file__"), 9))
    """
    said = subprocess.check_output([sys.executable, "-c", program], input=pdf("(Zipped) Tj"), cwd=tmp_path)
    text, source = said.decode().splitlines()
    assert (text, "project.egg" in source) == ("Zipped", True)


def test_a_worker_is_kept_though_its_parent_is_large():
    program = """if True:
        import os
        from crawlproject.extract.pool.pool import run_in_pool
        ballast = b"x" * 400_000_000
        assert run_in_pool(os.getpid, 9) == run_in_pool(os.getpid, 9)
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
