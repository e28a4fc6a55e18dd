"""`crawlproject.Addon` alone, in a project that has Scrapy's own commands and components of its own."""

import json
import sys

import pytest
from product import BIN

from fixtures.witness import Reply, page, text

ADDON = 'ADDONS = {"crawlproject.Addon": 0}'
SPIDERS = """
import scrapy

class Stamp:
    def process_item(self, item):
        return {{**item, "stamped": True}}

class Shop(scrapy.Spider):
    name = "{name}"
    start_urls = ["{url}"]
    def parse(self, response):
        yield {{"url": response.url, "tag": getattr(self, "tag", None)}}
        yield from response.follow_all(css="a", headers={{"User-Agent": "Mozilla"}})

class Apart(Shop):
    name = "apart"
    custom_settings = {{"CRAWLPROJECT_ENABLED": False}}
"""


@pytest.fixture
def scrapy(product, site, tmp_path):
    """Runs one of Scrapy's commands in a project with these lines in its settings."""
    product.env.update(SCRAPY_SETTINGS_MODULE="shop_settings", PYTHONPATH=str(tmp_path))
    product.env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""  # or stock Scrapy would download the list
    (tmp_path / "shop_spiders.py").write_text(SPIDERS.format(name=product.name, url=site.url()))

    def run(lines, *argv):
        own = ['SPIDER_MODULES = ["shop_spiders"]', 'ITEM_PIPELINES = {"shop_spiders.Stamp": 300}', "CRAWL_DELAY = 0"]
        quiet = ["TELNETCONSOLE_ENABLED = False", "REMOTE_CONTROL_ENABLED = False"]
        (tmp_path / "shop_settings.py").write_text("\n".join([*own, *quiet, *lines]))
        return product.spawn([BIN / "scrapy", *argv], tmp_path).wait()

    return run


def items(folder):
    return [json.loads(line) for line in (folder / "items.jsonl").read_text().splitlines()]


def test_one_line_gives_resume_and_keeps_the_projects_components(scrapy, product, site, tmp_path):
    site.tree(5)
    command = ("crawl", product.name, "-O", "items.jsonl")
    scrapy([ADDON], *command, "-a", "tag=a", "-a", "max_pages=2")
    result = scrapy([ADDON], *command, "-a", "tag=a")
    assert result.code == 0, result.err[-2000:]
    assert [(item["tag"], item["stamped"]) for item in items(tmp_path)] == 5 * [("a", True)]
    assert len(site.pages()) == 5
    assert "[scrapy.core.engine] DEBUG: Crawled (200)" in result.err
    assert "'scheduler/dequeued': 3" in result.err
    assert "[pymongo" not in result.err
    scrapy([ADDON], *command, "-a", "tag=b")
    assert [item["tag"] for item in items(tmp_path)] == 5 * ["b"]


def test_each_deliberate_difference_is_said_once(scrapy, product, site, foreign):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /no\n")
    site["/"] = page(*site.leaves("/a", "/b", "/no"), foreign.url("/1"), foreign.url("/2"))
    own = ["USER_AGENT = 'Mozilla'", "ROBOTSTXT_OBEY = False", "DOWNLOAD_VERIFY_CERTIFICATES = False"]
    own += ["CRAWL_DELAY = 0.01", "DOWNLOAD_DELAY = 0", "CONCURRENT_REQUESTS_PER_DOMAIN = 8", "LOG_LEVEL = 'ERROR'"]
    said = scrapy([ADDON, *own], "crawl", product.name).err
    for name in [line.split()[0] for line in own if not line.startswith(("CRAWL", "LOG"))]:
        assert said.count(name) == 1, said
    assert said.count("User-Agent header is ignored") == said.count("Requests outside the scope") == 1
    assert (sorted(site.pages()), foreign.hits) == (["/", "/a", "/b"], [])


@pytest.mark.parametrize(
    "lines", [[ADDON], ["from crawlproject.settings import *", "SPIDER_MODULES = ['shop_spiders']"]]
)
def test_a_spider_that_opts_out_gets_stock_scrapy(scrapy, product, site, tmp_path, lines):
    site.tree(3)
    result = scrapy([*lines, "CRAWL_NAME = 'apart'"], "crawl", "apart", "-O", "items.jsonl")
    assert (result.code, len(items(tmp_path))) == (0, 3)
    assert [hit.headers["User-Agent"] for hit in site.hits[1:]] == 2 * ["Mozilla"]
    product.run("status", "--crawl", "apart").refused(2, "no crawl")


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        (['SCHEDULER = "crawlproject.frontier.scheduler.Scheduler"'], ADDON),
        (['DOWNLOAD_HANDLERS = {"http": "crawlproject.http.handler.HttpHandler"}'], ADDON),
        ([ADDON, 'SCHEDULER = "scrapy.core.scheduler.BaseScheduler"'], "CRAWLPROJECT_ENABLED = False"),
        ([ADDON, "TWISTED_REACTOR = None"], "Set TWISTED_REACTOR"),
        ([ADDON, "CRAWL_DEPT = 2"], "CRAWL_DEPTH"),
    ],
    ids=["scheduler alone", "handler alone", "another scheduler", "another reactor", "typo"],
)
def test_a_half_made_set_up_is_refused_with_the_missing_line(scrapy, product, site, lines, cure):
    scrapy(lines, "crawl", product.name).refused(2, cure)
    assert site.hits == []


def test_a_run_that_fetches_nothing_fails_under_scrapys_own_command(scrapy, product, site):
    site["/"] = Reply(status=404)
    scrapy([ADDON], "crawl", product.name).refused(1, "HTTP 404")


def test_a_script_with_a_crawler_process(scrapy, product, site, tmp_path):
    site.tree(3)
    del product.env["SCRAPY_SETTINGS_MODULE"]
    (tmp_path / "script.py").write_text(
        "from scrapy.crawler import CrawlerProcess\n"
        "from shop_spiders import Shop\n"
        "feeds = {'items.jsonl': {'format': 'jsonl', 'overwrite': True}}\n"
        "process = CrawlerProcess({'ADDONS': {'crawlproject.Addon': 0}, 'CRAWL_DELAY': 0, 'FEEDS': feeds})\n"
        "process.crawl(Shop, tag='x', depth='the spider keeps this')\n"
        "process.start()\n"
    )
    assert product.spawn([sys.executable, "script.py"], tmp_path).wait().code == 0
    assert len(items(tmp_path)) == len(product.documents()) == 3
