"""The table of options, as command-line flags."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from crawlproject.cmdline.command import StoreOnce
from crawlproject.config import values
from crawlproject.config.table import SPECS, Options, read_option

_DEFAULTS = Options()
_PREFIX = "option_"
LISTS = [name for name in SPECS if isinstance(getattr(_DEFAULTS, name), tuple)]


class _Switch(StoreOnce):
    """Takes `true`, `false` or nothing. Any other word after it is the command's next argument."""

    def __call__(
        self, parser: argparse.ArgumentParser, opts: argparse.Namespace, word: Any, _: str | None = None
    ) -> None:
        value = "true"
        if word is not None:
            with suppress(ValueError):
                values.flag_or_auto(word)
                value, word = word, None
        if word is not None and word.isalnum():
            value = word  # a mistake, since no seed looks like this
        elif word is not None:
            opts.stray = [*getattr(opts, "stray", ()), word]
        super().__call__(parser, opts, value)


def add_flags(parser: argparse.ArgumentParser, names: Collection[str] = SPECS, hidden: Collection[str] = ()) -> None:
    """`hidden` flags are left out of the help. They change nothing, but let a `run` command be pasted."""
    group = parser.add_argument_group("crawl options")
    for name in (*names, *hidden):
        spec = SPECS[name]
        flag = f"--{name.replace('_', '-')}"
        text = f"{spec.help} Default: {default}." if (default := default_text(name)) else spec.help
        text = argparse.SUPPRESS if name in hidden else text
        if spec.metavar.startswith("BOOL"):
            shown = spec.metavar.replace("BOOL", "true|false")
            group.add_argument(flag, dest=_PREFIX + name, action=_Switch, nargs="?", metavar=shown, help=text)
        else:
            action = "append" if name in LISTS else "store"
            group.add_argument(flag, dest=_PREFIX + name, action=action, metavar=spec.metavar, help=text)


def default_text(name: str) -> str:
    default, metavar = getattr(_DEFAULTS, name), SPECS[name].metavar
    if metavar == "BOOL|auto":
        return "auto"
    if default is None or default == ():
        return ""
    if metavar == "DURATION":
        return f"{default / 86400:g}d" if default >= 86400 else f"{default:g}s"
    return f"{default >> 20}MiB" if metavar == "SIZE" else str(default).lower()


def typed_flags(opts: argparse.Namespace, seeds: Collection[str] = ()) -> dict[str, Any]:
    typed: dict[str, Any] = {}
    for name in SPECS:
        value = getattr(opts, _PREFIX + name, None)
        if isinstance(value, list):
            typed[name] = [word for item in value for word in read_option(name, item)]
        elif value is not None:
            typed[name] = value
    if seeds:
        typed["seeds"] = [*seeds, *typed.get("seeds", ())]
    return typed
