"""Which URLs a crawl may request: an ordered list of rules that records which one decided."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from crawlproject import limits
from crawlproject.model import LinkMark, Rejection, Role, SkipReason, UrlRow, Via
from crawlproject.policy.accounts import is_sign_out_url
from crawlproject.policy.actions import judge_link
from crawlproject.policy.addresses import is_link_local, is_private
from crawlproject.policy.media import is_asset, is_unread_archive
from crawlproject.policy.per_host import PerHost
from crawlproject.policy.seed_scope import SeedScope
from crawlproject.policy.url_patterns import (
    Pattern,
    carried_patterns,
    folder_patterns,
    list_of,
    repeats_query,
    repeats_segments,
    trap_patterns,
    view_patterns,
)
from crawlproject.policy.urls import authority_of, host_of, hostname_of, path_of, without_params

#: Takes a URL, and gives the rule that rejects it, or None.
UrlFilter = Callable[[str], str | None]

#: This holds even with `follow=all`.
SIGNS_OUT = Rejection(SkipReason.ACTION, "it looks like a sign-out link, and the host has credentials")

# Among the Fetch standard's bad ports: mail, shells and the like, which might take a request's lines for commands.
_BAD_PORT = re.compile(
    r"https?://(?:[^/:\[]++|\[[^/\]]++\]):(?:[0179]|1[13579]|2[0-35]|37|4[23]|53|69|79|11[0139]|13[579]|143|389|465|51[2-5]|563|587|636"
    r"|99[035]|2049|506[01]|6000|666[5-9]|6697)/"
).match
_LOADED = (Role.SCRIPT, Role.ASSET)
_PAGE = Role.PAGE
_CHOSEN = (Via.SEED, Via.SITEMAP)
_SITES_KEPT = 10_000


class SiteVerdict(NamedTuple):
    rejection: Rejection | None
    is_on_site: bool  # its site is in the seeds' scope


@dataclass(frozen=True, slots=True)
class Rules:
    seed_scope: SeedScope
    depth: int | None = None
    include: Sequence[re.Pattern[str]] = ()
    exclude: Sequence[re.Pattern[str]] = ()
    filters: Sequence[UrlFilter] = ()
    asset_hosts: Collection[str] = ()
    assets: bool = False
    js: bool = True
    private: bool | None = None  # None: only where a private page leads
    signed_in_hosts: Collection[str] = ()
    trap_exempt: Sequence[re.Pattern[str]] = ()
    max_per_host: int | None = None
    parsed_types: Collection[str] = ()  # the media types for which the user has a parser
    follow: PerHost[str] = field(default_factory=lambda: PerHost("pages"))
    ignore_params: PerHost[Sequence[str]] = field(default_factory=lambda: PerHost(()))
    cookie_domains: Collection[str] = ()  # of the `cookies` file; with a leading dot if subdomains get them too
    _sites: dict[tuple[str, bool, bool], SiteVerdict] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def judge(self, row: UrlRow, is_page: bool = False) -> Rejection | None:
        """Why the URL is not to be requested, going by its row alone. `is_page`: it is no action or view."""
        if len(row.url) > limits.URL_LENGTH:
            return Rejection(SkipReason.TOO_LONG, f"longer than {limits.URL_LENGTH} characters")
        if row.forgotten:
            return Rejection(SkipReason.FORGOTTEN, "`forget` has deleted it")
        if row.via is Via.SEED:
            return None
        url, loaded = row.url, row.role in _LOADED
        return (
            self.judge_site(url, loaded, is_from_private(row)).rejection
            or self._use(row)
            or (not loaded and self._narrowing(url))
            or self._exclusion(url)
            or (self.filters and self._filtering(url))
            or self._kind(row)
            or self._signing_out(row)
            or self._ignored_param(row)
            or (not is_page and self.leaves_out_views(row) and judge_link(row, self.is_signed_in(url)))
            or self._depth(row)
            or self._form(row)
        )

    def judge_site(self, url: str, loaded: bool, from_private: bool) -> SiteVerdict:
        """The verdict on all the URLs of its host and port. `loaded`: it is a script or an asset."""
        site = authority_of(url), loaded, from_private
        verdict = self._sites.get(site)
        if verdict is None:
            if len(self._sites) >= _SITES_KEPT:
                self._sites.clear()
            is_on_site = self.seed_scope.has_site(url)
            is_wanted = is_on_site or (loaded and host_of(url) in self.asset_hosts)
            rejection = self._address(url, from_private) if is_wanted else _out_of_scope(self.seed_scope.scope)
            verdict = self._sites[site] = SiteVerdict(rejection, is_on_site)
        return verdict

    def judge_turn(self, row: UrlRow, lessons: Mapping[str, Rejection], spent: int) -> Rejection | None:
        """Why a URL that was never requested is not to be now, going by what its host has given so far."""
        if row.fetched_at is not None or row.via is Via.SEED:
            return None
        if self.max_per_host is not None and spent >= self.max_per_host:
            return Rejection(SkipReason.BUDGET, f"max_per_host = {self.max_per_host}")
        against = [] if row.sample else self.left_patterns(row, lessons)
        return lessons[against[0].name] if against else None

    def left_patterns(self, row: UrlRow, lessons: Mapping[str, Rejection]) -> list[Pattern]:
        """Those of the row's patterns that its host has left out, unless the user overrules that."""
        if not lessons:
            return []
        patterns = list(self.view_patterns(row))
        if self.leaves_out_views(row) and (row.barren_hops or list_of(row.url) is None):
            patterns += [*carried_patterns(row), *folder_patterns(path_of(row.url))]
        if self.may_be_trap(row):
            patterns += trap_patterns(row)
        return [pattern for pattern in dict.fromkeys(patterns) if pattern.name in lessons]

    def view_patterns(self, row: UrlRow) -> tuple[Pattern, ...]:
        is_guessed_script = row.role is Role.SCRIPT and row.via is Via.JS and self.follow.of(row.url) == "pages"
        return view_patterns(row) if is_guessed_script or self.leaves_out_views(row) else ()

    def leaves_out_views(self, row: UrlRow) -> bool:
        """May it be an action or a view? Not if the user, a user's spider or a sitemap has asked for it."""
        chosen = row.via in _CHOSEN or row.request is not None or row.mark == LinkMark.LISTED
        return not chosen and row.role not in _LOADED and self.follow.of(row.url) == "pages"

    def is_signed_in(self, url: str) -> bool:
        if self.signed_in_hosts and host_of(url) in self.signed_in_hosts:
            return True
        if not self.cookie_domains:
            return False
        labels = hostname_of(url).split(".")
        domains = (hostname_of(url), *("." + ".".join(labels[start:]) for start in range(len(labels))))
        return any(domain in self.cookie_domains for domain in domains)

    def gets_saved_cookies(self, url: str) -> bool:
        """On the open web, only the hosts that the user has named do."""
        named = self.seed_scope.has_seed_host(url) or host_of(url) in (*self.asset_hosts, *self.signed_in_hosts)
        return named or (self.seed_scope.scope != "any" and self.seed_scope.has_site(url))

    def judge_load(self, url: str, from_private: bool) -> Rejection | None:
        """Why a page may not load the URL, or a sitemap index list it. `prefix` and `include` are about pages."""
        return self.judge_site(url, True, from_private).rejection or self._exclusion(url)

    def judge_sitemap(self, url: str, from_private: bool) -> Rejection | None:
        """Why a sitemap that a site names as its own is not to be read. It may lie on any host."""
        return self._address(url, from_private) or self._exclusion(url)

    def may_connect(self, url: str, address: str, from_private: bool) -> bool:
        """May the URL be fetched from this address? `from_private`: a page on a private address has led to it."""
        if self.private or not is_private(address) or self.seed_scope.has_seed_site(url):
            return True
        if is_link_local(address) or not from_private:
            return False
        return self.private is None or self.seed_scope.has_seed_host(url)

    def judge_port(self, url: str) -> Rejection | None:
        if _BAD_PORT(url) and not self.seed_scope.has_seed_site(url):
            return Rejection(SkipReason.SCOPE, "its port belongs to another protocol")
        return None

    def may_be_trap(self, row: UrlRow) -> bool:
        chosen = row.via in _CHOSEN or row.request is not None
        return not chosen and not any(pattern.search(row.url) for pattern in self.trap_exempt)

    def _address(self, url: str, from_private: bool) -> Rejection | None:
        if not self.may_connect(url, hostname_of(url), from_private):
            return Rejection(SkipReason.PRIVATE, f"{hostname_of(url)} is a private address")
        return self.judge_port(url)

    def _use(self, row: UrlRow) -> Rejection | None:
        if row.role >= _PAGE:  # as most are
            return None
        if row.role is Role.TEMPLATE:
            return Rejection(SkipReason.TEMPLATE, "a script fills in part of it")
        if row.role is Role.WRITE:
            return Rejection(SkipReason.METHOD, f"the site sends it {row.method}")
        if row.role is Role.GUESS and self.is_signed_in(row.url):
            return Rejection(SkipReason.METHOD, "no script is seen to GET it, and the host has credentials")
        return None

    def _narrowing(self, url: str) -> Rejection | None:
        if not self.seed_scope.has_folder(url):
            return Rejection(SkipReason.SCOPE, "scope = prefix")
        if self.include and not any(pattern.search(url) for pattern in self.include):
            return Rejection(SkipReason.SCOPE, "include = " + " ".join(pattern.pattern for pattern in self.include))
        return None

    def _exclusion(self, url: str) -> Rejection | None:
        for pattern in self.exclude:
            if pattern.search(url):
                return Rejection(SkipReason.EXCLUDE, f"exclude = {pattern.pattern}")
        return SIGNS_OUT if self.is_signed_in(url) and is_sign_out_url(url) else None

    def _signing_out(self, row: UrlRow) -> Rejection | None:
        return SIGNS_OUT if row.mark == LinkMark.SIGN_OUT and self.is_signed_in(row.url) else None

    def _ignored_param(self, row: UrlRow) -> Rejection | None:
        """For a row that was made before the option was set."""
        if "?" in row.url and (names := self.ignore_params.of(row.url)) and without_params(row.url, names) != row.url:
            return Rejection(SkipReason.VIEW, f"ignore_params = {' '.join(names)}")
        return None

    def _filtering(self, url: str) -> Rejection | None:
        rule = next(filter(None, (reject(url) for reject in self.filters)), None)
        return Rejection(SkipReason.URLFILTER, rule) if rule else None

    def _kind(self, row: UrlRow) -> Rejection | None:
        if row.orphaned:
            return Rejection(SkipReason.ASSET, "no page names it any more")
        if row.role is Role.SCRIPT:
            return None if self.js or self.assets else Rejection(SkipReason.ASSET, "js = false")
        if self.assets or row.request is not None:
            return None
        media = row.content_type
        if row.role is Role.ASSET or is_asset(media) or is_unread_archive(media, row.url, self.parsed_types):
            return Rejection(SkipReason.ASSET, "assets = false")
        return None

    def _depth(self, row: UrlRow) -> Rejection | None:
        if self.depth is not None and row.depth > self.depth:
            return _too_deep(self.depth)
        return None

    def _form(self, row: UrlRow) -> Rejection | None:
        if repeats_segments(row.url) and self.may_be_trap(row):
            return Rejection(SkipReason.TRAP, "the segments of its path repeat")
        if repeats_query(row.url) and self.may_be_trap(row):
            return Rejection(SkipReason.TRAP, "the parts of its query repeat")
        return None


def is_private_page(row: UrlRow) -> bool:
    return row.private or is_private(hostname_of(row.url))


def is_from_private(row: UrlRow) -> bool:
    """Has a page on a private address led to it?"""
    return row.from_private or (row.referrer is not None and is_private(hostname_of(row.referrer)))


@cache
def _out_of_scope(scope: str) -> Rejection:
    return Rejection(SkipReason.SCOPE, f"scope = {scope}")


@cache
def _too_deep(depth: int) -> Rejection:
    return Rejection(SkipReason.DEPTH, f"depth = {depth}")
