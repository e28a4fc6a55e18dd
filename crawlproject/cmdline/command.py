"""The Scrapy command that ours build on: clear errors, and the exit statuses 0, 1 and 2."""

from __future__ import annotations

import argparse
from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import scrapy.exceptions
from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from crawlproject import memory
from crawlproject.errors import CrawlError, UsageError
from crawlproject.terminal import copy_to, ignoring_broken_pipe, say

if TYPE_CHECKING:
    from crawlproject.store.crawls import Crawl


class Command(ScrapyCommand):
    """Its docstring is its help: a summary line, then the details."""

    requires_crawler_process = False
    settings: Settings
    arguments: ClassVar[str] = ""  # as the usage line shows them; `…` marks any number, and brackets the optional

    def syntax(self) -> str:
        return f"{self.arguments} [options]".lstrip()

    def short_desc(self) -> str:
        return self.long_desc().partition("\n")[0].removesuffix(".")

    def long_desc(self) -> str:
        return "\n".join(line.removeprefix("    ") for line in (self.__doc__ or "").strip().split("\n"))

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.allow_abbrev = False
        parser.formatter_class = argparse.RawDescriptionHelpFormatter
        self._flags = parser._option_string_actions
        self.add_own_options(parser)
        group = parser.add_argument_group("Scrapy")
        group.add_argument("-s", "--set", action="append", default=[], metavar="NAME=VALUE", help="A Scrapy setting.")
        group.add_argument(
            "-L", "--loglevel", metavar="LEVEL", type=str.upper, choices=_LEVELS, help="Show Scrapy's log."
        )
        group.add_argument("--logfile", metavar="FILE", help="Write Scrapy's log here.")
        group.add_argument("--nolog", action="store_true", help="Write no Scrapy log.")
        group.add_argument("--pidfile", metavar="FILE", help="Write the process id here.")
        group.add_argument("--pdb", action="store_true", help="Start the debugger on an error.")
        # Scrapy overwrites the file named by `opts.profile` with cProfile data, so our flag has another name there.
        parser.set_defaults(profile=None)

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--crawl", metavar="NAME", help="The crawl. It may be left out while there is only one.")

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            super().process_options(args, opts)
        except OSError as error:
            raise scrapy.exceptions.UsageError(f"{error.filename} cannot be written: {error.strerror}.") from None

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        memory.collect_rarely()
        from crawlproject.store.connection import StoreError, explain_store_error

        copy_to(self.settings.get("LOG_FILE"))
        try:
            try:
                with ignoring_broken_pipe():
                    self._check(args, opts)
                    self.execute(args, opts)
            except StoreError as error:
                raise explain_store_error(error) from None
        except CrawlError as error:
            say(str(error))
            self.exitcode = error.exit_status
        except KeyboardInterrupt:
            say("Interrupted.")
            self.exitcode = 1
        memory.freeze()

    def _check(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.config.table import suggestion

        if "--" in args:
            args.remove("--")
        elif flag := next((arg.partition("=")[0] for arg in args if arg.startswith("-") and arg != "-"), None):
            raise UsageError(f'Unknown option "{flag}". {suggestion(flag, list(self._flags), "--help lists them.")}')
        args += getattr(opts, "stray", ())
        if args and not self.arguments:
            raise UsageError(f'This command takes no argument such as "{args[0]}". --help says what it takes.')
        if (not args and self.arguments[:1] not in ("", "[")) or (len(args) > 1 and "…" not in self.arguments):
            raise UsageError(f"This command takes {self.arguments}. --help says more.")

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def open_crawl(self, opts: argparse.Namespace) -> Crawl:
        from crawlproject.crawldb.migrate import open_crawl
        from crawlproject.store.connection import Store

        return open_crawl(Store(), opts.crawl or self.settings.get("CRAWL_NAME"))


_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
