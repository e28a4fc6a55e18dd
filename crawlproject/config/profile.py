"""Per-site profiles: TOML files of options, with tables for hosts, fields, rows and Scrapy settings."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crawlproject.config import values
from crawlproject.config.profile_lookup import Source, find_profile
from crawlproject.config.scrapy_settings import check_setting
from crawlproject.config.table import PER_HOST, SPECS, HostOptions, Login, read_option, setting_name, suggestion
from crawlproject.config.toml import BACKSLASH_HINT, read_toml
from crawlproject.errors import UsageError
from crawlproject.policy.urls import resolve

_TABLES = ["hosts", "fields", "rows", "scrapy"]
_HOST_KEYS = [*PER_HOST, "headers", "basic_auth", "login"]
_LOGIN_KEYS = ["url", "fields", "success", "browser"]
_ROWS_KEYS = ["each", "fields"]
_VARIABLE = re.compile(r"\$\{\s*(\w+)\s*\}")
_PORT = re.compile(r"(?:\w+://)?(?:[^:/]+|\[.*\]):(\d+)/?").fullmatch
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = {
    "user-agent": 'Set "agent" and "contact" instead, since robots.txt is read for that name.',
    **dict.fromkeys(("host", "content-length", "transfer-encoding", "connection"), "The crawler sets it itself."),
}
_MISPLACED = "An option must stand above the first [table]: move it to the top of the file."
_PLACEHOLDER = "unset:unset"  # for a secret that is lacking; it passes for a header's value and for `user:password`


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    reference: str  # finds it again from any folder
    values: dict[str, Any]  # by the names of `Options`
    lacking: str | None = None  # says which secret the environment does not hold

    def require_secrets(self) -> None:
        """Only a command that makes requests needs them."""
        if self.lacking:
            raise UsageError(self.lacking)


def load_profile(reference: str) -> Profile:
    source = find_profile(reference)
    try:
        content = source.file.read_bytes()
    except OSError as error:
        raise UsageError(f"{source.label} cannot be read: {error.strerror}.") from None
    reader = _Reader(source)
    found = {key: reader.entry(key, value) for key, value in read_toml(content, source.label).items()}
    return Profile(source.file.name.removesuffix(".toml"), source.reference, found, reader.lacking)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.lacking: str | None = None
        self._source = source
        self._place = f"{source.label}: "

    def entry(self, key: str, value: Any) -> Any:
        if key in _TABLES:
            readers: dict[str, Callable[[dict[str, Any]], Any]] = {
                "hosts": self._hosts, "fields": self._fields, "rows": self._rows, "scrapy": self._settings,
            }  # fmt: skip
            return readers[key](_table(value, key, self._place))
        if key == "profile":
            raise UsageError(f'{self._place}a profile cannot name another. Remove "profile".')
        if key not in SPECS:
            hint = suggestion(key.lower().removeprefix("crawl_"), [*SPECS, *_TABLES])
            raise UsageError(f'{self._place}unknown option "{key}". {hint}')
        return self._option(key, value)

    def _option(self, key: str, value: Any) -> Any:
        metavar, place = SPECS[key].metavar, self._place
        if _has_escaped_control(value, several_lines=metavar != "FILE"):
            raise UsageError(f'{place}"{key}" holds a control character, from an escape such as \\b. {BACKSLASH_HINT}')
        if metavar not in ("REGEX", "CSS"):
            value = self._expand(value, f'{place}"{key}": ', secret=key in ("proxy", "webhook"))
        if key in ("proxy", "webhook") and _PLACEHOLDER in str(value) and self.lacking:
            return None
        if isinstance(value, str) and metavar in ("FILE", "SEED"):
            value = self._source.beside(value)
        value = read_option(key, value, place)
        return tuple(map(self._source.beside, value)) if metavar == "SEED" else value

    def _hosts(self, table: dict[str, Any]) -> dict[str, HostOptions]:
        hosts: dict[str, HostOptions] = {}
        for name, keys in table.items():
            if name in SPECS and not isinstance(keys, dict):
                raise UsageError(f'{self._place}[hosts] "{name}" needs a host, as in [hosts."example.com"].')
            place = f'{self._place}[hosts."{name}"] '
            try:
                host = values.host(name.strip())
            except ValueError as expected:
                raise UsageError(f"{place}is no host. Expected {expected}.") from None
            if host in hosts:
                raise UsageError(f"{place}names {host} again, since www. and ports make no difference. Keep one.")
            keys = _table(keys, f'hosts."{name}"', self._place)
            given = {key: self._host_key(name, key, value, place) for key, value in keys.items()}
            port = _PORT(name.strip())
            hosts[host] = HostOptions(**given, port=int(port[1]) if port else None)
        return hosts

    def _host_key(self, host: str, key: str, value: Any, place: str) -> Any:
        if key == "headers":
            if not isinstance(value, dict):
                raise UsageError(f'{place}"headers" must be a table, as in headers = {{ X-Key = "${{KEY}}" }}.')
            return {name.strip(): self._header(name.strip(), text, place) for name, text in value.items()}
        if key == "basic_auth":
            pair = self._expand(value.strip() if isinstance(value, str) else value, f'{place}"{key}": ', secret=True)
            if not isinstance(pair, str) or ":" not in pair or not pair.isprintable():
                raise UsageError(f'{place}"basic_auth" must be "user:password", on one line.')
            return pair
        if key == "login":
            return self._login(
                _table(value, f'hosts."{host}".login', self._place), f'{self._place}[hosts."{host}".login] '
            )
        if key in _HOST_KEYS:
            return read_option(key, self._expand(value, f'{place}"{key}": '), place)
        hint = f"A host takes {', '.join(_HOST_KEYS)}."
        if key in SPECS:
            hint += f" {_MISPLACED}"
        elif isinstance(value, dict) and "." not in host:
            hint = f'A name with dots needs quotes, as in [hosts."{_dotted(host, {key: value})}"].'
        else:
            hint = suggestion(key, _HOST_KEYS, hint)
        raise UsageError(f'{place}unknown key "{key}". {hint}')

    def _login(self, table: dict[str, Any], place: str) -> Login:
        for key in table.keys() - _LOGIN_KEYS:
            hint = _MISPLACED if key in SPECS else suggestion(key, _LOGIN_KEYS, f"It takes {', '.join(_LOGIN_KEYS)}.")
            raise UsageError(f'{place}unknown key "{key}". {hint}')
        url = self._expand(table.get("url"), f'{place}"url": ')
        if not isinstance(url, str) or (url := resolve(url)) is None:
            raise UsageError(f'{place}needs "url": the whole address of the page with the form.')
        fields = table.get("fields")
        if not (isinstance(fields, dict) and fields and all(type(value) in (str, int) for value in fields.values())):
            raise UsageError(
                f'{place}needs "fields": the form\'s inputs by name, as in fields = {{ user = "ann", password = '
                '"${PASSWORD}" }. A name with dots or brackets needs quotes.'
            )
        fields = {name: self._expand(str(text), f'{place}field "{name}": ', True) for name, text in fields.items()}
        found: dict[str, Any] = {}
        for key, read in (("success", values.selector), ("browser", values.flag)):
            try:
                found |= {key: read(table[key])} if key in table else {}
            except ValueError as expected:
                raise UsageError(f'{place}"{key}" is {table[key]!r}. Expected {expected}.') from None
        return Login(url, fields, **found)

    def _header(self, name: str, value: Any, place: str) -> str:
        if hint := _OWN_HEADERS.get(name.lower()):
            raise UsageError(f'{place}the header "{name}" cannot be given. {hint}')
        if not _HEADER_NAME.fullmatch(name):  # it is not quoted, since it may be a whole line with its secret
            raise UsageError(f"{place}the name of a header may hold no space or colon, as in X-Key.")
        value = self._expand(str(value) if type(value) is int else value, f'{place}header "{name}": ', secret=True)
        if not isinstance(value, str) or not value.strip().isprintable():
            raise UsageError(f'{place}header "{name}" needs a value of text on one line.')
        return value.strip()

    def _rows(self, table: dict[str, Any]) -> dict[str, Any]:
        from crawlproject.extract.html.fields import check_row_selector

        place = f"{self._place}[rows] "
        for key in table.keys() - _ROWS_KEYS:
            hint = _MISPLACED if key in SPECS else suggestion(key, _ROWS_KEYS, 'A column goes inside "fields".')
            raise UsageError(f'{place}unknown key "{key}". {hint}')
        each, fields = table.get("each"), table.get("fields")
        if not isinstance(each, str) or not each.strip():
            raise UsageError(f'{place}needs "each": the CSS selector of one row, as in each = ".product".')
        try:
            check_row_selector(each)
        except ValueError as why:
            raise UsageError(f'{place}"each": {each} cannot be used. {why}') from None
        if not (isinstance(fields, dict) and fields):
            raise UsageError(f'{place}needs "fields": selectors by name, as in fields = {{ name = "h2::text" }}.')
        if "url" in fields:
            raise UsageError(f'{place}the field "url" would hide the column of the page\'s URL. Call it "link".')
        return {"each": each.strip(), "fields": self._fields(fields, "[rows] field")}

    def _fields(self, table: dict[str, Any], label: str = "[fields]") -> dict[str, str | list[str]]:
        from crawlproject.extract.html.fields import check_selector

        for name, given in table.items():
            for selector in given if isinstance(given, list) and given and name not in SPECS else [given]:
                if not isinstance(selector, str) or not selector.strip():
                    hint = _MISPLACED if name in SPECS else f'Write it as {name} = ".price::text".'
                    raise UsageError(f'{self._place}{label} "{name}" is no CSS selector. {hint}')
                try:
                    check_selector(selector)
                except ValueError as why:
                    raise UsageError(f'{self._place}{label} "{name}": {selector} cannot be used. {why}') from None
        return {name: given.strip() if isinstance(given, str) else given for name, given in table.items()}

    def _settings(self, table: dict[str, Any]) -> dict[str, Any]:
        place, options = f"{self._place}[scrapy] ", {setting_name(name): name for name in SPECS}
        for name in table:
            if name in options:
                raise UsageError(f'{place}"{name}" is the option "{options[name]}". {_MISPLACED}')
            if name != name.upper():
                hint = _MISPLACED if name in SPECS else f'Did you mean "{name.upper()}"?'
                raise UsageError(f'{place}"{name}" is no Scrapy setting, since those are in capitals. {hint}')
        settings = {name: self._expand(value, f'{place}"{name}": ', secret=True) for name, value in table.items()}
        for name, value in settings.items():
            if _PLACEHOLDER not in str(value):
                check_setting(name, value, place)
        return settings

    def _expand(self, value: Any, place: str, secret: bool = False) -> Any:
        def lookup(match: re.Match[str]) -> str:
            if found := os.environ.get(match[1], "").strip("\r\n"):  # as a file with Windows line ends leaves it
                return found
            complaint = f"{place}the environment variable {match[1]} is not set, or is empty. Export it and run again."
            if not secret:
                raise UsageError(complaint)
            self.lacking = self.lacking or complaint
            return _PLACEHOLDER

        if isinstance(value, list):
            return [self._expand(item, place, secret) for item in value]
        if isinstance(value, dict):
            return {key: self._expand(item, place, secret) for key, item in value.items()}
        return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def _table(value: object, key: str, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f'{place}"{key}" must be a table, as in [{key}].')
    return value


def _dotted(name: str, table: dict[str, Any]) -> str:
    """The name that TOML took for nested tables."""
    key, value = next(iter(table.items()), ("", None))
    return _dotted(f"{name}.{key}", value) if isinstance(value, dict) and key not in ("headers", "login") else name


def _has_escaped_control(value: object, several_lines: bool) -> bool:
    r"""In double quotes, the `\b` of a pattern and the `\t` of `C:\temp` are valid TOML, and mean something else."""
    if isinstance(value, list):
        return any(_has_escaped_control(item, several_lines=False) for item in value)
    return isinstance(value, str) and bool(re.search("[\b\f]" if several_lines else "[\b\f\t\r\n]", value.strip(" ")))
