"""crawlproject inject"""

import argparse
from dataclasses import replace

from crawlproject.console.command import Command
from crawlproject.console.flags import add_flags, typed_flags
from crawlproject.terminal import say


class Inject(Command):
    """Add seeds to a crawl without fetching them.

    A SEED is a URL, a file of URLs or a folder of such files. Known URLs keep their state. A crawl that is
    running takes the seeds up.
    """

    arguments = "SEED…"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        add_flags(parser, ["crawl", "profile"])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.crawldb.writer import Writer
        from crawlproject.options.resolve import last_options
        from crawlproject.run.arguments import wishes_from
        from crawlproject.run.prepare import inject_seeds, policies_for, prepare

        crawl, policies = prepare(wishes_from(self.settings, typed_flags(opts, args)), self.settings)
        if stored := crawl.entry().options:  # the rows are to be judged as the rest of them were
            policies = policies_for(replace(last_options(stored), seeds=policies.options.seeds), self.settings)
            policies.load_seeds(crawl)
        with Writer(crawl) as writer:
            total, new = inject_seeds(writer, policies)
        say(f'Injected {total:,} {"seed" if total == 1 else "seeds"} into "{crawl.name}": {new:,} new.')
