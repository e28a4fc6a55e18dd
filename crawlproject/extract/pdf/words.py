"""The words of a sheet, with their places and fonts, from PDFium.

A call into PDFium costs as much as all else that is done with a character, so most are made only once for a word.
"""

from __future__ import annotations

import ctypes
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pypdfium2.raw as pdfium

from crawlproject.extract.bidi import has_right_to_left, in_reading_order
from crawlproject.extract.pdf.shapes import SOFT_HYPHEN, UNSPACED, Box, Span

SPELLINGS = {
    **dict.fromkeys([*range(9), *range(14, 32), 0xFFFE, 0xFFFF]),
    **dict(zip(range(0xFB00, 0xFB07), ["ff", "fi", "fl", "ffi", "ffl", "st", "st"], strict=True)),
    **dict.fromkeys([0xF0A7, 0xF0B7], "•"),  # as Word's symbol fonts have it
}
# PDFium puts U+0002 or U+FFFE for a hyphen that ends a line, and no line break after it.
_LINE = re.compile("[^\r\n\x02\ufffe]+[\x02\ufffe]?")
_WORD = re.compile(r"\S+")
_WHOLE = re.compile(r"\S+(?:\s+\S+)*")
_LAST_DIGIT = re.compile(r".+(\d)").match
_SURROGATE = re.compile("[\ud800-\udfff]").search
_COMBINING = {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"} | {
    accent: unicodedata.normalize("NFKD", accent)[1] for accent in "´˜¯˘˙¨˚˝¸˛"
}
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|-medi(?!um)|\b(?:cm|sf|ec)(?:ss)?bx?\d|cmb?bx").search
_FIXED = re.compile(rb"(?i)mono(?!type)|monl|courier|consol|menlo|typewriter|\b(?:cm|sf|ec)(?:sl|i)?tt").search
_FIXED_PITCH, _FORCE_BOLD = 1, 1 << 18  # ISO 32000-1 §9.8.2
_DOWNWARDS = 4  # a direction besides the four quarter turns: upright characters, each below the last


@dataclass(frozen=True, slots=True)
class Frame:
    """Turns a sheet so that most of its text is upright and runs to the right."""

    turns: int
    is_mirrored: bool

    def point(self, x: float, y: float) -> tuple[float, float]:
        along, down = ((x, -y), (y, x), (-x, y), (-y, -x))[self.turns]
        return -along if self.is_mirrored else along, down

    def box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        (left, top), (right, bottom) = self.point(x0, y0), self.point(x1, y1)
        return Box(min(left, right), min(top, bottom), max(left, right), max(top, bottom))


class WordReader:
    def __init__(self, text_page: Any) -> None:
        self._page = text_page.raw
        self._text = _characters(text_page)
        self._fonts: dict[bytes, tuple[bool, bool]] = {}
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._lines = [(line, self._direction(line)) for line in _LINE.finditer(self._text) if line[0].strip()]
        turns: Counter[int] = Counter({0: 0})
        for line, direction in self._lines:
            turns[direction % _DOWNWARDS] += len(line[0])
        right_to_left = sum(len(line[0]) for line, _ in self._lines if has_right_to_left(line[0]))
        self.frame = Frame(turns.most_common(1)[0][0], 2 * right_to_left > turns.total())

    def words(self, whole_lines: bool) -> Iterator[Span]:
        """In the order in which they are drawn. Taking each line as one word is much quicker, and finds no table."""
        for line, direction in self._lines:
            if direction != self.frame.turns:
                continue
            words = list(self._words_of(line, _WHOLE if whole_lines else _WORD))
            if words and (self.frame.is_mirrored or has_right_to_left(line[0])):
                yield self._as_one(line, words)
            else:
                yield from words

    def mark_of(self, word: Span) -> int:
        """The id by which a tagged PDF's structure refers to it, or -1."""
        return int(pdfium.FPDFPageObj_GetMarkedContentID(pdfium.FPDFText_GetTextObject(self._page, word.order)))

    def sideways(self) -> list[str]:
        lines = (_spelt(line[0]) for line, direction in self._lines if direction != self.frame.turns)
        return [" ".join(line.split()) for line in lines if line.strip()]

    def _direction(self, line: re.Match[str]) -> int:
        first, last = line.end() - len(line[0].lstrip()), line.start() + len(line[0].rstrip()) - 1
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._page, first, matrix)
        turns = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4 if math.isfinite(matrix.a + matrix.b) else 0
        if turns == 0 and UNSPACED.match(self._text, first):
            (x0, y0), (x1, y1) = self._origin(first), self._origin(last)
            return _DOWNWARDS if y0 - y1 > 2 * abs(x1 - x0) + 1 else 0
        return turns

    def _words_of(self, line: re.Match[str], word: re.Pattern[str]) -> Iterator[Span]:
        for found in word.finditer(self._text, line.start(), line.end()):
            start, text = found.start(), found[0]
            first = self._box(start)
            last = self._box(found.end() - 1) if len(text) > 1 else first
            left, right = min(first.left, last.left), max(first.right, last.right)
            size, baseline = self._size(start), self.frame.point(*self._origin(start))[1]
            if not math.isfinite(left + right + size + baseline):
                continue
            if not (text.isascii() and text.isalpha()):
                text = _spelt(self._with_marks(text, start, baseline, size))
            text = text.strip()
            if text:
                lead = _lead(text, right - left)
                is_attached = start == line.start() or bool(_ACCENT.match(found[0]))
                yield Span(text, left, right, baseline, size, *self._font(start), lead, is_attached, start)

    def _with_marks(self, word: str, start: int, baseline: float, size: float) -> str:
        """With each drawn accent on its letter, and `^` before raised digits."""
        letters = list(word)
        for accent in _ACCENT.finditer(word):
            at, box = accent.start(), self._box(start + accent.start())
            for near in (at + 1, at - 1):
                if 0 <= near < len(word) and word[near].isalpha():
                    under = self._box(start + near)
                    if under.left < (box.left + box.right) / 2 < under.right:
                        letters[near] = letters[near].replace("ı", "i") + _COMBINING[accent[0]]
                        letters[at] = ""
                        break
        digit = _LAST_DIGIT(word)
        if digit and self._is_raised(start + digit.start(1), baseline, size):
            at = digit.start(1)
            while at > 1 and self._is_raised(start + at - 1, baseline, size):
                at -= 1
            letters[at] = f"^{letters[at]}"
        return "".join(letters)

    def _is_raised(self, index: int, baseline: float, size: float) -> bool:
        return baseline - self.frame.point(*self._origin(index))[1] > 0.2 * size and self._size(index) < size

    def _as_one(self, line: re.Match[str], words: list[Span]) -> Span:
        """A line with right-to-left text, whose words are not drawn in the order of reading."""
        upright = replace(self.frame, is_mirrored=False)
        ordered = in_reading_order(line[0], partial(self._left_of, upright, line.start()))
        left, right = min(word.left for word in words), max(word.right for word in words)
        main = max(words, key=lambda word: word.width)
        text = _spelt(ordered) or main.text
        lead = _lead(text, right - left)
        return Span(
            text,
            left,
            right,
            main.baseline,
            main.size,
            all(word.is_bold for word in words),
            False,
            lead,
            order=line.start(),
        )

    def _left_of(self, frame: Frame, start: int, offset: int) -> float:
        sides = [ctypes.c_double() for _ in range(4)]
        pdfium.FPDFText_GetCharBox(self._page, start + offset, *sides)
        left, right, bottom, top = (side.value for side in sides)
        return frame.box(left, bottom, right, top).left

    def _box(self, index: int) -> Box:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._page, index, rect)
        return self.frame.box(rect.left, rect.bottom, rect.right, rect.top)

    def _origin(self, index: int) -> tuple[float, float]:
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return self._x.value, self._y.value

    def _size(self, index: int) -> float:
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._page, index, matrix)
        size: float = abs(pdfium.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        if size < 2:  # a Type 3 font has a scale of its own
            box = self._box(index)
            size = box.bottom - box.top
        return round(max(size, 1.0), 1)

    def _font(self, index: int) -> tuple[bool, bool]:
        """Whether it is bold, and whether its characters are all of one width."""
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self._page, index))
        address = bytes(font)
        if address not in self._fonts:
            name = ctypes.create_string_buffer(256)
            pdfium.FPDFFont_GetBaseFontName(font, name, len(name))
            flags = max(pdfium.FPDFFont_GetFlags(font), 0)
            is_fixed = bool(_FIXED(name.value) or (flags & _FIXED_PITCH and self._text[index].isascii()))
            self._fonts[address] = bool(_BOLD(name.value) or flags & _FORCE_BOLD), is_fixed
        return self._fonts[address]


def _characters(text_page: Any) -> str:
    """The sheet's text, with each character at its index in PDFium."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range(errors="replace")
    if len(text) == count and not has_right_to_left(text):
        return text
    codes = (pdfium.FPDFText_GetUnicode(text_page, index) for index in range(count))
    return "".join(chr(code if code <= sys.maxunicode else 0) for code in codes)


def _lead(text: str, width: float) -> float:
    """The width of the first piece that could have stood on the line before."""
    return width * (1 if UNSPACED.match(text) else len(text.partition(" ")[0])) / len(text)


def _spelt(text: str) -> str:
    """In ordinary characters. A soft hyphen stays only at the end, where it says that the word goes on."""
    ending = "-" if text.endswith(("\x02", "\ufffe")) else SOFT_HYPHEN if text.endswith(SOFT_HYPHEN) else ""
    if _SURROGATE(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", text.translate(SPELLINGS).replace(SOFT_HYPHEN, "")) + ending
