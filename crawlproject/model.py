"""Plain typed data that every layer shares. Times are seconds since the epoch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple, TypedDict


class Status(StrEnum):
    UNFETCHED = "unfetched"
    FETCHED = "fetched"
    NOTMODIFIED = "notmodified"
    REDIRECTED = "redirected"
    DUPLICATE = "duplicate"
    GONE = "gone"
    RETRY = "retry"
    FAILED = "failed"
    BLOCKED = "blocked"
    SKIPPED = "skipped"


#: The last request for the URL gave a page.
SUCCESSFUL = frozenset({Status.FETCHED, Status.NOTMODIFIED, Status.DUPLICATE})


class SkipReason(StrEnum):
    SCOPE = "scope"
    DEPTH = "depth"
    EXCLUDE = "exclude"
    URLFILTER = "urlfilter"
    ASSET = "asset"
    PRIVATE = "private"
    METHOD = "method"
    TEMPLATE = "template"
    TRAP = "trap"
    BUDGET = "budget"
    TOO_LONG = "too_long"
    ACTION = "action"
    VIEW = "view"
    FORGOTTEN = "forgotten"
    GUESS = "guess"


#: The `UrlRow.state` of a skipped row, by its reason.
SKIPPED_STATES = {reason: f"skipped:{reason}" for reason in SkipReason}


class LinkMark(StrEnum):
    """What a site says about a link, which helps to tell pages from actions and views."""

    NOFOLLOW = "nofollow"
    ALTERNATE = "alternate"  # another form of the page that names it
    CONTROL = "control"  # labelled as a command, such as "Edit"
    SIGN_OUT = "sign_out"  # labelled so, though its URL does not say it
    LISTED = "listed"  # a sitemap has it, so it is a page


class Via(StrEnum):
    SEED = "seed"
    LINK = "link"
    ASSET = "asset"
    REDIRECT = "redirect"
    SITEMAP = "sitemap"
    FEED = "feed"
    JS = "js"
    DOM = "dom"


class Role(IntEnum):
    """What a site uses a URL for. A URL named in several roles keeps the highest."""

    TEMPLATE = 0  # has holes
    ASSET = 1  # image, style, font or media
    GUESS = 2  # a literal that looks like a URL, though nothing is seen to request it
    WRITE = 3  # a script sends it POST, PUT or the like
    PAGE = 4
    SCRIPT = 5


class Change(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    GONE = "gone"


class Failure(StrEnum):
    """The ways in which a host's answers can fail alike."""

    MISSING = "missing"  # 404, 410 or a soft 404
    REFUSED = "refused"  # any other lasting 4xx
    ERROR = "error"  # a 5xx, or no answer
    REDIRECT = "redirect"
    TEXT = "text"  # one text, or none, in place of many
    NOTICE = "notice"  # of an outage or a rate limit
    SIGN_IN = "sign_in"
    CHALLENGE = "challenge"
    REPORTED = "reported"  # by another component, such as a sign-in that failed


@dataclass(frozen=True, slots=True)
class Suspicion:
    failure: Failure
    reason: str  # the evidence, for the user
    since: float  # when this failure was first seen
    at: float  # and last


@dataclass(frozen=True, slots=True)
class Rejection:
    reason: SkipReason
    rule: str  # as the user wrote it, for `why`


class Link(NamedTuple):
    """One mention of a normalised URL. Stored outlinks are these tuples, so add fields only at the end."""

    url: str
    anchor: str = ""
    via: Via = Via.LINK
    role: Role = Role.PAGE
    method: str | None = None
    base: str | None = None  # for a script: the page's base URL, against which its literals resolve
    score: float | None = None  # given outright, instead of as a share of the source's
    lastmod: float | None = None
    request: str | None = None  # a user's Scrapy request, as JSON
    variant: str = ""  # tells apart requests for one URL, such as POSTs with different bodies
    pass_number: int = 0  # the pass in which a user's spider made the request
    mark: str | None = None  # a LinkMark


@dataclass(frozen=True, slots=True)
class Seed:
    url: str
    score: float | None = None
    interval: float | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    method: str | None = None
    request: str | None = None
    variant: str = ""
    pass_number: int = 0


#: The uses that an owner has spoken of, each with whether it is allowed.
Usage = dict[str, bool]


class RenderReport(TypedDict, total=False):
    """Why a page was rendered, and what that added. It is stored as it is, without the empty values."""

    reason: str  # a RenderReason
    links: int  # that the markup lacks
    words: int  # distinct ones
    scrolls: int
    presses: int
    explored_links: int  # the part of `links` that took scrolling or pressing
    explored_words: int
    useful: list[str]  # the Actions that showed something new
    limit: str  # the Limit that ended them
    faults: list[str]  # URLs that did not load, and Faults


class Revision(NamedTuple):
    """An entry in a row's log: its document appeared, got a new version or was withdrawn."""

    at: float
    change: str | None  # a Change, or None if only its metadata differs
    digest: str | None = None
    version: int | None = None  # of the stored page; None if it has no document, or that version was deleted
    reason: str | None = None  # why it was withdrawn


@dataclass(slots=True)
class UrlRow:
    """A row of the crawl database. The store leaves out the fields that hold their default."""

    key: str
    url: str
    status: Status = Status.UNFETCHED
    reason: str | None = None
    rule: str | None = None  # the rule that rejected it, or the details of a failure
    held: Status | None = None  # the status to return to when the rules admit it again

    depth: int = 0
    referrer: str | None = None
    via: Via = Via.LINK
    role: Role = Role.PAGE
    method: str | None = None
    base: str | None = None
    mark: str | None = None  # a LinkMark
    private: bool = False  # its host's name led to a private address
    from_private: bool = False  # a private page names it, and `referrer` does not show that
    hops: int = 0  # redirects in a row that led here
    barren_hops: int = 0  # pages in a row with nothing new that led here
    sample: bool = False  # it is requested although its pattern is left out, to see whether that is still right
    view: str | None = None  # why its response is only a view or a form. It is revisited, but makes no document
    score: float = 0.0
    inlinks: list[list[str]] | None = None  # the first few [source, anchor] pairs
    metadata: dict[str, str] | None = None
    request: str | None = None
    pass_number: int = 0  # the last pass of a user's spider that asked for it

    due: float = 0.0
    interval: float | None = None
    own_interval: float | None = None  # a seed's, which takes the place of the `interval` option
    history: list[float] | None = None  # a `change_rates.History`
    belief: bytes | None = None  # its part in its host's distribution of change rates
    reserved: str | None = None  # the generated segment that it waits in

    fetched_at: float | None = None
    segment: str | None = None
    http_status: int | None = None
    content_type: str | None = None
    elapsed: float | None = None
    failures: int = 0  # runs in a row that ended in `retry`
    redirect_to: str | None = None
    sets_cookie: bool = False
    etag: str | None = None
    last_modified: str | None = None
    directives: str | None = None  # what the stored response's headers say of indexing, to compare with a 304's
    lastmod: float | None = None  # the latest that a sitemap gave as a date with no time
    orphaned: bool = False  # a script or asset that no page names any more

    forgotten: bool = False
    strikes: int = 0  # visits in a row that gave a refusal, a sign-in page or a notice, or since it has been gone
    digest: str | None = None  # of its content when that last changed
    latest_digest: str | None = None  # of the stored response, if that differs in what is no change
    response_hash: str | None = None  # of the stored response, and of all that its parse depended on
    edition: int = 0  # that of its stored page
    page_version: int = 0  # likewise
    readable: bool = False  # the stored response makes a document, unless that is withdrawn
    noindex: bool = False
    own_usage: Usage | None = None  # what the stored response says of its use
    site_usage: Usage | None = None  # and what robots.txt and tdmrep.json say
    opted_out: bool = False  # these forbid the crawl's `purpose`. `readable` and `noindex` stay, so it can be undone
    comparable: bool = False  # it has enough content to be called a copy
    rendered: bool = False  # the browser added to the stored response
    rendering: RenderReport | None = None
    canonical: str | None = None
    duplicate_of: str | None = None
    document: bool = False  # it has a current document
    revised: float | None = None  # when its document last appeared, changed or was withdrawn
    change: Change | None = None  # how its document differed from that at the start of the run, at `revised`
    log: list[Revision] | None = None  # oldest first

    version: int = 0

    @property
    def host(self) -> str:
        return self.key[: self.key.index(" ")]

    @property
    def state(self) -> str:
        """The status, with the reason if skipped. Rows are counted and indexed by it."""
        return f"skipped:{self.reason}" if self.status is Status.SKIPPED else self.status.value


WaitingSitemap = tuple[str, int]  # its URL, and its depth among indexes


@dataclass(frozen=True, slots=True)
class RobotsFile:
    origin: str
    fetched_at: float
    http_status: int
    body: bytes = b""
    refused_at: float | None = None  # since then it has answered with a refusal, and these are its last rules
    tdmrep: bytes | None = None  # the origin's tdmrep.json; None unless it was asked for


@dataclass(slots=True)
class HostHealth:
    """What a host's owner knows about it, kept so that politeness outlasts the owner."""

    last_at: float = 0.0  # when its last response ended
    delay: float = 0.0
    paused_until: float = 0.0
    pause_reason: str | None = None
    backing_off: bool = False  # the pause is our own idea, and not one that the host asked for
    gave_up_at: float = 0.0  # the run in which this happened asks it nothing more
    slow: bool = False  # its last request hung or dripped
    pauses: int = 0  # in a row, for failures
    requests: int = 0
    errors: int = 0
    seconds: float = 0.0  # spent on all its responses
    last_error: str | None = None
    robots_error: str | None = None
    well_at: float = 0.0  # when a page last answered well
    is_private: bool = False  # its last response came from a private address
    refused_password: str | None = None  # a short, salted hash of credentials that it has refused
    refusals: int = 0  # of those, in a row
    refused_at: float = 0.0


@dataclass(slots=True)
class HostRecord:
    name: str
    counts: dict[str, int] = field(default_factory=dict)  # rows by UrlRow.state
    spent: int = 0  # URLs ever requested, for `max_per_host`
    health: HostHealth = field(default_factory=HostHealth)
    robots: list[RobotsFile] = field(default_factory=list)
    lessons: dict[str, Rejection] = field(default_factory=dict)  # by pattern of URL: why it is left out
    suspect: Suspicion | None = None
    visited_at: float | None = None  # its latest page request
    maps_read: float | None = None  # when its sitemaps were last read through; 0 if they are yet to be
    maps_waiting: list[WaitingSitemap | bytes] = field(default_factory=list)  # bytes are many, as JSON in zstd
    ready: float = 0.0  # no request before this
    paused: str | None = None  # why not, if the host is the cause
    seed_urls: Sequence[str] = ()  # one for each origin; looked up only for a host with credentials

    @property
    def traps(self) -> list[str]:
        return [name for name, lesson in self.lessons.items() if lesson.reason is SkipReason.TRAP]


@dataclass(frozen=True, slots=True)
class Capture:
    """A response as it is stored. The body has had its content coding removed."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def header(self, name: str) -> str | None:
        return ", ".join([value for key, value in self.headers if key.lower() == name]) or None


class Script(NamedTuple):
    """Source to search for URLs."""

    source: str
    url: str  # imports resolve against this
    base: str  # and everything else against this


class Heading(TypedDict):
    level: int
    text: str
    id: str | None  # the fragment that leads to it


class Selectors(NamedTuple):
    """The options `content_selector` and `ignore_selector`."""

    content: str | None = None
    ignore: str | None = None


class EditableParts(NamedTuple):
    """What a pipeline may change of a page's words."""

    text: str
    title: str
    description: str
    fields: str  # their values


@dataclass(slots=True)
class Page:
    """The item that the site spider yields for each response: all that one parse found."""

    url: str
    content_type: str = ""
    title: str = ""
    text: str = ""
    description: str | None = None
    lang: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    rendered: bool = False
    links: list[Link] = field(default_factory=list, repr=False)
    scripts: list[Script] = field(default_factory=list, repr=False)
    readable: bool = False  # it makes a document: HTML, plain text or a PDF
    main_text: str | None = field(
        default=None, repr=False
    )  # without the site's furniture; None if that is all of `text`
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    dom: str | None = field(default=None, repr=False)  # the HTML after rendering
    rendering: RenderReport | None = field(default=None, repr=False)
    markdown: str | None = field(default=None, repr=False)  # None for HTML, whose Markdown is made on demand
    headings: list[Heading] = field(default_factory=list, repr=False)
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    modified: str | None = None
    structured: dict[str, Any] = field(default_factory=dict, repr=False)
    rows: list[dict[str, Any]] = field(default_factory=list, repr=False)
    usage: Usage = field(default_factory=dict, repr=False)  # what the response itself says
    license: str | None = None
    selectors: Selectors | None = field(default=None, repr=False)  # those that `main_text` was chosen with
    doubtful_lines: tuple[int, int] | None = field(default=None, repr=False)  # at each end of the main text
    choice: list[int] | None = field(default=None, repr=False)  # of its main content: see extract/html/choice.py
    own_lines: str | None = field(default=None, repr=False)  # what is compared of HTML: see policy/changes.py
    as_parsed: EditableParts | None = field(default=None, repr=False)
    redacted_by: list[str] | None = field(default=None, repr=False)  # the classes that saw it, if one removed anything

    @property
    def content(self) -> str:
        """The text by which pages are compared."""
        return self.text if self.main_text is None else self.main_text


class Versioning(NamedTuple):
    """A stored page's place among the versions of its URL."""

    edition: int = 0  # counts its changes
    version: int = 0  # counts those, and new metadata
    keeps_digest: bool = True  # False after new selectors, by which copies must be found anew


@dataclass(slots=True)
class Outcome:
    """What came of one URL's turn."""

    row: UrlRow  # as it was when its turn came
    at: float
    status: Status
    reason: str | None = None
    rule: str | None = None
    requested: bool = True
    http_status: int | None = None
    content_type: str | None = None
    elapsed: float | None = None
    redirect_to: str | None = None
    sets_cookie: bool = False
    capture: Capture | None = None
    page: Page | None = None
    links: list[Link] = field(default_factory=list)
    etag: str | None = None  # of a response that is as the stored one
    last_modified: str | None = None  # likewise
    response_hash: str | None = None
    is_strike: bool = False  # it stands for a refusal, a sign-in page or a notice that is not yet accepted
    links_ahead: int = 0  # this many of the first links have been committed already
    private: bool = False  # the response came from a private address
    site_usage: Usage | None = None  # what robots.txt and tdmrep.json say of the URL


@dataclass(frozen=True, slots=True)
class Document:
    """The last good version of a page, as exports and feeds give it."""

    url: str
    title: str
    text: str
    description: str | None
    lang: str | None
    content_type: str | None
    fetched_at: str | None
    digest: str | None
    depth: int
    rendered: bool
    fields: dict[str, Any]
    metadata: dict[str, str]
    main_text: str = ""
    markdown: str = ""
    headings: list[Heading] = field(default_factory=list)
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    modified: str | None = None
    canonical: str | None = None
    structured: dict[str, Any] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    usage: dict[str, bool | None] = field(default_factory=dict)
    license: str | None = None
