"""Kills workers and the store at random moments, then checks the crawl against the server's log."""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import time
from collections import Counter

import psutil

from benchmarks.rig import sites
from benchmarks.rig.measure import Bench, table
from benchmarks.rig.nginx import Nginx

ADDRESSES = [f"127.0.1.{number}" for number in range(1, 13)]
PAGES = 2000  # on each host, which at this delay outlasts the kills
DELAY = 0.05


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench kills", description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    wanted, chance, killed = parser.parse_args().kills, random.Random(50), Counter()
    with Bench() as bench, Nginx(sites.generate(bench.folder / "site", PAGES), ADDRESSES, many_hosts=True) as server:
        argv = bench.product(*(f"{origin}/p/0.html" for origin in server.origins), "--delay", DELAY)

        def start() -> subprocess.Popen:
            return subprocess.Popen(argv, env=bench.env, stderr=subprocess.DEVNULL)

        workers = [start(), start()]
        while killed.total() < wanted and not any(worker.poll() == 0 for worker in workers):
            time.sleep(chance.uniform(0.2, 3))
            if chance.random() < 0.3:
                with contextlib.suppress(ValueError, psutil.NoSuchProcess):  # it may be starting again
                    mongod = psutil.Process(int((bench.folder / "home/mongodb/data/mongod.lock").read_text()))
                    if mongod.name() == "mongod":
                        mongod.kill()
                        killed["store"] += 1
            else:
                victim = workers.pop(chance.randrange(2))
                killed["worker"] += victim.poll() is None
                victim.kill()
                victim.wait()
                workers.append(start())
        for worker in workers:
            worker.wait()
        subprocess.run(argv, env=bench.env, stderr=subprocess.DEVNULL, check=True)
        hits = [hit for hit in server.take_hits() if hit.is_page]
        served = {f"http://{hit.host}:{server.port}{hit.target}" for hit in hits}
        bench.command("export", "--output", bench.folder / "pages.jsonl")
        with (bench.folder / "pages.jsonl").open() as lines:
            stored = {json.loads(line)["url"] for line in lines}
        counted = json.loads(bench.command("status", "--format", "jsonl"))["counts"]["fetched"]
    figures = [killed["worker"], killed["store"], PAGES * len(ADDRESSES), len(served), len(stored), counted]
    columns = ["workers killed", "mongods killed", "pages", "served", "stored", "counted", "requests repeated"]
    table("Two workers on 12 hosts", columns, [[f"{figure:,}" for figure in [*figures, len(hits) - len(served)]]])
    if not len(stored & served) == counted == PAGES * len(ADDRESSES):
        sys.exit("Pages were lost or miscounted.")


if __name__ == "__main__":
    main()
