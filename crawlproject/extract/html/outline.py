"""A page's text as a list of passages, with the blocks that hold them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from operator import length_hint, lt

from selectolax.lexbor import LexborNode

from crawlproject.extract.html import text
from crawlproject.extract.html.elements import Attributes
from crawlproject.extract.html.text import BREAK, EDGE, GAP, LINK_END, LINK_START, has_double_space

#: An element, its tag's id and its attributes.
Block = tuple[LexborNode, int, Attributes]

_PREFORMATTED = text.tag_ids(text.PREFORMATTED)


@dataclass(frozen=True)
class Outline:
    """A passage is the text between two edges of blocks, or all that of a `pre`. Block 0 is the body.

    Block n holds `passages[starts[n]:ends[n]]`. These are parallel lists because a page has thousands of blocks.
    """

    blocks: list[Block]
    classes: set[str | None]  # the different values of `class` on the blocks
    parents: list[int]
    starts: list[int]
    ends: list[int]
    passages: list[str]
    linked: list[int]  # for each passage: how many of its characters are in links and buttons
    owners: list[int]  # for each passage: the innermost block that holds it

    def text(self, kept: Iterable[bool] | None = None) -> str:
        return "\n".join(self.passages if kept is None else compress(self.passages, kept))

    def text_of(self, block: int) -> str:
        return text.one_line(" ".join(self.passages[self.starts[block] : self.ends[block]]))

    def length_of(self, block: int) -> int:
        return sum(map(len, self.passages[self.starts[block] : self.ends[block]]))

    def mark(self, kept: list[bool], block: int, value: bool) -> None:
        """Keeps or drops all its passages."""
        start, end = self.starts[block], self.ends[block]
        kept[start:end] = [value] * (end - start)

    def with_tag(self, tags: frozenset[int]) -> list[int]:
        """The blocks of these kinds that hold text."""
        return sorted(chain.from_iterable(self._by_tag.get(tag, ()) for tag in tags))

    @cached_property
    def _by_tag(self) -> dict[int, list[int]]:
        found, blocks = defaultdict(list), self.blocks
        for block in compress(range(len(blocks)), map(lt, self.starts, self.ends)):
            found[blocks[block][1]].append(block)
        return found

    @cached_property
    def children(self) -> list[list[int]]:
        """Block 0 also has those that were taken out of the page. They hold no text."""
        children: list[list[int]] = [[] for _ in self.blocks]
        for block, parent in enumerate(self.parents[1:], 1):
            children[parent].append(block)
        return children

    def inside(self, block: int) -> list[int]:
        """The blocks within this one that hold text, in no order."""
        found = self.children[block].copy()
        for inner in found:
            found += self.children[inner]
        return [inner for inner in found if self.starts[inner] < self.ends[inner]]

    def ancestors(self, block: int) -> Iterator[int]:
        while block:
            yield (block := self.parents[block])


def outline_of(blocks: list[Block], classes: set[str | None]) -> Outline:
    """Reads a tree that has been marked. This loop runs for both edges of every block."""
    marked = blocks[0][0].text()
    if not marked.isascii():
        marked = text.join_words(marked).replace("\xa0", " ")
    parents, starts, ends = [0] * len(blocks), [0] * len(blocks), [0] * len(blocks)
    passages: list[str] = []
    linked: list[int] = []
    owners: list[int] = []
    current, count, in_link = 0, 0, False
    marked = f"0{EDGE}{marked}"
    parts = text.with_spaces(marked).split(EDGE)
    exact: list[str] = []  # the same with their whitespace, once a `pre` needs that
    rest = iter(parts)
    for number, piece in zip(rest, rest, strict=True):
        if not number:
            ends[current] = count
            current = parents[current]
        else:
            block = int(number)
            parents[block], starts[block], current = current, count, block
            if blocks[block][1] in _PREFORMATTED:
                exact, first = exact or marked.split(EDGE), len(parts) - length_hint(rest) - 1
                length, piece = _skip_to_end(rest)
                if code := text.preformatted(BREAK.join(exact[first : first + 2 * length : 2])):
                    passages.append(code)
                    linked.append(0)
                    owners.append(block)
                    count += 1
                ends[block], current = count, parents[block]
        if not piece:
            continue
        if LINK_START in piece or LINK_END in piece:
            piece, in_links, in_link = _without_links(piece, in_link)
        else:
            in_links = len(piece) if in_link else 0
        if piece := piece.strip():
            if GAP in piece or BREAK in piece or has_double_space(piece):
                piece = text.flowed(piece)
            passages.append(piece)
            linked.append(in_links if in_links <= len(piece) else len(piece))
            owners.append(current)
            count += 1
    ends[0] = count
    return Outline(blocks, classes, parents, starts, ends, passages, linked, owners)


def _skip_to_end(parts: Iterator[str]) -> tuple[int, str]:
    """How many pieces a `pre` has, and the piece that follows it."""
    length = depth = 1
    for number, piece in zip(parts, parts, strict=True):
        if not (depth := depth + (1 if number else -1)):
            return length, piece
        length += 1
    return length, ""


def _without_links(piece: str, in_link: bool) -> tuple[str, int, bool]:
    """The piece without the marks of links, how much of it is in links, and whether it ends in one."""
    before, _, rest = piece.partition(LINK_START)
    if not in_link and LINK_START not in rest and LINK_END not in before:  # one link, as in every menu
        link, closed, after = rest.partition(LINK_END)
        return before + link + after.replace(LINK_END, ""), len(link.strip()), not closed
    before, *links = piece.split(LINK_START)
    length = len(before.partition(LINK_END)[0].strip()) if in_link else 0
    for link in links:
        length += len(link.partition(LINK_END)[0].strip())
    plain = piece.replace(LINK_END + LINK_START, GAP).replace(LINK_START, "").replace(LINK_END, "")
    return plain, length, LINK_END not in (links[-1] if links else before)
