"""Begins and resumes the passes of a user's spider. A pass runs from `start()` until its requests have run out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.errors import UsageError
from crawlproject.store.crawls import Crawl, RunRecord
from crawlproject.store.passes import Passes, PassRecord, PassStage
from crawlproject.terminal import say


class PassControl:
    """Each step is taken under the crawl's lock and can be repeated, so all workers come to the same pass."""

    def __init__(
        self, crawl: Crawl, options: Options, run: RunRecord, arguments: str, has_cookie_file: Callable[[int], bool]
    ) -> None:
        self._crawl = crawl
        self._options = options
        self._run = run
        self._arguments = arguments
        self._has_cookie_file = has_cookie_file
        self._passes = Passes(crawl)

    def open(self, is_joining: bool) -> PassRecord:
        """The pass that the run works on. If that is finished, the spider's start requests have yet to decide."""
        with Writer(self._crawl) as writer, writer.locked():
            record = self._passes.current()
            if record is None:
                return self._begin(writer, 1)
            if record.arguments is None:
                record = replace(record, arguments=self._arguments)
                self._passes.save(record)
            if is_joining and record.arguments != self._arguments:
                raise UsageError(
                    f'A run of "{self._crawl.name}" is still going, with other arguments for its spider. '
                    "Stop it first, or name another crawl."
                )
            if record.stage is PassStage.CLEARING:
                return self._begin(writer, record.number)
            if is_joining:
                return record
            is_unfinished = record.stage is not PassStage.FINISHED or self._passes.has_waiting_rows()
            resumes_refresh = is_unfinished and record.refresh
            if record.arguments != self._arguments or (self._options.refresh and not resumes_refresh):
                if is_unfinished:
                    cause = "`refresh` is set" if record.arguments == self._arguments else "its arguments differ"
                    say(f"The spider's unfinished pass gives way to a new one, since {cause}.")
                return self._begin(writer, record.number + 1)
            return self._resume(writer, record) if is_unfinished else record

    def after(self, finished: PassRecord, is_start_due: bool) -> PassRecord:
        """A new pass, or else the finished one, opened again if some of its requests deserve another try."""
        with Writer(self._crawl) as writer, writer.locked():
            record = self._passes.current() or finished
            if record.stage is not PassStage.FINISHED or record.number != finished.number:
                return record  # another worker has decided
            return self._begin(writer, record.number + 1) if is_start_due else self._resume(writer, record)

    def _resume(self, writer: Writer, record: PassRecord) -> PassRecord:
        self._passes.retry_faults(record.number, self._run.started)
        if record.stage is PassStage.FINISHED and not self._passes.has_waiting_rows():
            return record
        if record.has_cookies and not self._has_cookie_file(record.number):
            say("The spider's pass begins again, since it had cookies and they are missing.")
        elif self._passes.has_waiting_in_memory(record.number):
            say("The spider's pass begins again, since some of its requests could wait only in memory.")
        else:
            if record.stage is PassStage.FINISHED:
                self._passes.save(record := replace(record, stage=PassStage.RUNNING))
            return record
        return self._begin(writer, record.number + 1)

    def _begin(self, writer: Writer, number: int) -> PassRecord:
        now = self._crawl.store.now()
        record = PassRecord(number, PassStage.CLEARING, now, self._arguments, self._options.refresh)
        self._passes.save(record)
        self._passes.clear(number, now, self._options.reads_sitemaps)
        writer.recount(host.name for host in self._crawl.hosts.scan() if host.counts)
        self._passes.advance(number, PassStage.STARTING)
        return replace(record, stage=PassStage.STARTING)
