"""crawlproject pause"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.terminal import counted, inform


class Pause(Command):
    """Have a running crawl send no more requests, until `resume`.

    It reaches every worker on every machine, and returns once all have obeyed. Responses under way are stored.
    """

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.run.steering import request_state, wait_until_obeyed
        from crawlproject.store.steering import RunState

        crawl = self.open_crawl(opts)
        workers = wait_until_obeyed(crawl, request_state(crawl, RunState.PAUSED))
        inform(
            f"Paused {counted(workers, 'worker')}. `crawlproject resume` carries on."
            if workers
            else "The run has ended."
        )
