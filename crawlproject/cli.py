"""The `crawlproject` command: the project's Scrapy commands, in any folder."""

from __future__ import annotations

import os
import pkgutil
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from crawlproject import commands, memory
from crawlproject.terminal import ignoring_broken_pipe

if TYPE_CHECKING:
    from crawlproject.cmdline.command import Command

_GROUPS = {
    "Crawl": ["run", "inject", "generate", "reparse", "rank", "crawl", "runspider"],
    "Watch and steer": ["serve", "pause", "resume", "stop", "set"],
    "See what happened": [
        "status",
        "report",
        "why",
        "probe",
        "preview",
        "urls",
        "hosts",
        "links",
        "changes",
        "segments",
    ],
    "Use the pages": ["export", "search", "index", "mcp"],
}


def main() -> None:
    memory.collect_rarely()
    try:
        sys.exit(_run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(1)


def _run(argv: list[str]) -> int:
    names = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))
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
    grouped = {name for group in _GROUPS.values() for name in group}
    for heading, group in {**_GROUPS, "More": [name for name in names if name not in grouped]}.items():
        print(f"\n{heading}:")
        for name in filter(names.__contains__, group):
            print(f"  {name:<14}{_load(name).short_desc()}")
    print("\n`crawlproject COMMAND --help` says more.")


def _load(name: str) -> Command:
    module = import_module(f"{commands.__name__}.{name.replace('-', '_')}")
    classes = (item for item in vars(module).values() if isinstance(item, type))
    command: Command = next(item for item in classes if item.__module__ == module.__name__)()
    return command


def _execute(name: str, argv: list[str]) -> int:
    from scrapy.cmdline import ScrapyArgumentParser
    from scrapy.exceptions import UsageError
    from scrapy.utils.project import get_project_settings

    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlproject.settings")
    sys.path.append(os.getcwd())  # for the classes that settings name
    command = _load(name)
    command.settings = get_project_settings()
    usage = f"crawlproject {name} {command.syntax()}"
    parser = ScrapyArgumentParser(f"crawlproject {name}", usage, command.long_desc())
    command.add_options(parser)
    opts, args = parser.parse_known_args(argv)
    try:
        command.process_options(args, opts)
    except UsageError as error:
        parser.error(str(error))
    command.run(args, opts)
    return command.exitcode
