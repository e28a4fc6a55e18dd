"""crawlproject why"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.listing import add_output_options, format_of
from crawlproject.terminal import printable

if TYPE_CHECKING:
    from crawlproject.crawldb.crawl_config import CrawlConfig
    from crawlproject.store.crawls import Crawl


class Why(Command):
    """Say why a URL was crawled, or why it was not.

    It gives the status, the rule that decided it, the option that would let it in, and the links that led to it
    from a seed. For a URL that the crawl never saw, it says what the rules and the stored robots.txt would do.
    It makes no request.

      crawlproject why https://example.com/pricing
    """

    arguments = "URL"
    is_brief = True

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        add_output_options(parser)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.listings.formats import write_listing
        from crawlproject.report.why import look_into
        from crawlproject.report.why_text import WHY_COLUMNS, as_record, as_text

        form, crawl = format_of(opts), self.open_crawl(opts)
        account = look_into(crawl, args[0], lambda: self._rules(crawl))
        with output_file(opts.output) as file:
            if form == "table":
                file.write(printable("\n".join([*as_text(account), ""])).encode())
            else:
                write_listing(file, [as_record(account)], WHY_COLUMNS, form)

    def _rules(self, crawl: Crawl) -> CrawlConfig:
        """Only a URL that has no row needs them, and they take long to import."""
        from crawlproject.report.stored_rules import stored_config
        from crawlproject.run.arguments import sources_from

        return stored_config(crawl, sources_from(self.settings, {}), self.settings)
