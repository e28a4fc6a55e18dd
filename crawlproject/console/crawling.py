"""Commands that run a spider."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scrapy.commands import BaseRunSpiderCommand

from crawlproject.console.command import Command
from crawlproject.console.flags import add_flags, typed_flags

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

    def launch(self, spider: type[Spider] | str, opts: argparse.Namespace, seeds: Sequence[str] = ()) -> None:
        from crawlproject.run.launch import launch

        launch(self.settings, spider, opts.spargs, typed_flags(opts, seeds))
