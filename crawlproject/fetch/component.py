"""How a Scrapy component gets what it needs: its constructor declares it, and the add-on provides it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn, Self, TypeVar, get_type_hints

from scrapy.crawler import Crawler

from crawlproject.compat.caller import exit_now, running_command
from crawlproject.errors import CrawlError, UsageError
from crawlproject.terminal import say_error

T = TypeVar("T")

_ATTRIBUTE = "crawlproject_parts"


def refuse(error: CrawlError) -> NoReturn:
    """Scrapy's own commands would show a traceback, and for some components carry on without them."""
    command = running_command()
    if command is None or not command.requires_crawler_process:
        raise error
    say_error(str(error))
    exit_now(command, error.exit_status)


def provide(crawler: Crawler, *parts: object) -> None:
    """Offer these parts to the crawler's components, each under its type."""
    vars(crawler).setdefault(_ATTRIBUTE, {Crawler: crawler}).update({type(part): part for part in parts})


def call_with_parts(crawler: Crawler, function: Callable[..., T]) -> T:
    """Each parameter, of a function or of a class's constructor, receives the provided part of its type."""
    parts = getattr(crawler, _ATTRIBUTE, None)
    if parts is None:
        refuse(UsageError('crawlproject\'s components need its add-on. Set ADDONS = {"crawlproject.Addon": 0}.'))
    needs = get_type_hints(function.__init__ if isinstance(function, type) else function)  # type: ignore[misc]
    return function(**{name: parts[kind] for name, kind in needs.items() if name != "return"})


class Component:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return call_with_parts(crawler, cls)
