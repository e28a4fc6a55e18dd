"""crawlproject set"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.config.table import SPECS
from crawlproject.config.values import host as read_host
from crawlproject.errors import UsageError
from crawlproject.terminal import counted, inform, say


class Set(Command):
    """Change the delay, concurrency or exclusions of a running crawl.

    It returns once the values hold on every worker. Later runs keep them, until a run's command line gives
    another value. --exclude replaces the whole list, as it does in `run` and `probe`.

      crawlproject set --delay 5 --host shop.example.com
      crawlproject set --exclude /print/ --exclude /calendar/
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        from crawlproject.crawldb.steering import SETTABLE

        super().add_own_options(parser)
        parser.add_argument(
            "--host",
            metavar="HOST",
            help="Set only its --delay or --host-concurrency; `none` resets.",
        )
        add_flags(parser, SETTABLE, hidden=[name for name in SPECS if name not in ("crawl", *SETTABLE)])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.config.sources import last_options
        from crawlproject.crawldb.steering import HOST_SETTABLE
        from crawlproject.report.stored_rules import stored_config
        from crawlproject.run.arguments import sources_from
        from crawlproject.run.steering import apply_to_store, read_values, request_options, shown, wait_until_obeyed

        values = read_values(typed_flags(opts), opts.host)
        try:
            host = None if opts.host is None else read_host(opts.host)
        except ValueError:
            raise UsageError(f'--host is "{opts.host}". Expected a host name such as example.com.') from None
        crawl, settings = self.open_crawl(opts), self.settings
        before = last_options(crawl.entry().options)
        steering = request_options(crawl, values, host)
        for name, value in values.items():
            was = getattr(before.on(host) if host else before, name)
            inform(f"{name}{f' on {host}' if host else ''}: was {shown(was)}, now {shown(value)}")
            own = [
                each for each, has in before.hosts.items() if name in HOST_SETTABLE and getattr(has, name) is not None
            ]
            if own and not host:
                inform(f"  {counted(len(own), 'host')} with its own value, such as {own[0]}, can be set with --host.")
        workers = wait_until_obeyed(crawl, steering)
        inform(
            f"That holds on {counted(workers, 'worker')}." if workers else "No run is going on. The next one uses that."
        )
        if not apply_to_store(crawl, steering, lambda: stored_config(crawl, sources_from(settings, {}), settings)):
            say("This command lacks the run's URL filters, so the run will apply the rule to the stored URLs.")
