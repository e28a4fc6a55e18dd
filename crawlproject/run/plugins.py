"""Builds the classes that the user names in settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlproject.crawldb.policies import Plugins
from crawlproject.errors import UsageError
from crawlproject.policy.score import Opic

_FILTERS = "CRAWLPROJECT_URL_FILTERS"
_NORMALIZERS = "CRAWLPROJECT_URL_NORMALIZERS"
_SCORING = "CRAWLPROJECT_SCORING"
_PARSERS = "CRAWLPROJECT_PARSERS"


def load_plugins(settings: BaseSettings, allowed_domains: Sequence[str] = ()) -> Plugins:
    filters = [build(settings, _FILTERS, path, "reject") for path in settings.getlist(_FILTERS)]
    normalizers = [build(settings, _NORMALIZERS, path, "normalize") for path in settings.getlist(_NORMALIZERS)]
    try:
        parsers = settings.getdict(_PARSERS)
    except (ValueError, TypeError):
        raise UsageError(f'{_PARSERS} must map media types to classes, as in {{"text/csv": "mine.Table"}}.') from None
    return Plugins(
        filters=[plugin.reject for plugin in filters],
        normalizers=[plugin.normalize for plugin in normalizers],
        scoring=build(settings, _SCORING, settings[_SCORING], "share") if settings[_SCORING] else Opic(),
        parsers={media.lower(): build(settings, _PARSERS, path, "parse").parse for media, path in parsers.items()},
        names=[f"{type(plugin).__module__}.{type(plugin).__qualname__}" for plugin in filters],
        allowed_domains=allowed_domains,
    )


def build(settings: BaseSettings, setting: str, path: Any, method: str | None = None) -> Any:
    """A class may have `from_settings`. It gets no crawler, since commands that make no request use it too."""
    try:
        kind = load_object(path)
        plugin = kind.from_settings(settings) if hasattr(kind, "from_settings") else kind()
    except Exception as error:
        raise UsageError(f"{setting}: {path} cannot be loaded: {error}") from None
    if method and not callable(getattr(plugin, method, None)):
        raise UsageError(f"{setting}: {path} has no method `{method}`. docs/extending.md shows what it needs.")
    return plugin
