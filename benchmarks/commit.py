"""CPU time and memory of the commit path alone: all that happens between a parsed page and the store.

    bin/bench commit [--pages 5000] [--batch 200] [--hosts 1] [--profile]

Pages have 30 KB of HTML and 60 links: 20 to a menu, 3 to pages further down, and 37 to pages chosen at random.
With more hosts, each is a site of a million pages, so most links are new, as in a broad crawl.
It runs on a mongod of its own, whose CPU time it reads from /proc, so it needs Linux.
"""

import argparse
import cProfile
import gc
import os
import pstats
import random
import resource
import tempfile
import time
from pathlib import Path

from crawlproject.config.plugins import Plugins
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.migrate import create_crawl
from crawlproject.crawldb.updatedb import Updater
from crawlproject.model import Capture, Link, Outcome, Page, Seed, Status
from crawlproject.store.connection import Store

WORDS = ["".join(random.Random(n).choices("abcdefghiklmnoprstuv", k=2 + n % 8)) for n in range(5000)]


def url_of(host, number):
    return f"https://{host}/manual/{number % 50}/page-{number}.html"


def outcome_for(row, pages):
    number = int(row.url.rpartition("-")[2].removesuffix(".html"))
    chance = random.Random(row.url)
    targets = [*range(20), *range(3 * number + 1, 3 * number + 4), *chance.sample(range(pages), 37)]
    links = [
        Link(url_of(row.host, n), f"About {WORDS[n % 5000]}") for n in dict.fromkeys(targets) if number != n < pages
    ]
    paragraphs = [" ".join(chance.choices(WORDS, k=50)) for _ in range(68)]
    anchors = "".join(f'<li><a href="{link.url}">{link.anchor}</a>' for link in links)
    body = "".join(f'<div class="text"><p>{paragraph}</p></div>' for paragraph in paragraphs) + anchors
    headers = [("Content-Type", "text/html"), ("ETag", f'"{number}"'), ("Server", "nginx")]
    page = Page(row.url, "text/html", f"Page {number}", "\n".join(paragraphs), links=links, readable=True)
    capture = Capture(200, headers, body.encode())
    return Outcome(row, time.time(), Status.FETCHED, None, None, True, 200, "text/html", 0.01, None, False, capture,
                   page, links)  # fmt: skip


def cpu_of(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(store, args):
    crawl, config = create_crawl(store, "commit"), CrawlConfig(Options(), Plugins())
    mongod, profile = store.client.admin.command("serverStatus")["pid"], cProfile.Profile(time.thread_time)
    hosts = [f"site{n}.example" for n in range(args.hosts)]
    size, share = args.pages if args.hosts == 1 else 1_000_000, max(args.batch // args.hosts, 1)
    with Writer(crawl) as writer:
        list(inject(writer, config, [Seed(url_of(host, 0)) for host in hosts]))
        updater, ours, theirs, done = Updater(writer, config), 0.0, -cpu_of(mongod), 0
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)  # as a crawl does

        def timed(step, *arguments):
            nonlocal ours
            began = time.process_time()
            result = profile.runcall(step, *arguments) if args.profile else step(*arguments)
            ours += time.process_time() - began
            return result

        while done < args.pages:
            rows = [row for host in hosts for row in crawl.urls.best_new(host, share)]
            timed(updater.commit, [outcome_for(row, size) for row in rows], [], None, time.time())
            done += len(rows)
        timed(updater.finish)
    theirs += cpu_of(mongod)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{done} pages. CPU a page: {1000 * ours / done:.3f} ms here, {1000 * theirs / done:.3f} ms in mongod.")
    print(f"Peak memory: {peak:.0f} MB.")
    if args.profile:
        pstats.Stats(profile).sort_stats("cumulative").print_stats(55)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=5000)
    parser.add_argument("--batch", type=int, default=200)
    parser.add_argument("--hosts", type=int, default=1)
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="commit") as home:
        os.environ["CRAWLPROJECT_HOME"] = home
        os.environ.pop("CRAWLPROJECT_MONGO_URI", None)
        store = Store()
        try:
            measure(store, args)
        finally:
            store.managed.stop()


if __name__ == "__main__":
    main()
