"""crawlproject reparse"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.config.table import SPECS


class Reparse(Command):
    """Parse the stored responses again, with no request.

    Use it after a change of [fields], selectors or parsers, or after an upgrade. Documents, duplicates and links are
    brought up to date. The options and the profile go on top of the last run's, and a run that is given only
    --crawl keeps to them.

      crawlproject reparse --profile shop.toml
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        shown = ["crawl", "profile", "content_selector", "ignore_selector", "force"]
        shown += [name for name, spec in SPECS.items() if spec.rule]
        add_flags(parser, shown, hidden=[name for name in SPECS if name not in shown])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.run.arguments import sources_from
        from crawlproject.run.reparse import reparse_crawl

        reparse_crawl(sources_from(self.settings, typed_flags(opts)), self.settings)
