"""Runs a crawler, and measures it from outside."""

import contextlib
import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil
from pymongo import MongoClient

from benchmarks.rig.nginx import Hit, Nginx

CRAWLPROJECT = str(Path(sys.executable).with_name("crawlproject"))


@dataclass(frozen=True)
class Measure:
    started: float
    seconds: float  # the whole command
    cpu: float  # its own and its children's
    store_cpu: float
    megabytes: float  # the peak of its processes together
    hits: list[Hit]

    @property
    def pages(self) -> int:
        return len({(hit.host, hit.target) for hit in self.hits if hit.is_page})

    @property
    def rate(self) -> float:
        """Pages a second, over the whole command: start-up and the last write count."""
        return self.pages / self.seconds

    @property
    def served_rate(self) -> float:
        """Pages a second, from the server's first request to its last."""
        return self.pages / (self.hits[-1].ended - self.hits[0].began)

    @property
    def cpu_per_page(self) -> float:
        """In milliseconds, mongod's included."""
        return 1000 * (self.cpu + self.store_cpu) / self.pages

    def cells(self) -> list[str]:
        rates = [f"{self.pages:,}", f"{self.rate:,.0f}", f"{self.served_rate:,.0f}"]
        return [
            *rates,
            f"{self.cpu_per_page:.2f}",
            f"{1000 * self.store_cpu / self.pages:.2f}",
            f"{self.megabytes:.0f}",
        ]


COLUMNS = ["pages", "pages/s", "pages/s while fetching", "CPU ms/page", "of which mongod", "MB"]


class Bench:
    """A scratch folder, with a managed mongod in it that is already up."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="bench")
        self.folder = Path(self._scratch.name)
        inherited = {k: v for k, v in os.environ.items() if not k.upper().endswith(("_PROXY", "BYTECODE", "MONGO_URI"))}
        self.env = {**inherited, "CRAWLPROJECT_HOME": str(self.folder / "home")}
        self.uri = self.command("db", "uri").strip()
        self.client: MongoClient = MongoClient(self.uri)
        self.mongod = psutil.Process(self.client.admin.command("serverStatus")["pid"])
        self._crawls = 0

    def command(self, *args: object) -> str:
        argv = [CRAWLPROJECT, *map(str, args)]
        return subprocess.run(argv, env=self.env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def product(self, *args: object) -> list[str]:
        """The command for a new crawl."""
        self._crawls += 1
        return [CRAWLPROJECT, "run", *map(str, args), "--crawl", f"bench{self._crawls}", "--render", "off"]

    def measure(self, argv: Sequence[str], server: Nginx | None, statuses: Sequence[int] = (0,)) -> Measure:
        with tempfile.TemporaryDirectory(dir=self.folder) as cwd, tempfile.TemporaryFile("w+") as said:
            store_before, started = sum(self.mongod.cpu_times()[:2]), time.time()
            process = subprocess.Popen(argv, env=self.env, cwd=cwd, stdout=said, stderr=said)
            sizes = [0]
            threading.Thread(target=_watch_memory, args=(psutil.Process(process.pid), sizes), daemon=True).start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds, store_cpu = time.time() - started, sum(self.mongod.cpu_times()[:2]) - store_before
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in statuses:
                said.seek(0)
                sys.exit(f"{argv[0]} ended with {process.returncode}:\n{said.read()[-2000:]}")
        store_cpu = store_cpu if argv[0] == CRAWLPROJECT or self.uri in argv else 0.0
        hits = server.take_hits() if server else []
        return Measure(started, seconds, usage.ru_utime + usage.ru_stime, store_cpu, max(sizes) / 1e6, hits)

    def disk(self, collection: str, name: str | None = None) -> float:
        """Bytes on disk for each row, indexes included. The default crawl is the last that `product` gave."""
        self.client.admin.command("fsync")
        database = self.client["crawlproject"]
        crawl = database["crawls"].find_one({"_id": name or f"bench{self._crawls}"})
        stats = database.command("collStats", f"{crawl['id']}.{collection}")
        return (stats["totalSize"] - stats["freeStorageSize"]) / stats["count"]

    def __enter__(self) -> Self:
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, ", end="")
        print(f"MongoDB {self.client.server_info()['version']}")
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.command("db", "stop")
        self._scratch.cleanup()


def _watch_memory(process: psutil.Process, sizes: list[int]) -> None:
    """Adds up resident sizes, so what the processes share is counted more than once."""
    with contextlib.suppress(psutil.Error):
        while process.is_running():
            time.sleep(0.2)
            with contextlib.suppress(psutil.NoSuchProcess):  # one ended meanwhile
                sizes.append(sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))


def median(measures: list[Measure]) -> Measure:
    return sorted(measures, key=lambda measure: measure.seconds)[len(measures) // 2]


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [columns, ["---"] * len(columns), *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
