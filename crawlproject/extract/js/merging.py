"""Puts the links from scripts together with those of the markup."""

from __future__ import annotations

from collections.abc import Iterable

from crawlproject import limits
from crawlproject.model import Link


def merged(links: Iterable[Link], more: Iterable[Link]) -> list[Link]:
    """The links, followed by those that only `more` has. A URL keeps its highest role."""
    known = {(link.url, link.variant): link for link in links}
    room = limits.LINK_BYTES_PER_PAGE - sum(len(url) for url, _ in known)
    for link in more:
        rival = known.get((link.url, ""))
        if link.role > rival.role if rival else len(known) < limits.LINKS_PER_PAGE and len(link.url) <= room:
            known[link.url, ""] = link
            room -= 0 if rival else len(link.url)
    return list(known.values())
