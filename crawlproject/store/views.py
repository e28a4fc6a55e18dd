"""Starts afresh on a host whose responses have come to mean something else."""

from __future__ import annotations

import secrets

from crawlproject.store.crawls import Crawl
from crawlproject.store.urls import keys_of


def fetch_afresh(crawl: Crawl, host: str, now: float) -> None:
    """Make its pages due, with no validator that would earn a 304, and forget its views."""
    query = {"_id": keys_of(host), "fetched_at": {"$ne": None}}
    change = {
        "$min": {"due": now},
        "$set": {"version": secrets.randbits(62)},
        "$unset": {"etag": True, "last_modified": True},
    }
    crawl.urls.collection.update_many(query, change)
    crawl.hosts.collection.update_one({"_id": host}, {"$unset": {"views": True}, "$set": {"due": 0.0}})
