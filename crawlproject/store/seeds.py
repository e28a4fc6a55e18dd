"""Questions about a crawl's seeds."""

from __future__ import annotations

from crawlproject.model import Via
from crawlproject.store.urls import Urls


def has_seed(urls: Urls, host: str, scheme: str) -> bool:
    """It may read all the host's rows."""
    query = {"_id": {"$gte": f"{host} ", "$lt": f"{host}!"}, "via": Via.SEED.value, "url": {"$regex": f"^{scheme}:"}}
    return urls.collection.find_one(query, {"_id": True}) is not None
