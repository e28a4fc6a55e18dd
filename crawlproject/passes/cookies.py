"""Keeps a pass's cookies from run to run. They may be secrets, so they wait in files and not in the store."""

from __future__ import annotations

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from crawlproject import signals
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunContext
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.middlewares.cookies import CookiesMiddleware
from crawlproject.passes.requests import PassRequests
from crawlproject.store.passes import Passes, PassRecord, PassStage
from crawlproject.terminal import Warnings


class PassCookies(Component):
    """They are saved before each commit, so the file is never older than the requests that wait in the store."""

    def __init__(
        self,
        crawler: Crawler,
        context: RunContext,
        record: PassRecord,
        requests: PassRequests,
        files: CookieFiles,
        buffer: WriteBuffer,
    ) -> None:
        self._buffer = buffer
        self._workers = context.options.workers
        self._crawler = crawler
        self._passes = Passes(context.crawl)
        self._requests = requests
        self._files = files
        self._warnings = Warnings(1)
        self._jars: CookiesMiddleware | None = None
        self._saved_changes = 0
        self._noted_pass = 0
        self._is_open = record.stage is not PassStage.FINISHED  # or else `start()` has yet to decide
        crawler.signals.connect(self._spider_opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._pass_opened, signals.pass_opened)
        crawler.signals.connect(self._save, signals.committing)
        crawler.signals.connect(self._pass_finished, signals.pass_finished)

    def _spider_opened(self) -> None:
        self._jars = self._crawler.get_downloader_middleware(CookiesMiddleware)
        if self._is_open:
            self._pass_opened()

    def _pass_opened(self) -> None:
        self._is_open = True
        self._files.delete_before(self._requests.number)
        if self._jars is not None:
            for saved in self._files.read(self._requests.number):
                self._jars.restore(saved)

    def _save(self) -> None:
        jars, number = self._jars, self._requests.number
        if not self._is_open or jars is None or jars.changes == self._saved_changes:
            return
        self._saved_changes = jars.changes
        self._buffer.write_first(partial(self._write, number, jars.export()))

    def _write(self, number: int, cookies: list[Any]) -> None:
        """It runs on the store's thread."""
        if not self._is_open or not (cookies or self._files.has(number)):
            return
        try:
            self._files.write(number, cookies)
        except OSError as error:
            self._warnings.say(f"Cookies cannot be saved in {self._files.folder}: {error.strerror}.")
        if self._noted_pass != number:
            if self._workers > 1:
                self._warnings.say("Workers do not share cookies. A spider that signs in needs workers = 1.")
            self._passes.note_cookies(number)
            self._noted_pass = number

    def _pass_finished(self) -> None:
        self._is_open = False
        self._files.delete()
        if self._jars is not None:
            self._jars.clear()
            self._saved_changes = self._jars.changes


class CookieFiles:
    """Each process that works on a pass has a file of its own, which only this user can read."""

    def __init__(self, crawl_id: str) -> None:
        home = Path(os.environ.get("CRAWLPROJECT_HOME") or user_data_path("crawlproject")).expanduser().resolve()
        self.folder = home / "cookies" / crawl_id
        self._process = secrets.token_hex(6)

    def read(self, pass_number: int) -> Iterator[Any]:
        """Oldest first. A file that cannot be read counts as missing."""
        with suppress(OSError, ValueError):
            paths = sorted(self.folder.glob(f"{pass_number}-*.json"), key=os.path.getmtime)
            yield from [json.loads(path.read_bytes()) for path in paths]

    def has(self, pass_number: int) -> bool:
        return any(True for _ in self.read(pass_number))

    def write(self, pass_number: int, jars: Any) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        draft = self.folder / f"{self._process}.draft"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(jars, file)
        draft.replace(self.folder / f"{pass_number}-{self._process}.json")

    def delete_before(self, pass_number: int) -> None:
        for path in self.folder.glob("*-*.json"):
            if not path.name.startswith(f"{pass_number}-"):
                path.unlink(missing_ok=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
