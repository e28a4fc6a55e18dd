"""What `why`, `probe` and `report` cost on a large crawl, whose rows are written straight into a store of its own.

bin/bench explain [URLS]
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from crawlproject.batching import batches
from crawlproject.crawldb.migrate import create_crawl
from crawlproject.model import Change, Status, UrlRow, Via
from crawlproject.policy.seed_scope import root_of
from crawlproject.policy.urls import key_of
from crawlproject.store.connection import Store
from crawlproject.store.hosts import HostChange

COMMAND = Path(sys.executable).with_name("crawlproject")
HOSTS = 1000
STATUSES = [Status.FETCHED] * 14 + [Status.UNFETCHED] * 3 + [Status.SKIPPED] * 2 + [Status.GONE]


def url_of(number):
    return f"https://site{number % HOSTS}.example.com/section-{number // HOSTS % 20}/article-{number}.html"


def row_of(number, chance):
    """Each host's pages form a tree with three links on a page."""
    url, place = url_of(number), number // HOSTS
    row = UrlRow(key_of(url), url, chance.choice(STATUSES), via=Via.LINK if place else Via.SEED)
    if place:
        row.referrer = url_of((place - 1) // 3 * HOSTS + number % HOSTS)
        row.inlinks = [[row.referrer, "Read the article"]] * 3
    while place:
        row.depth, place = row.depth + 1, (place - 1) // 3
    if row.status is Status.SKIPPED:
        row.reason, row.rule = "exclude", "exclude = /print/"
    elif row.status is not Status.UNFETCHED:
        row.fetched_at, row.elapsed, row.http_status = 1.8e9 + number / 100, chance.lognormvariate(-2, 1), 404
    if row.status is Status.FETCHED:
        row.http_status, row.content_type, row.digest, row.document = 200, "text/html", f"{number:032x}", True
        row.revised, row.change = row.fetched_at, Change.NEW
    return row


def fill(size):
    crawl, chance, hosts = create_crawl(Store(), "large"), random.Random(0), defaultdict(HostChange)
    crawl.add_roots({root_of(url_of(number)) for number in range(HOSTS)})
    for rows in batches(row_of(number, chance) for number in range(size)):
        crawl.urls.write([(None, row) for row in rows])
        for row in rows:
            hosts[row.host].counts[row.state] += 1
    crawl.hosts.apply(hosts)
    crawl.count(crawl.hosts.total_counts())


def measure(label, *args):
    process = subprocess.Popen([COMMAND, *args], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, args
    print(f"{label:<14}{usage.ru_utime + usage.ru_stime:6.1f} s of CPU{usage.ru_maxrss / 1024:6.0f} MB", flush=True)


def main(size):
    with tempfile.TemporaryDirectory(prefix="crawl", ignore_cleanup_errors=True) as home:
        os.environ.pop("CRAWLPROJECT_MONGO_URI", None)
        os.environ["CRAWLPROJECT_HOME"], report = home, Path(home, "report.html")
        try:
            fill(size)
            measure("why, known", "why", url_of(size - 1))
            measure("why, unknown", "why", url_of(size))
            measure("probe", "probe", "--depth", "5")
            measure("report", "report", "--output", report)
            print(f"The report on {size:,} URLs is {report.stat().st_size / 1000:.0f} kB.")
        finally:
            subprocess.run([COMMAND, "db", "stop"], capture_output=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
