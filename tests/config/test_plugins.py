"""Every request ends exactly once, and one bad URL or plugin result costs only itself."""

from collections import Counter

import pytest

from fixtures.witness import page, sitemap

CHAOS = """
import asyncio, os, random
import scrapy
from scrapy.exceptions import DropItem, IgnoreRequest
from scrapy.http import HtmlResponse
from crawlproject.model import Link
from crawlproject.spiders.site import SiteSpider

def roll(url, place, sides):
    chance = random.Random(f"{os.environ['SEED']} {url.partition('/p/')[2]} {place}")
    return chance.randrange(sides) if "/p/" in url else -1

class Middleware:
    def __init__(self, crawler):
        self.crawler, self.met = crawler, set()
        crawler.signals.connect(self.scheduled, scrapy.signals.request_scheduled)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def scheduled(self, request):
        if roll(request.url, "signal", 5) == 0:
            raise IgnoreRequest

    async def misbehave(self, request, place):
        way = roll(request.url, place, 20)
        if way == 0:
            return request.copy()  # for ever
        if (request.url, place) in self.met:
            return None
        self.met.add((request.url, place))
        match way:
            case 1: raise IgnoreRequest
            case 2: raise KeyError("a slip")
            case 3: return request.replace(dont_filter=True)
            case 4: return scrapy.Request(request.url)
            case 5: return scrapy.Request(request.url.replace("/p/", "/q/"))
            case 6: return HtmlResponse(request.url, body=b"<p>made up", request=scrapy.Request(request.url))
            case 7: return "nonsense"
            case 8: request.meta.clear()
            case 9: await self.crawler.engine.download_async(scrapy.Request(request.url.replace("/p/", "/token/")))
            case 10:
                self.crawler.engine.crawl(request.replace(url=request.url.replace("/p/", "/q/")))
                raise IgnoreRequest

    async def process_request(self, request):
        return await self.misbehave(request, "request")

    async def process_response(self, request, response):
        return await self.misbehave(request, "response") or response

class Pipeline:
    async def process_item(self, item):
        match roll(getattr(item, "url", ""), "pipeline", 12):
            case 0: raise DropItem
            case 1: raise KeyError("a slip")
            case 2: return None
            case 3: item.links += [Link("../q/0"), Link("http://"), "/q/1", 7, Link(None)]
            case 4: item.title = None
            case 5: item.fields = {"odd": object(), 3: {1, 2}}
            case 6: await asyncio.sleep(0.02)
        return item

class Chaos(SiteSpider):
    name = "chaos"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Middleware: int(os.environ["ORDER"])}}
    custom_settings["ITEM_PIPELINES"] = {Pipeline: 500}

    async def parse(self, response):
        match roll(response.url, "callback", 10):
            case 0: raise KeyError("a slip")
            case 1: return
            case 2: yield response.follow("/q/2", meta=response.meta)
            case 3: yield response.follow("/q/3", lambda response: None)
            case 4: yield {"odd": object()}
        async for page in super().parse(response):
            yield page
"""

PLUGINS = """
from crawlproject.model import Link

def slip(url):
    if url.endswith("/a"):
        raise KeyError("a slip")

class AddLink:
    def process_item(self, item):
        if item.url.endswith("/a"):
            item.links += [Link("other"), Link("http://")]
        return item

class Filter:
    def reject(self, url):
        slip(url)

class Normalizer:
    def normalize(self, url):
        return None if url.endswith("/a") else url

class Scoring:
    def share(self, score, source, targets):
        return [float("nan") if source.endswith("/a") else 1.0] * len(targets)
"""


@pytest.mark.parametrize("seed", range(4))
def test_every_request_ends_once_whatever_middlewares_callbacks_and_pipelines_do(product, site, tmp_path, seed):
    targets = site.leaves(*(f"/p/{number}" for number in range(80)))
    site["/"], site.fallback = page(*targets), page()
    (tmp_path / "chaos.py").write_text(CHAOS)
    product.env |= {"SEED": str(seed), "ORDER": str([100, 2000][seed % 2])}
    flags = ("--delay", 0, "--render", "off", "--crawl", product.name, "--host-concurrency", [1, 4][seed // 2])
    result = product.run("runspider", tmp_path / "chaos.py", "-a", f"seeds={site.url()}", *flags)
    assert result.code == 0, result.err[-2000:]
    rows = product.urls()
    statuses = Counter(row["status"] for row in rows.values())
    assert set(map(site.url, targets)) <= rows.keys()
    assert "unfetched" not in statuses
    assert {"fetched", "skipped", "retry", "failed"} <= statuses.keys()
    assert +Counter(product.rows("status")[0]["counts"]) == statuses
    assert "cannot go from" not in result.err
    assert [url for url, row in rows.items() if row["via"] == "seed"] == [site.url()]


@pytest.mark.parametrize(
    ("setting", "plugin", "fetched"),
    [
        ('ITEM_PIPELINES = {"mine.AddLink" = 500}', "AddLink", ["/a", "/b", "/d", "/other"]),
        ('CRAWLPROJECT_URL_FILTERS = ["mine.Filter"]', "Filter", ["/b"]),
        ('CRAWLPROJECT_URL_NORMALIZERS = ["mine.Normalizer"]', "Normalizer", ["/a", "/b", "/d"]),
        ('CRAWLPROJECT_SCORING = "mine.Scoring"', "Scoring", ["/a", "/b", "/d"]),
    ],
)
def test_a_bad_result_is_named_with_its_plugin_and_url(product, site, tmp_path, setting, plugin, fetched):
    site["/"], site["/a"] = page("/a", "/b"), page("/d")
    site.leaves("/b", "/d", "/other")
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "mine.toml").write_text(f"[scrapy]\n{setting}\n")
    product.env["PYTHONPATH"] = str(tmp_path)
    said = product.crawl(site.url(), profile=tmp_path / "mine.toml").err
    assert any(f"mine.{plugin}" in line and site.url("/a") in line for line in said.splitlines())
    assert sorted(site.pages()) == ["/", *fetched]


def test_a_request_with_a_constructor_of_its_own_is_sent(product, site, tmp_path):
    site.leaves("/", "/api")
    (tmp_path / "own.py").write_text(
        f"import scrapy\nclass Api(scrapy.Request):\n"
        f"    def __init__(self, path): super().__init__({site.origin!r} + path, method='PUT')\n"
        f"class Own(scrapy.Spider):\n    name, start_urls = 'own', [{site.url()!r}]\n"
        f"    def parse(self, response): yield Api('/api')\n"
    )
    result = product.run("runspider", tmp_path / "own.py", "--delay", 0, "--crawl", product.name)
    assert (result.code, [hit.method for hit in site.hits if hit.target == "/api"]) == (0, ["PUT"])


@pytest.mark.slow
def test_a_resumed_crawl_reads_all_of_a_long_sitemap_index(product, site):
    targets = site.leaves("/", *(f"/p/{number}" for number in range(1200)))
    for number, target in enumerate(targets):
        site[f"/map/{number}"] = sitemap(site.url(target))
    site["/sitemap.xml"] = sitemap(*(site.url(f"/map/{number}") for number in range(1201)), root="sitemapindex")
    product.crawl(site.url(), max_pages=10)
    product.crawl(site.url())
    assert (site.missed(targets), site.count("/map/0")) == ([], 1)
