"""Times as Java's Date.toString writes them, such as `Sat Jan 01 00:00:00 CET 2050`."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime
from functools import cache

from crawlproject.terminal import say

_JAVA = re.compile(r"\w{3} +(\w{3}) +(\d\d?) +(\d\d):(\d\d):(\d\d) +(\S+) +(\d{4,})").fullmatch
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?").fullmatch
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ZONES = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "PDT MST", -6: "MDT CST", -5: "CDT EST COT PET ECT",
    -4: "EDT AST CLT VET BOT", -3.5: "NST", -3: "ADT BRT ART CLST UYT", -2.5: "NDT", -2: "BRST", 0: "UTC GMT WET",
    1: "CET MET BST WEST WAT", 2: "CEST MEST EET SAST CAT", 3: "EEST MSK EAT TRT IDT", 3.5: "IRST", 4: "GST",
    5: "PKT YEKT UZT", 5.5: "IST", 5.75: "NPT", 6: "BDT", 7: "ICT WIB", 8: "HKT SGT MYT PHT AWST WITA",
    9: "JST KST WIT", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip


def moment_of(text: str) -> float:
    """Also reads ISO 8601. Raises ValueError."""
    if not (java := _JAVA(text)):
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    month, (day, hour, minute, second) = _MONTHS.index(java[1].lower()) + 1, map(int, java.groups()[1:5])
    year = min(int(java[7]), 8000)  # a leap year; some installations say "never" with the largest number that Java has
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() - _offset(java[6])


@cache
def _offset(zone: str) -> float:
    """CST and IST each name several zones, so this machine's own zone comes first."""
    if zone in time.tzname:
        return -time.timezone if zone == time.tzname[0] else -time.altzone
    if offset := _OFFSET(zone):
        return (int(offset[2]) * 3600 + int(offset[3] or 0) * 60) * (-1 if offset[1] == "-" else 1)
    hours = next((hours for hours, names in _ZONES.items() if zone in names.split()), None)
    if hours is None:
        say(f'The time zone "{zone[:20]}" is taken as UTC, so its pages may fall due some hours early or late.')
    return (hours or 0) * 3600
