"""Queries for people who browse a crawl: a page of rows at a time, narrowed in the store."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import islice
from urllib.parse import quote

from crawlproject.batching import batches
from crawlproject.model import HostRecord, Status, UrlRow
from crawlproject.store.connection import Doc
from crawlproject.store.crawls import Crawl
from crawlproject.store.urls import STATES, from_doc

SLOW_RESPONSE_SECONDS = 2.0  # on average
_MOST_SECONDS = 120
_HOSTS_AT_ONCE = 1000  # all of a broad crawl's would not fit in one query


class HostFilter(StrEnum):
    ALL = "all"
    TROUBLED = "troubled"
    SLOW = "slow"
    PAUSED = "paused"
    SUSPECT = "suspect"


def find_hosts(crawl: Crawl, kind: HostFilter, text: str, skip: int, limit: int) -> tuple[list[HostRecord], int]:
    """Crawled hosts whose name holds the text, busiest first, and how many there are."""
    slow = {"$expr": {"$gt": ["$health.seconds", {"$multiply": ["$health.requests", SLOW_RESPONSE_SECONDS]}]}}
    paused = {"paused": {"$ne": None}, "ready": {"$gt": crawl.store.now()}}
    suspect = {"suspect": {"$ne": None}}
    queries: dict[HostFilter, Doc] = {
        HostFilter.ALL: {"$or": [{f"counts.{status}": {"$gt": 0}} for status in Status if status != Status.SKIPPED]},
        HostFilter.TROUBLED: {"$or": [slow, paused, suspect, {"health.robots_error": {"$ne": None}}]},
        HostFilter.SLOW: slow,
        HostFilter.PAUSED: paused,
        HostFilter.SUSPECT: suspect,
    }
    query = {**queries[kind], **({"_id": _holding(re.sub(r"^\w+://|[:/].*", "", text))} if text else {})}
    order = [("health.requests", -1), ("_id", 1)]
    if kind is HostFilter.TROUBLED:
        order.insert(0, ("suspect", -1))  # these wait for a decision
    names = [doc["_id"] for doc in crawl.hosts.collection.find(query, {"_id": True}, skip, limit, sort=order)]
    total = skip + len(names) if 0 < len(names) < limit else crawl.hosts.collection.count_documents(query)
    return [host for host in map(crawl.hosts.get, names) if host], total


def find_urls(crawl: Crawl, text: str, statuses: Many[str], host: str, skip: int, limit: int) -> list[UrlRow]:
    """Rows whose URL holds the text, by host. An argument that is empty narrows nothing."""
    query: Doc = {"url": _holding(text)} if text else {}
    queries: Iterable[Doc] = [query]
    if host or statuses:  # the queue's index then leads straight to them
        states = [state for state in STATES if not statuses or state.partition(":")[0] in statuses]
        groups = [[host]] if host else batches(_hosts_having(crawl, states), _HOSTS_AT_ONCE)
        queries = (query | {"host": {"$in": names}, "state": {"$in": states}} for names in groups)
    options: Doc = {"hint": "queue" if host or statuses else "_id_", "max_time_ms": _MOST_SECONDS * 1000}
    docs = (doc for each in queries for doc in crawl.urls.collection.find(each, limit=skip + limit, **options))
    return list(map(from_doc, islice(docs, skip, skip + limit)))


def _hosts_having(crawl: Crawl, states: Many[str]) -> Iterator[str]:
    query = {"$or": [{f"counts.{state}": {"$gt": 0}} for state in states]}
    found = crawl.hosts.collection.find(query, {"_id": True}, sort=[("_id", 1)], batch_size=_HOSTS_AT_ONCE)
    return (doc["_id"] for doc in found)


def rows_matching(crawl: Crawl, pattern: re.Pattern[str]) -> Iterator[UrlRow]:
    """By host. The pattern is Python's, so it is tried here, on the URLs alone."""
    urls = crawl.urls.collection.find({}, {"url": True}, sort=[("_id", 1)], batch_size=10_000)
    for keys in batches(doc["_id"] for doc in urls if pattern.search(doc["url"])):
        yield from crawl.urls.get_many(keys)


def newest_revised(crawl: Crawl, since: float) -> Iterator[UrlRow]:
    """The rows whose document may have changed since then, newest first."""
    found = crawl.urls.collection.find({"revised": {"$gte": since}}, {"inlinks": False}, sort=[("revised", -1)])
    return map(from_doc, found.hint("revised"))


def _holding(text: str) -> Doc:
    """A filter for the URLs or host names that hold the text, in any case, as typed or as a URL spells it."""
    text = unicodedata.normalize("NFC", text.replace("\0", ""))
    spellings = ["".join(map(_character_pattern, text))]
    with suppress(UnicodeError):  # a host's name is in Punycode
        punycode = re.sub(r"[\w-]+", lambda label: label[0].encode("idna").decode(), text)
        spellings.append(re.escape(punycode))
    return {"$regex": "|".join(dict.fromkeys(spellings)), "$options": "i"}


def _character_pattern(character: str) -> str:
    if character.isascii() and character not in ' "<>`{}':
        return re.escape(character)
    cases = (character.lower(), character.upper())
    forms = {quote(unicodedata.normalize(form, case), errors="replace") for case in cases for form in ("NFC", "NFD")}
    return f"(?:{'|'.join([*sorted(forms), re.escape('+' if character == ' ' else character)])})"
