"""crawlproject import-nutch"""

import argparse
import sys
import time
from itertools import chain
from pathlib import Path

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.errors import CrawlError, UsageError
from crawlproject.progress import ProgressMeter
from crawlproject.terminal import counted, inform, say


class ImportNutch(Command):
    """Turn Nutch's conf folder into a profile, or load its crawldb.

    If PATH is a conf folder, the profile goes to stdout, and what has no counterpart is named on stderr:

        crawlproject import-nutch nutch/conf > old.toml

    If PATH is a file or folder that `nutch readdb -dump` wrote, its URLs join the crawl with their statuses and
    schedules, and their hosts join its scope. URLs that the crawl has fetched keep their state:

        crawlproject import-nutch dump --profile old.toml
    """

    arguments = "PATH"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        add_flags(parser, ["crawl", "profile"])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.nutch.conf import Conversion, site_file

        path = Path(args[0]).expanduser()
        if not path.exists():
            raise UsageError(f'There is no "{path}". Give Nutch\'s conf folder, or what `nutch readdb -dump` wrote.')
        if (site := site_file(path)) is None:
            self._load_dump(path, opts)
            return
        conversion = Conversion(site, typed_flags(opts).get("crawl"))
        sys.stdout.buffer.write(conversion.profile().encode())
        if conversion.notes:
            say("Not carried over, or in need of a look:\n  " + "\n  ".join(conversion.notes))

    def _load_dump(self, path: Path, opts: argparse.Namespace) -> None:
        from crawlproject.config.sources import last_options
        from crawlproject.crawldb.commit import Writer
        from crawlproject.crawldb.imports import Import
        from crawlproject.crawldb.migrate import create_crawl
        from crawlproject.nutch.dump import HOW_TO_DUMP, Dump, dump_files
        from crawlproject.policy.urls import host_of
        from crawlproject.run.arguments import sources_from
        from crawlproject.run.prepare import config_for
        from crawlproject.store.connection import Store

        options = sources_from(self.settings, typed_flags(opts)).options()
        config = config_for(options, self.settings)
        dump = Dump(dump_files(path), say)
        rows = dump.rows(time.time())
        if (first := next(rows, None)) is None:
            raise UsageError(f"{path} holds no URL. Give Nutch's conf folder, or the output of: {HOW_TO_DUMP}")
        crawl = create_crawl(Store(), options.crawl or host_of(first.url))
        if stored := crawl.entry().options:  # the rows are to be judged as the rest of them were
            config = config_for(last_options(stored), self.settings)
        config.load_seeds(crawl)
        with Writer(crawl) as writer, ProgressMeter("Importing", "URL") as meter:
            writer.reap_dead_workers()
            job = Import(writer, config)
            for _ in job.run(chain([first], rows)):
                meter.add(job.read - meter.count)
        inform(f'Imported {counted(job.read, "URL")} into "{crawl.name}": {job.new:,} new.')
        if job.new:
            inform("A dump holds no pages: each is stored when it next falls due, or at once with `run --refresh`.")
        if job.private_sites:
            sites = ", ".join(sorted(job.private_sites)[:10])
            say(f"Private addresses that Nutch never fetched do not join the scope: {sites}. Inject any that you want.")
        if dump.bad_lines:
            say(f"Lines left out: {dump.bad_lines:,}, as named above. Mend them and import again; that is safe.")
        if dump.bad_files:
            raise CrawlError(f"Files not read in full: {dump.bad_files:,}, as named above. Copy or dump them again.")
