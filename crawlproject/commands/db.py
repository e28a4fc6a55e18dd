"""crawlproject db"""

import argparse
import os
import sys
from contextlib import nullcontext

from crawlproject.cmdline.command import Command
from crawlproject.errors import CrawlError, UsageError
from crawlproject.terminal import counted, inform


class Db(Command):
    """Manage the store.

    uri           Start the store if need be, and print its URI, without any password.
    status        Say where the store is, and whether it is running.
    stop          Stop the mongod that crawlproject runs for itself. It also stops a few minutes after its last user.
    shard         On a sharded cluster: spread a crawl over the shards, by host. Inject its seeds first.
    backup FILE   Write one crawl, with its history, to a file, or to stdout for `-`. A run may be going on.
    restore FILE  Add the crawl in that file to the store. --crawl gives it another name.
    """

    arguments = "uri|status|stop|shard|backup|restore [FILE]"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.store.connection import URI_VARIABLE, Store, managed_mongod

        given = bool(os.environ.get(URI_VARIABLE, "").strip())
        match args:
            case ["uri"]:
                store = Store()
                print(store.uri if store.managed else store.place)
            case ["status"] if given:
                print(f"{Store().place}: running, named by {URI_VARIABLE}")
            case ["status"]:
                print(f"{managed_mongod().home}: {'running' if managed_mongod().is_up() else 'stopped'}")
            case ["stop"]:
                stopped = managed_mongod().stop()
                inform("Stopped the store." if stopped else "No store of crawlproject's own is running.")
            case ["shard"]:
                from crawlproject.store.sharding import shard

                crawl = self.open_crawl(opts)
                inform(f'"{crawl.name}" is sharded by host, over {shard(crawl)} shards.')
            case ["backup", file]:
                _back_up(self.crawl_name(opts), file)
            case ["restore", file]:
                _restore(file, opts.crawl)
            case ["backup" | "restore" as action]:
                raise UsageError(f"Name the file, as in: crawlproject db {action} crawl.backup")
            case _:
                raise UsageError(f'There is no action "{" ".join(args)}". Expected {self.arguments}.')


def _back_up(name: str | None, file_name: str) -> None:
    from crawlproject.outputs.files import output_file
    from crawlproject.store.backup import back_up
    from crawlproject.store.connection import Store
    from crawlproject.store.crawls import find_crawl

    if file_name == "-" and sys.stdout.isatty():
        raise UsageError("A backup is not text. Name a file, or send stdout to one.")
    crawl = find_crawl(Store(), name)  # not migrated, since people back up before they upgrade
    with output_file(file_name) as file:
        back_up(crawl, file)
    urls = counted(sum(crawl.entry().counts.values()), "URL")
    inform(f'Backed up "{crawl.name}" and its {urls} to {"stdout" if file_name == "-" else file_name}.')


def _restore(file_name: str, name: str | None) -> None:
    from crawlproject.config.table import read_option
    from crawlproject.store.backup import DamagedBackup, restore
    from crawlproject.store.connection import Store

    name = None if name is None else read_option("crawl", name)
    try:
        with nullcontext(sys.stdin.buffer) if file_name == "-" else open(os.path.expanduser(file_name), "rb") as file:
            crawl = restore(Store(), file, name)
    except OSError as error:
        raise UsageError(f"{file_name} cannot be read: {error.strerror}.") from None
    except DamagedBackup as fault:
        raise CrawlError(f"{'stdin' if file_name == '-' else file_name} {fault}. Nothing was restored.") from None
    inform(f'Restored "{crawl.name}" and its {counted(sum(crawl.entry().counts.values()), "URL")}.')
