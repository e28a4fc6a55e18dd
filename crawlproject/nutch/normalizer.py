"""Nutch's regex-normalize.xml, as its RegexURLNormalizer reads and applies it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from crawlproject import limits
from crawlproject.config.files import BLANKS
from crawlproject.errors import UsageError
from crawlproject.nutch.javaregex import compile_java
from crawlproject.nutch.properties import read_xml
from crawlproject.policy.urls import normalize
from crawlproject.terminal import Warnings

_PASSES = 5
_SECONDS = 0.25
_IMPATIENT_SECONDS = 0.005  # once a rule has run out of time a few times
_PATIENT_TIMES = 4
_REFERENCE = re.compile(r"\\(.)|\$\{(\w+)\}|\$([0-9]+)|([\\$])", re.S)


@dataclass(slots=True)
class _Rule:
    place: str
    pattern: Any
    template: str
    timeouts: int = 0


class Normalizer:
    """Rewrites a URL by each rule in turn. Raises UsageError for a file that cannot be used."""

    def __init__(self, path: Path) -> None:
        root = read_xml(path)
        if root.tag != "regex-normalize":
            raise UsageError(f"{path} is not a regex-normalize.xml, which starts with <regex-normalize>.")
        self._path = path
        self._warnings = Warnings()
        self._rules = [
            _read_rule(f"{path}, rule {number}", element.findtext("pattern"), element.findtext("substitution"))
            for number, element in enumerate(root, 1)
        ]
        self.rewrite = lru_cache(maxsize=4096)(self._settled)

    def describe(self) -> str:
        """The rules, in a form that differs only if they do."""
        return "\n".join(f"{rule.pattern.pattern} {rule.template}" for rule in self._rules)

    def _settled(self, url: str) -> str:
        """A URL is rewritten at several stages, so the rules are applied until they change it no more."""
        current = url
        for _ in range(_PASSES):
            rewritten = self._once(current)
            if rewritten == current:
                return current
            if rewritten is None:
                return url
            current = rewritten
        self._warnings.say(f"{self._path} keeps changing its own results. Such URLs are left as they are.")
        return url

    def _once(self, url: str) -> str | None:
        for rule in self._rules:
            seconds = _SECONDS if rule.timeouts < _PATIENT_TIMES else _IMPATIENT_SECONDS
            try:
                url = rule.pattern.sub(rule.template, url, concurrent=False, timeout=seconds)
            except TimeoutError:
                rule.timeouts += 1
                self._warnings.say(f"{rule.place}: it backtracks too long on some URLs, which are left as they are.")
                return None
            if len(url) > limits.URL_LENGTH:
                return None
        return normalize(url)


def _read_rule(place: str, pattern: str | None, substitution: str | None) -> _Rule:
    pattern = (pattern or "").strip(BLANKS)
    if not pattern or substitution is None:
        raise UsageError(f"{place}: a <regex> needs a <pattern> and a <substitution>, which may be empty.")
    try:
        compiled = compile_java(pattern, for_search=False)
        return _Rule(place, compiled, _template(substitution.strip(BLANKS), compiled))
    except ValueError as error:
        raise UsageError(f"{place}: {pattern[:200]} cannot be used: {error}.") from None


def _template(substitution: str, pattern: Any) -> str:
    """Java's `Matcher.appendReplacement`, in Python's notation."""

    def translate(found: re.Match[str]) -> str:
        literal, name, digits, stray = found.groups()
        if literal:
            return literal.replace("\\", "\\\\")
        if stray:
            raise ValueError(f"its substitution has a stray {stray}, which needs a backslash before it")
        if name in pattern.groupindex:
            return rf"\g<{name}>"
        for length in range(len(digits or ""), 0, -1):  # as many digits as still name a group
            if int(digits[:length]) <= pattern.groups:
                return rf"\g<{int(digits[:length])}>{digits[length:]}"
        raise ValueError(f"its substitution names {found[0]}, but it has no such group")

    return _REFERENCE.sub(translate, substitution)
