"""A crawl that a release stored opens, whole, in every later one. Never record a released format again."""

import json
from pathlib import Path

import pytest
from bson import json_util
from stored_site import ORIGIN, serve

from crawlproject.store.crawls import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_crawl_gives_the_same_listings_and_carries_on(product, site, store, version):
    recorded = json.loads(Path(__file__).with_name(f"format{version}.json").read_text())
    for name, docs in json_util.loads(json.dumps(recorded["store"])).items():
        if docs:
            store.database[name].insert_many(docs)
    product.name = f"format{version}"
    store.database["crawls"].update_one({"_id": product.name}, {"$set": {"indexed": False}})  # they were not recorded
    for name, rows in recorded["listings"].items():
        now = product.rows(name)
        assert [{field: row[field] for field in old} for row, old in zip(now, rows, strict=True)] == rows
    assert store.database["crawls"].find_one({"_id": product.name})["format"] == FORMAT

    serve(site)
    product.crawl(proxy=site.origin, depth=2, refresh="true")
    assert product.rows("changes")[0]["url"] == f"{ORIGIN}/farther"
    assert len(product.rows("changes")) == 1
    assert [hit.headers["If-None-Match"] for hit in site.hits if hit.target == f"{ORIGIN}/story"] == ['"1"']
