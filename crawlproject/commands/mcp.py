"""crawlproject mcp"""

import argparse

from crawlproject.cmdline.command import Command


class Mcp(Command):
    """Let an assistant search and read the crawls, as an MCP server on standard input and output.

    Its tools are crawls, search, read and changes. None starts a crawl or changes one. An MCP client starts it,
    given a configuration such as:

      {"mcpServers": {"crawls": {"command": "crawlproject", "args": ["mcp"]}}}
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--crawl", action="append", metavar="NAME", help="Offer only this crawl. Give it again for others."
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.extras import require_extra

        require_extra("mcp", "The MCP server")
        from crawlproject.crawldb.migrate import open_crawl
        from crawlproject.outputs.mcp_answers import Answers
        from crawlproject.outputs.mcp_server import mcp_server
        from crawlproject.store.connection import Store

        store = Store()
        names = [open_crawl(store, name).name for name in dict.fromkeys(opts.crawl or ())]
        mcp_server(Answers(store, names)).run("stdio")
