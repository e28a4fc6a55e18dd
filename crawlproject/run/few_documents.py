"""Says when noindex, nofollow or a sign-in is why a crawl has few documents, and names the cure."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from crawlproject.extract.errors import UnreadableError
from crawlproject.fetch.context import RunContext
from crawlproject.model import SUCCESSFUL, Page, Status, UrlRow
from crawlproject.policy.actions import is_sign_in
from crawlproject.policy.notices import is_sign_in_page, is_sign_in_url
from crawlproject.policy.shapes import names_a_view, shape_of
from crawlproject.terminal import counted

_ROWS_READ = 1000
_FEW_DOCUMENTS = 10
_PAGES_PARSED = 10
_ANSWERED = (*SUCCESSFUL, Status.REDIRECTED, Status.GONE)
_OVERRULE = "If the site is yours, --robots-tags ignore overrules that."


def why_few_documents(context: RunContext) -> Iterator[str]:
    entry = context.crawl.entry()
    if entry.spider or sum(entry.counts.get(status, 0) for status in _ANSWERED) > 100 * _ROWS_READ:
        return
    rows = list(islice(context.crawl.urls.scan(statuses=_ANSWERED, batch=_ROWS_READ), _ROWS_READ))
    documents = sum(row.document for row in rows)
    pages = list(_first_pages(context, rows)) if documents <= _FEW_DOCUMENTS else []
    walled = [row for row in rows if _asks_to_sign_in(row)]
    walls = [row for row, page, body in pages if row.depth == 0 and _is_wall(page, body)]
    if walls or any(row.depth == 0 for row in walled) or len(walled) > documents:
        yield _sign_in_hint(context, (walls or walled)[0])
    hidden = sum(row.noindex for row in rows if _is_wanted(row) and row not in walls)
    if hidden > documents:
        yield f"{counted(hidden, 'page')} gave no document because of noindex, in a meta tag or a header. {_OVERRULE}"
    closed = [row for row, page, _ in pages if page.nofollow and _is_wanted(row) and row not in walls]
    if closed and (any(row.depth == 0 for row in closed) or 2 * len(closed) >= len(pages)):
        yield f"The links on {closed[0].url[:300]} were not followed because of nofollow. {_OVERRULE}"


def _is_wanted(row: UrlRow) -> bool:
    """Sites rightly keep their sign-in pages, and other views of a page, out of indexes."""
    shape = shape_of(row) or ""
    return not (is_sign_in_url(row.url) or ("*" in shape and "?" in shape) or names_a_view(shape))


def _asks_to_sign_in(row: UrlRow) -> bool:
    return row.http_status == 401 or bool(row.redirect_to and is_sign_in_url(row.redirect_to))


def _first_pages(context: RunContext, rows: list[UrlRow]) -> Iterator[tuple[UrlRow, Page, bytes]]:
    """Whether a page said nofollow is not stored, so the few that are nearest to a seed are parsed again."""
    stored = (row for row in rows if row.digest and "html" in (row.content_type or ""))
    for row in sorted(stored, key=lambda row: row.depth)[:_PAGES_PARSED]:
        if (page := context.crawl.pages.get(row.key)) and context.policies.parser.lane(page.capture, page.dom) is None:
            with suppress(UnreadableError):
                parsed = context.policies.parser.parse(row, page.capture, page.dom)
                yield row, parsed, page.dom.encode(errors="replace") if page.dom else page.capture.body


def _is_wall(page: Page, markup: bytes) -> bool:
    return is_sign_in_page(page, markup) or (is_sign_in(page.url) and page.readable)


def _sign_in_hint(context: RunContext, row: UrlRow) -> str:
    start, table = f"{row.url[:300]} asks to sign in.", f'[hosts."{row.host}"'
    if context.options.for_host(row.host).login:
        return f"{start} The account in {table}.login] may not be allowed to read it."
    if context.policies.rules.is_signed_in(row.url):
        return f"{start} Its cookies or credentials may have expired. Renew them, and run again with --refresh."
    if row.http_status == 401:
        return f"{start} Give basic_auth or headers under {table}] in a profile."
    return f"{start} Give its form as {table}.login] in a profile, or a browser's cookies with --cookies FILE."
