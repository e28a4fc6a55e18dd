"""Spreads a crawl over the shards of a cluster, by host."""

from __future__ import annotations

from itertools import cycle
from string import ascii_lowercase

from bson import MaxKey, MinKey

from crawlproject.errors import CrawlError
from crawlproject.store.crawls import Crawl

#: Their keys start with the host, so ranges of keys keep a host's rows on one shard until it outgrows a chunk.
_SHARDED = ("urls", "pages", "versions", "items")
_RANGES_PER_SHARD = 4


def shard(crawl: Crawl) -> int:
    """Gives the number of shards. It is safe to repeat, and to do while the crawl runs."""
    store, admin = crawl.store, crawl.store.client.admin
    if not store.sharded:
        raise CrawlError(
            f"The store at {store.place} is not a sharded cluster. Set CRAWLPROJECT_MONGO_URI to a mongos."
        )
    shards = [entry["_id"] for entry in admin.command("listShards")["shards"]]
    edges = _edges(crawl, _RANGES_PER_SHARD * len(shards))
    for name in _SHARDED:
        collection = crawl.collection(name)
        known = store.client["config"]["collections"].find_one({"_id": collection.full_name})
        if known and not known.get("unsplittable"):
            continue
        admin.command("shardCollection", collection.full_name, key={"_id": 1})
        # The balancer moves nothing until shards differ by hundreds of megabytes, so deal the ranges out now.
        for edge in edges:
            admin.command("split", collection.full_name, middle={"_id": edge})
        if collection.estimated_document_count() < 1_000_000:
            for low, high, target in zip([MinKey(), *edges], [*edges, MaxKey()], cycle(shards)):
                admin.command("moveRange", collection.full_name, min={"_id": low}, max={"_id": high}, toShard=target)
    return len(shards)


def _edges(crawl: Crawl, ranges: int) -> list[str]:
    """Where to cut: between equal shares of the hosts that are known, or else along the alphabet."""
    names = sorted(f"{doc['_id']} " for doc in crawl.hosts.collection.aggregate([{"$sample": {"size": 1000}}]))
    names = names if len(names) > 1 else list(ascii_lowercase)
    return sorted({names[len(names) * part // ranges] for part in range(1, ranges)} - {names[0]})
