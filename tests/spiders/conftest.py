import json
import textwrap

import pytest
from product import BIN


class Spider:
    """A user's spider in a file of its own, with a feed."""

    def __init__(self, product, folder):
        self._product = product
        self.file, self.feed = folder / "mine.py", folder / "items.jsonl"

    def write(self, source):
        self.file.write_text("import scrapy\n" + textwrap.dedent(source))

    def start(self, *flags, feed="-o"):
        settings = ["-s", f"CRAWL_NAME={self._product.name}", "-s", "CRAWL_DELAY=0", "-s", "CRAWL_RENDER=off"]
        return self._product.spawn([BIN / "scrapy", "runspider", self.file, feed, self.feed, *settings, *flags])

    def run(self, *flags, **arguments):
        result = self.start(*flags, **arguments).wait()
        assert result.code == 0, result.err[-2000:]
        return result

    def items(self):
        return [json.loads(line) for line in self.feed.read_text().splitlines()]


@pytest.fixture
def spider(product, tmp_path):
    return Spider(product, tmp_path)
