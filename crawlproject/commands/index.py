"""crawlproject index"""

from __future__ import annotations

import argparse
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
_WITH_SERVERS = ("ca_file", "index_meta", "index_static")


class Index(Command):
    """Send a crawl's documents to Solr, Elasticsearch or OpenSearch.

    It sends what has changed since last time, in Nutch's fields, and deletes what is gone. With no URL it goes
    by --profile or else the last run, and also feeds the classes in the setting CRAWLPROJECT_OUTPUTS.

    Credentials come from the environment: CRAWLPROJECT_SOLR_USER and CRAWLPROJECT_SOLR_PASSWORD, or
    CRAWLPROJECT_SOLR_API_KEY or CRAWLPROJECT_SOLR_TOKEN, and likewise for ELASTICSEARCH and OPENSEARCH.
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="Send every document again, changed or not.")
        super().add_own_options(parser)
        add_flags(parser, [*_SERVERS, "webhook", "profile", *_WITH_SERVERS])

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
        from crawlproject.extensions.indexing import outputs_in, servers_in, webhooks_in
        from crawlproject.run.arguments import sources_from

        sources = sources_from(self.settings, typed_flags(opts))
        opts.crawl = opts.crawl or sources.offline_options(None).crawl
        crawl = self.open_crawl(opts)
        options = sources.offline_options(crawl.entry().options)
        if named := {name: sources.typed[name] for name in (*_SERVERS, "webhook") if sources.typed.get(name)}:
            only = Options(**{name: getattr(options, name) for name in _WITH_SERVERS}, **named)
            return crawl, [*servers_in(only), *webhooks_in(only, crawl)]
        self.settings.setdict(dict(options.scrapy), "spider")
        targets: list[Target | Subscriber] = [*servers_in(options), *outputs_in(self.settings)]
        targets += webhooks_in(options, crawl)
        if not targets:
            raise UsageError(
                "Say where to send the documents: --solr URL, --elasticsearch URL or --opensearch URL. "
                "For a search with no server, use `crawlproject search WORDS`."
            )
        return crawl, targets
