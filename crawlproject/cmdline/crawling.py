"""Commands that run a spider."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from scrapy.cmdline import ScrapyArgumentParser
from scrapy.utils.conf import feed_process_params_from_cli

from crawlproject import memory
from crawlproject.cmdline.command import Command, scrapy_usage_errors
from crawlproject.cmdline.flags import LISTS, add_flags, typed_flags
from crawlproject.config.table import SPECS, read_option
from crawlproject.errors import UsageError

if TYPE_CHECKING:
    from scrapy import Spider


class CrawlingCommand(Command):
    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "-a", dest="spargs", action="append", default=[], metavar="NAME=VALUE",
            help="An option, as in -a max_pages=9, or an argument of your own spider.",
        )  # fmt: skip
        parser.add_argument(
            "-o", "--output", action="append", metavar="FILE",
            help="Append the documents that are new or changed to this feed (.jsonl, .csv, .xml, …).",
        )  # fmt: skip
        parser.add_argument(
            "-O", "--overwrite-output", action="append", metavar="FILE", help="Write all the documents to this feed."
        )
        add_flags(parser)

    def parser_class(self) -> type[argparse.ArgumentParser]:
        return ScrapyArgumentParser  # it takes `-o -:jsonl`

    def apply_scrapy_flags(self, args: list[str], opts: argparse.Namespace) -> None:
        super().apply_scrapy_flags(args, opts)
        self._pairs = [pair.partition("=") for pair in opts.spargs]
        if not all(sign for _, sign, _ in self._pairs):
            raise UsageError("Invalid -a value, use -a NAME=VALUE")
        if opts.output or opts.overwrite_output:
            with scrapy_usage_errors():
                feeds = feed_process_params_from_cli(self.settings, opts.output, overwrite_output=opts.overwrite_output)
            self.settings.set("FEEDS", feeds, "cmdline")

    def launch(self, spider: type[Spider] | str, opts: argparse.Namespace, seeds: Sequence[str] = ()) -> None:
        memory.freeze()  # or the imports below would set off a collection, which finds nothing
        from crawlproject.config.scrapy_settings import check_setting
        from crawlproject.run.arguments import SPIDERS_OWN
        from crawlproject.run.launch import launch

        for name in {"LOG_FILE", "FEEDS", *(pair.partition("=")[0] for pair in opts.set)}:
            check_setting(name, self.settings[name], "")
        arguments, flags = {name: value for name, _, value in self._pairs}, typed_flags(opts, seeds)
        for option in (SPECS.keys() & arguments) - (set() if spider == "site" else SPIDERS_OWN):
            given = [value for name, _, value in self._pairs if name == option]
            if len(given) > 1 or (spider == "site" and option in flags):  # a user's spider may have its own `depth`
                _join_repeats(option, given, arguments, flags)
        launch(self.settings, spider, arguments, flags)


def _join_repeats(option: str, given: list[str], arguments: dict[str, str], flags: dict[str, Any]) -> None:
    """An option that `-a` gives twice, or that a flag gives too, is treated as a repeated flag. Scrapy keeps one."""
    if option in LISTS:
        words = [word for value in given for word in read_option(option, value)]
        arguments[option] = json.dumps(words)
        if option in flags:
            flags[option] = [*flags[option], *words]
    elif len({*given, flags.get(option, given[0])}) > 1:
        raise UsageError(f'"{option}" is given twice, with different values. Give one.')
