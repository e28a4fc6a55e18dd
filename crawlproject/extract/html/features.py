"""What the classifier knows of a page: numbers and words for each passage, and for each block that holds several."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.repeats import Slots
from crawlproject.extract.html.text import BLOCKS, CELLS, MARGINS, tag_ids
from crawlproject.policy.link_words import plain_words

Array = NDArray[Any]

_NAME_PARTS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}").findall
_CLASSES = (" ", ",;、", ".?!。", "0123456789", "$€£¥", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "\n", '"“”', ":|·/()")
_WIDE = len(_CLASSES) + 1  # the class of ideographs. 0 is for all other characters
_CLASS_OF = np.zeros(0x3101, np.intp)
_CLASS_OF[-1] = _WIDE
for _number, _characters in enumerate(_CLASSES, 1):
    _CLASS_OF[list(map(ord, _characters))] = _number
_NO_PUNCTUATION = bytes.maketrans(b".,:;!?()\"'|/123456789", b"            000000000")
_OPENING = 50  # characters of a passage whose words are read
_BARE = {tag: (f"<{name}>",) for name in f"{BLOCKS} {CELLS} {MARGINS} pre select".split() for tag in tag_ids(name)}
_TELLING = frozenset({"id", "role", "itemprop", "hidden", "aria-hidden"})  # besides `class`
_H1, _HEADINGS = tag_ids("h1"), tag_ids("h1 h2 h3 h4 h5 h6")


@dataclass(frozen=True, slots=True)
class Features:
    """A group is a run of passages that is all the text of some blocks. Group 0 is the page."""

    passages: Array  # a row of numbers for each
    groups: Array
    sizes: Array  # of the passages
    starts: Array  # of the groups
    ends: Array
    group_parents: Array
    passage_parents: Array
    slots: Array  # for each passage: a number that it shares with those of the same slot and tag
    names: list[tuple[str, ...]]  # for each kind of block: its tag, and the words of its class, id and role
    block_kinds: Array  # for each block with text: its place in `names`
    block_rows: Array  # and where it belongs, counting the passages and then the groups
    words: list[list[bytes]]  # the first few of each passage


def features_of(outline: Outline, slots: Slots, title: str, description: str, hints: Sequence[str]) -> Features:
    """`hints` are what the page says it is, such as its schema.org types. The outline must have text."""
    count = len(outline.passages)
    starts, ends, parents = (np.fromiter(each, np.intp) for each in (outline.starts, outline.ends, outline.parents))
    filled = np.flatnonzero(ends > starts)
    blocks = map(outline.blocks.__getitem__, filled[1:].tolist())
    kinds: dict[tuple[Any, ...], int] = {}  # a page has a few hundred blocks of a few dozen kinds
    is_usual = _TELLING.isdisjoint
    block_kinds = [
        kinds.setdefault(
            (tag, about.get("class")) if is_usual(about) else
            (tag, about.get("class"), about.get("id"), about.get("role") or about.get("itemprop"),
             "hidden" in about or about.get("aria-hidden") == "true"),
            len(kinds),
        )
        for _, tag, about in blocks
    ]  # fmt: skip
    block_kinds.insert(0, len(kinds))
    names = [*starmap(_names, kinds), tuple(f"page {hint}" for hint in hints)]
    firsts, lasts = starts[filled], ends[filled]
    is_group = lasts - firsts > 1
    is_new = is_group.copy()  # nested blocks with the same text follow one another, and make one group
    is_new[1:] &= (firsts[1:] != firsts[:-1]) | (lasts[1:] != lasts[:-1])
    is_new[0] = is_group[0] = True
    group_of = np.zeros(len(starts), np.intp)
    group_of[filled] = np.cumsum(is_new) - 1
    group_starts, group_ends = firsts[is_new], lasts[is_new]
    group_parents = group_of[parents[filled[is_new]]]
    passage_parents = np.zeros(count, np.intp)
    for group, (start, end) in enumerate(zip(group_starts.tolist(), group_ends.tolist(), strict=True)):
        passage_parents[start:end] = group
    block_slots, owners = np.array(slots.of_blocks), np.array(outline.owners)
    owner_tags = np.array([outline.blocks[owner][1] for owner in outline.owners])
    _, passage_slots = np.unique(block_slots[owners] << 12 | owner_tags & 0xFFF, return_inverse=True)
    is_holder = np.array(slots.holders)[filled] == filled
    holders_alike = np.bincount(block_slots[filled], is_holder, len(starts))[block_slots]

    headings = np.zeros((2, count))
    for row, tags in zip(headings, (_H1, _HEADINGS), strict=True):
        row[starts[outline.with_tag(tags)]] = 1
    openings = "\0".join([passage[:_OPENING] for passage in outline.passages]).lower().encode(errors="replace")
    words = list(map(bytes.split, openings.translate(_NO_PUNCTUATION).split(b"\0")))
    passages, sizes, sums = _describe_passages(outline, title, description, headings)
    passages += _describe_slots(passage_slots, sums)
    passages += [np.log1p(holders_alike[owners]) / 2, _shared_words(title, words)]
    groups = _describe_groups(sums, group_starts, group_ends, group_parents, passage_parents)
    groups.append(np.log1p((holders_alike[filled] * is_holder)[is_new]) / 2)
    return Features(
        np.array(passages, np.float32).T,
        np.array(groups, np.float32).T,
        sizes,
        group_starts,
        group_ends,
        group_parents,
        passage_parents,
        passage_slots,
        names,
        np.array(block_kinds),
        np.where(is_group, count + group_of[filled], firsts),
        words,
    )


@lru_cache(maxsize=4096)
def _names(
    tag: int, classes: str | None = None, identifier: str | None = None, role: str | None = None, hidden: bool = False
) -> tuple[str, ...]:
    given = f"{identifier[:40] if identifier else ''} {classes[:100] if classes else ''}"
    if not given.islower():
        given = " ".join(_NAME_PARTS(given)).lower()
    words = dict.fromkeys(plain_words(given))
    if role:
        words[f"role {role}"] = None
    if hidden:
        words["hidden"] = None
    return (*_BARE.get(tag, ()), *words)


def _describe_passages(
    outline: Outline, title: str, description: str, headings: Array
) -> tuple[list[Array], Array, Array]:
    """Their columns of numbers, their sizes, and the running totals from which groups are described."""
    passages, count = outline.passages, len(outline.passages)
    lengths = np.fromiter(map(len, passages), np.intp, count)
    codes = np.frombuffer("".join(passages).encode("utf-32-le", "replace"), np.uint32)
    classes = _CLASS_OF.take(codes, mode="clip")
    cells = np.repeat(np.arange(count) * (_WIDE + 1), lengths) + classes
    tallies = np.bincount(cells, minlength=count * (_WIDE + 1)).reshape(count, -1).T
    last = classes[np.cumsum(lengths) - 1]
    sizes = lengths + 2.0 * tallies[_WIDE]
    link_share = np.array(outline.linked) / lengths
    plain = sizes * (1 - link_share)
    prose = plain * np.clip((plain - 40) / 80, 0, 1)
    times, first_at = Counter(passages), dict(zip(reversed(passages), range(count - 1, -1, -1), strict=True))
    repeats = np.fromiter(map(times.__getitem__, passages), np.intp, count)
    is_echo = np.fromiter(map(first_at.__getitem__, passages), np.intp, count) < np.arange(count)
    in_title = np.fromiter(map(title.__contains__, passages), bool, count) * lengths / max(len(title), 1)
    opening = description[:40] if len(description) > 20 else "\0"
    is_summary = np.array([opening in passage for passage in passages])
    headline = int(np.argmax(headings[0] + 2 * in_title * (0.5 + headings[1])))
    distance = np.arange(count) - headline
    sums = np.zeros((10, count + 1))
    is_headline, is_priced = distance == 0, tallies[5] > 0
    summed = [sizes, plain, prose, np.ones(count), is_headline, is_summary, headings[1], is_priced, last == 3, is_echo]
    np.cumsum(summed, axis=1, out=sums[:, 1:])
    prose_before = sums[2, :-1] / (sums[2, -1] + 1)
    columns = [
        np.log(sizes) / 2 - 2, link_share, link_share > 0.9, np.log1p(prose) / 4, last == 3, last == 9, last == 4,
        np.log(repeats), is_echo, in_title, is_summary, is_headline, distance < 0, np.log1p(np.abs(distance)) / 3 - 1,
        np.arange(count) / count, prose_before, prose_before - prose_before[headline],
        *np.log1p(tallies[[2, 3, 5, 7, 8, 9]]) / 2, *(3 * tallies[[1, 4, 6]] / lengths),
    ]  # fmt: skip
    return columns, sizes, sums


def _describe_slots(slots: Array, sums: Array) -> list[Array]:
    """For each passage: what the passages of its slot are like."""
    size, plain, prose, count, _, _, _, priced, sentences, echoes = (np.bincount(slots, row) for row in np.diff(sums))
    columns = [
        np.log(count) / 2, np.log(size / count) / 2 - 2, plain / size, size / size.max(), prose / (prose.max() + 1),
        priced / count, sentences / count, echoes / count,
    ]  # fmt: skip
    return list(np.array(columns).take(slots, axis=1))


def _shared_words(title: str, words: list[list[bytes]]) -> Array:
    """How many of the title's longer words each passage opens with. A list's items tend to name its subject."""
    in_title = title[:200].lower().encode(errors="replace").translate(_NO_PUNCTUATION).split()
    wanted = {word for word in in_title if len(word) > 3}
    wanted |= {word.removesuffix(b"s") for word in wanted}
    return np.log1p(np.fromiter(map(len, map(wanted.intersection, words)), np.intp, len(words)))


def _describe_groups(sums: Array, starts: Array, ends: Array, parents: Array, passage_parents: Array) -> list[Array]:
    totals = sums[:, ends] - sums[:, starts]
    size, plain, prose, count, headline, summary, headings, priced, sentences, echoes = totals
    own_prose = np.bincount(passage_parents, np.diff(sums[2]), len(starts))
    children = np.bincount(parents[1:], minlength=len(starts))
    return [
        np.log(size) / 3 - 2, np.log(count) / 2 - 1, np.log(size / count) / 2 - 2, plain / size, prose / size,
        size / size[0], plain / (plain[0] + 1), prose / (prose[0] + 1), size / size[parents],
        prose / (prose[parents] + 1), own_prose / (prose[0] + 1), own_prose / (own_prose.max() + 1), headline,
        summary > 0, headings / count, priced / count, sentences / count, echoes / count, np.log1p(children) / 2,
        np.log1p(children[parents]) / 2, sums[4, starts], sums[2, starts] / (prose[0] + 1), np.log1p(prose) / 5,
    ]  # fmt: skip
