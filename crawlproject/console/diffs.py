"""Turns a unified diff into lines for a page, with the words that changed marked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\n|[^\S\n]+|.")
_KINDS = {"-": "removed", "+": "added", " ": "same", "@": "gap"}
_MOST_PAIRS = 4_000_000  # of tokens, for a whole diff. Matching is quadratic
_LEAST_LIKENESS = 0.4  # a passage that is less like the old one is new, and marks would only clutter it
_MOST_CHARACTERS = 300_000
_MOST_LINES = 3000


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


class Line(NamedTuple):
    kind: str  # `removed`, `added`, `same`, or `gap` for the lines left out between two changes
    pieces: list[Piece]


@dataclass(frozen=True, slots=True)
class MarkedDiff:
    lines: list[Line]
    is_cut: bool


def marked(unified: str) -> MarkedDiff:
    source = unified[:_MOST_CHARACTERS].removesuffix("\n").split("\n")[3:]  # past the labels and the first `@@`
    lines: list[Line] = []
    pairs_left = _MOST_PAIRS
    for is_change, run in groupby(source[:_MOST_LINES], lambda line: line.startswith(("-", "+"))):
        block = list(run)
        if not is_change:
            lines += [Line(_KINDS.get(line[:1], "same"), [Piece(line[1:])]) for line in block]
            continue
        old, new = (_TOKEN.findall("".join(f"{line[1:]}\n" for line in block if line[0] == sign)) for sign in "-+")
        old_marks, new_marks = set[int](), set[int]()
        if len(old) * len(new) <= pairs_left:
            pairs_left -= len(old) * len(new)
            old_marks, new_marks = _changed_tokens(old, new)
        lines += [*_lines("removed", old, old_marks), *_lines("added", new, new_marks)]
    return MarkedDiff(lines, len(unified) > _MOST_CHARACTERS or len(source) > _MOST_LINES)


def _changed_tokens(old: list[str], new: list[str]) -> tuple[set[int], set[int]]:
    """The places of those that differ. Spaces are not matched, but are marked between two words that are."""
    old_places, new_places = ([place for place, token in enumerate(side) if token.strip()] for side in (old, new))
    words = [old[place] for place in old_places], [new[place] for place in new_places]
    matcher = SequenceMatcher(None, *words, autojunk=False)
    old_marks, new_marks = set[int](), set[int]()
    shared = sum(block.size for block in matcher.get_matching_blocks())
    if shared < _LEAST_LIKENESS * min(map(len, words)) or not shared:
        return old_marks, new_marks
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal" and old_end > old_start:
            old_marks.update(range(old_places[old_start], old_places[old_end - 1] + 1))
        if tag != "equal" and new_end > new_start:
            new_marks.update(range(new_places[new_start], new_places[new_end - 1] + 1))
    return old_marks, new_marks


def _lines(kind: str, tokens: list[str], marks: set[int]) -> Iterator[Line]:
    start = 0
    for end in (place for place, token in enumerate(tokens) if token == "\n"):
        runs = groupby(range(start, end), marks.__contains__)
        yield Line(kind, [Piece("".join(tokens[place] for place in run), is_marked) for is_marked, run in runs])
        start = end + 1
