"""robots.txt by RFC 9309. Protego matches the paths; the group is chosen here, since it splits groups wrongly."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from protego import Protego

from crawlproject import limits
from crawlproject.policy.politeness import LONGEST_PAUSE

_LINE = re.compile(r"\s*(user[- ]?agent|allow|dis+al+[oa]w|crawl[- ]delay|site-?map)(?:\s*:|\s)\s*([^#]*)", re.I)
_TOKEN = re.compile(r"\*(?=\s|$)|[\w.-]*")


@dataclass(slots=True)
class _Group:
    agents: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    delays: dict[str, float] = field(default_factory=dict)


class Robots:
    """The rules of one robots.txt for one agent."""

    def __init__(self, body: bytes, agent: str) -> None:
        groups, self.sitemaps = _read(body)
        name = _token(agent)
        if not any(name in group.agents for group in groups):
            name = "*"
        ours = [group for group in groups if name in group.agents]  # §2.2.1: matching groups are combined
        self.crawl_delay = max((group.delays.get(name, 0.0) for group in ours), default=0.0)
        self._rules = [rule for group in ours for rule in group.rules]
        self._matcher = _matcher(self._rules)

    def allows(self, url: str) -> bool:
        return not self._rules or self._matcher.can_fetch(url, "*")

    def rule_against(self, url: str) -> str | None:
        """The line that forbids the URL, if one does."""
        if self.allows(url):
            return None
        # Halve the lines, longest first, so that a file of thousands costs a dozen matches.
        lines = sorted((rule for rule in self._rules if rule.startswith("Disallow")), key=len, reverse=True)
        while len(lines) > 1:
            longer, shorter = lines[: len(lines) // 2], lines[len(lines) // 2 :]
            lines = shorter if _matcher(longer).can_fetch(url, "*") else longer
        return lines[0]


def _matcher(rules: list[str]) -> Protego:
    return Protego.parse("\n".join(["User-agent: *", *rules]))


def _token(value: str) -> str:
    match = _TOKEN.match(value.strip().lower())
    return match[0] if match else ""


def _read(body: bytes) -> tuple[list[_Group], list[str]]:
    lines = body[: limits.ROBOTS_BYTES].removeprefix(b"\xef\xbb\xbf").splitlines()
    if len(body) > limits.ROBOTS_BYTES:
        lines.pop()  # half a rule may say more than the whole
    groups: list[_Group] = []
    sitemaps: list[str] = []
    closed = True  # only a rule ends a run of User-agent lines (§2.2.4)
    for line in lines:
        match = _LINE.match(line.decode("utf-8", "replace"))
        if not match:
            continue
        name, value = match[1].lower(), match[2].strip()
        if name.startswith("site"):
            sitemaps.append(value)
        elif name.startswith("user"):
            if closed:
                groups.append(_Group())
            groups[-1].agents.append(_token(value))
            closed = False
        elif groups and name.startswith("crawl"):
            if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", value):
                for agent in groups[-1].agents:
                    groups[-1].delays.setdefault(agent, min(float(value), LONGEST_PAUSE))
        elif groups:
            closed = True
            if value:
                groups[-1].rules.append(f"{'Allow' if name == 'allow' else 'Disallow'}: {value}")
    return groups, sitemaps
