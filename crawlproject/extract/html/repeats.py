"""Finds what a page's template repeats: the parts of replies, reviews, results and product cards."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, islice
from operator import not_

from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.text import MARGINS, tag_ids

_POST = re.compile(r"comment|message|reply|answer|msg|(?<![a-z])(?:review|post|change)", re.I).search
_PROSE = tag_ids("p h1 h2 h3 h4 h5 h6 ul ol figure")  # an editor gives each paragraph the same class
_ARTICLE, _MARGINS, _HEADINGS = map(tag_ids, ["article", MARGINS, "h2 h3 h4 h5 h6"])
_FEWEST_CARDS = 3
_OPENING_POST, _BEFORE_REPLIES = 1000, 6  # its most characters, and the passages that may follow it
_BYLINE_LENGTH = 30  # characters, on average. A longer part of a post is its body
_ENOUGH_OF_A_THREAD, _ENOUGH_OF_A_SERIES = 0.25, 0.45  # of its text, or of all that was kept
_NO_DIGITS = dict.fromkeys(map(ord, "0123456789"))
_NAMES_COMPARED = 3  # later ones tell a state or a category, as in `post type-post hentry category-news`


@dataclass(frozen=True, slots=True)
class Slots:
    """A slot is one place in a template, such as the body of a reply or the price on a card.

    A passage's holder is the nearest block around it that has a class, or is a post. Holders fill the same slot
    if they look alike, and so do their own holders. Depth does not matter, so nested replies share a slot.
    """

    of_blocks: list[int]
    holders: list[int]  # for each block


def slots_of(outline: Outline) -> Slots:
    count = len(outline.blocks)
    slots, holders = [0] * count, [0] * count
    leads = [""] * count
    numbers: dict[tuple[int, str, str], int] = {(0, "", ""): 0}
    for block, (_, tag, about), parent in zip(range(count), outline.blocks, outline.parents, strict=True):
        holder = holders[parent]
        if block and (classes := about.get("class") or _name_as_post(tag, about.get("id"))):
            leads[block], look = _look(classes)
            slots[block] = numbers.setdefault((tag, look, leads[holder]), len(numbers))
            holders[block] = block
        else:
            slots[block] = slots[holder]
            holders[block] = holder
    return Slots(slots, holders)


def _name_as_post(tag: int, identifier: str | None) -> str | None:
    """What stands in for a class, on an `article` or a block such as `post_message_12`."""
    if tag in _ARTICLE:
        return "article"
    return identifier if identifier and _names_a_post(identifier[:200]) else None


@lru_cache(maxsize=4096)
def _look(classes: str) -> tuple[str, str]:
    """The first name and the first few, without the digits that number a post."""
    names = classes[:200].translate(_NO_DIGITS).split()[:_NAMES_COMPARED]
    return "".join(names[:1]), " ".join(names)


def keep_together(outline: Outline, slots: Slots, kept: list[bool]) -> None:
    """The same part of each item in a series stands or falls with the others. A short reply is still a reply."""
    by_slot: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    in_slots = list(map(slots.of_blocks.__getitem__, outline.owners))
    divided = set(compress(in_slots, kept)).intersection(compress(in_slots, map(not_, kept)))
    for at in compress(range(len(kept)), map(divided.__contains__, in_slots)):
        by_slot[in_slots[at]][slots.holders[outline.owners[at]]].append(at)
    sizes = list(map(len, outline.passages))
    total = sum(compress(sizes, kept))
    for by_holder in by_slot.values():
        for holders, is_thread in _series(outline, list(by_holder)):
            places = [at for holder in holders for at in by_holder[holder]]
            size, kept_size = sum(sizes[at] for at in places), sum(sizes[at] for at in places if kept[at])
            if is_thread and size > _BYLINE_LENGTH * len(holders):
                stands = kept_size > _ENOUGH_OF_A_THREAD * min(size, total)
            else:
                stands = kept_size > _ENOUGH_OF_A_SERIES * min(size, total)
            for at in places:
                kept[at] = stands


def keep_replies(outline: Outline, kept: list[bool]) -> None:
    """A short text with replies right below it opens a thread, however short they all are."""
    if not 0 < sum(map(len, compress(outline.passages, kept))) <= _OPENING_POST:
        return
    end = len(kept) - kept[::-1].index(True)
    near = (block for block, start in enumerate(outline.starts) if end <= start < end + _BEFORE_REPLIES)
    likely = (block for block in near if _is_post(outline, block) or outline.blocks[block][1] in _ARTICLE)
    for first in islice(likely, _BEFORE_REPLIES):
        kind, siblings = _kind(outline, first), outline.children[outline.parents[first]]
        posts = [one for one in siblings if _kind(outline, one) == kind]
        places = [at for post in posts for at in range(outline.starts[post], outline.ends[post])]
        said = [at for at in places if outline.linked[at] < len(outline.passages[at])]
        is_aside = any(outline.blocks[outer][1] in _MARGINS for outer in outline.ancestors(first))
        are_teasers = any(outline.linked[at] and outline.blocks[outline.owners[at]][1] in _HEADINGS for at in places)
        if len(posts) > 1 and len(said) >= len(posts) and not (is_aside or are_teasers):
            for at in said:
                kept[at] = True
            return


def _kind(outline: Outline, block: int) -> tuple[int, str]:
    """Its tag, and the first name of its class."""
    _, tag, about = outline.blocks[block]
    return tag, _look(about.get("class") or "")[0]


def _series(outline: Outline, holders: list[int]) -> Iterator[tuple[list[int], bool]]:
    """Groups one slot's holders by their items, and says whether those are posts.

    A holder's item is the outermost block that has no other of them. Cards are siblings. Posts may be nested.
    """
    if len(holders) < 2:
        return
    parents = outline.parents
    visits: Counter[int] = Counter()  # 2 or more for a block that several holders are in
    for block in holders:
        visits[block] += 1
        while block and visits[block] == 1:
            block = parents[block]
            visits[block] += 1
    threads: list[int] = []
    lists: dict[tuple[int, int, str], list[int]] = defaultdict(list)
    for holder in holders:
        item, is_post = holder, _is_post(outline, holder)
        while item and visits[parents[item]] == 1:
            item = parents[item]
            is_post = is_post or _is_post(outline, item)
        tag, name = _kind(outline, item)
        if is_post:
            threads.append(holder)
        elif tag not in _PROSE:
            lists[parents[item], tag, name].append(holder)
    if len(threads) > 1:
        if 3 * len(threads) >= len(holders):  # the others are posts too, which have replies inside them
            yield holders, True
            return
        yield threads, True
    yield from ((cards, False) for cards in lists.values() if len(cards) >= _FEWEST_CARDS)


def _is_post(outline: Outline, block: int) -> bool:
    _, tag, about = outline.blocks[block]
    return tag not in _PROSE and _names_a_post(f"{about.get('class')} {about.get('id')}"[:200])


@lru_cache(maxsize=4096)
def _names_a_post(names: str) -> bool:
    return _POST(names) is not None
