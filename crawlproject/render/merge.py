"""Makes one page of what the server sent, what the browser showed and what it was asked for."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import unquote

from crawlproject import limits
from crawlproject.model import Link, Page, Role, Via
from crawlproject.policy.usage import strictest


def added_links(static: Page, rendered: Page, requested: Iterable[Link]) -> list[Link]:
    """The links that the markup lacks, or has in a lesser role."""
    roles = {link.url: link.role for link in static.links}
    added: dict[str, Link] = {}
    for link in (*rendered.links, *requested):
        url = _without_anchor(link.url, rendered.dom or "")
        if url != static.url and (url not in roles or roles[url] < link.role):
            roles[url] = link.role
            added[url] = link._replace(url=url, via=Via.DOM)
    return list(added.values())


def _without_anchor(url: str, dom: str) -> str:
    """A router that has taken the fragment spells a place in a page `#/route#place` or `#/route?id=place`."""
    document, _, fragment = url.partition("#")
    if not fragment:
        return url
    route = fragment.partition("#")[0]
    path, _, place = route.partition("?id=")
    if place and any(f'<h{level} id="{unquote(place)}"' in dom for level in range(1, 7)):
        route = path
    return document if route in ("/", "!/") else f"{document}#{route}"


def merge(static: Page, rendered: Page, added: list[Link], keep_text: bool) -> Page:
    """With `keep_text`, the document is the one that the server sent."""
    page = static if keep_text else rendered
    links = {link.url: link for link in (*static.links, *added)}
    page.nofollow = static.nofollow or rendered.nofollow
    followed = [link for link in links.values() if not page.nofollow or link.role is Role.ASSET]
    page.links = followed[: limits.LINKS_PER_PAGE]
    page.scripts = list(dict.fromkeys([*static.scripts, *rendered.scripts]))
    page.noindex = static.noindex or (rendered.noindex and not keep_text)
    page.usage, page.license = strictest(static.usage, rendered.usage), static.license or rendered.license
    page.rendered = True
    return page


def pages_among(links: Iterable[Link], rendered: Page, departures: set[str]) -> list[str]:
    """Those that a reader could go to. A script's own requests are no reason to render, or counters would be one."""
    shown = {link.url for link in rendered.links} | departures
    return [link.url for link in links if link.role is Role.PAGE and (link.url in shown or "#" in link.url)]
