"""crawlproject report"""

import argparse
import sys

from crawlproject.cmdline.command import Command
from crawlproject.terminal import inform


class Report(Command):
    """Write one self-contained HTML page about a crawl.

    It shows statuses, depth, fetches over time, hosts, slow pages, broken links, script endpoints, traps and what
    was left out. It stays small however large the crawl is, and can be made while a run is going on.

      crawlproject report --output report.html
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        parser.add_argument(
            "-o", "--output", metavar="FILE", help="Default: stdout, or report.html if that is a terminal."
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.files import output_file
        from crawlproject.report.page import report_page
        from crawlproject.report.survey import Survey

        crawl, name = self.open_crawl(opts), opts.output or ("report.html" if sys.stdout.isatty() else "-")
        with output_file(name) as file:
            file.write(report_page(Survey(crawl)).encode())
        if name != "-":
            inform(f"Wrote {name}. Open it in a browser.")
