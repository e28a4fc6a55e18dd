"""crawlproject index"""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.config.table import Options
from crawlproject.errors import CrawlError, UsageError
from crawlproject.terminal import inform

if TYPE_CHECKING:
    from crawlproject.outputs.index.follow import Subscriber
    from crawlproject.outputs.index.target import Target
    from crawlproject.store.crawls import Crawl

_SERVERS = ("solr", "elasticsearch", "opensearch")
_NO_SERVER = "Say where to send the documents: --solr URL, --elasticsearch URL or --opensearch URL."
_WITH_SERVERS = ("ca_file", "index_meta", "index_static")


class Index(Command):
    """Send a crawl's documents to Solr, Elasticsearch or OpenSearch.

    It sends what has changed since last time, in Nutch's fields, and deletes what is gone. With no URL it goes
    by --profile or else the last run, and also feeds the classes in the setting CRAWLPROJECT_OUTPUTS.
    With --embed it makes the vectors that the crawl lacks, for `search` and for chunks.

    Credentials come from the environment: CRAWLPROJECT_SOLR_USER and CRAWLPROJECT_SOLR_PASSWORD, or
    CRAWLPROJECT_SOLR_API_KEY or CRAWLPROJECT_SOLR_TOKEN, and likewise for ELASTICSEARCH and OPENSEARCH.
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="Send every document again, changed or not.")
        parser.add_argument(
            "--chunks",
            action=argparse.BooleanOptionalAction,
            help="Keep chunks in the server in place of pages, from now on. They have vectors if there is --embed.",
        )
        super().add_own_options(parser)
        add_flags(parser, [*_SERVERS, "webhook", "embed", "profile", *_WITH_SERVERS])

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.index.follow import Reach, follow
        from crawlproject.progress import ProgressMeter

        crawl, targets = self._choose(opts)
        failures = []
        for target in targets:
            try:
                with ProgressMeter(target.name, "document") as meter:
                    tally = follow(crawl, target, Reach.RESEND if opts.all else Reach.COMPARE, meter)
            except CrawlError as error:
                failures.append(str(error))
                continue
            inform(f"{target.name}: {tally}.")
            if tally.accepts_nothing:
                failures.append(f"{target.name} has accepted no document. Mend the cause named above.")
        if failures:
            raise CrawlError("\n".join([*failures, "Nothing is lost: the same command carries on from here."]))

    def _choose(self, opts: argparse.Namespace) -> tuple[Crawl, list[Target | Subscriber]]:
        from crawlproject.extensions.indexing import targets_in
        from crawlproject.run.arguments import sources_from

        sources = sources_from(self.settings, typed_flags(opts))
        opts.crawl = opts.crawl or sources.offline_options(None).crawl
        crawl = self.open_crawl(opts)
        options = sources.offline_options(crawl.entry().options)
        named = {name: sources.typed[name] for name in (*_SERVERS, "webhook") if sources.typed.get(name)}
        if named:
            options = Options(**{name: getattr(options, name) for name in (*_WITH_SERVERS, "embed")}, **named)
        self.settings.setdict(dict(options.scrapy), "spider")
        if opts.chunks is not None:
            _choose_unit(crawl, options, opts.chunks)
        if options.embed or "embed" in sources.typed:
            _choose_model(crawl, options, opts.all)
        targets = targets_in(crawl, options, None if named else self.settings)
        if not targets and "embed" not in sources.typed:
            raise UsageError(f"{_NO_SERVER} For a search with no server, use `crawlproject search WORDS`.")
        return crawl, targets


def _choose_unit(crawl: Crawl, options: Options, takes_chunks: bool) -> None:
    """Has the servers hold chunks or pages from now on, and deletes what they have of the other kind."""
    from crawlproject.extensions.indexing import servers_in
    from crawlproject.outputs.index.chunked import Chunked
    from crawlproject.outputs.index.follow import withdraw
    from crawlproject.store.deliveries import Deliveries

    servers = servers_in(options)
    if not servers:
        raise UsageError(f"{_NO_SERVER} An output of your own gets chunks if it has `chunks = True`.")
    for server in servers:
        withdraw(crawl, server if takes_chunks else Chunked(crawl, server, None))
        Deliveries(crawl, server.name).note_takes_chunks(takes_chunks)


def _choose_model(crawl: Crawl, options: Options, checks_dimension: bool) -> None:
    """Makes `embed` the crawl's own, for searches, exports and the runs that repeat the last one."""
    from crawlproject.config.sources import stored_form
    from crawlproject.outputs.embed.embeddings import Embeddings

    stored = json.loads(crawl.entry().options or stored_form(Options()))
    is_new = stored.get("embed") != options.embed
    if options.embed and (is_new or checks_dimension):
        Embeddings(crawl, options.embed, options.ca_file).renew()
    if is_new:
        crawl.note(options=json.dumps(stored | {"embed": options.embed}))
