"""Readers of option values, typed as text or given in TOML. Each raises ValueError, saying what it expected."""

from __future__ import annotations

import json
import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from crawlproject.errors import UsageError
from crawlproject.policy.urls import host_of, normalize

T = TypeVar("T")

_QUANTITY = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)\s*([a-z]*)")
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_LARGEST = 2**53
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.strip().isprintable():
        raise ValueError("some text on one line")
    return value.strip()


def name(value: object) -> str:
    if len(chosen := text(str(value) if type(value) is int else value)) > 255:
        raise ValueError("at most 255 characters")
    return chosen


def agent(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][ -~]*", value.strip()):
        raise ValueError("a name such as AcmeBot, in ASCII on one line")
    return value.strip()


def contact(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"https?://[!-~]+|[!-~]+@[!-~]+", value.strip()):
        raise ValueError("a URL or an e-mail address")
    return value.strip()


def whole(least: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        digits = str(value).strip().replace("_", "")
        if not re.fullmatch(r"[0-9]{1,15}", digits) or int(digits) < least:
            raise ValueError(f"a whole number, {least} or more")
        return int(digits)

    return read


def _quantity(value: object, units: dict[str, float] | dict[str, int]) -> float | None:
    if type(value) is int or type(value) is float:
        return float(value) if 0 <= value < _LARGEST else None
    match = _QUANTITY.fullmatch(str(value).strip().lower())
    amount = float(match[1]) * units[match[2]] if match and match[2] in units else math.inf
    return amount if amount < _LARGEST else None


def duration(value: object) -> float:
    seconds = _quantity(value, _SECONDS)
    if seconds is None or seconds > 100 * 365 * 86400:
        raise ValueError("a number of seconds, or a duration such as 90s, 15m, 12h or 30d")
    return seconds


def positive_duration(value: object) -> float:
    if not (seconds := duration(value)):
        raise ValueError("a duration longer than 0")
    return seconds


def size(value: object) -> int:
    amount = _quantity(value, _BYTES)
    if amount is None or amount < 1:
        raise ValueError("a number of bytes, or a size such as 500kB or 32MiB")
    return int(amount)


def flag(value: object) -> bool:
    if (truth := _TRUTH.get(str(value).strip().lower())) is None:
        raise ValueError("true or false")
    return truth


def flag_or_auto(value: object) -> bool | None:
    word = str(value).strip().lower()
    if word not in ("auto", "none", "") and word not in _TRUTH:
        raise ValueError("true, false or auto")
    return _TRUTH.get(word)


def choice(*words: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"{', '.join(words[:-1])} or {words[-1]}")
        return word

    return read


def optional(read: Callable[[object], T]) -> Callable[[object], T | None]:
    """Let `none`, or nothing, lift what a profile or the last run set."""
    return lambda value: None if value is None or str(value).strip().lower() in ("", "none") else read(value)


def or_default(read: Callable[[object], T], default: T) -> Callable[[object], T]:
    """Let `none`, or nothing, bring the default back."""
    return lambda value: default if (found := optional(read)(value)) is None else found


def words(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        try:
            array = json.loads(value) if value.lstrip().startswith("[") else None
        except ValueError:
            if value.lstrip().startswith('["') and value.rstrip().endswith('"]'):
                raise ValueError("a valid JSON array, in which each backslash is doubled") from None
            array = None
        # `[0-9]` and `[1]` are regular expressions, not arrays.
        value = array if isinstance(array, list) and all(isinstance(item, str) for item in array) else value.split()
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise ValueError("a list of strings")
    return tuple(item.strip() for item in value if item.strip())


def pairs(value: object) -> tuple[str, ...]:
    """In one string, a value lasts until the next `NAME=`, so it may have spaces."""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        value = re.split(r"\s+(?=[\w.-]+=)", value)
    found = words(value)
    if not all(re.match(r"[\w.-]+=.", pair) for pair in found):
        raise ValueError("pairs such as collection=docs")
    return found


def meta_names(value: object) -> tuple[str, ...]:
    """They may be separated by commas, as in Nutch."""
    found = tuple(name for word in words(value) for name in word.replace(",", " ").split())
    if not all(re.fullmatch(r"\w[\w.:-]*", name) for name in found):
        raise ValueError("names of meta tags, such as keywords or og:type")
    return found


def seeds(value: object) -> tuple[str, ...]:
    try:
        one_file = isinstance(value, str) and " " in value and Path(value).expanduser().exists()
    except (OSError, RuntimeError):
        one_file = False
    return (str(value),) if one_file else words(value)


def patterns(value: object) -> tuple[str, ...]:
    for pattern in (found := words(value)):
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"regular expressions, but in {pattern}: {error}") from None
    return tuple(_IN_PATTERN.sub(_as_in_a_url, pattern) for pattern in found)


# A class of characters or an escape, which stay as they are, or else a letter that a URL has percent-encoded.
_IN_PATTERN = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\[\0-\x7f]|\\?(?P<letter>[^\0-\x7f])(?=(?P<repeat>[?*+{])?)")


def _as_in_a_url(match: re.Match[str]) -> str:
    """`café` would match no URL, since those hold `caf%C3%A9`."""
    if not match["letter"]:
        return match[0]
    encoded = quote(match["letter"], errors="replace")
    return f"(?:{encoded})" if match["repeat"] else encoded


def selector(value: object) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(css := text(value))
    except (SelectolaxError, ValueError):
        raise ValueError("a CSS selector, such as main .story") from None
    return css


def click(value: object) -> str:
    word = str(value).strip().lower()
    return "auto" if word == "auto" or _TRUTH.get(word) else "off" if word in (*_TRUTH, "none") else selector(value)


def host(value: str) -> str:
    found = normalize(value if "://" in value else f"http://[{value}]" if value.count(":") > 1 else f"http://{value}")
    found = found or normalize(f"http://{value}")
    if found is None or "*" in value:
        raise ValueError("host names such as cdn.example.com")
    return host_of(found)


def hosts(value: object) -> tuple[str, ...]:
    return tuple(host(word.strip()) for word in words(value))


def file(value: object) -> str:
    path = os.path.abspath(os.path.expanduser(text(value)))
    if not os.path.isfile(path):
        raise ValueError("the path of a file that exists")
    return path


def proxy(value: object) -> str:
    address = text(value)
    address = address if "://" in address else f"http://{address}"
    if normalize(re.sub(r"(?i)^socks5h?:", "http:", address)) is None:
        raise ValueError(
            "the URL of an HTTP or SOCKS5 proxy, such as http://proxy.example.com:3128 or socks5://localhost"
        )
    return address


def server(value: object) -> str:
    if not re.match(r"https?://[^/@]+/[^/]", address := text(value)) or normalize(address) is None:
        raise ValueError("the URL of a core or index, with no user name or password, which come from the environment")
    return address.rstrip("/")


def embedding_model(value: object) -> str:
    """A folder is given as its absolute path, since searches are run from anywhere."""
    given = text(value)
    folder = os.path.abspath(os.path.expanduser(given))
    if os.path.isdir(folder):
        return folder
    if re.fullmatch(r"(?i)https?://[^/@?#]+(/[^?#]*)?#.+", given) and normalize(given) is not None:
        return given
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", given, re.ASCII):
        return given
    raise ValueError(
        "a name on Hugging Face such as Xenova/all-MiniLM-L6-v2, a folder that exists, or URL#MODEL with no password "
        "or query (a server's key goes in CRAWLPROJECT_EMBED_KEY)"
    )


def url(value: object) -> str:
    if not re.match(r"https?://", address := text(value), re.I) or normalize(address) is None:
        raise ValueError("an http or https URL")
    return address


def read_when(value: object, name: str = "WHEN") -> float:
    """An ISO 8601 time or date, or a duration ago, as seconds since the epoch. A time with no zone is in UTC."""
    if isinstance(value, timedelta):
        return time.time() - value.total_seconds()
    given = value.isoformat() if isinstance(value, date) else str(value).strip()
    with suppress(ValueError):
        moment = datetime.fromisoformat(given.upper().removesuffix(" UTC"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    with suppress(ValueError):
        if not given.replace(".", "").isdigit():  # a bare number could be a year, seconds or days
            return time.time() - duration(given.removesuffix(" ago"))
    raise UsageError(
        f'{name} is "{given[:50]}". Expected a time such as 2025-03-01T12:00Z, a date, or an age such as 7d.'
    )
