"""crawlproject serve"""

import argparse
import logging
import os
import re
import secrets
import socket

from crawlproject.cmdline.command import Command
from crawlproject.errors import CrawlError, UsageError
from crawlproject.terminal import inform, say

TOKEN_VARIABLE = "CRAWLPROJECT_TOKEN"
_THREADS = 16  # a command holds one until the workers have obeyed


class Serve(Command):
    """Serve a web console in which to watch, search and steer the crawls in the store.

    It prints a link that holds its token. The token is random, unless CRAWLPROJECT_TOKEN gives one. Programs
    send it as `Authorization: Bearer TOKEN`, to /api/crawls and /metrics.
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=6880, metavar="N", help="Default: 6880. 0 takes a free one.")
        parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS", help="Default: 127.0.0.1.")
        parser.add_argument("--crawl", metavar="NAME", help="Link straight to this crawl.")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from ipaddress import ip_address
        from urllib.parse import quote

        import waitress

        from crawlproject.console.app import create_app

        token = os.environ.get(TOKEN_VARIABLE, "").strip() or secrets.token_urlsafe(24)
        if not re.fullmatch(r"[A-Za-z0-9._~+/-]+=*", token):  # RFC 6750 §2.1
            raise UsageError(f"{TOKEN_VARIABLE} may hold only letters, digits and . _ ~ + / -")
        listener = _listen(opts.bind, opts.port)
        bound, port = listener.getsockname()[:2]
        address = ip_address(bound)
        host = socket.gethostname() if address.is_unspecified else f"[{bound}]" if address.version == 6 else bound
        app = create_app(self.settings, token, port)
        path = f"crawls/{quote(opts.crawl)}" if opts.crawl else ""
        print(f"http://{host}:{port}/{path}?token={quote(token, safe='')}", flush=True)
        inform("Open that link in a browser. Ctrl-C ends the console, and no crawl.")
        if not address.is_loopback:
            say("Other machines can reach it, and HTTP is not encrypted. Put it behind a proxy that adds TLS.")
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        waitress.create_server(app, sockets=[listener], threads=_THREADS, ident="crawlproject").run()


def _listen(address: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"--port is {port}. Expected a number from 0 to 65535.")
    try:
        return socket.create_server(
            (address.strip("[]"), port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise CrawlError(
            f"The console cannot listen on {address}, port {port}: {cause}. Try another --port or --bind."
        ) from None
