"""Tells actions, and other views of a page, from pages, before any request.

A lost page is worse than a wasted request. So a verb alone decides nothing: `/commands/delete` is a page of a manual.
"""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import unquote

from crawlproject.model import Link, LinkMark, Rejection, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy import link_words as words
from crawlproject.policy.accounts import is_sign_in_url
from crawlproject.policy.link_words import UrlParts, account_verb, joined, page_names, parts_of, plain_words, words_in
from crawlproject.policy.urls import target_of

WEAK_MARKS = (LinkMark.NOFOLLOW, LinkMark.ALTERNATE)  # a plain link to the same URL lifts these
_CSRF_NAME = re.compile(r"csrf|xsrf|nonce|sectok|sesskey|form_?key|authenticity|antiforgery|verificationtoken", re.I)
_TOKENS = ("token", "hash", "securitytoken")  # signed downloads and cursors have these too
_ID = re.compile(r"\d+|[0-9a-f-]{16,}", re.I).fullmatch
_OBJECT_NAME = re.compile(r"\w*id|sku|item|product|post|article|title|name|slug|page|file|key|[pft]", re.I).fullmatch
_RANGE = re.compile(r"/(?:compare|diffs?)/[^?]*\w\.\.\.?\w").search  # as Git writes it
_LISTING_NAMES = ("cat", "category", "tag", "year", "month", "letter", "ns", "idx")
_ACCOUNT_FOLDER = re.compile(
    r"(?:my-?)?accounts?|users?|members?|customers?|o?auth|sso|sessions?|admin|identity|index\.php|[a-z]{2}(?:-[a-z]{2})?",
    re.I,
).fullmatch
_MANUALS = frozenset({"doc", "docs", "documentation", "manual", "reference", "help", "guide", "guides", "tutorial"})
_BASKETS = frozenset({"cart", "basket", "bag", "wishlist"})
_SUSPECT_WORDS = words.POSSIBLE_VERBS | words.ACCOUNT_VERBS | {"log", "sign", "password", "account"}
_NOFOLLOW = "its links have rel=nofollow"
_SHOWN = 60
_SEGMENTS_READ = 16

_ACTION, _VIEW = SkipReason.ACTION, SkipReason.VIEW
_MEDIAWIKI_QUERY = r"\.php\?title=[^&]+&(?:.*&)?"
_TABLE = [
    (_ACTION, "a MediaWiki form", r"[/=]Special:(?:UserLog(?:in|out)|CreateAccount|PasswordReset|Change[A-Z]\w+"
     r"|MovePage|Upload|Block|Unblock|Undelete|EmailUser|UserRights|Mute|Preferences|EditWatchlist)(?:[/?&]|$)"),
    (_ACTION, "a MediaWiki action", _MEDIAWIKI_QUERY + r"action=(?:watch|markpatrolled|mcrundo)(?:&|$)"),
    (_VIEW, "a MediaWiki view of a page", _MEDIAWIKI_QUERY + r"(?:oldid=|diff=|printable=yes|redirect=no|mobileaction="
     r"|action=(?:history|info|raw|credits|render)(?:&|$))"),
    (_VIEW, "a MediaWiki report on pages", r"[/=]Special:(?:WhatLinksHere|RecentChangesLinked|Random\w*|Diff|MobileDiff"
     r"|PermanentLink|CiteThisPage|Log|Contributions|MyContributions|MyTalk|MyPage|Watchlist)(?:[/?&]|$)"),
    (_ACTION, "WordPress's administration", r"/wp-admin/(?!admin-ajax\.php)"),
    (_VIEW, "a WordPress reply form", r"[?&]replytocom=\d"),
]  # fmt: skip
_RULES = [(re.compile(pattern).search, Rejection(reason, f"it is {what}")) for reason, what, pattern in _TABLE]


def judge_link(row: UrlRow, is_signed_in: bool = False) -> Rejection | None:
    """Why the URL is an action or a view, if it is. A redirect to a sign-in page is neither: it may lead back."""
    if row.via is Via.REDIRECT and is_sign_in_url(row.url):
        return None
    known = judge_known(row)
    if ".." in row.url and _RANGE(row.url):
        return Rejection(SkipReason.VIEW, "it compares two revisions")
    if known or (row.mark is None and "?" not in row.url and not has_verb(row.url)):
        return known
    parts = parts_of(row.url)
    sign = _second_sign(row, parts)
    if evidence := _in_query(parts, sign, is_signed_in) or _in_path(parts, sign) or _in_folder(row, parts):
        return Rejection(SkipReason.ACTION, evidence)
    if row.mark == LinkMark.CONTROL:
        return Rejection(SkipReason.ACTION, "its link is labelled as a command, such as Edit or Delete")
    if row.mark == LinkMark.ALTERNATE:
        return Rejection(SkipReason.VIEW, "a page names it as another form of itself, by rel=alternate or shortlink")
    return _revision(row, parts) or _nofollow(row, parts)


def has_verb(url: str) -> bool:
    """Might its path name a command? This is a quick test, which most URLs fail."""
    if url.islower() and _SUSPECT_WORDS.isdisjoint(plain_words(url)):
        return False  # without a search in each segment
    return any(map(_has_verb, url.split("/", _SEGMENTS_READ)[1:]))


@lru_cache(4096)
def _has_verb(segment: str) -> bool:
    return not _SUSPECT_WORDS.isdisjoint(words_in(segment))


def is_token_name(name: str) -> bool:
    """Is it a parameter that guards an action?"""
    return bool(_CSRF_NAME.search(name)) or joined(name) in _TOKENS


def _second_sign(row: UrlRow, parts: UrlParts) -> str | None:
    """What makes a verb count that could be a page's name."""
    if row.mark == LinkMark.NOFOLLOW:
        return _NOFOLLOW
    for name, value in parts.pairs:
        if joined(name) in _TOKENS and value:
            return f"it carries a token, {name}"
        if joined(name) in words.RETURNS and value and not value.isdigit():
            return f"{name} says where to return to"
    return None


def _in_query(parts: UrlParts, sign: str | None, is_signed_in: bool) -> str | None:
    has_object = any(_OBJECT_NAME(name) for name, _ in parts.pairs)
    for name, value in parts.pairs:
        key, pair = name.lower(), f"{name}={value}"[:_SHOWN]
        if key in words.DISPATCHERS or (key in words.POSSIBLE_DISPATCHERS and (sign or has_object)):
            if _commands(value, words.POSSIBLE_VERBS if sign or is_signed_in else words.VERBS):
                return f"its query has the command {pair}"
        elif account_verb(value) and "/" not in value and (sign or key in ("mode", "view", "route", "controller")):
            return f"its query has {pair}" + (f", and {sign}" if sign else "")
        elif _is_verb_name(name, sign):
            return f"its query has the command {pair}".removesuffix("=")
    if not _reads(parts):
        for name, value in parts.pairs:
            if value and _CSRF_NAME.search(name):
                return f"it carries a token against forged requests, {name[:_SHOWN]}"
    return None


def _commands(value: str, verbs: frozenset[str]) -> bool:
    found = words_in(value)
    if not found or not words.READING.isdisjoint(found):
        return False
    return found[0] in verbs or found[-1] in verbs or account_verb(value) is not None


def _is_verb_name(name: str, sign: str | None) -> bool:
    """As in `?add-to-cart=7`, `?delete=3` or `?logout`. `edit_date` and `add_filter` only describe."""
    found = words_in(name)
    if len(found) == 1 or account_verb(name):
        return found[0] in (words.VERBS if sign else words.PLAIN_VERBS) or account_verb(name) is not None
    return bool(found) and found[0] in words.PLAIN_VERBS and found[-1] in (*_BASKETS, "item", "id", "compare")


def _reads(parts: UrlParts) -> bool:
    """Does it say that it shows or downloads something?"""
    return any(
        not words.READING.isdisjoint(words_in(value if name.lower() in words.POSSIBLE_DISPATCHERS else ""))
        or name.lower() in ("download", "dl", "attachment")
        for name, value in parts.pairs
    ) or (parts.segments[-1:] == ("download",) or parts.extension == "pdf")


def _in_path(parts: UrlParts, sign: str | None) -> str | None:
    if not parts.segments:
        return None
    *folders, last = parts.segments
    shown = f'its path has "{last[:_SHOWN]}"'
    if account_verb(last):
        is_plain = parts.is_script or (not parts.extension and all(map(_ACCOUNT_FOLDER, folders)))
        if joined(last) == "register":  # also a noun, as in a register of wells
            is_plain = is_plain and any(len(folder) > 2 and "-" not in folder[:3] for folder in folders)
        return shown if is_plain else f"{shown}, and {sign}" if sign else None
    if not _MANUALS.isdisjoint(map(str.lower, folders)) and sign != _NOFOLLOW:
        return None
    return _verb_last(parts, shown, sign) or _verb_before_object(parts, sign)


def _verb_last(parts: UrlParts, shown: str, sign: str | None) -> str | None:
    *folders, last = parts.segments
    verb, found = joined(last), words_in(last)
    if found and found[0] in words.PLAIN_VERBS and (found[-1] in _BASKETS or (parts.is_script and parts.pairs)):
        return shown
    if verb not in words.POSSIBLE_VERBS or (parts.extension and not parts.is_script):
        return None
    if sign:
        return f"{shown}, and {sign}"
    if verb in words.VERBS and folders and folders[-1].lower() in _BASKETS:
        return f"{shown} after {folders[-1]}"
    if verb in words.PLAIN_VERBS:
        if any(_OBJECT_NAME(name) and not _is_paging(name, value) for name, value in parts.pairs):
            return f"{shown}, and its query names what to act on"
        if len(folders) > 1 and _ID(folders[-1]) and not _ID(folders[-2]):  # not a version, or a date
            return f"{shown} after an id"
    return None


def _verb_before_object(parts: UrlParts, sign: str | None) -> str | None:
    if len(parts.segments) < 2:
        return None
    *above, folder, last = parts.segments
    verb, shown = joined(folder), f'its path has "{folder[:_SHOWN]}"'
    if verb in words.PLAIN_VERBS and ((_ID(last) and not parts.extension) or (above and above[-1] in _BASKETS)):
        return f"{shown} before an id"
    is_sure = verb in words.VERBS or (verb in words.POSSIBLE_VERBS and sign != _NOFOLLOW)
    return f"{shown}, and {sign}" if sign and is_sure else None


def _in_folder(row: UrlRow, parts: UrlParts) -> str | None:
    """A verb in any segment, with the linking page's own path around it, as in /repo/_edit/main/FILE.

    A manual may have /api/edit/users beside /api/list/users. So a plain word needs the whole path, or a file's name.
    """
    if row.referrer is None or row.via is Via.REDIRECT or is_in_manual(parts):
        return None
    source = parts_of(row.referrer)
    for at, segment in enumerate(parts.segments):
        before, after = parts.segments[:at], parts.segments[at + 1 :]
        if before != source.segments[:at] or segment in source.segments:
            continue
        is_reserved = segment.startswith(words.RESERVED_STARTS) and not (parts.extension and not after)
        if is_reserved and before and joined(segment) in words.POSSIBLE_VERBS:
            return f'its path has the command "{segment[:_SHOWN]}"'
        is_same_file = parts.extension == source.extension and parts.extension not in ("", "html", "htm")
        names_source = after == source.segments[at:] or (is_same_file and after[-1:] == source.segments[-1:])
        if after and names_source and joined(segment) in words.PLAIN_VERBS:
            return f'its path has "{segment[:_SHOWN]}", and the rest names the page that links to it'
    return None


def is_in_manual(parts: UrlParts) -> bool:
    """Is a folder near the top named as a manual? One further down may be part of a repository."""
    return not _MANUALS.isdisjoint(map(str.lower, parts.segments[:-1][:2]))


def _revision(row: UrlRow, parts: UrlParts) -> Rejection | None:
    """A diff, or a revision of the page that links to it. Elsewhere `report.pdf?rev=2` merely defeats caches."""
    for name, value in parts.pairs:
        key = name.lower()
        is_revision = joined(value) in words.REVISIONS if key in words.DISPATCHERS else key in words.REVISIONS
        if is_revision and key in words.DISPATCHERS and value.lower() == "diff" and len(parts.pairs) > 1:
            return Rejection(SkipReason.VIEW, f"its query has {name}={value}")
        if is_revision and _is_about_referrer(row, parts):
            return Rejection(SkipReason.VIEW, f"it is the page that links to it, with {f'{name}={value}'[:_SHOWN]}")
    return None


def _is_about_referrer(row: UrlRow, parts: UrlParts) -> bool:
    if row.referrer is None or row.via is Via.REDIRECT:
        return False
    if parts.has_named_path:
        return parts[:2] == parts_of(row.referrer)[:2]
    objects = {value for name, value in parts.pairs if name.lower() not in words.REVISIONS | words.DISPATCHERS}
    return not objects.isdisjoint(page_names(row.referrer))


def _nofollow(row: UrlRow, parts: UrlParts) -> Rejection | None:
    """Sites put nofollow on pagination and on articles too. A query that only says which page is still requested."""
    if row.mark != LinkMark.NOFOLLOW or _reads(parts):
        return None
    if any(_is_paging(name, value) and value not in ("0", "1") and name != "p" for name, value in parts.pairs):
        return None
    others = [(name, value) for name, value in parts.pairs if value and not _addresses(name)]
    if not others:
        return None
    name, value = next((pair for pair in others if pair[0].lower() in words.POSSIBLE_DISPATCHERS), others[0])
    is_command = name.lower() in words.DISPATCHERS
    if len(parts.pairs) == 1 and not is_command and not (parts.has_named_path and _is_about_referrer(row, parts)):
        return None  # its one parameter, whatever the name, must say which page
    is_view = not (is_command or joined(name) in _TOKENS) or not words.VIEW_WORDS.isdisjoint(words_in(value))
    evidence = f"{_NOFOLLOW}, and its query has {f'{name}={value}'[:_SHOWN]}"
    return Rejection(SkipReason.VIEW if is_view else SkipReason.ACTION, evidence)


def _addresses(name: str) -> bool:
    key = joined(name)
    return bool(_OBJECT_NAME(key)) or key in _LISTING_NAMES or words.is_paging(name) or key in words.LANGUAGE


def _is_paging(name: str, value: str) -> bool:
    return words.is_paging(name) and value.isdigit()


def mark_after(row: UrlRow, link: Link) -> str | None:
    """A row's mark, once one more link names it. A plain link outweighs nofollow, so their order does not matter."""
    if link.via is Via.SITEMAP:
        is_open = row.fetched_at is None or row.status is Status.SKIPPED
        return LinkMark.LISTED if is_open and row.via not in (Via.SEED, Via.SITEMAP) else row.mark
    if row.mark is None and link.role > row.role:
        return link.mark
    return None if row.mark in WEAK_MARKS and link.mark is None and link.role is Role.PAGE else row.mark


def judge_known(row: UrlRow) -> Rejection | None:
    url = row.url
    if "?" not in url and "Special" not in url and "/wp-" not in url:
        return None
    if row.role is Role.GUESS and "/wp-json/" in url:  # one that a script is seen to request may feed an app
        return Rejection(_VIEW, "it is in WordPress's API, which repeats the pages")
    target = unquote(target_of(url)[:1000])
    return next((rejection for search, rejection in _RULES if search(target)), None)
