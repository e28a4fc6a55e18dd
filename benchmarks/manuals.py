"""Crawls the Python, PostgreSQL and SQLite manuals, and checks the server's log against that of `wget -r`.

For each manual: no page is missed, left as a trap or taken for a copy of a different file; a refresh gets only 304s
for its pages; and a crawl that is killed part-way and resumed ends with the same documents. It exits with 1 if any of
this fails.
"""

import argparse
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.rig.measure import CRAWLPROJECT, Bench, table
from benchmarks.rig.nginx import Hit, Nginx

MANUALS = {
    "Python": (Path("/usr/share/doc/python3.11/html"), "python3.11-doc"),
    "PostgreSQL": (Path("/usr/share/doc/postgresql-doc-15/html"), "postgresql-doc-15"),
    "SQLite": (Path("/usr/share/doc/sqlite3"), "sqlite3-doc"),
}
COLUMNS = ["manual", "pages by wget", "documents", "304s on refresh", "killed after", "after resuming", "repeated"]


def pages_in(hits: list[Hit]) -> Counter[str]:
    return Counter(hit.target for hit in hits if hit.status == 200 and hit.target.endswith(".html"))


def body_of(url: str) -> bytes:
    with build_opener(ProxyHandler({})).open(url) as answer:
        return answer.read()


class Trial:
    def __init__(self, bench: Bench, server: Nginx, name: str, render: str) -> None:
        self.bench, self.server, self.name, self.origin = bench, server, name, server.origins[0]
        self.argv = [CRAWLPROJECT, "run", f"{self.origin}/index.html", "--render", render]
        self.faults: list[str] = []

    def expect_none(self, what: str, targets: set[str]) -> None:
        if targets:
            self.faults.append(f"{self.name}: {len(targets)} {what}: {' '.join(sorted(targets)[:10])}")

    def wget(self) -> set[str]:
        with tempfile.TemporaryDirectory() as folder:
            argv = ["wget", "-q", "-r", "-l", "inf", "--no-proxy", "-P", folder, f"{self.origin}/index.html"]
            subprocess.run(argv, check=False)  # it exits with 8 for any broken link
        return set(pages_in(self.server.take_hits()))

    def crawl(self, crawl: str, *flags: str) -> list[Hit]:
        return self.bench.measure([*self.argv, "--crawl", crawl, "--delay", "0", *flags], self.server).hits

    def rows(self, *command: str) -> list[dict]:
        return [json.loads(line) for line in self.bench.command(*command, "--format", "jsonl").split("\n") if line]

    def targets(self, *command: str) -> set[str]:
        return {row["url"].removeprefix(self.origin) for row in self.rows(*command)}

    def kill_part_way(self, crawl: str, pages: int) -> list[Hit]:
        argv, hits = [*self.argv, "--crawl", crawl, "--delay", "0.01"], []
        with subprocess.Popen(argv, env=self.bench.env, stderr=subprocess.DEVNULL) as process:
            while len(pages_in(hits)) < pages and process.poll() is None:
                time.sleep(0.1)
                hits += self.server.take_hits()
            process.kill()
        if process.returncode != -signal.SIGKILL:
            self.faults.append(f"{self.name}: the crawl ended before it could be killed")
        return hits + self.server.take_hits()

    def run(self) -> list[object]:
        whole, killed = f"{self.name}-whole", f"{self.name}-killed"
        wanted = self.wget()
        if len(wanted) < 100:
            sys.exit(f"wget found only {len(wanted)} pages of the {self.name} manual.")
        self.expect_none("pages were not requested", wanted - set(pages_in(self.crawl(whole))))
        documents = self.targets("export", "--crawl", whole)
        copies = {
            row["url"]: row["duplicate_of"] for row in self.rows("urls", "--crawl", whole, "--status", "duplicate")
        }
        twins = {url.removeprefix(self.origin) for url, other in copies.items() if body_of(url) == body_of(other)}
        self.expect_none("pages have no document", wanted - documents - twins)
        self.server.take_hits()
        traps = {family for host in self.rows("hosts", "--crawl", whole) for family in host["traps"]}
        self.expect_none("families were left as traps", traps)

        again = [hit for hit in self.crawl(whole, "--refresh") if hit.target in wanted]
        unchanged = {hit.target for hit in again if hit.status == 304}
        self.expect_none("pages were sent again", {hit.target for hit in again if hit.status != 304})
        self.expect_none("pages were not asked about", wanted - {hit.target for hit in again})
        self.expect_none("documents changed", self.targets("changes", "--crawl", whole))

        before = pages_in(self.kill_part_way(killed, len(wanted) // 3))
        served = before + pages_in(self.crawl(killed))
        resumed = self.targets("export", "--crawl", killed)
        self.expect_none("documents differ after the kill", resumed ^ documents)
        figures = [len(wanted), len(documents & wanted), len(unchanged), len(before), len(resumed & wanted)]
        return [self.name, *figures, served.total() - len(served)]


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench manuals", description=__doc__)
    parser.add_argument("--render", choices=("auto", "off"), default="auto")
    render = parser.parse_args().render
    missing = [package for folder, package in MANUALS.values() if not folder.is_dir()]
    if missing := missing + ([] if shutil.which("wget") else ["wget"]):
        sys.exit(f"On Debian or Ubuntu, first: apt install {' '.join(missing)}")
    rows, faults = [], []
    with Bench() as bench:
        for name, (folder, _) in MANUALS.items():
            with Nginx(folder) as server:
                trial = Trial(bench, server, name, render)
                rows.append(list(map(str, trial.run())))
                faults += trial.faults
    table(f"The manuals, with render={render}", COLUMNS, rows)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
