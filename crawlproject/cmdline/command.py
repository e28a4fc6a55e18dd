"""The command that ours build on: clear errors, and the exit statuses 0, 1 and 2."""

from __future__ import annotations

import argparse
import errno
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, cast

from crawlproject import memory, terminal
from crawlproject.errors import CrawlError, UsageError

if TYPE_CHECKING:
    from scrapy.settings import Settings

    from crawlproject.store.crawls import Crawl

_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO}


class Command(ABC):
    """Its docstring is its help: a summary line, then the details.

    It has the interface of a ScrapyCommand, but is no subclass: importing Scrapy would double the time of `status`.
    """

    requires_project = False
    requires_crawler_process = False
    default_settings: ClassVar[dict[str, Any]] = {}
    exitcode = 0
    is_brief: ClassVar[bool] = False  # it only reads the store, so its imports take most of its time
    arguments: ClassVar[str] = ""  # as the usage line shows them; `…` marks any number, and brackets the optional

    @cached_property
    def settings(self) -> Settings:
        """The project's. The `scrapy` program sets them before they are first used."""
        from scrapy.utils.project import get_project_settings

        return get_project_settings()

    def setting(self, name: str) -> Any:
        """One setting, read without importing Scrapy unless that has been done."""
        if "settings" in vars(self):
            return self.settings.get(name)
        return getattr(import_module(os.environ["SCRAPY_SETTINGS_MODULE"]), name, None)

    def syntax(self) -> str:
        return f"{self.arguments} [options]".lstrip()

    def short_desc(self) -> str:
        return self.long_desc().partition("\n")[0].removesuffix(".")

    def long_desc(self) -> str:
        return "\n".join(line.removeprefix("    ") for line in (self.__doc__ or "").strip().split("\n"))

    def parser_class(self) -> type[argparse.ArgumentParser]:
        return argparse.ArgumentParser

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.allow_abbrev = False
        parser.formatter_class = argparse.RawDescriptionHelpFormatter
        for default_action in (None, "store"):
            parser.register("action", default_action, StoreOnce)
        self._flags = parser._option_string_actions
        self.add_own_options(parser)
        group = parser.add_argument_group("messages")
        group.add_argument("-q", "--quiet", action="store_true", help="Show only warnings and errors.")
        group.add_argument("--log-format", choices=("text", "json"), help="json: one object on each line of stderr.")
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

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:  # noqa: B027
        """Scrapy's own flags are applied by `run`, which reports their faults as it does all others."""

    def apply_scrapy_flags(self, args: list[str], opts: argparse.Namespace) -> None:
        if opts.set or opts.loglevel or opts.logfile or opts.nolog or opts.pidfile or opts.pdb:
            from scrapy.commands import ScrapyCommand

            with scrapy_usage_errors():
                ScrapyCommand.process_options(cast(ScrapyCommand, self), args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        memory.collect_rarely()
        terminal.set_style(is_quiet=opts.quiet, is_json=opts.log_format == "json")
        if self.is_brief:
            _import_store_without_tls()
        try:
            with _explained_faults(), terminal.ignoring_broken_pipe():
                self._check(args, opts)
                self.apply_scrapy_flags(args, opts)
                terminal.copy_to(self.setting("LOG_FILE"))
                if opts.log_format == "json":
                    from crawlproject.cmdline.json_log import log_as_json

                    log_as_json(self.settings)
                self.execute(args, opts)
        except CrawlError as error:
            terminal.say_error(str(error))
            self.exitcode = error.exit_status
        except KeyboardInterrupt:
            terminal.say_error("Interrupted.")
            self.exitcode = 1
        terminal.write_summary(self.exitcode)
        memory.freeze()

    def _check(self, args: list[str], opts: argparse.Namespace) -> None:
        if "--" in args:
            args.remove("--")
        elif flag := next((arg.partition("=")[0] for arg in args if arg.startswith("-") and arg != "-"), None):
            raise UsageError(f'Unknown option "{flag}". {_suggestion(flag, list(self._flags))}')
        args += getattr(opts, "stray", ())
        if args and not self.arguments:
            raise UsageError(f'This command takes no argument such as "{args[0]}". --help says what it takes.')
        too_few = not args and self.arguments[:1] not in ("", "[")
        too_many = len(args) > len(self.arguments.split()) and "…" not in self.arguments
        if too_few or too_many:
            raise UsageError(f"This command takes {self.arguments}. --help says more.")

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def crawl_name(self, opts: argparse.Namespace) -> str | None:
        name: str | None = opts.crawl or self.setting("CRAWL_NAME")
        return name

    def open_crawl(self, opts: argparse.Namespace) -> Crawl:
        from crawlproject.crawldb.migrate import open_crawl
        from crawlproject.store.connection import Store

        return open_crawl(Store(), self.crawl_name(opts))


if "scrapy.commands" in sys.modules:  # the `scrapy` program is looking for its subclasses
    sys.modules["scrapy.commands"].ScrapyCommand.register(Command)


class StoreOnce(argparse.Action):
    """Stores a flag's value, and refuses a second that differs. By default argparse would drop the first."""

    def __call__(
        self, parser: argparse.ArgumentParser, opts: argparse.Namespace, value: Any, _: str | None = None
    ) -> None:
        first = vars(opts).setdefault("given", {}).setdefault(self.dest, value)
        if first != value:  # they are not quoted, since a proxy's URL may hold a password
            raise argparse.ArgumentError(self, "it is given twice, with different values. Give one.")
        setattr(opts, self.dest, value)


def _suggestion(wrong: str, flags: list[str]) -> str:
    """Names are compared without their dashes, which would make any two short ones look alike."""
    names = {flag.lstrip("-"): flag for flag in flags if flag.startswith("--")}
    word = wrong.lstrip("-").lower()
    longer = [name for name in names if name.startswith(word)]
    close = longer if len(longer) == 1 and len(word) > 2 else get_close_matches(word, names, n=1, cutoff=0.75)
    return f'Did you mean "{names[close[0]]}"?' if close else "--help lists them."


@contextmanager
def scrapy_usage_errors() -> Iterator[None]:
    """Turns what Scrapy's handling of its flags raises into our own error."""
    import scrapy.exceptions

    try:
        yield
    except scrapy.exceptions.UsageError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be written: {error.strerror}.") from None


def _import_store_without_tls() -> None:
    """The managed store has no TLS. pymongo can do without these packages, which take half the time of its import."""
    if not os.environ.get("CRAWLPROJECT_MONGO_URI"):
        hidden = {"cryptography", "OpenSSL", "service_identity"} - sys.modules.keys()
        sys.modules.update(dict.fromkeys(hidden, cast(Any, None)))  # then `import` raises ImportError
        try:
            import_module("crawlproject.store")
        finally:
            for name in hidden:
                del sys.modules[name]


@contextmanager
def _explained_faults() -> Iterator[None]:
    """Turns the faults of the store and of disks into messages."""
    from crawlproject.store.connection import StoreError, explain_store_error, skip_wait_at_exit

    skip_wait_at_exit()
    try:
        yield
    except StoreError as error:
        raise explain_store_error(error) from None
    except OSError as error:
        if error.errno not in _DISK_FAULTS:
            raise
        terminal.drop_unwritable_output()
        subject = f"{error.filename} cannot be used" if error.filename else "The output cannot be written"
        raise CrawlError(f"{subject}: {error.strerror}.") from None
