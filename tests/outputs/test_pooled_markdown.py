"""The Markdown of stored pages is made in the parsing processes."""

import os
from dataclasses import replace

from crawlproject.extract import jobs
from crawlproject.extract.parser import Parser
from crawlproject.extract.pool.ahead import started_ahead
from crawlproject.limits import MIB
from crawlproject.model import Capture, UrlRow
from crawlproject.outputs.markdown import Source, with_markdown
from crawlproject.store.pages import StoredPage


def source(number, padding=60_000):
    body = f"<nav>Menu</nav><main><h1>Page {number}</h1><p>Some <b>words</b></main><footer>Legal</footer>"
    capture = Capture(200, [("Content-Type", "text/html")], f"{body}<!--{' ' * padding}-->".encode())
    row = UrlRow(f"h.test {number}", f"http://h.test/{number}", content_type="text/html")
    return Source(row, StoredPage.of(Parser("a").parse(row, capture), capture, 0), (0, 0))


def test_large_and_small_pages_come_back_in_order():
    sources = [source(number, padding=60_000 * (number % 3)) for number in range(30)]
    assert [(one.row.url, made) for one, made in with_markdown(sources)] == [
        (f"http://h.test/{number}", f"# Page {number}\n\nSome **words**") for number in range(30)
    ]


def test_a_page_that_crashes_its_process_loses_only_its_markup(monkeypatch, caplog):
    start_in_pool = jobs.start_in_pool
    monkeypatch.setattr(
        jobs, "start_in_pool", lambda work, size: start_in_pool(os.abort if size > 100_000 else work, size)
    )
    made = [made for _, made in with_markdown([source(1), source(2, padding=200_000), source(3)])]
    assert made == ["# Page 1\n\nSome **words**", None, "# Page 3\n\nSome **words**"]
    assert "http://h.test/2 has only headings and paragraphs" in caplog.text


def test_the_stored_choice_of_content_holds_while_it_fits():
    one = source(1, padding=0)
    wider = replace(one.page, choice=[-1, 1, 3], main_text="Page 1\nSome words\nLegal")
    stale = replace(one.page, choice=[99, 0, 7])
    assert [made for _, made in with_markdown(one._replace(page=page) for page in (wider, stale))] == [
        "# Page 1\n\nSome **words**\n\nLegal", "# Page 1\n\nSome **words**",
    ]  # fmt: skip


def test_reading_ahead_is_bounded_in_bytes():
    started = []
    ahead = started_ahead(range(100), started.append, lambda _: 10 * MIB)
    assert next(ahead) == (0, None)
    assert started == [0, 1]
