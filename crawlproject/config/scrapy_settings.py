"""Finds the mistakes in Scrapy settings that Scrapy would meet with a traceback, or only after the crawl."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from crawlproject.errors import UsageError

_COMPONENTS = ("ADDONS", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "ITEM_PIPELINES", "SPIDER_MIDDLEWARES")
_KINDS: dict[type, tuple[str, str]] = {
    bool: ("getbool", "True or False"),
    int: ("getfloat", "a number"),
    float: ("getfloat", "a number"),
    dict: ("getdict", "a table, or a JSON object"),
}


def check_setting(name: str, value: Any, place: str) -> None:
    """The value is never quoted, since it may be secret."""
    from scrapy.settings import BaseSettings, default_settings
    from scrapy.utils.misc import load_object

    read, expected = _KINDS.get(type(getattr(default_settings, name, None)), ("get", ""))
    holder = BaseSettings()
    holder.set(name, value)
    try:
        value = getattr(holder, read)(name)
    except (TypeError, ValueError):
        raise UsageError(f"{place}{name} is wrong. Expected {expected}.") from None
    if name == "LOG_LEVEL" and not isinstance(value, int) and str(value) not in logging.getLevelNamesMapping():
        raise UsageError(f"{place}{name} is wrong. Expected DEBUG, INFO, WARNING, ERROR or CRITICAL.")
    if name == "LOG_FILE" and value:
        check_writable(str(value), f"{place}the log file ")
    elif name == "FEEDS":
        for uri in map(str, value):
            check_feed(uri, f"{place}the feed ")
    elif name in _COMPONENTS:
        for path in (path for path, order in value.items() if order is not None):
            try:
                load_object(path)
            except (ImportError, NameError, ValueError) as error:
                raise UsageError(f"{place}{name}: {path} cannot be loaded: {error}") from None


def check_feed(uri: str, what: str) -> None:
    """Scrapy opens a file only when it has an item for it, which may be hours from now."""
    from w3lib.url import file_uri_to_path

    if uri.startswith("file:") or len(urlsplit(uri).scheme) < 2:  # one letter is a Windows drive
        check_writable(file_uri_to_path(uri) if uri.startswith("file:") else uri, what, makes_folders=True)


def check_writable(name: str, what: str, makes_folders: bool = False) -> None:
    path = Path(os.path.abspath(name))
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
    if os.path.isdir(path):
        cause = "it is a folder"
    elif nearest != path and (not nearest.is_dir() or not (makes_folders or nearest == path.parent)):
        cause = f"there is no folder {path.parent}"
    elif not os.access(nearest, os.W_OK):
        cause = f"you may not write to {nearest}"
    else:
        return
    raise UsageError(f"{what}{name} cannot be written, since {cause}.")
