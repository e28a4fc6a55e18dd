"""crawlproject keygen"""

import argparse
import sys
import time
from pathlib import Path

from crawlproject.cmdline.command import Command
from crawlproject.terminal import say
from crawlproject.times import iso

_DIRECTORY_SECONDS = 90 * 86400


class Keygen(Command):
    """Make a key with which to sign requests (Web Bot Auth).

    The private key goes to FILE, and the directory of its public key to stdout. With --publish it takes the key that
    FILE holds, and prints the signed headers to serve with that directory, then a blank line, then the directory.

      crawlproject keygen bot.key > directory.json
      crawlproject keygen bot.key --publish https://bot.example
    """

    arguments = "FILE"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--publish", metavar="URL", help="The origin that will serve the directory.")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.config.signing_key import create_key, read_agent, read_key
        from crawlproject.policy.signatures import DIRECTORY_PATH, Signer

        path = Path(args[0]).expanduser()
        if opts.publish is None:
            sys.stdout.buffer.write(Signer(create_key(path)).directory())
            say(f"Wrote the private key to {path}. Serve the directory at {DIRECTORY_PATH}")
            say("Add --publish URL to this command for the headers that go with it.")
            return
        url, signer = read_agent(opts.publish), Signer(read_key(path))
        now = int(time.time())
        headers = signer.sign_directory(url, now, now + _DIRECTORY_SECONDS)
        head = "".join(f"{name}: {value}\n" for name, value in headers.items())
        sys.stdout.buffer.write(f"{head}\n".encode() + signer.directory())
        say(f"These headers expire at {iso(now + _DIRECTORY_SECONDS)}. Make new ones before then.")
