"""The one measure by which texts are compared, in any script: their words, and their runs of three words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_THAI_TO_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

#: By name, each with its number.
MONTHS = {
    name: number
    for number, names in enumerate(
        [
            "january jan januar janvier enero gennaio janeiro januari января январь",
            "february feb februar février febrero febbraio fevereiro februari fevrier февраля февраль",
            "march mar märz mars marzo março maart maerz marco марта март",
            "april apr avril abril aprile апреля апрель",
            "may mai mayo maggio maio mei мая май",
            "june jun juni juin junio giugno junho июня июнь",
            "july jul juli juillet julio luglio julho июля июль",
            "august aug août agosto augustus aout августа август",
            "september sep sept septembre septiembre settembre setembro сентября сентябрь",
            "october oct oktober octobre octubre ottobre outubro октября октябрь",
            "november nov novembre noviembre novembro ноября ноябрь",
            "december dec dezember décembre diciembre dicembre dezembro decembre декабря декабрь",
        ],
        1,
    )
    for name in names.split()
}


@cache
def _word() -> re.Pattern[str]:
    """These scripts put no space between words, so a few characters stand for one. It is slow to compile."""
    return re.compile(f"[^\\W_{_HAN_AND_KANA}{_THAI_TO_KHMER}]+|[{_HAN_AND_KANA}]{{1,2}}|[{_THAI_TO_KHMER}]{{1,4}}")


_ASCII_WORD = re.compile(r"[a-z0-9]+")


def words_of(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _word()).findall(text.lower())


def triples(words: Sequence[str]) -> set[int]:
    """The hashes of its runs of three words. An insertion disturbs pairs of ideographs only up to the next mark."""
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))


class Overlap(NamedTuple):
    """Counts of word triples. Each caller has thresholds of its own."""

    shared: int
    first: int  # all those of the first text
    second: int


def overlap(first: str, second: str) -> Overlap:
    ours, theirs = triples(words_of(first)), triples(words_of(second))
    return Overlap(len(ours & theirs), len(ours), len(theirs))
