"""crawlproject probe"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.cmdline.listing import ListingCommand, add_output_options
from crawlproject.config.table import SPECS
from crawlproject.terminal import inform


class Probe(ListingCommand):
    """List the stored URLs that other rules would treat differently.

    It makes no request and changes nothing. The options go on top of the last run's, and a profile takes their
    place, as they would in `run`. `rule` is the rule that would reject the URL, or the one that no longer would.

      crawlproject probe --exclude /print/ --depth 4
    """

    arguments = "[SEED…]"
    columns = ("url", "change", "rule")
    shown = ("change", "rule", "url")

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        add_output_options(parser)
        rules = ["crawl", "profile", "seeds", *(name for name, spec in SPECS.items() if spec.rule)]
        add_flags(parser, rules, hidden=[name for name in SPECS if name not in rules])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        self._tally: Counter[str | None] = Counter()
        super().execute(args, opts)
        admitted, rejected = self._tally["admitted"], self._tally["rejected"]
        inform(f"{admitted:,} would be admitted and {rejected:,} rejected. Nothing changed.")

    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterator[Mapping[str, Any]]:
        from crawlproject.report.probe import probe
        from crawlproject.report.stored_rules import stored_config
        from crawlproject.run.arguments import sources_from
        from crawlproject.run.prepare import check_seeds

        sources = sources_from(self.settings, typed_flags(opts, args))
        asked = sources.offline_options(None)
        check_seeds(asked.seeds)
        opts.crawl = asked.crawl
        crawl = self.open_crawl(opts)
        return (self._count(finding) for _, finding in probe(crawl, stored_config(crawl, sources, self.settings)))

    def _count(self, finding: Mapping[str, str | None]) -> Mapping[str, Any]:
        self._tally[finding["change"]] += 1
        return finding
