"""Turns Nutch's conf folder into a profile, and says what has no counterpart."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomli_w

from crawlproject.config.files import read_bytes
from crawlproject.config.table import SPECS
from crawlproject.errors import UsageError
from crawlproject.nutch.auth import Credentials
from crawlproject.nutch.counterparts import ADVICE, DEFAULTS, LACKING, OTHER_FILES, PLUGINS, STAND_INS
from crawlproject.nutch.javaregex import compile_java
from crawlproject.nutch.listfilters import LIST_FILTERS, all_of, read_list_filter
from crawlproject.nutch.normalizer import Normalizer
from crawlproject.nutch.properties import expand, read_properties
from crawlproject.nutch.urlfilter import read_urlfilter

_MARKS = ("nutch-site.xml", "nutch-default.xml", "regex-urlfilter.txt", "httpclient-auth.xml")
_PASSWORD = "NUTCH_PROXY_PASSWORD"


def site_file(path: Path) -> Path | None:
    """Where nutch-site.xml would be, if the path is that file, a conf folder or Nutch's own folder."""
    if not path.is_dir():
        return path if path.suffix.lower() == ".xml" else None
    folders = (path, path / "conf", path / "runtime/local/conf")
    return next((at / _MARKS[0] for at in folders if any((at / mark).is_file() for mark in _MARKS)), None)


class Conversion:
    """`notes` name properties and never quote them, since any may be a secret."""

    def __init__(self, site: Path, crawl: str | None = None) -> None:
        self.options: dict[str, Any] = {"crawl": crawl} if crawl else {}
        self.notes: list[str] = []
        self._site, self._folder = site, site.absolute().parent
        stock = self._folder / "nutch-default.xml"
        self._own = read_properties(site) if site.exists() else {}
        self._all = DEFAULTS | (read_properties(stock) if stock.exists() else {}) | self._own
        self._read: set[str] = set()
        self._plugins = self._active_plugins()
        for step in (self._identity, self._pace, self._scope, self._filters, self._proxy, self._headers):
            step()
        self._normalizer()
        self._index_fields()
        self._credentials()
        self._rest()

    def profile(self) -> str:
        return "# Made from a Nutch configuration by `crawlproject import-nutch`.\n" + tomli_w.dumps(self.options)

    def _get(self, name: str) -> str:
        self._read.add(name)
        return expand(self._all.get(name, ""), self._all)

    def _carry(self, name: str, option: str, convert: Callable[[str], Any] = str) -> None:
        if text := self._get(name):
            try:
                value = convert(text)
                SPECS[option].read(value)
            except (ValueError, OverflowError):
                self.notes.append(f'{name}: its value does not suit "{option}", which is left at its default.')
            else:
                self.options[option] = value

    def _identity(self) -> None:
        self._carry("http.agent.name", "agent")
        self._carry("http.agent.url", "contact", lambda url: url if "://" in url else f"https://{url}")
        if "contact" not in self.options:
            self._carry("http.agent.email", "contact")

    def _pace(self) -> None:
        self._carry("fetcher.threads.per.host", "host_concurrency", int)  # its older name
        if "fetcher.threads.per.queue" in self._own or "host_concurrency" not in self.options:
            self._carry("fetcher.threads.per.queue", "host_concurrency", int)
        several = self.options.get("host_concurrency", 1) > 1
        self._carry("fetcher.server.min.delay" if several else "fetcher.server.delay", "delay", _number)
        self._carry("db.fetch.interval.default", "interval", _days)
        # Nutch's own defaults for these suit its threads and its truncating, so only a choice is carried over.
        chosen: dict[str, tuple[str, Callable[[str], Any]]] = {
            "fetcher.threads.fetch": ("concurrency", int),
            "http.content.limit": ("max_bytes", int),
            "http.timeout": ("timeout", lambda milliseconds: _number(str(float(milliseconds) / 1000))),
            "http.time.limit": ("timeout", _number),
        }
        for name, (option, convert) in chosen.items():
            if name in self._own:
                self._carry(name, option, convert)

    def _scope(self) -> None:
        if self._get("db.ignore.external.links").lower() == "true":
            by_domain = self._get("db.ignore.external.links.mode").lower() == "bydomain"
            self.options["scope"] = "domain" if by_domain else "host"
        elif "contact" in self.options:
            self.options["scope"] = "any"
        else:
            self.notes.append(
                "db.ignore.external.links is false, but the profile keeps to the seeds' hosts. To follow links "
                'anywhere, add scope = "any" and a "contact".'
            )
        if "scoring-depth" in self._plugins:
            self._carry("scoring.depth.max", "depth", lambda depth: int(depth) - 1)  # Nutch's seeds have depth 1
        if self._plugins & {"protocol-selenium", "protocol-interactiveselenium", "protocol-htmlunit"}:
            self.options["render"] = "always"

    def _filters(self) -> None:
        if file := self._filter_file("regex"):
            reject = read_urlfilter(read_bytes(file), str(file))
            self.options["urlfilter"] = str(file)
            if "js" in (rule := reject("https://example.com/app.js") or ""):
                self.notes.append(f"{file.name}: take js out of {rule} to have the URLs in scripts found.")
        found = [read_list_filter(kind, file) for kind in LIST_FILTERS if (file := self._filter_file(kind))]
        if passing := [pattern for passes, pattern in filter(None, found) if passes]:
            self.options["include"] = [all_of(passing)]
        if rejected := [pattern for passes, pattern in filter(None, found) if not passes]:
            self.options["exclude"] = rejected

    def _filter_file(self, kind: str) -> Path | None:
        if f"urlfilter-{kind}" not in self._plugins:
            return None
        file = self._folder / (self._get(f"urlfilter.{kind}.file") or f"{kind}-urlfilter.txt")
        if not file.is_file():
            self.notes.append(f"urlfilter-{kind}: there is no {file}, so the profile has none of its rules.")
        return file if file.is_file() else None

    def _normalizer(self) -> None:
        if "urlnormalizer-regex" not in self._plugins:
            return
        file = self._folder / (self._get("urlnormalizer.regex.file") or "regex-normalize.xml")
        if not file.is_file():
            if "urlnormalizer.regex.file" in self._own:
                self.notes.append(f"urlnormalizer-regex: there is no {file}, so the profile has none of its rules.")
            return
        self.options["url_rewrite"] = str(file)
        if "#" not in Normalizer(file).rewrite("https://example.com/#/route"):
            self.notes.append(f"{file.name}: take out the rule for # to have the routes of single-page apps crawled.")

    def _index_fields(self) -> None:
        if self._plugins >= {"parse-metatags", "index-metadata"}:
            self._carry("index.parse.md", "index_meta", self._meta_names)
        if "index-static" in self._plugins:
            self._carry("index.static", "index_static", self._static_pairs)

    def _meta_names(self, keys: str) -> list[str]:
        """Nutch indexes the tags that one plugin extracts and the other asks for."""
        extracted, wanted = _items(self._get("metatags.names")), _items(keys)
        if not all(key.startswith("metatag.") for key in wanted):
            self.notes.append("index.parse.md: only the keys that start with metatag. are carried over.")
        names = [key.removeprefix("metatag.") for key in wanted if key.startswith("metatag.")]
        return [name for name in names if name in extracted or "*" in extracted]

    def _static_pairs(self, text: str) -> list[str]:
        between_fields = self._get("index.static.fieldsep") or ","
        after_name = self._get("index.static.keysep") or ":"
        between_values = self._get("index.static.valuesep") or " "
        pairs = []
        for field in filter(str.strip, text.split(between_fields)):
            name, _, values = field.partition(after_name)
            pairs += [f"{name.strip()}={value.strip()}" for value in values.split(between_values) if value.strip()]
        return pairs

    def _proxy(self) -> None:
        if not self._all.get("http.proxy.host"):
            return
        if (scheme := {"HTTP": "http", "SOCKS": "socks5"}.get(self._get("http.proxy.type").upper())) is None:
            self.notes.append("http.proxy.type: only HTTP and SOCKS proxies work, so requests will go direct.")
            return
        user, port = self._get("http.proxy.username"), self._get("http.proxy.port")
        login = f"{quote(user, safe='')}:${{{_PASSWORD}}}@" if user else ""
        self._carry("http.proxy.host", "proxy", lambda host: f"{scheme}://{login}{host}:{int(port)}")
        if user:
            self._get("http.proxy.password")
            self.notes.append(f"http.proxy.password: the profile reads it from the environment, as {_PASSWORD}.")

    def _headers(self) -> None:
        names = {"Accept": "http.accept", "Accept-Language": "http.accept.language"}
        if any(name in self._own for name in names.values()):
            headers = {header: " ".join(self._get(name).split()) for header, name in names.items()}
            self.options["scrapy"] = {"DEFAULT_REQUEST_HEADERS": headers}

    def _credentials(self) -> None:
        if (file := self._folder / (self._get("http.auth.file") or "httpclient-auth.xml")).is_file():
            credentials = Credentials(file)
            self.options |= {"hosts": credentials.hosts} if credentials.hosts else {}
            self.notes += credentials.notes

    def _active_plugins(self) -> set[str]:
        try:
            wanted, unwanted = (compile_java("".join(self._get(f"plugin.{x}cludes").split())) for x in ("in", "ex"))
            return {name for name in PLUGINS if wanted.fullmatch(name, timeout=1) and not unwanted.fullmatch(name)}
        except (ValueError, TimeoutError) as error:
            raise UsageError(f"{self._site}: plugin.includes or plugin.excludes cannot be used: {error}.") from None

    def _rest(self) -> None:
        for name in self._own:
            if name not in self._read:
                self.notes.append(f"{name}: {ADVICE[name]}" if name in ADVICE else name)
        self.notes += (f"{name}: {STAND_INS[name]}" for name in sorted(self._plugins & STAND_INS.keys()))
        if lacking := sorted(self._plugins & LACKING):
            self.notes.append(f"plugin.includes: {', '.join(lacking)}")
        words = {word for name in PLUGINS for word in name.split("-")}
        spelled = re.findall(r"(?<![\w\\])[A-Za-z]\w+", self._own.get("plugin.includes", ""))
        if strange := [word for word in spelled if word not in words]:
            self.notes.append(f"plugin.includes: your own plugins ({', '.join(strange)})")
        self.notes += (f"{name}: {advice}" for name, advice in OTHER_FILES.items() if (self._folder / name).is_file())


def _items(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _number(text: str) -> float | int:
    number = float(text.rstrip("fF"))
    return int(number) if number.is_integer() else number


def _days(text: str) -> str | int:
    seconds = int(text)
    return seconds if seconds % 86400 else f"{seconds // 86400}d"
