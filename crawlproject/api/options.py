"""The options as keyword arguments, for type checkers and editors. A test keeps them in step with the table."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from os import PathLike
from typing import Literal, TypedDict

Duration = float | str | timedelta  # a number is seconds
File = str | PathLike[str]
Words = str | Sequence[str]


class CrawlOptions(TypedDict, total=False):
    crawl: str
    profile: File
    depth: int | None
    scope: Literal["host", "prefix", "domain", "any"]
    include: Words
    exclude: Words
    urlfilter: File | None
    asset_hosts: Words
    assets: bool
    private: bool | None
    agent: str
    contact: str | None
    delay: Duration
    host_concurrency: int
    concurrency: int
    max_wait: Duration
    js: bool
    sitemaps: bool | None
    render: Literal["off", "auto", "always"]
    render_posts: Words
    retries: int
    timeout: Duration
    max_bytes: int | str
    interval: Duration
    proxy: str | None
    ca_file: File | None
    max_per_host: int | None
    trap_exempt: Words
    follow: Literal["pages", "all"]
    robots_tags: Literal["obey", "ignore"]
    ignore_params: Words
    cookies: File | None
    content_selector: str | None
    ignore_selector: str | None
    click: str
    schedule: Literal["learned", "nutch", "fixed"]
    solr: str | None
    elasticsearch: str | None
    opensearch: str | None
    history: Duration
    webhook: str | None
    embed: str | None
    purpose: Literal["search", "ai-input", "ai-train"]
    signing_key: File | None
    signature_agent: str | None
    index_meta: Words
    index_static: Words
    url_rewrite: File | None
    max_pages: int | None
    refresh: bool
    accept_changes: bool
    force: bool
    watch: bool
    rounds: int | None
    top_n: int | None
    segment: str | None
    workers: int
