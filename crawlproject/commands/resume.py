"""crawlproject resume"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.terminal import counted, inform


class Resume(Command):
    """Let a paused crawl carry on.

    It returns once every worker has obeyed. To carry on with a crawl that has stopped, use `run`.
    """

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.run.steering import request_state, wait_until_obeyed
        from crawlproject.store.steering import RunState

        crawl = self.open_crawl(opts)
        workers = wait_until_obeyed(crawl, request_state(crawl, RunState.RUNNING))
        inform(f"Resumed {counted(workers, 'worker')}." if workers else "The run has ended.")
