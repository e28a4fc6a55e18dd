"""Installs the programs and the model that the tests need. bin/test runs this first, so no test downloads them."""

import os
import shutil
import subprocess
import sys

import search_servers
from cluster import find_mongos
from network.socks_server import find_microsocks

from crawlproject.outputs.embed.local import LocalModel
from crawlproject.render.chromium import NoBrowser, find_chromium
from crawlproject.store.managed.install import find_mongod

MODEL = "Xenova/all-MiniLM-L6-v2"


def provide_chromium():
    """The system's package if we may install that, or else Playwright's download."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    apt = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends chromium"
    playwright = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    for command in ([*as_root, "sh", "-c", apt], playwright, None):
        try:
            find_chromium()
            return
        except NoBrowser as why:
            if command is None:
                sys.exit(str(why))
        if command is playwright or (shutil.which("apt-get") and shutil.which(command[0])):
            print("Installing Chromium for the tests.", file=sys.stderr)
            subprocess.run(command, stdout=sys.stderr)


def provide(quick):
    find_mongod(None)
    if not quick:
        search_servers.install_all()
        provide_chromium()
        find_mongos()
        find_microsocks()
        LocalModel(MODEL)


if __name__ == "__main__":
    provide("--quick" in sys.argv)
