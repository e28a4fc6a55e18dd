"""The table of options. It feeds `-a`, flags, profiles, settings, --help and docs/reference/options.md."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

from crawlproject.config import values
from crawlproject.config.values import optional, whole
from crawlproject.errors import UsageError
from crawlproject.limits import MIB

if TYPE_CHECKING:
    from crawlproject.extract.html.fields import Rows

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Spec:
    read: Callable[[object], Any]
    metavar: str
    help: str
    rule: bool = False  # it decides which URLs are requested
    once: bool = False  # the next run does not repeat it
    per_host: bool = False  # a profile's `[hosts]` table may set it
    safeguard: bool = False  # a run that no longer mentions it is refused


def _option(default: T, read: Callable[[object], T], metavar: str, help: str, **traits: bool) -> T:
    return field(default=default, metadata={"spec": Spec(read, metavar, help, **traits)})


@dataclass(frozen=True, slots=True)
class Login:
    """A profile's `[hosts."name".login]` table."""

    url: str
    fields: Mapping[str, str] = field(repr=False)
    success: str | None = None
    browser: bool = False


@dataclass(frozen=True, slots=True)
class HostOptions:
    """A profile's `[hosts."name"]` table."""

    delay: float | None = None
    host_concurrency: int | None = None
    render: str | None = None
    follow: str | None = None
    robots_tags: str | None = None
    ignore_params: tuple[str, ...] | None = None
    content_selector: str | None = None
    ignore_selector: str | None = None
    click: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    basic_auth: str | None = field(default=None, repr=False)
    login: Login | None = None
    port: int | None = None  # if the table's name has one

    @property
    def signed_in(self) -> bool:
        return bool(self.headers or self.basic_auth or self.login)


_NO_OVERRIDES = HostOptions()
_HISTORY = 90 * 86400.0


# fmt: off
@dataclass(frozen=True, slots=True, repr=False)
class Options:
    seeds: tuple[str, ...] = _option((), values.seeds, "SEED", "URLs, seed files or folders of them.", once=True)
    crawl: str | None = _option(
        None, values.name, "NAME", "Names the crawl. Default: the profile's name, else the first seed's host.",
        once=True)
    profile: str | None = _option(None, values.text, "PROFILE", "A name in settings/, or the path of a TOML file.")
    depth: int | None = _option(None, optional(whole(0)), "N", "The most links from a seed, which is 0.", rule=True)
    scope: str = _option(
        "host", values.choice("host", "prefix", "domain", "any"), "SCOPE",
        "host: the seeds' hosts. prefix: under their folders. domain: their registered domains. any: the web.",
        rule=True)
    include: tuple[str, ...] = _option(
        (), values.patterns, "REGEX", "Fetch only the pages whose URL matches one of these.", rule=True)
    exclude: tuple[str, ...] = _option(
        (), values.patterns, "REGEX", "Fetch no URL that matches one of these, seeds aside.", rule=True,
        safeguard=True)
    urlfilter: str | None = _option(
        None, optional(values.file), "FILE", "A Nutch regex-urlfilter.txt.", rule=True, safeguard=True)
    asset_hosts: tuple[str, ...] = _option(
        (), values.hosts, "HOST", "Other hosts from which scripts, and what a rendered page needs, may be loaded.",
        rule=True)
    assets: bool = _option(False, values.flag, "BOOL", "Also fetch images, styles, fonts, media, archives.", rule=True)
    private: bool | None = _option(
        None, values.flag_or_auto, "BOOL|auto",
        "May sites other than the seeds' be on private addresses? auto: only if a private page leads there.",
        rule=True, safeguard=True)
    agent: str = _option("crawlproject", values.agent, "NAME", "The name in User-Agent and for robots.txt.", rule=True)
    contact: str | None = _option(
        None, optional(values.contact), "URL|EMAIL", "Added to User-Agent. scope=any needs it.")
    delay: float = _option(
        1.0, values.duration, "DURATION", "The least time between a host's response and the next request to it.",
        per_host=True)
    host_concurrency: int = _option(1, whole(1), "N", "Requests in flight per host.", per_host=True)
    concurrency: int = _option(256, whole(1), "N", "Requests in flight per process.")
    max_wait: float = _option(
        60.0, values.duration, "DURATION", "How long a run with nothing else to do waits for a paused host.")
    js: bool = _option(True, values.flag, "BOOL", "Fetch scripts and find the URLs in them.", rule=True)
    sitemaps: bool | None = _option(
        None, values.flag_or_auto, "BOOL|auto", "Read sitemaps. auto: unless depth or rounds is set.")
    render: str = _option(
        "auto", values.choice("off", "auto", "always"), "MODE",
        "off, always, or auto: use the browser where it is learned to add links or text.", per_host=True)
    render_posts: tuple[str, ...] = _option(
        (), values.patterns, "REGEX", "URLs to which the browser may send more than GET.")
    retries: int = _option(2, whole(0), "N", "Further tries after a timeout, a broken connection, 408, 429 or 5xx.")
    timeout: float = _option(
        30.0, values.positive_duration, "DURATION", "For a whole response, and for a page's scripts to settle.")
    max_bytes: int = _option(32 * MIB, values.size, "SIZE", "For a body, after decompression.")
    interval: float = _option(
        86400.0, values.positive_duration, "DURATION", "The first wait before a page is due again. It then adapts.")
    proxy: str | None = _option(
        None, optional(values.proxy), "URL", "Send every request through this proxy.", safeguard=True)
    ca_file: str | None = _option(None, optional(values.file), "FILE", "More certificate authorities to trust, in PEM.")
    max_per_host: int | None = _option(
        None, optional(whole(1)), "N", "The most URLs that the crawl ever fetches from one host.", rule=True)
    trap_exempt: tuple[str, ...] = _option(
        (), values.patterns, "REGEX", "URLs that are never taken for a trap.", rule=True)
    follow: str = _option(
        "pages", values.choice("pages", "all"), "MODE",
        "pages: leave out links that are actions, or other views of a page. all: follow them too.",
        rule=True, per_host=True)
    robots_tags: str = _option(
        "obey", values.choice("obey", "ignore"), "MODE",
        "obey, or ignore: overrule noindex and nofollow in meta tags and headers. robots.txt always holds.",
        rule=True, per_host=True)
    ignore_params: tuple[str, ...] = _option(
        (), values.words, "NAME", "Query parameters to drop from URLs. * is a wildcard.", rule=True, per_host=True)
    cookies: str | None = _option(
        None, optional(values.file), "FILE", "A cookies.txt or a Playwright storage state, to crawl signed in.",
        safeguard=True)
    content_selector: str | None = _option(
        None, optional(values.selector), "CSS", "Where it matches, that is the main content.", per_host=True)
    ignore_selector: str | None = _option(
        None, optional(values.selector), "CSS", "These parts are no main content, and so no change.", per_host=True)
    click: str = _option(
        "auto", values.click, "CSS",
        "auto: press what shows more of the page. off. Or a selector of what to press.", per_host=True)
    schedule: str = _option(
        "learned", values.choice("learned", "nutch", "fixed"), "MODE",
        "learned: from each page's history and its host's. nutch: times 1.4 or 0.8. fixed: always interval.")
    solr: str | None = _option(None, optional(values.server), "URL", "Keep this Solr core current.")
    elasticsearch: str | None = _option(None, optional(values.server), "URL", "Keep this Elasticsearch index current.")
    opensearch: str | None = _option(None, optional(values.server), "URL", "Keep this OpenSearch index current.")
    history: float = _option(
        _HISTORY, values.or_default(values.duration, _HISTORY), "DURATION",
        "How long a replaced or withdrawn version is kept. 0 keeps none.", safeguard=True)
    webhook: str | None = _option(
        None, optional(values.url), "URL", "Send the changes here, as JSON. It is not stored.", once=True)
    embed: str | None = _option(
        None, optional(values.embedding_model), "MODEL",
        "An embedding model: a name on Hugging Face, a folder, or URL#MODEL for an OpenAI-compatible server.")
    purpose: str = _option(
        "search", values.or_default(values.choice("search", "ai-input", "ai-train"), "search"), "USE",
        "What the documents are for: search, ai-input or ai-train. Pages that opt out of it are left out.",
        rule=True, safeguard=True)
    signing_key: str | None = _option(
        None, optional(values.file), "FILE", "An Ed25519 key from `keygen`. Requests are then signed.")
    signature_agent: str | None = _option(
        None, optional(values.url), "URL", "The origin that publishes the key of signing_key.")
    index_meta: tuple[str, ...] = _option(
        (), values.meta_names, "NAME", "Meta tags to send to an index, as metatag.NAME.")
    index_static: tuple[str, ...] = _option((), values.pairs, "NAME=VALUE", "Fields that every indexed document gets.")
    url_rewrite: str | None = _option(None, optional(values.file), "FILE", "A Nutch regex-normalize.xml.", rule=True)
    max_pages: int | None = _option(None, optional(whole(1)), "N", "Stop after requesting this many URLs.", once=True)
    refresh: bool = _option(False, values.flag, "BOOL", "Everything is due now, robots.txt too.", once=True)
    accept_changes: bool = _option(False, values.flag, "BOOL", "Believe what a suspect host answers now.", once=True)
    force: bool = _option(
        False, values.flag, "BOOL", "Run even if that mixes sites, drops a safeguard or withdraws documents.",
        once=True)
    watch: bool = _option(False, values.flag, "BOOL", "Stay up and fetch pages as they fall due.", once=True)
    rounds: int | None = _option(None, optional(whole(1)), "N", "Run Nutch's cycle this many times.", once=True)
    top_n: int | None = _option(None, optional(whole(1)), "N", "The most URLs in a round, best first.", once=True)
    segment: str | None = _option(
        None, optional(values.name), "NAME", "Fetch only what `generate` put in this segment.", once=True)
    workers: int = _option(1, whole(1), "N", "Processes on this machine.", once=True)

    # A profile's tables.
    hosts: Mapping[str, HostOptions] = field(default_factory=dict)
    fields: Mapping[str, str | list[str]] = field(default_factory=dict)
    rows: Rows | None = None
    scrapy: Mapping[str, Any] = field(default_factory=dict)
# fmt: on

    def for_host(self, host: str) -> HostOptions:
        return self.hosts.get(host, _NO_OVERRIDES)

    def on(self, host: str) -> Options:
        """The options that hold for one host."""
        if (own := self.hosts.get(host)) is None:
            return self
        return replace(self, **{name: value for name in PER_HOST if (value := getattr(own, name)) is not None})

    @property
    def reads_sitemaps(self) -> bool:
        if self.sitemaps is None:
            return self.depth is None and not self.in_segments
        return self.sitemaps

    @property
    def in_segments(self) -> bool:
        return not (self.rounds is None and self.top_n is None and self.segment is None)

    def render_mode(self, host: str) -> str:
        return self.for_host(host).render or self.render

    @property
    def user_agent(self) -> str:
        if self.contact is None:
            return self.agent
        return f"{self.agent} ({'+' if '://' in self.contact else ''}{self.contact})"


SPECS: dict[str, Spec] = {entry.name: entry.metadata["spec"] for entry in fields(Options) if entry.metadata}
PER_HOST = [name for name, spec in SPECS.items() if spec.per_host]


def setting_name(option: str) -> str:
    return "CRAWL_NAME" if option == "crawl" else f"CRAWL_{option.upper()}"


def read_option(name: str, value: object, place: str = "") -> Any:
    """`place` says where it was written, as in `settings/docs.toml: `."""
    if name not in SPECS:
        raise UsageError(f'{place}unknown option "{name}". {suggestion(name, list(SPECS))}')
    try:
        return SPECS[name].read(value)
    except ValueError as expected:
        given = "wrong" if SPECS[name].metavar in ("URL", "SEED") else f"{value!r}"  # these may hold a password
        raise UsageError(f'{place}option "{name}" is {given}. Expected {expected}.') from None


def suggestion(wrong: str, known: list[str], otherwise: str = "`crawlproject run --help` lists them.") -> str:
    close = get_close_matches(wrong.lower(), {name.lower() for name in known}, n=1)
    return f'Did you mean "{next(name for name in known if name.lower() == close[0])}"?' if close else otherwise
