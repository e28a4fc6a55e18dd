"""The `crawlproject` command: the project's Scrapy commands, in any folder."""

from __future__ import annotations

import argparse
import os
import pkgutil
import sys
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING

from crawlproject import commands, memory
from crawlproject.terminal import ignoring_broken_pipe, say_error, set_style

if TYPE_CHECKING:
    from crawlproject.cmdline.command import Command

_GROUPS = {
    "Crawl": "run inject generate reparse rank crawl runspider",
    "Watch and steer": "serve pause resume stop set",
    "See what happened": "status report why probe preview urls hosts links segments",
    "Follow changes": "changes show history undo forget",
    "Use the pages": "export search index mcp",
    "Manage": "crawls drop db import-nutch keygen completion",
}


def main() -> None:
    memory.collect_rarely()
    try:
        sys.exit(_run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(1)


def _run(argv: list[str]) -> int:
    names = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))
    if "_ARGCOMPLETE" in os.environ:
        _complete(names)
    if argv[:1] == ["--version"]:
        from importlib.metadata import version

        print(f"crawlproject {version('crawlproject')}")
        return 0
    if argv[:1] == ["help"] and argv[1:]:
        argv = [argv[1], "--help"]
    if not argv or argv[0] in ("-h", "--help", "help"):
        with ignoring_broken_pipe():
            _print_help(names)
        return 0 if argv else 2
    if argv[0] not in names:
        from crawlproject.config.table import suggestion

        hint = "Did you mean `crawlproject run URL`?" if "." in argv[0] else "`crawlproject --help` lists them."
        print(f'There is no command "{argv[0]}". {suggestion(argv[0], names, hint)}', file=sys.stderr)
        return 2
    return _execute(argv[0], argv[1:])


def _print_help(names: list[str]) -> None:
    print("usage: crawlproject COMMAND [options]\n\nTry: crawlproject run https://example.com --depth 2")
    for heading, group in _GROUPS.items():
        print(f"\n{heading}:")
        for name in filter(names.__contains__, group.split()):
            print(f"  {name:<14}{_load(name).short_desc()}")
    print("\n`crawlproject COMMAND --help` says more.")


def _complete(names: list[str]) -> None:
    """Answer the shell, and exit. Only the command that is being typed is imported."""
    from argcomplete import autocomplete

    parser = argparse.ArgumentParser("crawlproject")
    subcommands = parser.add_subparsers()
    typed = os.environ.get("COMP_LINE", "").split()[1:2]
    for name in names:
        subparser = subcommands.add_parser(name)
        if name in typed:
            command = _load(name)
            command.add_options(subparser)
            if "|" in command.arguments:
                subparser.add_argument("action", choices=command.arguments.split()[0].split("|"))
    autocomplete(parser, always_complete_options=False)


def _load(name: str) -> Command:
    module = import_module(f"{commands.__name__}.{name.replace('-', '_')}")
    classes = (item for item in vars(module).values() if isinstance(item, type))
    command: Command = next(item for item in classes if item.__module__ == module.__name__)()
    return command


def _execute(name: str, argv: list[str]) -> int:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlproject.settings")
    sys.path.append(os.getcwd())  # for the classes that settings name
    command = _load(name)
    usage = f"crawlproject {name} {command.syntax()}"
    parser = command.parser_class()(f"crawlproject {name}", usage, command.long_desc(), exit_on_error=False)
    command.add_options(parser)
    try:
        opts, args = parser.parse_known_args(argv)
    except argparse.ArgumentError as error:
        set_style(is_quiet=False, is_json="--log-format=json" in argv or ("--log-format", "json") in pairwise(argv))
        say_error(str(error).removeprefix("argument "))
        return 2
    command.run(args, opts)
    return command.exitcode
