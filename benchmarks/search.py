"""How often `search` finds the page that answers a question, beside BM25 with stemming from the library bm25s.

Each line of QUESTIONS is a JSON object with `manual`, `question` and `pages`. The manual is a Debian package whose
HTML is installed, or a folder of HTML files; the pages are paths in it. With --documents, it measures instead how long
a question takes in a large crawl, which is written straight into the store.
"""

import argparse
import json
import os
import random
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

import bm25s
from Stemmer import Stemmer

import crawlproject
from benchmarks.rig.measure import Bench, table
from benchmarks.rig.nginx import Nginx
from crawlproject.batching import batches
from crawlproject.crawldb.migrate import create_crawl
from crawlproject.model import Capture, Page, Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.store.connection import Store
from crawlproject.store.pages import PageWrite

MODEL = "Xenova/all-MiniLM-L6-v2"
DEPTH = 10  # of the results that count
VOCABULARY, PARAGRAPHS, PARAGRAPH_WORDS = 200_000, 5, 60
FILLERS = ["the", "a", "of", "to", "is", "in", "and", "for", "do", "how", "i", "my"]

Ranker = Callable[[str], list[str]]  # from a question to URLs, best first


def folder_of(manual: str, root: Path) -> Path:
    for folder in (root / manual / "html", root / manual, Path(manual)):
        if folder.is_dir() and any(folder.rglob("*.html")):
            return folder.resolve()
    sys.exit(f"{manual} is no folder of HTML files, here or in {root}. On Debian or Ubuntu: apt install {manual}")


def peer(crawl: crawlproject.Crawl) -> Ranker:
    documents = list(crawl.documents())
    reading = {"stopwords": "en", "stemmer": Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize([f"{d.title}\n{d.main_text}" for d in documents], **reading), show_progress=False)

    def rank(question: str) -> list[str]:
        [found], _ = index.retrieve(
            bm25s.tokenize(question, **reading), k=min(DEPTH, len(documents)), show_progress=False
        )
        return [documents[number].url for number in found]

    return rank


def ours(crawl: crawlproject.Crawl) -> Ranker:
    return lambda question: [hit.url for hit in crawl.search(question, limit=DEPTH)]


def ranks(ranker: Ranker, questions: list[dict], origin: str) -> list[float]:
    """Of the first right page for each question."""
    found = []
    for each in questions:
        right = {f"{origin}/{page}" for page in each["pages"]}
        urls = enumerate(ranker(each["question"]), 1)
        found.append(next((rank for rank, url in urls if url in right), float("inf")))
    return found


def quality(bench: Bench, args: argparse.Namespace) -> None:
    by_manual = defaultdict(list)
    for question in map(json.loads, filter(str.strip, args.questions.read_text().splitlines())):
        by_manual[question["manual"]].append(question)
    folders = {manual: folder_of(manual, args.root) for manual in by_manual}
    results, size = defaultdict(list), 0
    for number, (manual, questions) in enumerate(by_manual.items()):
        name, seeds = f"manual{number}", bench.folder / "seeds.txt"
        paths = [path.relative_to(folders[manual]).as_posix() for path in folders[manual].rglob("*.html")]
        wanted = {page for question in questions for page in question["pages"]}
        paths = [path for path in paths if path in wanted or not re.search(args.exclude, path)]
        with Nginx(folders[manual]) as server:
            origin = server.origins[0]
            seeds.write_text("".join(f"{origin}/{path}\n" for path in sorted(paths)))
            bench.command("run", seeds, "--crawl", name, "--depth", 0, "--delay", 0, "--render", "off")
        crawl = crawlproject.open_crawl(name)
        size += len(paths)
        results["bm25s"] += ranks(peer(crawl), questions, origin)
        results["search"] += ranks(ours(crawl), questions, origin)
        if args.embed != "none":
            bench.command("index", "--crawl", name, "--embed", args.embed)
            results[f"search, with {args.embed}"] += ranks(ours(crawl), questions, origin)
    rows = [
        [
            method,
            str(sum(rank == 1 for rank in found)),
            str(sum(rank <= 5 for rank in found)),
            f"{statistics.mean(1 / rank for rank in found):.2f}",
        ]
        for method, found in results.items()
    ]
    title = f"{len(results['search'])} questions, on {size:,} pages"
    table(title, ["method", "first", "in the first five", "mean reciprocal rank"], rows)


def fill(size: int) -> list[str]:
    """Makes the crawl "large", whose words follow Zipf's law. Gives questions of common and rare words."""
    chance = random.Random(0)
    words = FILLERS + ["".join(chance.choices("etaoinshrdlcumwf", k=chance.randint(3, 9))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    crawl = create_crawl(Store(), "large")
    paragraphs = [f"{prose(PARAGRAPH_WORDS)}." for _ in range(size // 2 + PARAGRAPHS)]
    for numbers in batches(range(size)):
        urls = [f"https://site{number % 10}.example.com/{number}" for number in numbers]
        texts = ["\n".join(chance.sample(paragraphs, PARAGRAPHS)) for _ in urls]
        pages = [
            Page(url, title=prose(5), text=text, lang="en", readable=True)
            for url, text in zip(urls, texts, strict=True)
        ]
        crawl.pages.write([PageWrite(key_of(page.url), 1.0, Capture(200, [], b""), page, []) for page in pages])
        crawl.urls.write([(None, UrlRow(key_of(url), url, Status.FETCHED, document=True, revised=1.0)) for url in urls])
    return [f"How do I {prose(8)}?" for _ in range(20)]


def speed(bench: Bench, size: int) -> None:
    questions = fill(size)
    crawl = crawlproject.open_crawl("large")

    def timed(question: str) -> tuple[float, float]:
        began, cpu = time.monotonic(), time.process_time() + sum(bench.mongod.cpu_times()[:2])
        assert crawl.search(question)
        return time.monotonic() - began, time.process_time() + sum(bench.mongod.cpu_times()[:2]) - cpu

    first, later = timed(questions[0]), sorted(map(timed, questions), key=lambda times: times[1])
    named = {"the first, which builds the index": first, "median": later[len(later) // 2], "slowest": later[-1]}
    rows = [[name, f"{seconds:.2f}", f"{cpu:.2f}"] for name, (seconds, cpu) in named.items()]
    title = f"Questions of 11 words, on {size:,} documents of {PARAGRAPHS * PARAGRAPH_WORDS} words"
    table(title, ["question", "seconds", "CPU seconds, with mongod's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench search", description=__doc__)
    own = Path(__file__).with_name("questions.jsonl")  # model-labelled
    parser.add_argument("questions", nargs="?", type=Path, default=own, metavar="QUESTIONS")
    parser.add_argument("--root", type=Path, default=Path("/usr/share/doc"), help="Where the manuals are.")
    parser.add_argument("--exclude", default=r"^_|genindex|release", help="A pattern of the paths to leave out.")
    parser.add_argument("--embed", default=MODEL, metavar="MODEL", help=f"Default: {MODEL}. Or `none`.")
    parser.add_argument("--documents", type=int, metavar="N")
    args = parser.parse_args()
    with Bench() as bench:
        os.environ.pop("CRAWLPROJECT_MONGO_URI", None)
        os.environ["CRAWLPROJECT_HOME"] = bench.env["CRAWLPROJECT_HOME"]
        if args.documents:
            speed(bench, args.documents)
        else:
            quality(bench, args)


if __name__ == "__main__":
    main()
