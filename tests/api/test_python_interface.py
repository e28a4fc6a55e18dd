"""`crawlproject.crawl` and `open_crawl`, and the examples in docs/reference/python.md as they are written."""

import re
import signal
import sys
from dataclasses import asdict, fields
from datetime import timedelta

import pytest
from product import PROJECT, eventually

import crawlproject
from crawlproject.api.options import CrawlOptions
from crawlproject.config.table import SPECS
from crawlproject.outputs.listings import records
from fixtures import site as fixture
from fixtures.witness import Reply, page


@pytest.mark.slow
def test_the_examples_run_and_are_well_typed(product, site, foreign, tmp_path):
    fixture.build(site, foreign)
    site["/about"] = page("/nowhere")
    text = (PROJECT / "docs/reference/python.md").read_text()
    text = text.replace("http://127.0.0.1:8000/", site.url()).replace('"demo"', repr(product.name))
    printed = {}
    for source, name in re.findall(r"```python\n(# (\S+)\n.*?)```", text, re.S):
        (tmp_path / name).write_text(source)
        result = product.spawn([sys.executable, name], tmp_path).wait()
        assert result.code == 0, result.err
        printed[name] = result.out
    assert sorted(line.split()[0] for line in printed["first.py"].splitlines()) == sorted(product.documents())
    assert f"bad: {site.url('/nowhere')} 404" in printed["read.py"]
    assert f"broken: {site.url('/about')} {site.url('/nowhere')}" in printed["read.py"]
    assert f"new {site.url()}\n" in printed["read.py"]
    assert f"found: {site.url('/chain/')}" in printed["read.py"]
    assert '"contact"' in printed["mistake.py"]

    (tmp_path / "wrong.py").write_text("import crawlproject\nnext(crawlproject.crawl(dept=2).documents()).titel\n")
    files = [tmp_path / name for name in (*printed, "wrong.py")]
    errors = product.spawn([sys.executable, "-m", "mypy", *files]).wait(300).out
    assert [line.split(":")[0].rpartition("/")[2] for line in errors.splitlines() if ": error" in line] == 2 * [
        "wrong.py"
    ], errors


def test_the_types_have_the_names_of_the_options_and_the_listings():
    assert set(CrawlOptions.__annotations__) == set(SPECS) - {"seeds"}
    for kind, columns in [
        (crawlproject.UrlRecord, records.URL_COLUMNS),
        (crawlproject.LinkRecord, records.BROKEN_LINK_COLUMNS),
        (crawlproject.ChangeRecord, (*records.CHANGE_COLUMNS, "diff")),
        (crawlproject.VersionRecord, records.HISTORY_COLUMNS),
    ]:
        assert tuple(field.name for field in fields(kind)) == columns


def test_a_crawl_carries_on_and_reads_as_the_commands_do(product, store, site, tmp_path):
    site.tree(5)
    (seeds := tmp_path / "my seeds.txt").write_text(site.url())
    first = crawlproject.crawl(seeds, crawl=product.name, delay=timedelta(0), render="off", max_pages=2)
    assert len(list(first.documents())) == 2
    crawl = crawlproject.crawl(crawl=product.name, workers=2, settings={"DEFAULT_REQUEST_HEADERS": {"X-From": "code"}})
    assert (len(site.pages()), site.hits[-1].headers["X-From"]) == (5, "code")
    assert list(map(asdict, crawl.urls(status="fetched", host="127.0.0.1"))) == product.rows("urls")
    assert asdict(crawl.status()).items() <= product.rows("status")[0].items()
    product.run("drop", product.name)
    with pytest.raises(crawlproject.CrawlError, match="dropped"):
        list(crawl.documents())


def test_faults_are_our_two_exceptions(product, store, site):
    site["/"] = Reply(status=404)
    with pytest.raises(crawlproject.UsageError, match='Did you mean "depth"'):
        crawlproject.crawl(site.url(), dept=2)
    with pytest.raises(crawlproject.UsageError, match="plain data"):
        crawlproject.crawl(site.url(), settings={"ITEM_PIPELINES": {Reply: 1}})
    with pytest.raises(crawlproject.UsageError, match="no crawl"):
        crawlproject.open_crawl(product.name)
    with pytest.raises(crawlproject.CrawlError, match="HTTP 404") as raised:
        crawlproject.crawl(site.url(), crawl=product.name, delay=0, render="off")
    assert type(raised.value) is crawlproject.CrawlError
    with pytest.raises(crawlproject.UsageError, match="unfetched"):
        crawlproject.open_crawl(product.name).urls(status="done")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_the_run_stops_with_its_program_and_keeps_what_it_fetched(product, site, number):
    site.tree(300, pause=0.1)
    call = f"crawlproject.crawl({site.url()!r}, crawl={product.name!r}, delay=0, render='off')"
    handler = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    job = product.spawn([sys.executable, "-c", f"import crawlproject, signal; {handler}; {call}"])
    site.wait_for(5)
    job.signal(number)
    assert ("KeyboardInterrupt" in job.wait().err) == (number == signal.SIGINT)
    eventually(lambda: not product.rows("status")[0]["running"])
    assert len(product.documents()) == len(site.pages()) < 300
