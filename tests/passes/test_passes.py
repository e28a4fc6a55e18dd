"""A run resumes an unfinished pass of a user's spider, and a new pass follows what the spider yields now."""

import signal
import uuid
from pathlib import Path

import pytest
from bson import json_util
from product import eventually

from fixtures.witness import Reply, page, redirect, sitemap

PRICES = """
    start_urls = [SITE + "/"]
    def parse(self, response):
        for link in response.css("a"):
            yield response.follow(link, self.product, cb_kwargs={"price": link.attrib["title"]})
    def product(self, response, price):
        yield {"path": response.url.rpartition("/")[2], "price": price}
"""
SIGNS_IN = """
    start_urls = [SITE + "/login"]
    def parse(self, response):
        yield scrapy.FormRequest(response.url, formdata={"user": "ann"}, callback=self.home)
    def home(self, response):
        yield from response.follow_all(css="a", callback=self.order)
    def order(self, response):
        yield {"url": response.url}
"""


def price_list(**prices):
    return Reply("".join(f'<a href="/{name}" title={price}>{name}</a>' for name, price in prices.items()))


def prices(items):
    return sorted((item["path"], int(item["price"])) for item in items)


def test_a_new_pass_has_todays_values_and_only_todays_requests(product, site, spider):
    site.leaves("/a", "/b", "/c")
    site["/"] = price_list(a=1, b=2)
    spider.define(site, PRICES)
    spider.scrape()
    site["/"] = price_list(a=3, c=4)
    site.hits.clear()
    assert prices(spider.scrape()) == [("a", 1), ("b", 2)]
    assert site.hits == []
    assert "pass is finished" in spider.result.err

    assert prices(spider.scrape("--refresh")) == [("a", 3), ("c", 4)]
    assert sorted(site.pages()) == ["/", "/a", "/c"]
    changes = {row["url"]: row["change"] for row in product.rows("changes")}
    assert changes == {site.url(): "changed", site.url("/c"): "new"}


def test_a_due_start_request_begins_a_pass_and_old_posts_are_forgotten(product, site, spider):
    site["/form"], site["/send"] = lambda hit: Reply(uuid.uuid4().hex), Reply("{}", type="application/json")
    body = """
        start_urls = [SITE + "/form"]
        def parse(self, response):
            yield scrapy.FormRequest(SITE + "/send", formdata={"token": response.text}, callback=self.sent)
        def sent(self, response):
            yield {"status": response.status}
    """
    spider.define(site, body)
    for passes in (1, 2, 3):
        assert spider.scrape("--interval", "10ms") == [{"status": 200}]
        assert site.count("/send") == passes
    assert product.rows("status")[0]["urls"] == len(product.rows("urls")) == 2


def test_a_resumed_pass_repeats_nothing_though_its_pages_are_due_and_its_start_request_differs(site, spider):
    site.fallback, site["/robots.txt"] = price_list(a=1, b=2, c=3), Reply(status=404)
    start = "async def start(self):\n        yield scrapy.Request(f'{SITE}/?{time.time()}')"
    spider.define(site, PRICES.replace('start_urls = [SITE + "/"]', start), head="import time")
    spider.scrape("--interval", "10ms", "--refresh", "-a", "max_pages=2")
    assert "pass is unfinished" in spider.result.err
    assert prices(spider.scrape("--interval", "10ms", "--refresh")) == [("a", 1), ("b", 2), ("c", 3)]
    assert len(site.pages()) == 4


def test_other_arguments_begin_a_pass_and_names_of_new_options_stay_the_spiders(site, spider):
    site.leaves("/a", "/b", "/c")
    site["/"] = price_list(a=1, b=2, c=3)
    spider.define(site, PRICES.replace('link.attrib["title"]', "self.follow"))
    spider.scrape("-a", "follow=7", "-a", "cookies=none of ours", "--max-pages", "2")
    assert prices(spider.scrape("-a", "follow=8")) == [("a", 8), ("b", 8), ("c", 8)]
    assert "its arguments differ" in spider.result.err


def test_a_pass_whose_requests_waited_in_memory_begins_again(site, spider):
    site["/"] = page(*site.leaves("/a", "/b"))
    body = """
        start_urls = [SITE + "/"]
        def parse(self, response):
            yield from response.follow_all(css="a", callback=lambda found: {"url": found.url})
    """
    spider.define(site, body)
    assert len(spider.scrape("--max-pages", "2")) == 1
    assert "must be methods of the spider" in spider.result.err
    assert len(spider.scrape()) == 2
    assert "begins again" in spider.result.err


def test_a_start_that_raises_does_not_leave_the_pass_unfinished(site, spider):
    site.leaves("/a", "/b")
    body = """
        async def start(self):
            yield scrapy.Request(SITE + "/a")
            yield scrapy.Request(SITE + {})
        def parse(self, response):
            yield {{"url": response.url}}
    """
    spider.define(site, body.format("None"))
    assert len(spider.scrape()) == 1
    spider.define(site, body.format("'/b'"))
    assert len(spider.scrape()) == 2


def test_with_watch_a_pass_follows_when_a_start_request_is_due(site, spider):
    site.leaves("/a")
    site["/"] = price_list(a=1)
    spider.define(site, PRICES)
    job = spider.start("--watch", "--interval", "1s")
    eventually(lambda: site.count("/a"))
    site["/"] = price_list(a=2)
    eventually(lambda: spider.feed.exists() and '"2"' in spider.feed.read_text())
    job.signal(signal.SIGINT)
    assert job.wait().code == 0


def test_rounds_and_seeds_keep_to_the_pass(site, spider):
    site.leaves("/a", "/b", "/c")
    site["/"], site["/more"] = price_list(a=1, b=2), price_list(c=5)
    spider.define(site, PRICES)
    flags = ("--rounds", "5", "--interval", "10ms", "--seeds", site.url("/more"))
    spider.scrape(*flags)
    site["/"] = price_list(a=3)
    assert prices(spider.scrape(*flags)) == [("a", 3), ("c", 5)]
    assert site.count("/b") == 1


def test_a_page_that_now_asks_for_sign_in_does_not_stop_a_spider_that_can_sign_in(product, site, spider):
    site["/login"] = lambda hit: Reply(status=302, headers={"Location": "/", "Set-Cookie": "sid=1"})
    site["/"] = home = page()
    body = """
        start_urls = [SITE + "/"]
        def parse(self, response):
            yield {"cookie": "Cookie" in response.request.headers}
    """
    spider.define(site, body)
    assert spider.scrape() == [{"cookie": False}]
    site["/"] = lambda hit: home(hit) if "Cookie" in hit.headers else redirect("/login", 302)
    assert spider.scrape("--refresh") == [{"cookie": True}]
    assert [document["url"] for document in product.rows("export")] == [site.url()]


def test_sitemap_entries_go_to_parse_only_while_sitemaps_is_true(site, spider):
    site.leaves("/", "/listed")
    site["/sitemap.xml"] = sitemap(site.url("/listed"))
    spider.define(site, "start_urls = [SITE + '/']\ndef parse(self, response):\n    yield {'url': response.url}")
    for _ in range(2):
        assert len(spider.scrape("--sitemaps", "--refresh")) == 2
    assert spider.scrape("--refresh") == [{"url": site.url()}]


@pytest.fixture
def orders(site, spider):
    def guarded(route):
        return lambda hit: route(hit) if "sid=opensesame" in hit.headers.get("Cookie", "") else redirect("/login", 302)

    welcome = Reply(status=302, headers={"Location": "/hop", "Set-Cookie": "sid=opensesame; Path=/"})
    site["/login"] = lambda hit: welcome if hit.method == "POST" else Reply("<form method=post></form>")
    targets = [f"/order/{n}" for n in range(12)]
    site["/hop"], site["/home"] = guarded(lambda hit: redirect("/home", 302)), guarded(page(*targets))
    site.routes.update(dict.fromkeys(targets, guarded(page(pause=0.1))))
    spider.define(site, SIGNS_IN)
    return sorted(map(site.url, targets))


def cookie_files(product, store):
    crawl = store.database["crawls"].find_one({"_id": product.name})["id"]
    return list(Path(product.env["CRAWLPROJECT_HOME"], "cookies", crawl).glob("*"))


def test_a_killed_pass_keeps_its_cookies_in_a_private_file_until_it_ends(product, store, site, spider, orders):
    job = spider.start(feed="-O")
    site.wait_for(12)
    job.signal(signal.SIGKILL)
    job.wait()
    [file] = cookie_files(product, store)
    assert file.stat().st_mode & 0o077 == 0
    names = store.database.list_collection_names()
    assert "opensesame" not in str([list(store.database[name].find()) for name in names])
    assert sorted(item["url"] for item in spider.scrape()) == orders
    assert site.count("/login") == 2
    assert cookie_files(product, store) == []


def test_a_pass_whose_cookies_are_missing_begins_again(product, store, site, spider, orders):
    spider.scrape("--max-pages", "6")
    cookie_files(product, store)[0].unlink()
    assert sorted(item["url"] for item in spider.scrape()) == orders
    assert "had cookies and they are missing" in spider.result.err


def test_an_item_whose_file_was_cut_off_by_ctrl_c_gets_it_in_the_next_run(site, spider, tmp_path):
    site["/"], site.fallback, site["/robots.txt"] = page(), Reply("file", pause=0.2), Reply(status=404)
    body = f"""
        start_urls = [SITE + "/"]
        custom_settings = {{"ITEM_PIPELINES": {{"scrapy.pipelines.files.FilesPipeline": 1}}}}
        custom_settings["FILES_STORE"] = "{tmp_path}"
        def parse(self, response):
            yield {{"file_urls": [f"{{SITE}}/{{n}}.txt" for n in range(8)]}}
    """
    spider.define(site, body)
    job = spider.start(feed="-O")
    site.wait_for(3)
    job.signal(signal.SIGINT)
    job.wait()
    assert len(site.pages()) < 9
    assert [len(item["files"]) for item in spider.scrape()] == [8]


RECORDED = PRICES.replace(
    'start_urls = [SITE + "/"]',
    'async def start(self):\n        yield scrapy.Request("http://shop.test/go", self.parse, dont_filter=True)',
)


def test_a_pass_that_the_first_release_left_unfinished_is_resumed(product, store, site, spider):
    """`unfinished_pass.json` is what 9499a95 stored for this spider, with `--max-pages 4`."""
    recorded = json_util.loads(Path(__file__).with_name("unfinished_pass.json").read_text())
    for name, docs in recorded.items():
        store.database[name].insert_many(docs)
    product.name = "unfinished_pass"
    store.database["crawls"].update_one({"_id": product.name}, {"$set": {"indexed": False}})  # they were not recorded
    site.fallback, site["http://shop.test/robots.txt"] = page(), Reply(status=404)
    site["http://shop.test/go"] = redirect("/")
    site["http://shop.test/"] = price_list(a=1, b=2, c=3, d=4)
    spider.define(site, RECORDED)
    expected = [("a", 1), ("b", 2), ("c", 3), ("d", 4)]
    assert prices(spider.scrape("--proxy", site.origin)) == expected
    assert len([hit for hit in site.hits if "robots" not in hit.target]) == 2
    assert prices(spider.scrape("--proxy", site.origin, "--refresh")) == expected
    assert product.rows("changes") == []
