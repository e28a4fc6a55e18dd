"""The URLs that a page's scripts name, read from their syntax trees."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import tree_sitter_javascript
from tree_sitter import Language, Parser

from crawlproject.model import Link, Role, Script, Via
from crawlproject.policy.urls import normalize

_PATH = re.compile(r"(?:https?:/)?/[\w/][\w./?=&%:~-]*").fullmatch


class LiteralFinder:
    def __init__(self) -> None:
        self._language = Language(tree_sitter_javascript.language())

    def add_links(self, links: list[Link], scripts: Sequence[Script]) -> list[Link]:
        """The links, followed by those that only the scripts name."""
        known = {link.url: link for link in links}
        for script in scripts:
            for url in filter(None, (normalize(literal, script.base) for literal in self._literals(script.source))):
                known.setdefault(url, Link(url, via=Via.JS, role=Role.GUESS))
        return list(known.values())

    def _literals(self, source: str) -> Iterator[str]:
        nodes = [Parser(self._language).parse(source.encode(errors="replace")).root_node]
        while nodes:
            node = nodes.pop()
            if node.type != "string":
                nodes += node.named_children
            elif _PATH(text := (node.text or b"")[1:-1].decode(errors="replace")):
                yield text
