"""Builds a crawl's decisions from its options, its seeds and the user's plugins."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from crawlproject.errors import UsageError
from crawlproject.extract.parser import ContentParser, Parser
from crawlproject.options.table import SPECS, Options
from crawlproject.policy.lifecycle import Timing
from crawlproject.policy.scope import Rules, UrlFilter
from crawlproject.policy.score import Opic, Scoring
from crawlproject.policy.territory import Territory
from crawlproject.policy.urls import host_of, normalize, without_fragment
from crawlproject.store.crawls import Crawl


@dataclass(frozen=True, slots=True)
class Plugins:
    """What the user's own code adds."""

    filters: Sequence[UrlFilter] = ()
    normalizers: Sequence[Callable[[str], str]] = ()
    scoring: Scoring = field(default_factory=Opic)
    parsers: Mapping[str, ContentParser] = field(default_factory=dict)
    names: Sequence[str] = ()  # of the filters' classes, so that a change of them is a change of rules
    allowed_domains: Sequence[str] = ()


class Policies:
    def __init__(self, options: Options, plugins: Plugins) -> None:
        self.options = options
        self.plugins = plugins
        self.timing = Timing(options.interval, options.watch)
        self.parser = Parser(options.agent, options.fields, plugins.parsers)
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
        self.rules = Rules(
            Territory(options.scope),
            depth=options.depth,
            include=list(map(re.compile, options.include)),
            exclude=list(map(re.compile, options.exclude)),
            filters=filters,
            asset_hosts=frozenset(options.asset_hosts),
            assets=options.assets,
            js=options.js,
            private=options.private,
            signed_in_hosts=frozenset(name for name, host in options.hosts.items() if host.signed_in),
            trap_exempt=list(map(re.compile, options.trap_exempt)),
            max_per_host=options.max_per_host,
        )

    def load_seeds(self, crawl: Crawl) -> None:
        """Take in the ground that the crawl's seeds claim, if that has grown since last time."""
        entry = crawl.entry()
        if entry.roots_version != self.roots_version:
            self.rules.territory = Territory(self.options.scope, crawl.roots(), self.plugins.allowed_domains)
            self.roots_version = entry.roots_version
        self.rules.territory.has_private_seed |= entry.private_seed

    def final_form(self, url: str) -> str:
        """A normalised URL as this crawl knows it."""
        if "#" in url and self.options.render_mode(host_of(url)) == "off":
            url = without_fragment(url)
        for rewrite in self.plugins.normalizers:
            url = normalize(rewrite(url)) or url
        return url

    def fingerprint(self) -> str:
        """The rules as JSON, to be compared with another run's."""
        rules: dict[str, Any] = {name: getattr(self.options, name) for name, spec in SPECS.items() if spec.rule}
        if self.options.urlfilter:
            rules["urlfilter"] = f"{Path(self.options.urlfilter).name} ({xxh3_64_hexdigest(self._urlfilter)[:8]})"
        rules["hosts with credentials"] = sorted(self.rules.signed_in_hosts)
        rules["URL filters"] = list(self.plugins.names)
        rules["allowed_domains"] = list(self.plugins.allowed_domains)
        return json.dumps(rules)
