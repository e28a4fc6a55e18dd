"""A crawl that keeps its outputs current, and `index` with a server that is not there."""

import re
import signal
import socket
import sqlite3
from contextlib import closing, suppress

import pytest
from product import BIN, PROJECT, eventually

from fixtures.witness import Reply, in_turn, page, prose, redirect


@pytest.fixture
def example(tmp_path, site):
    """A folder with the files of the example in docs/reference/outputs.md, aimed at the test's site."""
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", (PROJECT / "docs/reference/outputs.md").read_text(), re.DOTALL)
    for name, text in blocks:
        (tmp_path / name).write_text(text.replace("https://example.com/", site.url()))
    return tmp_path


@pytest.fixture
def nowhere():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def start(product, folder, *flags):
    options = ["--profile", "site.toml", "--crawl", product.name, "--delay", "0", "--render", "off"]
    return product.spawn([BIN / "crawlproject", "run", *options, *flags], folder)


def titles(folder):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "pages.db")) as db:
        return sorted(title for [title] in db.execute("SELECT title FROM pages"))


def changing(site):
    site["/"] = page("/edited", "/removed")
    site["/edited"] = in_turn(Reply(f"<title>Old</title>{prose('a')}"), Reply(f"<title>New</title>{prose('b')}"))
    site["/removed"] = in_turn(Reply(f"<title>Removed</title>{prose('c')}"), Reply(status=404))


def test_the_example_output_follows_runs_and_index(product, site, example):
    changing(site)
    first = start(product, example, "--workers", "2").wait()
    assert first.code == 0, first.err
    assert re.findall(r"pages_db.PagesDb \(pages.db\): (.*)", first.err) == ["3 documents sent, 0 deleted."]
    assert titles(example) == ["Old", "Page", "Removed"]
    start(product, example, "--refresh").wait()
    assert titles(example) == ["New", "Page"]
    assert "nothing sent" in product.run("index", "--profile", "site.toml", "--crawl", product.name, cwd=example).err
    (example / "pages.db").unlink()
    assert product.run("index", "--all", "--crawl", product.name, cwd=example).code == 0
    assert titles(example) == ["New", "Page"]


def test_watch_keeps_an_output_current_while_another_target_is_down(product, site, example, nowhere):
    changing(site)
    job = start(product, example, "--watch", "--interval", "1s", "--solr", f"http://{nowhere}/solr/pages")
    eventually(lambda: titles(example) == ["New", "Page"] and f"{nowhere}/solr/pages cannot be reached" in job.err)
    job.signal(signal.SIGINT)
    result = job.wait()
    assert result.code == 0, result.err
    assert result.err.count("cannot be reached") == 1
    assert f"index --crawl {product.name}" in result.err


def test_ctrl_c_ends_a_run_whose_output_hangs(product, site, example):
    site.leaves("/")
    source = example / "pages_db.py"
    hang = "        open('hanging', 'w').close(); __import__('time').sleep(600)\n"
    source.write_text(source.read_text().replace("documents):\n", f"documents):\n{hang}"))
    job = start(product, example)
    eventually((example / "hanging").exists)
    job.signal(signal.SIGINT)
    assert "To send the rest" in job.wait().err
    source.write_text(source.read_text().replace(hang, ""))
    assert product.run("index", "--crawl", product.name, cwd=example).code == 0
    assert titles(example) == ["Page"]


def test_a_server_that_is_down_is_reported_and_costs_the_crawl_nothing(product, site, nowhere):
    site.leaves("/")
    result = product.start(site.url(), opensearch=f"http://{nowhere}/pages").wait()
    result.refused(1, f"OpenSearch at http://{nowhere}/pages cannot be reached")
    assert list(product.documents()) == [site.url()]
    product.run("index", "--crawl", product.name).refused(1, nowhere)


def test_a_wrong_target_is_a_clear_error(product, site, foreign):
    site.leaves("/")
    for path, cause in (("no.such.Output", "cannot be loaded"), ("builtins.object", "needs a method write")):
        product.start(site.url(), flags=["-s", f"CRAWLPROJECT_OUTPUTS={path}"]).wait().refused(2, cause)
    assert site.hits == []
    product.crawl(site.url())

    def index(*flags):
        return product.run("index", "--crawl", product.name, *flags)

    index().refused(2, "--solr URL")
    index("--opensearch", foreign.url("/_all")).refused(2, "one index")
    secret = index("--solr", foreign.url("/solr/pages").replace("//", "//me:hunter2@"))
    secret.refused(2, "environment")
    assert "hunter2" not in secret.said
    foreign.fallback = page()
    index("--solr", foreign.url("/solr/pages")).refused(1, "URL of a core")
    index("--elasticsearch", foreign.url("/pages")).refused(1, "URL of an index")
    foreign.fallback, hits = redirect(site.url("/elsewhere")), len(site.hits)
    index("--solr", foreign.url("/solr/pages")).refused(1, "redirects")
    assert len(site.hits) == hits
