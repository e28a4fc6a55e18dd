"""Nutch's cycle in rounds: each is a segment, generated when the one before has been fetched."""

from __future__ import annotations

from dataclasses import replace

from crawlproject.crawldb.generate import dissolve, generate
from crawlproject.crawldb.writer import Writer
from crawlproject.options.table import Options
from crawlproject.store.crawls import RunRecord


def next_round(writer: Writer, options: Options, finished: RunRecord) -> RunRecord:
    """The first worker to get here generates it for all. Its segment is None if there is no further round."""
    crawl = writer.crawl
    with writer.locked():
        run = crawl.entry().run or finished
        if run.round != finished.round:
            return run
        if run.segment is not None:
            dissolve(crawl, run.segment)
        now, segment = crawl.store.now(), None
        if options.rounds is None or run.round < options.rounds:
            segment = generate(crawl, run.started, options.top_n, now + options.max_wait)
        if segment is not None:
            crawl.segments.start(segment, run.id, now)
        run = replace(run, segment=segment, round=run.round + (segment is not None))
        crawl.note(**{"run.segment": run.segment, "run.round": run.round})
        return run
