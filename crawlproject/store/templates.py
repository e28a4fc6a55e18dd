"""The lines that each host's pages start or end with."""

from __future__ import annotations

from collections.abc import Iterable

from crawlproject.store.crawls import Crawl


class Templates:
    def __init__(self, crawl: Crawl) -> None:
        self._collection = crawl.collection("templates")

    def lines(self, host: str) -> set[str]:
        return set((self._collection.find_one({"_id": host}) or {}).get("lines", ()))

    def save(self, host: str, lines: Iterable[str], is_announced: bool) -> None:
        """`is_announced`: the host's documents have been marked for the followers."""
        self._collection.replace_one({"_id": host}, {"lines": sorted(lines), "is_announced": is_announced}, upsert=True)

    def unannounced(self, host: str | None = None) -> list[str]:
        query = {"is_announced": False, **({"_id": host} if host else {})}
        return [doc["_id"] for doc in self._collection.find(query, {"_id": True})]
