"""Gathers what a Scrapy command, a spider and the settings say about the options."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from typing import Any

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from xxhash import xxh3_64_hexdigest

from crawlproject.config.sources import OptionSources, option_name, read_sources
from crawlproject.config.table import SPECS
from crawlproject.spiders.site import SiteSpider

#: The setting in which a command passes on the options that were typed.
TYPED = "CRAWLPROJECT_TYPED_OPTIONS"

# Users' spiders had arguments of these names before they were options. Every further option belongs here too.
SPIDERS_OWN = {
    "accept_changes", "schedule", "follow", "robots_tags", "ignore_params", "cookies", "content_selector",
    "ignore_selector", "click", "force", "history", "webhook", "embed", "purpose", "signing_key", "signature_agent",
    "index_meta", "index_static", "url_rewrite",
}  # fmt: skip


def options_among(arguments: Mapping[str, Any], spider: type[Spider]) -> dict[str, Any]:
    """The `-a` arguments that are options. A user's spider keeps any that it declares, and any that we do not know."""
    if spider is SiteSpider:
        return {name: value for name, value in arguments.items() if not name.startswith("_")}  # Scrapyd adds `_job`
    kept = {*dir(spider), *inspect.signature(spider.__init__).parameters, *SPIDERS_OWN}
    return {name: value for name, value in arguments.items() if name in SPECS and name not in kept}


def arguments_digest(arguments: Mapping[str, Any], options: Mapping[str, Any], salt: str) -> str:
    """Of those that are the spider's alone. An object with no JSON form counts by its text, or else its type."""

    def describe(value: object) -> object:
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        return type(value).__name__ if " at 0x" in (text := repr(value)) else text

    own = sorted((name, value) for name, value in arguments.items() if name not in options and name[:1] != "_")
    return xxh3_64_hexdigest(json.dumps([salt, own], default=describe, skipkeys=True).encode())


def sources_from(settings: BaseSettings, typed: Mapping[str, Any]) -> OptionSources:
    """`-s CRAWL_DELAY=2` is on the command line, so it beats a profile as `--delay 2` does."""
    given: dict[str, Any] = {}
    configured: dict[str, Any] = {}
    if settings.getpriority("DOWNLOAD_TIMEOUT") and settings.getfloat("DOWNLOAD_TIMEOUT") > 0:
        configured["timeout"] = settings.getfloat("DOWNLOAD_TIMEOUT")
    for name in settings:
        if isinstance(name, str) and name.startswith("CRAWL_") and not name.startswith("CRAWL_SPIDER"):
            typed_here = (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]
            (given if typed_here else configured)[option_name(name)] = settings[name]
    return read_sources({**given, **typed}, configured)
