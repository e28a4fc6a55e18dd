"""Dates as pages write them, in ISO 8601."""

from __future__ import annotations

import re
from datetime import date, datetime

from crawlproject.policy.text import MONTHS

_YEAR = r"(?P<y>(?:19|20)\d\d)(?!\d)"
has_year = re.compile(r"(?:19|20)\d\d").search
_FORMS = [
    re.compile(pattern, re.I).finditer
    for pattern in (
        rf"(?<!\d){_YEAR}\s?[-/.年년]\s?(?P<m>\d\d?)\s?[-/.月월]\s?(?P<d>\d\d?)(?!\d)",
        rf"(?<![^\W\d])(?P<m>[^\W\d]{{3,10}})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
        rf"(?<!\d)(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?(?P<m>[^\W\d]{{3,10}})\.?,?[ -](?:de )?{_YEAR}",
        rf"(?<![\d.])(?P<d>\d\d?)\.(?P<m>\d\d?)\.{_YEAR}",
        rf"(?<![\d/])(?P<m>\d\d?)/(?P<d>\d\d?)/{_YEAR}",
    )
]
_FIRST_YEAR = 1971  # earlier ones are a zero that some program printed
_IN_URL = re.compile(rf"/{_YEAR}[/-](?P<m>\d\d)[/-](?P<d>\d\d)(?!\d)").search


def read_date(value: object) -> str | None:
    """With its time and zone, if it is in ISO 8601 already."""
    if not isinstance(value, str):
        return None
    value = value.strip()[:100]
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return date_in(value)
    if moment.year < _FIRST_YEAR:
        return None
    return moment.isoformat(timespec="seconds") if len(value) > 10 else moment.date().isoformat()


def date_in(text: str) -> str | None:
    """The first whole date. 03/04/2025 is read as in the United States, unless the day shows otherwise."""
    if not has_year(text):
        return None
    found = sorted((match for form in _FORMS for match in form(text)), key=re.Match.start)
    return next(filter(None, map(_checked, found)), None)


def date_in_url(url: str) -> str | None:
    return _checked(found) if (found := _IN_URL(url)) else None


def _checked(found: re.Match[str]) -> str | None:
    year, day = int(found["y"]), int(found["d"])
    month = int(found["m"]) if found["m"].isdecimal() else MONTHS.get(found["m"].lower(), 0)
    try:
        return date(year, *((day, month) if month > 12 else (month, day))).isoformat() if year >= _FIRST_YEAR else None
    except ValueError:
        return None
