"""Drives the product from outside, through its commands."""

import json
import os
import sys
import time
import uuid
from pathlib import Path

from processes import Job

PROJECT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent


class Product:
    """One named crawl. Options default to `delay=0` and `render=off`; None leaves one unset."""

    def __init__(self, home):
        self.name = f"t{uuid.uuid4().hex[:10]}"
        inherited = {k: v for k, v in os.environ.items() if "_PROXY" not in k.upper() and "CRAWLPROJECT" not in k}
        self.env = {**inherited, "CRAWLPROJECT_HOME": str(home)}
        self.forked = True  # False starts each command the slow way, as a user does
        self.jobs = []

    def spawn(self, argv, cwd=PROJECT):
        argv = list(map(str, argv))
        ours = argv[0] in (str(BIN / "scrapy"), str(BIN / "crawlproject"))
        self.jobs.append(Job(argv, self.env, cwd, self.forked and ours))
        return self.jobs[-1]

    def start(self, *seeds, flags=(), **options):
        given = {"seeds": " ".join(map(str, seeds)) or None, "crawl": self.name}
        argv = [BIN / "scrapy", "crawl", "site", *flags]
        for name, value in {**given, "delay": 0, "render": "off", **options}.items():
            if value is not None:
                argv += ["-a", f"{name}={value}"]
        return self.spawn(argv)

    def crawl(self, *seeds, **options):
        result = self.start(*seeds, **options).wait()
        assert result.code == 0, result.err[-2000:]
        assert "Traceback" not in result.said, result.said[-2000:]
        return result

    def run(self, *args, cwd=PROJECT):
        return self.spawn([BIN / "crawlproject", *args], cwd).wait()

    def command(self, name, *args):
        result = self.run(name, *args, "--crawl", self.name)
        assert result.code == 0, result.err[-2000:]
        return result.out

    def rows(self, name, *args):
        lines = self.command(name, *args, "--format", "jsonl").split("\n")
        return [json.loads(line) for line in lines if line]

    def urls(self):
        return {row["url"]: row for row in self.rows("urls")}

    def documents(self):
        return {row["url"]: row for row in self.rows("export")}

    def close(self):
        for job in self.jobs:
            job.kill()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"not so after {seconds} s"
        time.sleep(0.02)
    return found
