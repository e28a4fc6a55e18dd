"""Sitemaps and their indexes."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, field

from crawlproject.model import Link, Via
from crawlproject.policy.score import SITEMAP_SCORE
from crawlproject.policy.urls import normalize


@dataclass(slots=True)
class Sitemap:
    links: list[Link] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)  # an index's entries


def read_sitemap(body: bytes, url: str, most: int) -> Sitemap:
    """`most` is the limit on its size, once unzipped."""
    text = body[:most].decode(errors="replace")
    found = [html.unescape(location).strip() for location in re.findall(r"<loc>([^<]*)</loc>", text)]
    if "<sitemapindex" in text:
        return Sitemap(sitemaps=found)
    urls = filter(None, (normalize(location, url) for location in found))
    return Sitemap([Link(entry, via=Via.SITEMAP, score=SITEMAP_SCORE / 2) for entry in urls])
