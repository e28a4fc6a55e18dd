"""Nutch's regex-urlfilter.txt."""

from __future__ import annotations

import regex

from crawlproject.errors import UsageError
from crawlproject.policy.scope import UrlFilter


def read_urlfilter(content: bytes, name: str) -> UrlFilter:
    """The first rule that matches decides, and a URL that none matches is rejected."""
    rules = []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        if line[0] not in "+-":
            raise UsageError(f"{name}, line {number}: a rule starts with + or -.")
        try:
            rules.append((line, regex.compile(line[1:])))
        except regex.error as error:
            raise UsageError(f"{name}, line {number}: {error}") from None

    def reject(url: str) -> str | None:
        line = next((line for line, pattern in rules if pattern.search(url)), "no rule matches")
        return None if line.startswith("+") else line

    return reject
