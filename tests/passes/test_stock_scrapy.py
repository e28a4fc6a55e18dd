"""A spider of each kind that Scrapy's docs teach gives the items that it gives under stock Scrapy."""

import gzip
import io
import json
import shutil

import pytest
from PIL import Image

from crawlproject.render.chromium import find_chromium
from fixtures.witness import Reply, page, redirect, sitemap, text


@pytest.fixture
def compare(spider, site, tmp_path):
    def run(body, count, *flags, **parts):
        spider.define(site, body, **parts)
        expected = sorted(map(json.dumps, spider.scrape_with_stock_scrapy()))
        assert len(expected) == count, expected
        shutil.rmtree(tmp_path / "media", ignore_errors=True)
        site.hits.clear()
        assert sorted(map(json.dumps, spider.scrape(*flags))) == expected
        return spider.items()

    return run


def test_pagination_with_repeats_judged_by_fingerprint(compare, site):
    forms = site.leaves("/item?a=1&b=2", "/item?b=2&a=1", "/plain", "/plain?utm_source=x", "/part")
    site["/"] = page("/list", "/part#top")
    site["/list"] = page("/", *forms[:-1])
    site["/sitemap.xml"] = sitemap(site.url("/plain"), site.url("/unlinked"))
    body = """
        start_urls = [SITE]
        def parse(self, response):
            yield {"url": response.url, "depth": response.meta["depth"], "start": response.meta.get("is_start_request")}
            yield from response.follow_all(css="a")
    """
    compare(body, 7)


def test_dont_filter_retries_from_a_callback_and_requests_from_spider_idle(compare, site):
    site.leaves("/", "/twice", "/empty", "/late")
    body = """
        late = [SITE + "/late"]
        @classmethod
        def from_crawler(cls, crawler):
            spider = super().from_crawler(crawler)
            crawler.signals.connect(spider.idle, scrapy.signals.spider_idle)
            return spider
        def idle(self):
            if self.late:
                self.crawler.engine.crawl(scrapy.Request(self.late.pop(), self.note))
                raise scrapy.exceptions.DontCloseSpider
        async def start(self):
            yield {"from": "start"}
            for _ in range(2):
                yield scrapy.Request(SITE + "/", dont_filter=True)
        def parse(self, response):
            for _ in range(2):
                yield response.follow("/twice", self.note, dont_filter=True)
            yield response.follow("/empty", self.again)
        def note(self, response):
            yield {"url": response.url}
        def again(self, response):
            yield {"tries": response.meta.get("retry_times", 0)}
            yield get_retry_request(response.request, spider=self, reason="empty")
    """
    compare(body, 9, head="from scrapy.downloadermiddlewares.retry import get_retry_request")


def test_redirects_meta_refresh_and_error_statuses(compare, site):
    site["/"], site["/start"] = redirect("/start"), page()
    site["/chain"], site["/hop"] = redirect("/hop", 302), redirect("/end")
    site["/refresh"] = Reply('<meta http-equiv="refresh" content="1; url=/refreshed">')
    site["/post"], site["/keep"] = redirect("/echo?303", 303), redirect("/echo?307", 307)
    site["/echo?303"] = site["/echo?307"] = site["/end"] = site["/refreshed"] = lambda hit: text(hit.method)
    site["/stay"] = site["/listed"] = redirect("/never")
    site["/loop"], site["/teapot"] = redirect("/loop"), Reply("short", status=418)
    body = """
        start_urls = [SITE + "/"]
        def parse(self, response):
            for path in ("/chain", "/refresh", "/missing"):
                yield response.follow(path, self.note, errback=self.failed)
            yield response.follow("/loop", self.note, errback=self.failed, dont_filter=True)
            for path in ("/post", "/keep"):
                yield response.follow(path, self.note, method="POST", body="x")
            yield response.follow("/stay", self.note, errback=self.failed, meta={"dont_redirect": True})
            for path in ("/listed", "/teapot"):
                yield response.follow(path, self.note, meta={"handle_httpstatus_list": [301, 418]})
        def note(self, response):
            meta = {key: response.meta.get(key) for key in ("redirect_urls", "redirect_reasons", "redirect_times")}
            meta["referer"] = str(response.request.headers["Referer"])
            yield {"url": response.url, "text": response.text, **meta}
        def failed(self, failure):
            yield {"failed": failure.request.url, "kind": type(failure.value).__name__}
    """
    compare(body, 9)
    assert site.count("/never") == 0


def test_errbacks_hear_of_every_failure_and_look_alike_pages_give_their_items(compare, site):
    site["/"], site.fallback = page(), Reply("<h1>Sorry, nothing was found</h1><input type=password>")
    site["/robots.txt"] = Reply(status=404)
    site.routes |= {f"/{status}/{n}": Reply(status=status) for status in (403, 404) for n in range(12)}
    site.routes |= {f"/500/{n}": Reply(status=500) for n in range(2)}
    body = """
        start_urls = [SITE + "/"]
        def parse(self, response):
            paths = [f"/{status}/{n}" for status in (403, 404, 200) for n in range(12)]
            yield from response.follow_all([*paths, "/500/0", "/500/1"], self.note, errback=self.failed)
        def note(self, response):
            yield {"url": response.url}
        def failed(self, failure):
            yield {"failed": failure.request.url, "status": failure.value.response.status}
    """
    compare(body, 38)


def test_a_crawlspider_with_loaders_and_a_depth_limit(compare, site):
    site.tree(45)
    body = """
        start_urls = [SITE + "/"]
        custom_settings = {"DEPTH_LIMIT": 2}
        rules = [Rule(LinkExtractor(r"/p/[12]$")), Rule(LinkExtractor(deny="/p/5"), "product", follow=True)]
        def parse_start_url(self, response):
            yield {"start": response.url}
        def product(self, response):
            loader = ItemLoader(Product(), response=response)
            loader.add_value("url", [response.url, response.meta["link_text"]])
            return loader.load_item()
    """
    head = """
        from scrapy.linkextractors import LinkExtractor
        from scrapy.loader import ItemLoader
        from scrapy.spiders import CrawlSpider, Rule
        class Product(scrapy.Item):
            url = scrapy.Field()
    """
    compare(body, 10, base="CrawlSpider", head=head)


def test_a_sitemapspider_keeps_to_its_rules(compare, site):
    site.leaves("/product/1", "/product/2", "/category/1", "/about", "/product/old")
    site["/robots.txt"] = text(f"Sitemap: {site.url('/index.xml')}\n")
    site["/index.xml"] = sitemap(site.url("/shop.xml.gz"), site.url("/archive.xml"), root="sitemapindex")
    listed = sitemap(*map(site.url, ("/product/1", "/product/2", "/category/1", "/about")))
    site["/shop.xml.gz"] = Reply(gzip.compress(listed.body.encode()), type="application/gzip")
    site["/archive.xml"] = sitemap(site.url("/product/old"))
    body = """
        sitemap_urls, sitemap_follow = [SITE + "/robots.txt"], ["shop", "index"]
        sitemap_rules = [("/product/", "product"), ("/category/", "category")]
        def product(self, response):
            yield {"product": response.url}
        def category(self, response):
            yield {"category": response.url}
    """
    compare(body, 3, base="scrapy.spiders.SitemapSpider")


@pytest.mark.parametrize(
    ("base", "reply", "body"),
    [
        (
            "XMLFeedSpider",
            Reply("<r><item id='1'/><item id='2'/></r>", type="application/xml"),
            "def parse_node(self, response, node):\n    yield {'id': node.xpath('@id').get()}",
        ),
        (
            "CSVFeedSpider",
            Reply("id,name\n1,é\n2,b\n", type="text/csv"),
            "def parse_row(self, response, row):\n    yield row",
        ),
    ],
)
def test_the_feed_spiders(compare, site, base, reply, body):
    site["/feed"] = reply
    compare(f"start_urls = [SITE + '/feed']\n{body}", 2, base=f"scrapy.spiders.{base}")


def test_forms_json_cookie_jars_and_inline_requests(compare, site):
    site["/login"] = lambda hit: Reply(
        status=302, headers={"Location": "/me", "Set-Cookie": f"length={hit.headers['Content-Length']}"}
    )
    site["/me"] = site["/inline"] = lambda hit: text(hit.headers.get("Cookie", "nobody"))
    site["/api"] = lambda hit: Reply(json.dumps([hit.method, hit.headers["Content-Type"]]), type="application/json")
    site["/moved"] = redirect("/inline")
    body = """
        async def start(self):
            for user in ("al", "betty"):
                form = {"formdata": {"user": user}, "meta": {"cookiejar": user}, "dont_filter": True}
                yield scrapy.FormRequest(SITE + "/login", **form)
            yield scrapy.http.JsonRequest(SITE + "/api", data={"page": 1}, callback=self.api)
        async def parse(self, response):
            request = scrapy.Request(SITE + "/moved", meta={"cookiejar": response.meta["cookiejar"]})
            yield {"me": response.text, "inline": (await self.crawler.engine.download_async(request)).text}
        def api(self, response):
            yield {"api": response.json()}
    """
    compare(body, 3)


def test_shared_values_and_those_that_cannot_be_stored(compare, site):
    site["/"] = page(*site.leaves("/a", "/b", "/c"))
    body = """
        start_urls = [SITE + "/"]
        def parse(self, response):
            yield from response.follow_all(["/a", "/b"], self.part, cb_kwargs={"parts": []})
            meta = {"link": response.css("a")}
            yield response.follow("/c", lambda last: {"link": last.meta["link"].attrib["href"]}, meta=meta)
        def part(self, response, parts):
            parts.append(response.url)
            if len(parts) == 2:
                yield {"parts": sorted(parts)}
    """
    compare(body, 2)


@pytest.mark.parametrize(
    ("setting", "count"),
    [('"REQUEST_FINGERPRINTER_CLASS": ByLanguage', 2), ('"DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter"', 3)],
    ids=["fingerprinter", "dupefilter"],
)
def test_a_fingerprinter_or_dupefilter_of_its_own(compare, site, setting, count):
    site["/"], site["/greet"] = page(), lambda hit: text(hit.headers["Accept-Language"])
    body = f"""
        start_urls, custom_settings = [SITE + "/"], {{{setting}}}
        def parse(self, response):
            for language in ("de", "fr", "de"):
                yield response.follow("/greet", self.note, headers={{"Accept-Language": language}})
        def note(self, response):
            yield {{"text": response.text}}
    """
    head = """
        from scrapy.utils.request import fingerprint
        class ByLanguage:
            def fingerprint(self, request):
                return fingerprint(request, include_headers=["Accept-Language"])
    """
    compare(body, count, head=head)


def test_files_and_images_with_redirects_and_on_another_host(compare, site, foreign, tmp_path):
    Image.new("RGB", (40, 30)).save(picture := io.BytesIO(), "PNG")
    site["/"], site["/get"] = page(), redirect(foreign.url("/moved.txt"), 302)
    foreign["/moved.txt"], foreign["/direct.txt"] = text("moved"), text("direct")
    foreign["/picture.png"] = Reply(picture.getvalue(), type="image/png")
    body = f"""
        start_urls = [SITE + "/"]
        custom_settings = {{
            "ITEM_PIPELINES": {{
                "scrapy.pipelines.files.FilesPipeline": 1, "scrapy.pipelines.images.ImagesPipeline": 2,
            }},
            "FILES_STORE": "{tmp_path}/media", "IMAGES_STORE": "{tmp_path}/media", "MEDIA_ALLOW_REDIRECTS": True,
        }}
        def parse(self, response):
            files = [SITE + "/get", "{foreign.url("/direct.txt")}", SITE + "/missing"]
            yield {{"file_urls": files, "image_urls": ["{foreign.url("/picture.png")}"]}}
    """
    [item] = compare(body, 1)
    assert (len(item["files"]), len(item["images"])) == (2, 1)
    assert foreign.count("/robots.txt") == 1


def test_its_own_middlewares_pipelines_and_the_http_cache(compare, site, tmp_path):
    site["/"] = page(*site.leaves("/kept", "/dropped", "/ignored", "/faked"), "/old")
    site["/old"], site["/new"] = redirect("/new"), page()
    body = f"""
        start_urls = [SITE + "/"]
        custom_settings = {{
            "DOWNLOADER_MIDDLEWARES": {{Downloads: 543}}, "SPIDER_MIDDLEWARES": {{Outputs: 543}},
            "ITEM_PIPELINES": {{Items: 300}}, "HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": "{tmp_path}/cache",
        }}
        def parse(self, response):
            yield {{"url": response.url, "status": response.status}}
            yield from response.follow_all(css="a")
    """
    head = """
        class Downloads:
            def process_request(self, request):
                if "ignored" in request.url:
                    raise scrapy.exceptions.IgnoreRequest
                return scrapy.http.HtmlResponse(request.url, status=203) if "faked" in request.url else None
        class Outputs(scrapy.spidermiddlewares.base.BaseSpiderMiddleware):
            def get_processed_item(self, item, response):
                return {**item, "seen": True}
        class Items:
            def process_item(self, item):
                if "dropped" in item["url"]:
                    raise scrapy.exceptions.DropItem("unwanted")
                return item
    """
    compare(body, 4, head="        import scrapy.spidermiddlewares.base" + head)
    assert site.pages() == []


def test_closespider_pagecount_does_not_count_robots_txt(compare, site):
    site.tree(4)
    body = """
        start_urls, custom_settings = [SITE + "/"], {"CLOSESPIDER_PAGECOUNT": 1}
        def parse(self, response):
            yield {"url": response.url}
            yield from response.follow_all(css="a")
    """
    compare(body, 1)


@pytest.mark.slow
def test_scrapy_playwright_with_page_methods_that_have_waited_in_the_store(spider, site):
    site["/"], site["/robots.txt"] = page(), text("User-agent: *\nDisallow: /no\n")
    site.fallback = Reply(
        "<p id=p></p><button onclick=\"p.innerText='click'\">b</button><script>p.innerText='js'</script>"
    )
    launch = {
        "executable_path": find_chromium(),
        "args": ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }
    handlers = dict.fromkeys(["http", "https"], "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler")
    body = f"""
        start_urls = [SITE + "/"]
        custom_settings = {{"DOWNLOAD_HANDLERS": {handlers}, "PLAYWRIGHT_LAUNCH_OPTIONS": {launch}}}
        def parse(self, response):
            methods = [PageMethod("click", selector="button"), PageMethod("evaluate", "6 * 7")]
            for path in ("/methods", "/no"):
                yield response.follow(path, self.note, meta={{"playwright": True, "playwright_page_methods": methods}})
            yield response.follow("/page", self.with_page, meta={{"playwright": True, "playwright_include_page": True}})
        def note(self, response):
            yield {{"said": [response.css("#p::text").get(), response.meta["playwright_page_methods"][1].result]}}
        async def with_page(self, response):
            yield {{"said": [await response.meta["playwright_page"].inner_text("#p")]}}
            await response.meta["playwright_page"].close()
    """
    spider.define(site, body, head="from scrapy_playwright.page import PageMethod")
    assert spider.scrape("--max-pages", "1") == []
    assert sorted(item["said"] for item in spider.scrape()) == [["click", 42], ["js"]]
    assert sorted(site.pages()) == ["/", "/methods", "/page"]
    assert {hit.headers["User-Agent"] for hit in site.hits if hit.target != "/favicon.ico"} == {"crawlproject"}
