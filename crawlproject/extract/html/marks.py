"""What a page says about its links besides their URLs: `rel`, and labels such as "Edit" or "Sign out"."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from selectolax.lexbor import LexborNode

from crawlproject.extract.links import Links
from crawlproject.model import Link, LinkMark, Role
from crawlproject.policy import link_words as words
from crawlproject.policy.accounts import is_sign_in_url
from crawlproject.policy.actions import has_verb, is_in_manual
from crawlproject.policy.link_words import account_verb, joined, page_names, parts_of, words_in
from crawlproject.policy.urls import site_of

_LONGEST_LABEL = 24
_COMMAND = re.compile(
    r"\W*+(?:(?:edit|delete|remove|rename|move|revert|restore|lock|unlock|watch|unwatch|follow"
    r"|unfollow|subscribe|unsubscribe|vote(?: up| down)?|upvote|downvote|like|unlike|star|flag|trash|reply)"
    r"(?: this)?(?: (?:page|article|post|item|entry|comment|topic))?"
    r"|(?P<account>(?:log|sign)[ -]?(?:in|on|up)|register)|(?P<basket>add to (?:cart|basket|bag|wish ?list))"
    r"|(?P<out>(?:log|sign)[ -]?(?:out|off)|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)"
    r"|cerrar sesión|uitloggen))\W*",
    re.I,
).fullmatch
# "New issue" or "Write a review", but not "New products".
_VERB_AND_OBJECT = re.compile(
    r"\W*+(?:new|add|create|write|post|submit|start|open|upload|apply|edit|delete|report)(?: an?| your)?(?: new)?"
    r" (?P<object>[a-z]+[a-rt-z])\W*",
    re.I,
).fullmatch
_MAKING = ("new", "add", "create", "edit", "delete", "report", "upload")
_PAGER = re.compile(r"\W*(?:\d+|(?:next|prev|previous|older|newer|more|last)\b.*|[«»‹›<>→←]+)\W*", re.I).fullmatch
_LAST_PART = re.compile(r"(.*[/?&])([^/?&]+)/?").fullmatch
_NUMBERED = re.compile(r"\d").search
_TOOLS = words.POSSIBLE_VERBS | words.ACCOUNT_VERBS | words.VIEW_WORDS | {"talk", "discuss", "comments", "profile"}


def mark_links(links: Links, page: str, anchors: Mapping[str, Sequence[LexborNode]]) -> None:
    """`anchors` are the `<a>` elements that have `rel`, by reference. Only links within the site are marked."""
    site, found = site_of(page), links.found
    for reference, nodes in anchors.items():
        if ("?" in reference or has_verb(f"/{reference}")) and (mark := _by_relation(nodes)):
            link = found.get(links.resolve(reference) or "")
            if link and link.role is Role.PAGE and site_of(link.url) == site and not _PAGER(link.anchor[:99]):
                found[link.url] = link._replace(mark=mark)
    short = [link for link in found.values() if 3 < len(link.anchor) <= _LONGEST_LABEL]
    labelled = [(link, label) for link in short if (label := _COMMAND(link.anchor)) and site_of(link.url) == site]
    making = [(link, label["object"]) for link in short if (label := _VERB_AND_OBJECT(link.anchor))]
    if not (labelled or making):
        return
    neighbours = _Neighbours(page, found)
    for link, label in labelled:
        if mark := neighbours.mark_for(link, label):
            found[link.url] = link._replace(mark=mark)
    for link, noun in making:
        if link.role is Role.PAGE and site_of(link.url) == site and neighbours.is_command(link, noun.lower()):
            found[link.url] = link._replace(mark=LinkMark.CONTROL)


def _by_relation(nodes: Sequence[LexborNode]) -> LinkMark | None:
    relations = [set((node.attributes.get("rel") or "").lower().split()) for node in nodes]
    if all("shortlink" in each for each in relations):
        return LinkMark.ALTERNATE
    is_nofollow = all("nofollow" in each and each.isdisjoint(("next", "prev")) for each in relations)
    return LinkMark.NOFOLLOW if is_nofollow else None


class _Neighbours:
    """A manual lists `delete` among other topics. A toolbar has it among other commands, under one page's URL."""

    def __init__(self, page: str, found: Mapping[str, Link]) -> None:
        self._own_names = page_names(page)
        self._pages = {url.rstrip("/") for url in (page, *found)}
        self._found, self._urls = found, sorted(found)
        self._has_topics: dict[tuple[str, bool], bool] = {}  # by the start that their URLs share

    def _is_alone(self, start: str, among_items: bool = False) -> bool:
        """Has it no topic beside it? `among_items`: numbered pages are none."""
        if (start, among_items) not in self._has_topics:
            alike = self._urls[bisect_left(self._urls, start) : bisect_left(self._urls, f"{start}\x7f")]
            self._has_topics[start, among_items] = any(
                (split := _LAST_PART(link.url)) and _start(split) == start and not _is_tool(split[2], link.anchor)
                for link in map(self._found.__getitem__, alike)
                if link.role is Role.PAGE and not (among_items and _NUMBERED(link.url, len(start)))
            )
        return not self._has_topics[start, among_items]

    def is_command(self, link: Link, noun: str) -> bool:
        """Does the URL agree with a label such as "New issue", as /issues/new does?"""
        parts, split = parts_of(link.url), _LAST_PART(link.url.partition("?")[0])
        if split is None or len(parts.segments) < 2 or is_in_manual(parts):
            return False
        if any(segment.startswith(words.RESERVED_STARTS) and noun in segment for segment in parts.segments):
            return True
        *_, folder, verb = map(joined, parts.segments)
        agrees = folder in (noun, f"{noun}s", f"{noun[:-1]}ies") or folder in words_in(link.anchor)
        return verb in _MAKING and agrees and self._is_alone(split[1], among_items=True)

    def mark_for(self, link: Link, label: re.Match[str]) -> LinkMark | None:
        if link.role is not Role.PAGE or (split := _LAST_PART(link.url)) is None:
            return None
        parts, is_alone = parts_of(link.url), self._is_alone(_start(split))
        is_query = not split[1].endswith("/")
        if label["out"] and not account_verb(split[2].rpartition("=")[2]):
            return LinkMark.SIGN_OUT
        if label["basket"]:
            return LinkMark.CONTROL if is_query or has_verb(link.url) else None
        if label["account"] or label["out"]:
            verb = account_verb(split[2].rpartition("=")[2])
            is_beside_sign_in = verb == "register" and any(map(is_sign_in_url, self._urls))
            return LinkMark.CONTROL if verb and (is_alone or is_beside_sign_in) else None
        above = split[1][:-1].rstrip("/")
        if is_alone and above in self._pages and page_names(f"{above}/" if above.count("/") < 3 else above):
            return LinkMark.CONTROL if is_query or joined(parts.segments[-1]) in words.POSSIBLE_VERBS else None
        is_about_page = bool(parts.segments) and parts.segments[-1] in self._own_names  # as in /edit/Tea, from /Tea
        has_command = any(joined(folder) in words.VERBS for folder in parts.segments[:-1])
        return LinkMark.CONTROL if is_about_page and has_command else None


def _start(split: re.Match[str]) -> str:
    """For a query, with the name of its last parameter."""
    return split[1] + ("" if split[1].endswith("/") else split[2].partition("=")[0])


def _is_tool(last_part: str, label: str) -> bool:
    name = last_part.rpartition("=")[2]
    return joined(name) in _TOOLS or joined(label) in _TOOLS or _COMMAND(label[:99]) is not None
