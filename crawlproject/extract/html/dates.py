"""Dates as pages write them, in ISO 8601. The names of months and the order of the parts come from CLDR, by Babel."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from crawlproject.policy.text import MONTHS

#: Gives a page's language as a standard tag. It is called only for a date that needs it.
Language = Callable[[], str | None]

has_year = re.compile(r"(?:19|20|25)\d\d|[^\D0-9]{4}").search
_YEAR, _DAY, _MONTH = r"(?<!\d)(?P<y>\d{4})(?!\d)", r"(?<!\d)(?P<d>\d\d?)(?!\d)", r"(?<!\d)(?P<m>\d\d?)(?!\d)"
_NAME = r"(?<![^\W\d])(?P<m>[^\s\d.,:;/'’()|·-]{3,15})"
_COMMON_FORMS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_YEAR}\s?[-/.年년]\s?{_MONTH}\s?[-/.月월]\s?{_DAY}",
        rf"{_NAME}\.? {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
        rf"{_DAY}(?:st|nd|rd|th|er|\.|\.?º)?[ -](?:de |of )?{_NAME}\.?,?[ -](?:del? )?{_YEAR}",
        rf"(?<!\.){_DAY}\. ?{_MONTH}\. ?{_YEAR}",
        rf"(?<![/-]){_MONTH}(?P<either>[/-]){_DAY}(?P=either){_YEAR}",
    )
]
_YEARS = range(1971, 2100)  # earlier ones are a zero that some program printed
_BUDDHIST_ERA = 543
_IN_URL = re.compile(rf"/{_YEAR}[/-](?P<m>\d\d)[/-](?P<d>\d\d)(?!\d)").search
_DIRECTION_MARKS = dict.fromkeys([0x200E, 0x200F, 0x061C])


class _Customs(NamedTuple):
    """How dates are written in a language."""

    months: Mapping[str, int] = {}
    forms: Sequence[re.Pattern[str]] = ()
    is_day_first: bool = False
    era: int = 0


def read_date(value: object, language: Language = lambda: None) -> str | None:
    """With its time and zone, if it is in ISO 8601 already."""
    if not isinstance(value, str):
        return None
    value = value.strip()[:100]
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return date_in(value, language)
    if moment.year < _YEARS.start:
        return None
    return moment.isoformat(timespec="seconds") if len(value) > 10 else moment.date().isoformat()


def date_in(text: str, language: Language = lambda: None) -> str | None:
    """The first whole date. 03/04/2025 is read in the language's order, or else as in the United States."""
    if not has_year(text):
        return None
    text, customs = " ".join(text.translate(_DIRECTION_MARKS).split()), _customs(language())
    found = sorted(
        (one for form in (*customs.forms, *_COMMON_FORMS) for one in form.finditer(text)), key=re.Match.start
    )
    return next(filter(None, (_checked(one, customs) for one in found)), None)


def date_in_url(url: str) -> str | None:
    return _checked(found, _Customs()) if (found := _IN_URL(url)) else None


def _checked(found: re.Match[str], customs: _Customs) -> str | None:
    year, day, name = int(found["y"]), int(found["d"]), found["m"].casefold()
    month = int(name) if name.isdecimal() else customs.months.get(name) or MONTHS.get(name, 0)
    if customs.is_day_first and "either" in found.re.groupindex:
        day, month = month, day
    if month > 12:
        day, month = month, day
    if year not in _YEARS:
        year -= customs.era
    try:
        return date(year, month, day).isoformat() if year in _YEARS else None
    except ValueError:
        return None


@lru_cache(maxsize=64)
def _customs(tag: str | None) -> _Customs:
    if tag in (None, "en", "en-US"):
        return _Customs()
    from babel import Locale, localedata
    from babel.dates import tokenize_pattern

    language, *subtags = (tag or "").split("-")
    names = [[language, *subtags[:2]], [language, *subtags[:1]], [language]]
    known = next(filter(localedata.exists, map("_".join, names)), None)
    if known is None:
        return _Customs()
    locale = Locale.parse(known)
    months = {
        name.casefold().rstrip("."): number
        for context in ("stand-alone", "format")
        for width in ("abbreviated", "wide")
        for number, name in locale.months[context][width].items()
    }
    short, medium, long = (
        tokenize_pattern(locale.date_formats[width].pattern) for width in ("short", "medium", "long")
    )
    orders = ([value[0] for kind, value in tokens if kind == "field"] for tokens in (short, medium, long))
    order = next((order for order in orders if order[0] != "y"), ["M"])
    forms = [form for tokens in (long, medium) if (form := _form(tokens, months))]
    return _Customs(months, forms, order[0] == "d", _BUDDHIST_ERA if language in ("th", "lo") else 0)


def _form(tokens: Sequence[tuple[str, str | tuple[str, int]]], months: Mapping[str, int]) -> re.Pattern[str] | None:
    """What matches a CLDR pattern with a month's name, such as `y 'm'. MMMM d 'd'.`, as far as its last field."""
    fields = {"y": _YEAR, "d": _DAY, "M": f"(?P<m>{'|'.join(map(re.escape, sorted(months, key=len)[::-1]))})\\.?"}
    pieces: list[str] = []
    for _, value in tokens:
        if not fields:
            return re.compile("".join(pieces), re.I)
        if isinstance(value, str):
            words = value.translate(_DIRECTION_MARKS).replace(",", " ").split()
            pieces.append(",? ?" + "".join(f"(?:{re.escape(word)} ?)?" for word in words))
        elif value in (("M", 1), ("M", 2)):
            return None
        else:
            pieces.append(fields.pop(value[0], r"[^\s\d]{0,6}"))  # any other field is an era
    return None if fields else re.compile("".join(pieces), re.I)
