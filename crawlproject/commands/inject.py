"""crawlproject inject"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.errors import UsageError
from crawlproject.terminal import counted, inform


class Inject(Command):
    """Add seeds to a crawl without fetching them.

    A SEED is a URL, a file of URLs or a folder of such files. Known URLs keep their state. A crawl that is
    running takes the seeds up.
    """

    arguments = "[SEED…]"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        add_flags(parser, ["crawl", "profile", "force"], hidden=["seeds"])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.config.sources import OptionSources
        from crawlproject.crawldb.commit import Writer
        from crawlproject.report.stored_rules import stored_config
        from crawlproject.run.arguments import sources_from
        from crawlproject.run.prepare import inject_seeds, prepare

        sources = sources_from(self.settings, typed_flags(opts, args))
        if not sources.options().seeds:
            raise UsageError("Give seeds, as URLs or files, or a profile that has some.")
        crawl, config = prepare(sources, self.settings)
        if crawl.entry().options:  # the rows are to be judged as the rest of them were
            config = stored_config(crawl, OptionSources({"seeds": config.options.seeds}, None, {}), self.settings)
            config.load_seeds(crawl)
        with Writer(crawl) as writer:
            writer.reap_dead_workers()  # an earlier `inject` may have been killed between its rows and its counts
            total, new = inject_seeds(writer, config)
        inform(f'Injected {counted(total, "seed")} into "{crawl.name}": {new:,} new.')
