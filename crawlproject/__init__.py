"""Nutch's crawl cycle in one command, on Scrapy and MongoDB."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crawlproject.errors import CrawlError, UsageError

if TYPE_CHECKING:
    from crawlproject.api.reading import Crawl, open_crawl
    from crawlproject.api.records import ChangeRecord, CrawlStatus, LinkRecord, UrlRecord, VersionRecord
    from crawlproject.api.running import crawl
    from crawlproject.model import Document
    from crawlproject.outputs.search.engine import Hit
    from crawlproject.run.addon import CrawlAddon as Addon

__all__ = [
    "Addon", "ChangeRecord", "Crawl", "CrawlError", "CrawlStatus", "Document", "Hit", "LinkRecord", "UrlRecord",
    "UsageError", "VersionRecord", "crawl", "open_crawl",
]  # fmt: skip

# They are imported on first use, since Scrapy and pymongo take long to import.
_LAZY = {
    "Addon": "run.addon.CrawlAddon",
    "ChangeRecord": "api.records.ChangeRecord",
    "Crawl": "api.reading.Crawl",
    "CrawlStatus": "api.records.CrawlStatus",
    "Document": "model.Document",
    "Hit": "outputs.search.engine.Hit",
    "LinkRecord": "api.records.LinkRecord",
    "UrlRecord": "api.records.UrlRecord",
    "VersionRecord": "api.records.VersionRecord",
    "crawl": "api.running.crawl",
    "open_crawl": "api.reading.open_crawl",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'crawlproject' has no attribute {name!r}")
        module, _, attribute = _LAZY[name].rpartition(".")
        return getattr(import_module(f"crawlproject.{module}"), attribute)
