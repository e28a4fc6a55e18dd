"""Commands that run a spider."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from scrapy.commands import BaseRunSpiderCommand

from crawlproject import memory
from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import LISTS, add_flags, typed_flags
from crawlproject.config.table import read_option

if TYPE_CHECKING:
    from scrapy import Spider


class CrawlingCommand(Command, BaseRunSpiderCommand):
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

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        self._pairs = [pair.partition("=") for pair in opts.spargs]
        super().process_options(args, opts)

    def launch(self, spider: type[Spider] | str, opts: argparse.Namespace, seeds: Sequence[str] = ()) -> None:
        memory.freeze()  # or the imports below would set off a collection, which finds nothing
        from crawlproject.config.scrapy_settings import check_setting
        from crawlproject.run.launch import launch

        for name in {"LOG_FILE", "FEEDS", *(pair.partition("=")[0] for pair in opts.set)}:
            check_setting(name, self.settings[name], "")
        launch(self.settings, spider, {**opts.spargs, **dict(self._repeated_lists(spider))}, typed_flags(opts, seeds))

    def _repeated_lists(self, spider: type[Spider] | str) -> Iterator[tuple[str, str]]:
        """`-a exclude=a -a exclude=b` means both, as the flags do. Scrapy would keep the last."""
        from crawlproject.run.arguments import SPIDERS_OWN

        for option in set(LISTS) - (set() if spider == "site" else SPIDERS_OWN):
            given = [value for name, _, value in self._pairs if name == option]
            if len(given) > 1:
                yield option, json.dumps([word for value in given for word in read_option(option, value)])
