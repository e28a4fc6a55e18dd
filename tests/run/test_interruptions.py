"""Whatever is cut short leaves a crawl that the next command can finish or take back."""

import re

import pytest
from pymongo.database import Database
from scrapy.settings import Settings

from crawlproject.config.plugins import Plugins
from crawlproject.config.sources import OptionSources
from crawlproject.config.table import Options
from crawlproject.crawldb import refilter
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.migrate import open_crawl
from crawlproject.errors import CrawlError
from crawlproject.model import UrlRow
from crawlproject.outputs.export import writer
from crawlproject.policy.urls import key_of
from crawlproject.run.begin import begin
from crawlproject.run.refusals import Safeguards


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_change_of_rules_that_is_cut_short_is_taken_back_by_the_old_command(product, site, store, monkeypatch):
    targets = site.tree(6)
    product.crawl(site.url())
    monkeypatch.setattr(refilter, "deduplicate_rest", interrupt)  # it follows the first batch's commit
    options = Options(exclude=("/p/",))
    safeguards = Safeguards(OptionSources({}, None, {}), options, Settings(), in_passes=False)
    with pytest.raises(KeyboardInterrupt):
        begin(open_crawl(store, product.name), CrawlConfig(options, Plugins()), safeguards)
    assert len(product.documents()) == 1
    product.crawl(site.url())
    assert (len(product.documents()), len(site.pages())) == (len(targets), len(targets))


def test_a_drop_that_is_cut_short_leaves_no_half_crawl_and_is_finished_later(product, site, store, monkeypatch):
    targets = site.tree(4)
    product.crawl(site.url())
    crawl = open_crawl(store, product.name)
    monkeypatch.setattr(Database, "drop_collection", interrupt)
    with pytest.raises(KeyboardInterrupt):
        crawl.drop()
    product.crawl(site.url())
    assert (len(product.documents()), len(site.pages())) == (len(targets), 2 * len(targets))
    assert [name for name in store.database.list_collection_names() if re.match(crawl.id, name)] == []


def test_an_inject_mends_the_counts_of_one_that_was_killed(product, site, store, monkeypatch):
    product.command("inject", site.url("/a"))
    killed = Writer(crawl := open_crawl(store, product.name))
    monkeypatch.setattr(crawl.hosts, "apply", interrupt)
    with pytest.raises(KeyboardInterrupt):
        killed.commit(lambda unit: unit.add(UrlRow(key_of(site.url("/b")), site.url("/b"))))
    killed.close()
    store.database["workers"].update_one({"_id": killed.id}, {"$set": {"dead": True}})
    product.command("inject", site.url("/b"))
    assert product.rows("status")[0]["urls"] == 2


def test_an_export_fails_if_its_crawl_is_dropped_meanwhile(product, site, store, tmp_path):
    site.tree(3)
    product.crawl(site.url())
    crawl = open_crawl(store, product.name)
    product.run("drop", product.name)
    with pytest.raises(CrawlError, match="dropped"):
        writer.export(crawl, str(tmp_path / "pages.jsonl"), None, None, None)
    assert list(tmp_path.iterdir()) == []
