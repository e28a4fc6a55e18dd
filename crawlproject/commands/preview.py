"""crawlproject preview"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.cmdline.flags import add_flags, typed_flags
from crawlproject.cmdline.listing import add_output_options, format_of
from crawlproject.config.table import SPECS
from crawlproject.terminal import printable, say


class Preview(Command):
    """Fetch one URL, and show its document and what would become of its links.

    Use it to tune selectors, fields and rules. It obeys robots.txt, follows redirects and renders as a crawl
    would, and it stores nothing. --crawl takes the options and the scope of that crawl's last run.

      crawlproject preview https://example.com/news/1 --content-selector article
      crawlproject preview https://example.com/docs/ --profile docs --format jsonl
    """

    arguments = "URL"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        add_output_options(parser)
        hidden = [name for name, spec in SPECS.items() if spec.once and name != "crawl"]
        hidden += ["history", "solr", "elasticsearch", "opensearch", "sitemaps", "interval", "schedule", "concurrency"]
        add_flags(parser, [name for name in SPECS if name not in hidden], hidden)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.crawldb.migrate import open_crawl
        from crawlproject.errors import UsageError
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.listings.formats import json_line, write_listing
        from crawlproject.policy.urls import normalize
        from crawlproject.report.preview import LINK_COLUMNS, read_preview
        from crawlproject.run.arguments import sources_from
        from crawlproject.run.prepare import config_for
        from crawlproject.run.preview import copy_scope, fetch_one, options_of, temporary_crawl
        from crawlproject.store.connection import Store
        from crawlproject.store.crawls import crawl_names

        given = args[0].strip()
        if (url := normalize(given if "://" in given else f"https://{given}")) is None:
            raise UsageError(f'"{given[:200]}" is not an http or https URL.')
        typed, model = typed_flags(opts), None
        sources = sources_from(self.settings, typed)
        options, store = sources.options(), Store()
        if name := sources.typed.get("crawl"):
            if name in crawl_names(store):
                model = open_crawl(store, name)
                typed = typed if sources.profile else {**options_of(model), **typed}
                options = sources_from(self.settings, typed).options()
            else:
                say(f'There is no crawl "{name}" to take options from.')
        config = config_for(options, self.settings.copy())
        with temporary_crawl(store) as crawl:
            copy_scope(crawl, options, model)
            fetch_one(crawl, url, self.settings, typed, options.max_wait)
            preview = read_preview(crawl, url, config)
        if preview.rule_against:
            say(f"A crawl would not follow a link to this page: {preview.rule_against}")
        with output_file(opts.output) as file:
            if (form := format_of(opts)) == "jsonl":
                file.write(json_line(preview.as_record()).encode(errors="replace"))
                return
            if form == "table":
                file.write(printable("\n".join([*preview.as_text(), ""])).encode())
            if preview.links or form == "csv":
                links = sorted(preview.links, key=lambda link: link["reason"] or "")
                write_listing(file, links, LINK_COLUMNS, form, ("reason", "rule", "url"))
