"""What history costs: the store's size after ten edits of each real page, and `changes --since` on a large crawl.

bin/bench history [PAGES OF THE LARGE CRAWL]
"""

import os
import random
import re
import shutil
import sys
from pathlib import Path

from benchmarks.rig.measure import CRAWLPROJECT, Bench, table
from benchmarks.rig.nginx import Nginx
from crawlproject.batching import batches
from crawlproject.crawldb.migrate import create_crawl
from crawlproject.model import Change, Revision, Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.store.connection import Store
from crawlproject.times import iso

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
EDITS = 10


def edit(path: Path, chance: random.Random) -> None:
    """Add a sentence to one paragraph, or to the title of a page that has none."""
    markup = path.read_text()
    at = chance.choice([found.end() for found in re.finditer("<p>", markup)] or [markup.index("</title>")])
    path.write_text(f"{markup[:at]}Revised as number {chance.randrange(10**6)}. {markup[at:]}")


def sizes(bench: Bench, name: str) -> tuple[int, int]:
    """The bytes of all the crawl's records before MongoDB compresses them, and its earlier versions."""
    database = bench.client["crawlproject"]
    prefix = f"{database['crawls'].find_one({'_id': name})['id']}."
    names = [one for one in database.list_collection_names() if one.startswith(prefix)]
    size = sum(database.command("collStats", one)["size"] for one in names)
    return size, database[f"{prefix}versions"].count_documents({})


def growth(bench: Bench) -> None:
    root, chance, rows = bench.folder / "manual", random.Random(0), []
    root.mkdir()
    for path in MANUAL.glob("sql-*.html"):
        shutil.copy(path, root)
    with Nginx(root) as server:
        seed = f"{server.origins[0]}/sql-commands.html"
        argv = [CRAWLPROJECT, "run", seed, "--include", "/sql-", "--crawl", "manual", "--refresh"]
        for step, edits in (("first crawl", 0), ("pages touched, not changed", 0), (f"{EDITS} edits of each", EDITS)):
            for _ in range(edits or 1):
                for path in sorted(root.glob("*.html")):
                    edit(path, chance) if edits else path.touch()
                bench.measure([*argv, "--delay", "0", "--render", "off"], server)
            rows.append((step, *sizes(bench, "manual")))
    cells = [[step, f"{size / 1e6:.1f}", f"{size / rows[0][1]:.2f}", f"{count:,}"] for step, size, count in rows]
    table("The PostgreSQL manual's pages on SQL", ["after", "MB", "ratio", "earlier versions"], cells)


def row_of(number: int, revised: float) -> UrlRow:
    url, digest = f"https://site{number % 1000}.example.com/{number}", f"{number:032x}"
    log = [Revision(1e9, Change.NEW.value, "0", 0), Revision(revised, Change.CHANGED.value, digest, 1)]
    return UrlRow(key_of(url), url, Status.FETCHED, digest=digest, document=True, revised=revised, log=log)


def listing(bench: Bench, size: int) -> None:
    """The rows are written straight into the store, one revised each second."""
    os.environ["CRAWLPROJECT_MONGO_URI"] = bench.command("db", "uri").strip()
    store = Store()
    crawl, end, cells = create_crawl(store, "large"), int(store.now()), []
    for rows in batches(row_of(number, end - number) for number in range(size)):
        crawl.urls.write([(None, row) for row in rows])
    for count in (10, size // 1000, size // 100, size // 10):
        argv = [CRAWLPROJECT, "changes", "--crawl", "large", "--since", iso(end - count), "--format", "jsonl"]
        cells.append([f"{count:,}", f"{bench.measure(argv, None).seconds:.2f}"])
    table(f"`changes --since` among {size:,} pages", ["changes", "seconds"], cells)


if __name__ == "__main__":
    with Bench() as bench:
        growth(bench)
        listing(bench, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
