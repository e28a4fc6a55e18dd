"""Per-site profiles: TOML files of options, with tables for hosts, fields and Scrapy settings."""

from __future__ import annotations

import os
import re
import tomllib
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from crawlproject.errors import UsageError
from crawlproject.options import values
from crawlproject.options.table import HostOptions, read_option, suggestion

_HOST_KEYS = ["delay", "host_concurrency", "render", "headers", "basic_auth"]
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    reference: str  # finds it again from any folder
    values: dict[str, Any]  # by the names of `Options`


def load_profile(reference: str) -> Profile:
    source, reference = _find(reference)
    place = f"{reference if reference.endswith('.toml') else f'settings/{source.name}'}: "
    try:
        table = tomllib.loads(source.read_bytes().decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"{place}cannot be read as TOML: {error}") from None
    found: dict[str, Any] = {}
    for key, value in table.items():
        if key == "hosts":
            found[key] = dict(_host(name, keys, place) for name, keys in _table(value, key, place).items())
        elif key in ("fields", "scrapy"):
            found[key] = _table(value, key, place)
        else:
            found[key] = read_option(key, _expand(value, place) if key == "proxy" else value, place)
    return Profile(source.name.removesuffix(".toml"), reference, found)


def _find(reference: str) -> tuple[Traversable, str]:
    path = Path(reference).expanduser()
    if path.is_file():
        return path, str(path.absolute())
    shipped = {entry.name: entry for entry in _shipped().iterdir() if entry.name.endswith(".toml")}
    names = [name.removesuffix(".toml") for name in shipped]
    if reference not in names:
        cure = suggestion(reference, names, f"Give the path of a TOML file, or one of: {', '.join(sorted(names))}.")
        raise UsageError(f'There is no profile "{reference}". {cure}')
    return shipped[f"{reference}.toml"], reference


def _shipped() -> Traversable:
    try:
        return resources.files("crawlproject.profiles")
    except ModuleNotFoundError:  # a checkout that was never installed
        return Path(__file__).parents[2] / "settings"


def _table(value: object, key: str, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f'{place}"{key}" must be a table, as in [{key}].')
    return value


def _host(name: str, keys: object, place: str) -> tuple[str, HostOptions]:
    found: dict[str, Any] = {}
    table = _table(keys, f'hosts."{name}"', place)
    place += f'[hosts."{name}"] '
    for key, value in table.items():
        if key not in _HOST_KEYS:
            cure = suggestion(key, _HOST_KEYS, f"A host takes {', '.join(_HOST_KEYS)}; its name needs quotes.")
            raise UsageError(f'{place}unknown key "{key}". {cure}')
        if key == "headers":
            found[key] = {header: _header(header, text, place) for header, text in _table(value, key, place).items()}
        elif key == "basic_auth":
            found[key] = _expand(value, place)
            if not isinstance(value, str) or ":" not in found[key]:
                raise UsageError(f'{place}"basic_auth" must be "user:password".')
        else:
            found[key] = read_option(key, value, place)
    try:
        return values.host(name), HostOptions(**found)
    except ValueError as expected:
        raise UsageError(f"{place}Expected {expected}.") from None


def _header(name: str, value: object, place: str) -> str:
    value = _expand(value, place)
    if not _HEADER_NAME.fullmatch(name) or not isinstance(value, str) or not value.strip().isprintable():
        raise UsageError(f'{place}header "{name}" needs a plain name, and a value of text on one line.')
    return value.strip()


def _expand(value: Any, place: str) -> Any:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"{place}the environment variable {match[1]} is not set. Export it and run again.")
        return os.environ[match[1]]

    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value
