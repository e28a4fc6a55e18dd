"""robots.txt by RFC 9309. Protego only matches patterns here, because its own verdict is wrong or too little.

It ends a group at a Crawl-delay or an unknown line. It lets `Allow: /index.html` open `/`. It ranks a rule by its
escaped form, so that `?` counts as three characters. And it does not name the line that decided.
"""

from __future__ import annotations

import codecs
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from threading import Lock
from typing import NamedTuple
from urllib.parse import quote, quote_from_bytes, unquote

from cachetools import LRUCache, cached
from protego import Protego

from crawlproject import limits
from crawlproject.model import Usage
from crawlproject.policy.politeness import LONGEST_PAUSE
from crawlproject.policy.urls import target_of
from crawlproject.policy.usage import USES, read_content_signal, read_content_usage, read_tdmrep, strictest

_LINE = re.compile(
    rb"\s*+(user[- ]?agent|allow|dis+al+[oa]w|crawl[- ]delay|site-?map|content-signal|content-usage)"
    rb"(?:\s*+:|\s)([^#]*)",
    re.I,
)
_PATH_AND_STATEMENT = re.compile(rb"(?:([/*]\S*+)\s*+)?(.*)", re.S)
_TOKEN = re.compile(r"\*(?=\s|$)|[\w.-]*")
_SECONDS = re.compile(rb"([0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)\s*+(?:s|secs?|seconds?)?", re.I).fullmatch
_ORIGIN = re.compile(rb"^https?://[^/]*", re.I)
_HIGH_ESCAPE = re.compile(r"%([89a-f][0-9a-f])", re.I)
_ADDRESS = re.compile(r"\S*(?:://|@)[^\s;)]*")
_COMPATIBLE = re.compile(r"compatible;\s*(?!msie\b)([\w.-]+)")
_PRODUCT = re.compile(r"([a-z][\w.-]*)/\d|([\w.-]*(?:bot|crawler|spider)[\w.-]*)")
_BROWSERS = {"mozilla", "applewebkit", "chrome", "safari", "gecko", "firefox", "version", "mobile", "trident", "edg"}
_PRINTABLE = bytes(range(0x21, 0x7F))
_NOT_LITERAL = re.compile(rb"%[0-9a-fA-F]{0,2}|[*$]|[^!-~]")  # wildcards, and what a URL may spell another way
_FEW_RULES = 50
_RULES_KEPT = 50_000  # in Protego's form, for all hosts together
_RULES_PER_SET = 5  # that a parser takes the room of


class _Rule(NamedTuple):
    length: int  # the longest match decides, and Allow wins a tie: so the greatest rule wins
    allows: bool
    pattern: str
    written: bytes


class PathRules:
    """Protego takes 700 bytes for a rule, and a file may have 20,000. So it is given only those that may match.

    They are kept compressed, since a worker holds a thousand hosts.
    """

    def __init__(self, rules: list[tuple[bool, bytes]]) -> None:
        literals = (_literal_of(written) for _, written in rules)
        self._literals = zlib.compress(b" ".join(literals), 1)
        self._lines = zlib.compress(b"\n".join(b"%d%b" % rule for rule in rules), 1)

    def pattern_against(self, url: str) -> bytes | None:
        spellings = _spellings(url)
        may_match = list(map(spellings.__contains__, zlib.decompress(self._literals).decode().split(" ")))
        count = may_match.count(True)
        if not count:
            return None
        lines = zlib.decompress(self._lines)
        if count <= _FEW_RULES:
            lines = b"\n".join(compress(lines.split(b"\n"), may_match))
        return _ranked(lines).pattern_against(url)


class RankedRules:
    def __init__(self, rules: Iterable[tuple[bool, bytes]]) -> None:
        ranked = {_Rule(len(form), allows, form, written) for allows, written in rules for form in _forms(written)}
        self._rules = sorted(ranked, reverse=True)
        self._matchers: dict[tuple[int, int], Protego] = {}

    def __len__(self) -> int:
        return len(self._rules)

    def pattern_against(self, url: str) -> bytes | None:
        start, end, url = 0, len(self._rules), _bytewise(url)
        if not self._any_matches(start, end, url):
            return None
        while end - start > 1:  # halving, so that a file of thousands of lines costs a dozen matches
            middle = (start + end) // 2
            start, end = (start, middle) if self._any_matches(start, middle, url) else (middle, end)
        return None if self._rules[start].allows else self._rules[start].written

    def _any_matches(self, start: int, end: int, url: str) -> bool:
        if (start, end) not in self._matchers:
            lines = (f"Disallow: {_bytewise(rule.pattern)}" for rule in self._rules[start:end])
            self._matchers[start, end] = Protego.parse("\n".join(["User-agent: *", *lines]))
        return not self._matchers[start, end].can_fetch(url, "*")


@cached(LRUCache(_RULES_KEPT, lambda rules: min(len(rules) + _RULES_PER_SET, _RULES_KEPT)), lock=Lock())
def _ranked(lines: bytes) -> RankedRules:
    return RankedRules((line.startswith(b"1"), line[1:]) for line in lines.split(b"\n") if line)


class UsageRules:
    """Statements of usage, each for a pattern. The first that matches holds."""

    def __init__(self, rules: Iterable[tuple[bytes, Usage]]) -> None:
        self._rules = [(_literal_of(pattern).decode(), pattern, usage) for pattern, usage in rules]

    @classmethod
    def longest_first(cls, rules: Iterable[tuple[bytes, Usage]]) -> UsageRules:
        by_pattern: dict[bytes, Usage] = {}
        for pattern, usage in rules:
            by_pattern[pattern] = strictest(by_pattern.get(pattern, {}), usage)
        return cls(sorted(by_pattern.items(), key=lambda rule: (-len(rule[0]), all(rule[1].values()))))

    def __bool__(self) -> bool:
        return bool(self._rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UsageRules) and self._rules == other._rules

    def usage_for(self, url: str) -> Usage:
        spellings = _spellings(url)
        rules = [(pattern, usage) for literal, pattern, usage in self._rules if literal in spellings]
        while len(rules) > 1:
            first, second = rules[: len(rules) // 2], rules[len(rules) // 2 :]
            rules = first if _any_matches(first, url) else second
        return next((usage for _, usage in rules if _any_matches(rules, url)), {})


def _any_matches(rules: list[tuple[bytes, Usage]], url: str) -> bool:
    if not all(pattern for pattern, _ in rules):  # a statement with no path is for the whole site
        return True
    return _ranked(b"\n".join(b"0" + pattern for pattern, _ in rules)).pattern_against(url) is not None


def _spellings(url: str) -> str:
    target = target_of(url)
    return f"{target} {unquote(target)}"


def _literal_of(written: bytes) -> bytes:
    """A part of a pattern that is among the `_spellings` of every URL that it matches."""
    return max(_NOT_LITERAL.split(_path_of(written)), key=len)


def _path_of(written: bytes) -> bytes:
    return _ORIGIN.sub(b"", written) or b"/"


def _bytewise(text: str) -> str:
    """Protego decodes escapes as UTF-8, which makes all invalid ones alike. So each byte becomes one character."""
    return _HIGH_ESCAPE.sub(lambda escape: quote(chr(int(escape[1], 16))), text) if "%" in text else text


def _forms(written: bytes) -> set[str]:
    """The RFC's table has `?baz=https://foo.bar` match the same query with `:` and `/` escaped."""
    path, mark, query = quote_from_bytes(_path_of(written), _PRINTABLE).partition("?")
    return {path + mark + query, path + mark + query.replace(":", "%3A").replace("/", "%2F")}


@dataclass(slots=True)
class _Group:
    agents: set[str] = field(default_factory=set)
    rules: list[tuple[bool, bytes]] = field(default_factory=list)  # whether it allows, and its pattern
    delays: dict[str, float] = field(default_factory=dict)
    signals: list[tuple[set[str], bytes]] = field(default_factory=list)  # Content-Signal, with the agents named so far
    usages: list[bytes] = field(default_factory=list)  # Content-Usage


class Robots:
    """The rules of one robots.txt for one agent, with those of its origin's tdmrep.json."""

    def __init__(self, body: bytes, agent: str, tdmrep: bytes | None = None) -> None:
        name = robots_name(agent)
        preamble, groups, self.sitemaps = _read(body, {name, "*"})
        if not any(name in group.agents for group in groups):
            name = "*"
        ours = [group for group in groups if name in group.agents]  # §2.2.1: matching groups are combined
        self.crawl_delay = max((group.delays.get(name, 0.0) for group in ours), default=0.0)
        rules = [rule for group in ours for rule in group.rules]
        self._rules = None if all(allows for allows, _ in rules) else PathRules(rules)
        signals = [line for group in (preamble, *ours) for agents, line in group.signals if name in agents]
        usages = [line for group in (preamble, *ours) for line in group.usages]
        self.usage_rules = _usage_rules(signals, usages, tdmrep) if signals or usages or tdmrep else []

    def usage_for(self, url: str) -> Usage:
        """What the site says of the URL's use."""
        return strictest(*(rules.usage_for(url) for rules in self.usage_rules))

    def allows(self, url: str) -> bool:
        return self.rule_against(url) is None

    def rule_against(self, url: str) -> str | None:
        """The line that forbids the URL, if one does."""
        if self._rules is None or target_of(url) == "/robots.txt":  # §2.2.2: that is always allowed
            return None
        pattern = self._rules.pattern_against(url)
        return None if pattern is None else f"Disallow: {pattern.decode(errors='replace')}"


def _usage_rules(signals: list[bytes], usages: list[bytes], tdmrep: bytes | None) -> list[UsageRules]:
    """A Content-Signal for a path overrides only the uses that it names. A Content-Usage overrides them all."""
    signalled = [(path, read_content_signal(statement)) for path, statement in map(_split, signals)]
    tables = [
        UsageRules.longest_first((path, {use: usage[use]}) for path, usage in signalled if use in usage) for use in USES
    ]
    tables.append(UsageRules.longest_first((path, read_content_usage(text)) for path, text in map(_split, usages)))
    tables.append(UsageRules((_as_pattern(location), usage) for location, usage in read_tdmrep(tdmrep or b"")))
    return list(filter(None, tables))


def _split(value: bytes) -> tuple[bytes, str]:
    found = _PATH_AND_STATEMENT.match(value)
    assert found is not None
    return found[1] or b"", found[2].decode(errors="replace")


def _as_pattern(location: str) -> bytes:
    pattern = quote(location, _PRINTABLE.replace(b"#", b""), errors="replace").encode()
    return pattern if pattern.startswith((b"/", b"*")) or _ORIGIN.match(pattern) else b"/" + pattern


def robots_name(agent: str) -> str:
    """§2.2.1: the crawler's product token, in lower case. In an agent that begins like a browser's, it comes later."""
    first = _token(agent)
    if first != "mozilla":
        return first
    rest = _ADDRESS.sub("", agent.lower())
    if compatible := _COMPATIBLE.search(rest):
        return compatible[1]
    products = (versioned or named for versioned, named in _PRODUCT.findall(rest))
    return next((name for name in products if name not in _BROWSERS), first)


def _token(value: str) -> str:
    match = _TOKEN.match(value.strip().lower())
    return match[0] if match else ""


def _lines(body: bytes) -> list[bytes]:
    start = body[: limits.ROBOTS_BYTES]
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # not UTF-8 as §2.3 asks, but plainly meant
        start = start.decode("utf-16", "replace").encode()
    lines = start.removeprefix(codecs.BOM_UTF8).splitlines()
    return lines[:-1] if len(body) > limits.ROBOTS_BYTES else lines  # half a rule may say more than the whole


def _read(body: bytes, wanted: set[str]) -> tuple[_Group, list[_Group], list[str]]:
    """What stands before the first group, whose statements of usage are for everyone; the groups; the sitemaps."""
    preamble = _Group(wanted)
    groups: list[_Group] = []
    sitemaps: list[str] = []
    closed = True  # only a rule ends a run of User-agent lines (§2.2.4)
    for match in filter(None, map(_LINE.match, _lines(body))):
        name, value = match[1].lower(), match[2].strip()
        if name.startswith(b"site"):
            sitemaps += [value.decode(errors="replace")] if value else []
        elif name.startswith(b"user"):
            if closed:
                groups.append(_Group())
            groups[-1].agents |= {_token(value.decode(errors="replace"))} & wanted
            closed = False
        elif name == b"content-signal":
            group = groups[-1] if groups else preamble
            group.signals.append((set(group.agents), value))
        elif name == b"content-usage":
            closed = True  # draft-ietf-aipref-attach makes it a rule
            (groups[-1] if groups else preamble).usages.append(value)
        elif groups and name.startswith(b"crawl"):
            if seconds := _SECONDS(value):
                for agent in groups[-1].agents:
                    groups[-1].delays.setdefault(agent, min(float(seconds[1].replace(b",", b".")), LONGEST_PAUSE))
        elif groups:
            closed = True
            if value:
                groups[-1].rules.append((name == b"allow", value))
    return preamble, groups, sitemaps
