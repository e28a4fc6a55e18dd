import json
import shutil
import textwrap

import pytest
from product import BIN


class Spider:
    """A user's spider in a file of its own, with a feed."""

    def __init__(self, product, folder):
        self._product = product
        self.file, self.feed = folder / "mine.py", folder / "items.jsonl"

    def write(self, source):
        # Python would run the cached bytecode of a file that had the same size in the same second.
        shutil.rmtree(self.file.with_name("__pycache__"), ignore_errors=True)
        self.file.write_text("import scrapy\n" + textwrap.dedent(source))

    def define(self, site, body, base="scrapy.Spider", head=""):
        """`body` is that of the spider's class, in which SITE is the site's origin."""
        body = textwrap.indent(textwrap.dedent(body), "    ")
        self.write(f"{textwrap.dedent(head)}\nSITE = {site.origin!r}\nclass Mine({base}):\n    name = 'mine'\n{body}")

    def start(self, *flags, feed="-o"):
        settings = ["-s", f"CRAWL_NAME={self._product.name}", "-s", "CRAWL_DELAY=0", "-s", "CRAWL_RENDER=off"]
        return self._product.spawn([BIN / "scrapy", "runspider", self.file, feed, self.feed, *settings, *flags])

    def run(self, *flags, **arguments):
        result = self.start(*flags, **arguments).wait()
        assert result.code == 0, result.err[-2000:]
        return result

    def scrape(self, *flags):
        """The items of the pass."""
        self.result = self.run(*flags, feed="-O")
        return self.items()

    def scrape_with_stock_scrapy(self):
        self._product.env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""  # or it would download the list
        quiet = ["-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0", "-L", "INFO"]
        argv = [BIN / "scrapy", "runspider", self.file, "-O", self.feed, *quiet]
        result = self._product.spawn(argv, self.file.parent).wait()
        assert result.code == 0, result.err[-2000:]
        assert "crawlproject." not in result.err
        return self.items()

    def items(self):
        return [json.loads(line) for line in self.feed.read_text().splitlines()]


@pytest.fixture
def spider(product, tmp_path):
    return Spider(product, tmp_path)
