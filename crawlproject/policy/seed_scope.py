"""The sites and folders that a crawl's seeds put in scope."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from copy import copy

from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.urls import host_of, path_of, site_of, without_port

_BUCKETS = 2**15 - 1  # as a mask
_EMPTY = array("q")
_CLIMBS = re.compile(r"\.\.(?:%2F|%5C|;)|(?:%2F|%5C)\.\.").search  # some servers read these as `../`


def root_of(url: str) -> str:
    """A seed's site and folder, such as `example.com/docs/`."""
    path = path_of(url)
    return site_of(url) + path[: path.rindex("/") + 1]


class SeedScope:
    """Holds hashes of the seeds' roots, so that a million of them take megabytes. It never changes."""

    def __init__(self, scope: str, roots: Iterable[str] = (), domains: Sequence[str] = ()) -> None:
        self.scope = scope
        self._domains = tuple(f".{domain}" for domain in domains)  # a spider's `allowed_domains`
        self._hashes: dict[int, array[int]] = {}  # in buckets, by their low bits
        self._add(roots)

    def widened(self, roots: Iterable[str]) -> SeedScope:
        wider = copy(self)
        wider._hashes = dict(self._hashes)
        wider._add(roots)
        return wider

    def _add(self, roots: Iterable[str]) -> None:
        """A bucket is replaced, never changed, since the scope that this was widened from may share it."""
        for mark in (hash(claim) for root in roots for claim in self._claims(root)):
            if mark not in (bucket := self._hashes.get(mark & _BUCKETS, _EMPTY)):
                self._hashes[mark & _BUCKETS] = bucket + array("q", [mark])

    def has_seed_host(self, url: str) -> bool:
        return self._has(f"host {host_of(url)}")

    def has_seed_site(self, url: str) -> bool:
        return self._has(f"site {site_of(url)}")

    def has_site(self, url: str) -> bool:
        if self.scope == "any" or self.has_seed_site(url):
            return True
        if self.scope == "domain" and self._has(f"domain {registered_domain(host_of(url))}"):
            return True
        return bool(self._domains) and f".{host_of(url)}".endswith(self._domains)

    def has_folder(self, url: str) -> bool:
        if self.scope != "prefix":
            return True
        folder, path = site_of(url), path_of(url)
        if ".." in path and _CLIMBS(path):
            return self._has(f"folder {folder}/")
        for segment in path[1:].split("/"):
            if self._has(f"folder {folder}/"):
                return True
            folder += f"/{segment}"
        return self._has(f"folder {folder}/")  # `/docs` is the usual way into `/docs/`

    def _claims(self, root: str) -> Iterator[str]:
        site = root.partition("/")[0]
        host = without_port(site).removesuffix(".")
        yield f"site {site}"
        yield f"host {host}"
        if self.scope == "prefix":
            yield f"folder {root}"
        elif self.scope == "domain":
            yield f"domain {registered_domain(host)}"

    def _has(self, claim: str) -> bool:
        mark = hash(claim)
        return mark in self._hashes.get(mark & _BUCKETS, ())
