"""Builds a crawl's decisions from its options, its seeds and the user's plugins."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_hexdigest

from crawlproject.config.cookie_file import read_cookie_file
from crawlproject.config.plugins import Plugins
from crawlproject.config.table import SPECS, Options
from crawlproject.errors import UsageError
from crawlproject.extract.parser import Parser
from crawlproject.extract.version import source_hash
from crawlproject.model import UrlRow
from crawlproject.policy.per_host import PerHost
from crawlproject.policy.robots import robots_name
from crawlproject.policy.schedule import Timing
from crawlproject.policy.scope import Rules
from crawlproject.policy.seed_scope import SeedScope
from crawlproject.policy.urls import host_of, normalize, without_fragment, without_params
from crawlproject.policy.usage import apply_purpose
from crawlproject.store.crawls import Crawl

if TYPE_CHECKING:
    from crawlproject.nutch.normalizer import Normalizer


class CrawlConfig:
    """Each thread has a copy of its own. `rules` is replaced whole when it changes, so do not keep it."""

    def __init__(self, options: Options, plugins: Plugins) -> None:
        self.options = options
        self.plugins = plugins
        self.timing = Timing(options.interval, options.watch, options.schedule)
        self.parser = Parser(
            robots_name(options.agent),
            options.fields,
            plugins.parsers,
            robots_tags=_per_host(options, "robots_tags"),
            content_selector=_per_host(options, "content_selector"),
            ignore_selector=_per_host(options, "ignore_selector"),
            rows=options.rows,
        )
        self.roots_version = -1
        filters = list(plugins.filters)
        self._urlfilter = b""
        if options.urlfilter:
            from crawlproject.nutch.urlfilter import read_urlfilter

            try:
                self._urlfilter = Path(options.urlfilter).read_bytes()
            except OSError as error:
                raise UsageError(f'option "urlfilter": {options.urlfilter} cannot be read: {error.strerror}.') from None
            filters.insert(0, read_urlfilter(self._urlfilter, options.urlfilter))
        self._normalizer: Normalizer | None = None
        if options.url_rewrite:
            from crawlproject.nutch import normalizer

            self._normalizer = normalizer.Normalizer(Path(options.url_rewrite))
            filters.append(self._reject_old_spelling)
        self.rules = Rules(
            SeedScope(options.scope),
            depth=options.depth,
            include=list(map(re.compile, options.include)),
            exclude=list(map(re.compile, options.exclude)),
            filters=filters,
            asset_hosts=frozenset(options.asset_hosts),
            assets=options.assets,
            js=options.js,
            private=options.private,
            signed_in_hosts=frozenset(name for name, host in options.hosts.items() if host.signed_in),
            parsed_types=frozenset(plugins.parsers),
            trap_exempt=list(map(re.compile, options.trap_exempt)),
            max_per_host=options.max_per_host,
            follow=_per_host(options, "follow"),
            ignore_params=(ignored := _per_host(options, "ignore_params")),
            cookie_domains=_cookie_domains(options.cookies),
        )
        self._ignores_params = bool(ignored.usual or any(ignored.hosts.values()))
        self.rewrites_urls = bool(plugins.normalizers or self._normalizer) or self._ignores_params
        self.reads_tdmrep = options.purpose == "ai-train"

    def _reject_old_spelling(self, url: str) -> str | None:
        """For the rows that were stored before `url_rewrite` had its present rules."""
        if self._normalizer is None or self._normalizer.rewrite(url) == url:
            return None
        rewritten = self.final_form(url)
        return None if rewritten == url else f"url_rewrite turns it into {rewritten[:300]}"

    def apply_purpose(self, row: UrlRow) -> None:
        """Note whether the row's owner forbids the crawl's purpose."""
        obeys_page = row.own_usage is None or self.parser.robots_tags.of(row.url) == "obey"
        apply_purpose(row, self.options.purpose, obeys_page)

    @cached_property
    def extractor_hash(self) -> str:
        """Differs whenever the same response might be parsed into another page."""
        return xxh3_64_hexdigest(f"{source_hash()} {self.parser.portable()!r} {sorted(self.parser.others)}".encode())

    @property
    def editors_hash(self) -> str:
        """The same for the user's classes that see pages. It is empty if there are none."""
        editors = self.plugins.page_editors
        return xxh3_64_hexdigest(json.dumps(editors).encode()) if editors else ""

    def parsing_hash(self) -> str:
        """A hash of all that decides, besides the response, what is stored of it."""
        modes = [self.options.render, *(f"{name}={host.render}" for name, host in self.options.hosts.items())]
        parts = [self.extractor_hash, self.editors_hash, self.fingerprint(), len(self.plugins.normalizers), *modes]
        return xxh3_64_hexdigest(repr(parts).encode())

    def set_options(self, options: Options) -> None:
        """Take over options that differ only in what `crawlproject set` can change."""
        self.options, exclude = options, list(map(re.compile, options.exclude))
        self.rules = replace(self.rules, exclude=exclude, max_per_host=options.max_per_host)

    def load_seeds(self, crawl: Crawl) -> None:
        """Take in the scope of the crawl's seeds, if that has grown since last time."""
        entry = crawl.entry()
        if entry.roots_version != self.roots_version:
            seed_scope = SeedScope(self.options.scope, crawl.roots(), self.plugins.allowed_domains)
            self.rules, self.roots_version = replace(self.rules, seed_scope=seed_scope), entry.roots_version

    def add_roots(self, crawl: Crawl, roots: set[str]) -> None:
        crawl.add_roots(roots)
        self.roots_version += 1
        self.widen(roots)

    def widen(self, roots: set[str]) -> None:
        self.rules = replace(self.rules, seed_scope=self.rules.seed_scope.widened(roots))

    def final_form(self, url: str) -> str:
        """A normalised URL as this crawl knows it."""
        if "#" in url and self.options.render_mode(host_of(url)) == "off":
            url = without_fragment(url)
        if self._ignores_params:
            url = without_params(url, self.rules.ignore_params.of(url))
        if self._normalizer:
            url = self._normalizer.rewrite(url)
        for rewrite in self.plugins.normalizers:
            url = normalize(rewrite(url)) or url
        return url

    def fingerprint(self) -> str:
        """The rules as JSON, to be compared with another run's."""
        rules: dict[str, Any] = {name: getattr(self.options, name) for name, spec in SPECS.items() if spec.rule}
        if self.options.urlfilter:
            rules["urlfilter"] = f"{Path(self.options.urlfilter).name} ({xxh3_64_hexdigest(self._urlfilter)[:8]})"
        if self._normalizer:
            digest = xxh3_64_hexdigest(self._normalizer.describe().encode())
            rules["url_rewrite"] = f"{Path(self.options.url_rewrite or '').name} ({digest[:8]})"
        rules["hosts with credentials"] = sorted(self.rules.signed_in_hosts)
        rules["rules of hosts"] = [
            f"{host}:{name}={value if isinstance(value, str) else ','.join(value)}"
            for name, spec in SPECS.items()
            if spec.rule and spec.per_host
            for host, value in sorted(_per_host(self.options, name).hosts.items())
        ]
        rules["saved cookies"] = self.options.cookies is not None
        rules["URL filters"] = list(self.plugins.names)
        rules["allowed_domains"] = list(self.plugins.allowed_domains)
        return json.dumps(rules)


def _per_host(options: Options, name: str) -> PerHost[Any]:
    own = {host: getattr(table, name) for host, table in options.hosts.items()}
    return PerHost(getattr(options, name), {host: value for host, value in own.items() if value is not None})


def _cookie_domains(path: str | None) -> frozenset[str]:
    """A command that makes no request needs no file, and a run has checked it."""
    try:
        return frozenset(cookie.domain for cookie in (read_cookie_file(path) if path else ()))
    except UsageError:
        return frozenset()


def changed_rules(before: str | None, after: str) -> dict[str, tuple[Any, Any]]:
    """Each rule in which two fingerprints differ, with both values. One that `before` lacks had its default."""
    new = json.loads(after)
    old = json.loads(CrawlConfig(Options(), Plugins()).fingerprint()) | json.loads(before or after)
    return {name: (old[name], value) for name, value in new.items() if old[name] != value}
