"""Counts the requests for each wanted page on real site software, beside `wget -r`.

The sites come from benchmarks/recipes/, which need Debian 12 and root, and micromamba for Gitea. It exits with 1 if a
wanted page is missed, an action is requested, or a second run reports a change in a wanted page.
"""

import argparse
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from benchmarks.rig.measure import Bench, table

RECIPES = Path(__file__).with_name("recipes")
ARTICLES = 30
COLUMNS = ["site", "wanted", "requests", "each", "actions", "documents", "wget's requests", "each", "actions"]
WIKI_ACTIONS = r"(?:action|do)=(?:edit|delete|log(?:in|out)|register|revert)|UserLog|CreateAccount|replytocom"


class Software(NamedTuple):
    recipe: str
    actions: str  # a pattern for their URLs
    wanted: int | None = None  # for a recipe with 30 articles and no items.json: those, its listings and its files


SITES = {
    "MediaWiki": Software("mediawiki.sh", WIKI_ACTIONS, 37),  # the main page, 3 categories and 3 files
    "WordPress": Software("wordpress.sh", WIKI_ACTIONS, 53),  # 6 pages of posts, 8 tags, 3 categories, 6 months
    "DokuWiki": Software("dokuwiki.sh", WIKI_ACTIONS, 31),  # the start page
    "Gitea": Software("gitea.sh", r"/_(?:new|edit|delete|upload|diffpatch)/|/issues/new|/user/|/fork$|/action/"),
    "django-oscar": Software("oscar.sh", r"/basket/add|/accounts/|/password-reset/|/reviews/add/|/vote/|/checkout/"),
    "Trac": Software("trac.sh", r"/login|/newticket|action=(?:edit|new|delete)"),
    "django-machina": Software("machina.sh", r"/(?:create|update|delete)/|/login/|/mark/|/(?:un)?subscribe/"),
}


class Site(NamedTuple):
    url: str
    log: Path

    def take_requests(self) -> list[str]:
        targets = re.findall(r'"[A-Z]+ (\S+) HTTP', self.log.read_text(errors="replace"))
        self.log.write_text("")
        return list(map(unquote, targets))


@contextmanager
def served(recipe: str, folder: Path) -> Iterator[Site]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    argv = [str(RECIPES / recipe), str(folder), str(port)]
    with subprocess.Popen(argv, start_new_session=True, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                time.sleep(1)
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
            else:
                sys.exit(f"{recipe} did not start.")
            yield Site(f"http://127.0.0.1:{port}/", folder / "access.log")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)


def wget(site: Site, folder: Path, most: int) -> list[str]:
    """Without images and styles, as for the crawl. It is stopped after `most` requests."""
    argv = ["wget", "-q", "-r", "-l", "inf", "--no-proxy", "--ignore-tags=img", "-P", str(folder), site.url]
    with subprocess.Popen([*argv, "--reject-regex", r"\.(css|png|gif|svg|ico)\b|only=styles|css\.php"]) as process:
        while process.poll() is None and site.log.read_text(errors="replace").count("\n") < most:
            time.sleep(0.5)
        process.kill()
    return site.take_requests()


def count_actions(requests: list[str], software: Software) -> int:
    return sum(bool(re.search(software.actions, target)) for target in requests)


def cells(requests: list[str], software: Software, wanted: int, most: int) -> list[str]:
    over, count = "over " * (len(requests) >= most), min(len(requests), most)
    return [f"{over}{count:,}", f"{over}{count / wanted:.1f}", f"{count_actions(requests, software):,}"]


def by_target(site: Site, listing: str) -> dict[str, dict]:
    rows = (json.loads(line) for line in listing.split("\n") if line)
    return {unquote(row["url"].removeprefix(site.url[:-1])): row for row in rows}


def count_missed(documents: dict[str, dict], items: list[str] | None) -> int:
    if items is not None:
        return sum(target not in documents for target in items)
    return ARTICLES - len({n for row in documents.values() for n in re.findall(r"demo_(\d+)", row["text"])})


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench sites", description=__doc__)
    parser.add_argument("--site", choices=list(SITES), action="append")
    parser.add_argument("--render", choices=("auto", "off"), default="auto")
    parser.add_argument("--most", type=int, default=2000, help="stop wget after this many requests")
    arguments, rows, faults = parser.parse_args(), [], []
    with Bench() as bench:
        bench.folder.chmod(0o711)  # Gitea refuses to run as root, so another user must reach its folder
        for name in arguments.site or SITES:
            software, listed = SITES[name], bench.folder / name / "items.json"
            with served(software.recipe, bench.folder / name) as site:
                run = ["run", site.url, "--crawl", name, "--delay", "0", "--render", arguments.render]
                site.take_requests()
                bench.command(*run)
                ours = site.take_requests()
                documents = by_target(site, bench.command("export", "--crawl", name, "--format", "jsonl"))
                bench.command(*run, "--refresh")
                changes = by_target(site, bench.command("changes", "--crawl", name, "--format", "jsonl"))
                site.take_requests()
                theirs = wget(site, bench.folder / f"wget-{name}", arguments.most)
            items = list(json.loads(listed.read_text())) if software.wanted is None else None
            counts = {
                "wanted pages missed": count_missed(documents, items),
                "actions requested": count_actions(ours, software),
                "changes in a second run": sum(items is None or target in items for target in changes),
            }
            faults += [f"{name}: {count} {what}" for what, count in counts.items() if count]
            wanted = software.wanted or len(items or ())
            own_cells = [*cells(ours, software, wanted, sys.maxsize), str(len(documents))]
            rows.append([name, str(wanted), *own_cells, *cells(theirs, software, wanted, arguments.most)])
    table(f"Requests for each wanted page, with render={arguments.render}", COLUMNS, rows)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
