"""Java's regular expressions, compiled by the `regex` module. They are for URLs, which are all ASCII."""

from __future__ import annotations

import re
from collections import deque
from typing import Any

import regex

_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|$) | \\[pP](?:\{[^}]*\}|.) | \\x\{[0-9a-fA-F]+\} | \\x.. | \\u.... | \\0(?:[0-3]?[0-7])?[0-7]
      | \\c. | \\k<\w+> | \\. | \(\?[a-zA-Z]*-?[a-zA-Z]*[:)] | \[\^? | && | .""",
    re.X | re.S,
)
_CLASSES = {
    "Lower": "a-z", "Upper": "A-Z", "ASCII": r"\x00-\x7f", "Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9",
    "Punct": r"!-/:-@\[-`{-~", "Graph": "!-~", "Print": r"\x20-~", "Blank": r"\x20\t", "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F", "Space": r"\s", "javaLowerCase": "a-z", "javaUpperCase": "A-Z", "javaWhitespace": r"\s",
    "javaDigit": "0-9", "javaLetter": "a-zA-Z", "javaAlphabetic": "a-zA-Z", "javaLetterOrDigit": "a-zA-Z0-9",
}  # fmt: skip
_ESCAPES = {
    r"\z": r"\Z", r"\Z": "$", r"\e": r"\x1b", r"\h": r"[\x20\t]", r"\H": r"[^\x20\t]", r"\v": r"[\n-\r]",
    r"\V": r"[^\n-\r]",
}  # fmt: skip
_SET_OF_CHARACTERS = re.compile(r"\\[dDsSwWhHvVpP]|\[|&&").match
_UNKNOWN_ESCAPE = re.compile(r"\\[gijlmoqyCEFIJKLMOTUY]").fullmatch  # errors in Java; `regex` reads some of them


def compile_java(pattern: str, for_search: bool = True) -> Any:
    """`for_search` is for when only the fact of a match counts. Raises ValueError, saying what is wrong."""
    if for_search:  # a leading `.*` then changes nothing but the time, which it squares. Nutch's stock rules have one
        pattern = re.sub(r"^\.\*(?![?+*{])", "", pattern)
    try:
        return regex.compile(_translated(pattern), regex.V1)  # V1 has Java's nested sets and scoped flags
    except regex.error as error:
        raise ValueError(error.msg) from None
    except (RecursionError, OverflowError):
        raise ValueError("it is too complex") from None


def _translated(pattern: str) -> str:
    tokens = deque(part for token in _TOKEN.findall(pattern) for part in _unquoted(token))
    parts: list[str] = []
    depth, may_start_range = 0, False
    while tokens:
        token = tokens.popleft()
        before, after = parts[-1] if parts else "", tokens[0] if tokens else ""
        if depth and token.startswith("(?"):
            tokens.extendleft(reversed(token))  # no flags, but so many members of the set
            continue
        if depth and token == "&&" and (before in ("[", "[^") or after == "]"):
            continue  # Java passes over one that lacks a side
        if token in ("[", "[^"):
            depth, may_start_range = depth + 1, False
        elif not depth:
            token = _flags(token) if token.startswith("(?") else _escape(token)
        elif token == "]" and before not in ("[", "[^"):
            depth, may_start_range = depth - 1, False
        elif token == "-" and may_start_range and after != "]" and not _SET_OF_CHARACTERS(after):
            may_start_range = False
        else:
            may_start_range = before != "-" and not _SET_OF_CHARACTERS(token)
            # `regex` has more operators in a set than Java: `--`, `||`, `~~` and `[:alpha:]`.
            token = _escape(token) if token[0] == "\\" or token == "&&" else _literal(token)
        parts.append(token)
    return "".join(parts)


def _unquoted(token: str) -> list[str]:
    return list(map(_literal, token[2:].removesuffix(r"\E"))) if token.startswith(r"\Q") else [token]


def _literal(character: str) -> str:
    return rf"\x{ord(character):02x}" if character.isascii() else character


def _flags(token: str) -> str:
    """Those about Unicode and line ends make no difference to a URL."""
    kept = re.sub(r"[duU]", "", token)
    return re.sub(r"-(?=[:)])", "", kept).replace("(?)", "")


def _escape(token: str) -> str:
    if _UNKNOWN_ESCAPE(token):
        raise ValueError(f"Java has no escape {token}")
    if len(token) < 3:
        return _ESCAPES.get(token, token)
    kind, rest = token[1], token[2:]
    if kind in "pP" and (members := _CLASSES.get(rest.strip("{}"))):
        return f"[{'^' if kind == 'P' else ''}{members}]"
    if kind == "k":
        return rf"\g{rest}"
    if kind == "x" and rest.startswith("{"):
        return rf"\U{int(rest.strip('{}'), 16):08x}"
    if kind in "0c":
        return _literal(chr(int(rest, 8) if kind == "0" else ord(rest) ^ 64))
    return token
