"""crawlproject why"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.listing import add_output_options, format_of
from crawlproject.terminal import printable


class Why(Command):
    """Say why a URL was crawled, or why it was not.

    It gives the status, the rule that decided it, the option that would let it in, and the links that led to it
    from a seed. For a URL that the crawl never saw, it says what the rules and the stored robots.txt would do.
    It makes no request.

      crawlproject why https://example.com/pricing
    """

    arguments = "URL"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        add_output_options(parser)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.listings.formats import write_listing
        from crawlproject.report.stored_rules import stored_config
        from crawlproject.report.why import look_into
        from crawlproject.report.why_text import WHY_COLUMNS, as_record, as_text
        from crawlproject.run.arguments import sources_from

        crawl, settings = self.open_crawl(opts), self.settings
        account = look_into(crawl, args[0], lambda: stored_config(crawl, sources_from(settings, {}), settings))
        with output_file(opts.output) as file:
            if format_of(opts) == "table":
                file.write(printable("\n".join([*as_text(account), ""])).encode())
            else:
                write_listing(file, [as_record(account)], WHY_COLUMNS, format_of(opts))
