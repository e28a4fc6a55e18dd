"""Messages for the person at the terminal, or for a program that reads the log. They go to stderr."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

# Control characters and direction overrides, with which a site could rewrite the screen.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(slots=True)
class _Log:
    is_quiet: bool = False
    is_json: bool = False
    file: str | None = None
    summary: tuple[str, Mapping[str, object]] | None = None


_log = _Log()


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def copy_to(log_file: str | None) -> None:
    """Repeat every message in Scrapy's log file, which is all that a Scrapyd user sees."""
    _log.file = log_file


def set_style(*, is_quiet: bool, is_json: bool) -> None:
    """For `--quiet` and `--log-format`."""
    _log.is_quiet, _log.is_json = is_quiet, is_json


def may_draw() -> bool:
    """Is stderr a terminal on which progress may be drawn?"""
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not (_log.is_quiet or _log.is_json)


def inform(message: str, **facts: object) -> None:
    """Tell of something that went as it should. `--quiet` hides it. `facts` are further fields for JSON."""
    _write("info", message, facts)


def say(message: str) -> None:
    """Warn of something that the user may have to act on."""
    _write("warning", message, {})


def say_error(message: str) -> None:
    """Say why the command has failed."""
    _write("error", message, {})


def sum_up(message: str, **facts: object) -> None:
    """Inform of how a run ended. As JSON it must be the last line, so it waits for `write_summary`."""
    if _log.is_json:
        _log.summary = message, facts
    elif message:
        inform(message)


def write_summary(exit_status: int) -> None:
    if _log.summary is not None:
        message, facts = _log.summary
        inform(message or "The run has ended.", event="summary", **facts, exit_status=exit_status)


def write_json(level: str, message: str, **facts: object) -> None:
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    _write_line(json.dumps({"time": time, "level": level, "message": printable(message), **facts}))


def _write(level: str, message: str, facts: Mapping[str, object]) -> None:
    if level != "info" or not _log.is_quiet:
        if _log.is_json:
            write_json(level, message, **facts)
        else:
            _write_line(printable(message))
    if _log.file:
        with suppress(OSError), open(_log.file, "a", encoding="utf-8") as file:
            print(printable(message), file=file)


def _write_line(line: str) -> None:
    with suppress(OSError):  # a closed terminal must not end a crawl
        print(f"{line}\n", end="", file=sys.stderr, flush=True)  # one write, since workers share the stream


@contextmanager
def ignoring_broken_pipe() -> Iterator[None]:
    """Ends the block quietly if the reader of stdout leaves, as `| head` does."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        drop_unwritable_output()


def drop_unwritable_output() -> None:
    """Discard what stdout cannot take. Python would try it again at exit, and print the error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Warnings:
    """Says the first few of a kind of message that any page could repeat."""

    def __init__(self, most: int = 5) -> None:
        self._left = most

    def say(self, message: str) -> None:
        self._left -= 1
        if self._left >= 0:
            say(message if self._left else f"{message} Further messages of this kind are not shown.")


def program() -> str:
    """Our command, as the user would have to type it."""
    beside = Path(sys.executable).with_name("crawlproject")
    if shutil.which("crawlproject") or not beside.exists():
        return "crawlproject"
    return shlex.quote(str(beside.relative_to(Path.cwd()) if beside.is_relative_to(Path.cwd()) else beside))
