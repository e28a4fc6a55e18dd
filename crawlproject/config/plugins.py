"""Builds the classes that the user names in settings, so that a mistake in one costs only the URL that met it."""

from __future__ import annotations

import inspect
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_hexdigest

from crawlproject.errors import UsageError
from crawlproject.extract.parser import ContentParser
from crawlproject.policy.scope import UrlFilter
from crawlproject.policy.score import Opic, Scoring
from crawlproject.terminal import Warnings

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

_FILTERS = "CRAWLPROJECT_URL_FILTERS"
_NORMALIZERS = "CRAWLPROJECT_URL_NORMALIZERS"
_SCORING = "CRAWLPROJECT_SCORING"
_PARSERS = "CRAWLPROJECT_PARSERS"
_BUILT_IN = (
    "crawlproject.pipelines.", "crawlproject.spiders.middleware.", "crawlproject.spiders.site.",
    "crawlproject.passes.start.", "scrapy.",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Plugins:
    """What the user's own code adds."""

    filters: Sequence[UrlFilter] = ()
    normalizers: Sequence[Callable[[str], str]] = ()
    scoring: Scoring = field(default_factory=Opic)
    parsers: Mapping[str, ContentParser] = field(default_factory=dict)
    names: Sequence[str] = ()  # of the filters' classes, so that a change of them is a change of rules
    allowed_domains: Sequence[str] = ()
    page_editors: Mapping[str, str] = field(default_factory=dict)  # the function of that name gives them
    in_passes: bool = False  # the spider is a user's, and no subclass of the site spider


class _Guarded:
    """A user's plugin, whose methods never raise and always give a value of the right type."""

    def __init__(self, plugin: Any) -> None:
        self.name = class_name(type(plugin))
        self._plugin = plugin
        self._warnings = Warnings()

    def reject(self, url: str) -> str | None:
        try:
            rule = self._plugin.reject(url)
        except Exception as error:
            self._warn(url, error, "The URL is skipped until a run with --refresh.")
            return f"{self.name} raised {error!r}"[:500]
        return (rule[:500] if isinstance(rule, str) else self.name) if rule else None

    def normalize(self, url: str) -> str:
        try:
            if not isinstance(rewritten := self._plugin.normalize(url), str):
                raise TypeError("`normalize` must return a string")
        except Exception as error:
            self._warn(url, error, "The URL is left as it is.")
            return url
        return rewritten

    def share(self, score: float, source: str, targets: list[str]) -> list[float]:
        try:
            shares = list(map(float, self._plugin.share(score, source, list(targets))))
            if len(shares) != len(targets) or not all(map(math.isfinite, shares)):
                raise ValueError("`share` must return a finite number for each target")
        except Exception as error:
            self._warn(source, error, "Its links get the default scores.")
            return Opic().share(score, source, targets)
        return shares

    def _warn(self, url: str, error: Exception, consequence: str) -> None:
        self._warnings.say(f"{self.name} failed on {url[:300]}: {error!r:.300}. {consequence}")


def load_plugins(settings: BaseSettings, allowed_domains: Sequence[str] = ()) -> Plugins:
    filters = [_Guarded(build(settings, _FILTERS, path, "reject")) for path in settings.getlist(_FILTERS)]
    normalizers = [build(settings, _NORMALIZERS, path, "normalize") for path in settings.getlist(_NORMALIZERS)]
    try:
        parsers = settings.getdict(_PARSERS)
    except (ValueError, TypeError):
        raise UsageError(f'{_PARSERS} must map media types to classes, as in {{"text/csv": "mine.Table"}}.') from None
    return Plugins(
        filters=[plugin.reject for plugin in filters],
        normalizers=[_Guarded(plugin).normalize for plugin in normalizers],
        scoring=_Guarded(build(settings, _SCORING, settings[_SCORING], "share")) if settings[_SCORING] else Opic(),
        parsers={media.lower(): build(settings, _PARSERS, path, "parse").parse for media, path in parsers.items()},
        names=[plugin.name for plugin in filters],
        allowed_domains=allowed_domains,
    )


def build(settings: BaseSettings, setting: str, path: Any, method: str | None = None) -> Any:
    """A class may have `from_settings`. It gets no crawler, since commands that make no request use it too."""
    from scrapy.utils.misc import load_object

    try:
        kind = load_object(path)
        plugin = kind.from_settings(settings) if hasattr(kind, "from_settings") else kind()
    except Exception as error:
        raise UsageError(f"{setting}: {path} cannot be loaded: {error}") from None
    if method and not callable(getattr(plugin, method, None)):
        raise UsageError(
            f"{setting}: {path} has no method `{method}`. docs/reference/extending.md shows what it needs."
        )
    return plugin


def own_components(settings: BaseSettings, table: str) -> dict[str, Any]:
    """The user's classes in a table of Scrapy components, in order: each one's name, with its key in the table."""
    enabled = [key for key, order in settings[table].items() if order is not None]
    keys = sorted(enabled, key=lambda key: settings[table][key])
    names = {key if isinstance(key, str) else class_name(key): key for key in keys}
    return {name: key for name, key in names.items() if not name.startswith(_BUILT_IN)}


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def page_editors(settings: BaseSettings, spider: type | None = None) -> dict[str, str]:
    """The user's classes that see each `Page` before it is stored, each with a hash of its source file."""
    from scrapy.utils.misc import load_object

    keys = own_components(settings, "ITEM_PIPELINES") | own_components(settings, "SPIDER_MIDDLEWARES")
    if spider is not None and not class_name(spider).startswith(_BUILT_IN):
        keys[class_name(spider)] = spider
    return {name: _source_hash(load_object(key)) for name, key in keys.items()}


def _source_hash(kind: type) -> str:
    try:
        return xxh3_64_hexdigest(inspect.getsource(sys.modules[kind.__module__]).encode())
    except (OSError, TypeError, KeyError):  # it was typed at a prompt
        return ""
