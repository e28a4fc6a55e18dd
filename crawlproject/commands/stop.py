"""crawlproject stop"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.terminal import inform


class Stop(Command):
    """End a running crawl on all its machines, as Ctrl-C does.

    It returns once every worker has stored its responses under way. `run` carries on from there.
    """

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.run.steering import request_state, wait_until_obeyed, wait_until_stopped
        from crawlproject.store.steering import RunState

        crawl = self.open_crawl(opts)
        if wait_until_obeyed(crawl, request_state(crawl, RunState.STOPPING)):
            inform("Stopping, once the responses under way are stored.")
            wait_until_stopped(crawl)
        inform("Stopped. `crawlproject run` carries on.")
