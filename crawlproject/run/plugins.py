"""Builds the classes that the user names in settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlproject.crawldb.policies import Plugins
from crawlproject.errors import UsageError
from crawlproject.policy.score import Opic


def load_plugins(settings: BaseSettings, allowed_domains: Sequence[str] = ()) -> Plugins:
    filters = [
        build(settings, "CRAWLPROJECT_URL_FILTERS", path) for path in settings.getlist("CRAWLPROJECT_URL_FILTERS")
    ]
    normalizers = settings.getlist("CRAWLPROJECT_URL_NORMALIZERS")
    parsers = settings.getdict("CRAWLPROJECT_PARSERS")
    scoring = settings.get("CRAWLPROJECT_SCORING")
    return Plugins(
        filters=[plugin.reject for plugin in filters],
        normalizers=[build(settings, "CRAWLPROJECT_URL_NORMALIZERS", path).normalize for path in normalizers],
        scoring=build(settings, "CRAWLPROJECT_SCORING", scoring) if scoring else Opic(),
        parsers={media: build(settings, "CRAWLPROJECT_PARSERS", path).parse for media, path in parsers.items()},
        names=[f"{type(plugin).__module__}.{type(plugin).__qualname__}" for plugin in filters],
        allowed_domains=allowed_domains,
    )


def build(settings: BaseSettings, setting: str, path: Any) -> Any:
    """A class may have `from_settings`. It gets no crawler, since commands that make no request use it too."""
    try:
        plugin = load_object(path)
        return plugin.from_settings(settings) if hasattr(plugin, "from_settings") else plugin()
    except Exception as error:
        raise UsageError(f"{setting}: {path} cannot be loaded: {error}") from None
