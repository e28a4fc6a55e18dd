"""Installs the programs that the tests start. bin/test runs this first, so that no test waits for a download."""

import sys

import search_servers

from crawlproject.store.install import find_mongod


def provide(quick):
    find_mongod(None)
    if not quick:
        search_servers.install_all()


if __name__ == "__main__":
    provide("--quick" in sys.argv)
