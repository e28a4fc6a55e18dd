"""Renders the console's templates, which build on the report's."""

from __future__ import annotations

import re
import shlex
from functools import cache
from typing import Any
from urllib.parse import urlencode

from flask import get_flashed_messages, request, session, url_for
from jinja2 import Environment

from crawlproject.outputs.listings.records import by_status, host_errors
from crawlproject.report import overview
from crawlproject.report.templating import environment
from crawlproject.run.steering import shown
from crawlproject.store.browse import SLOW_RESPONSE_SECONDS
from crawlproject.times import precise, spoken


def page_url(page: str, /, **query: Any) -> str:
    """Of another page about the same crawl. Empty arguments are left out."""
    name = (request.view_args or {})["name"]
    return url_for(f"pages.{page}", name=name, **{key: value for key, value in query.items() if value})


def link_to(url: str) -> str:
    return page_url("url", url=url)


def this_page() -> str:
    """The address to come back to after an action. The masthead alone, and a form, are told of their page."""
    back, home = request.values.get("back", ""), page_url("overview")
    if re.fullmatch(rf"{re.escape(home)}(?:/\w+)?(?:\?[!-~]*)?", back):
        return back
    if request.method != "GET" or request.endpoint == "pages.masthead":
        return home
    query = urlencode(request.args)
    return page_url((request.endpoint or "").removeprefix("pages.")) + (f"?{query}" if query else "")


def _same_page(**changes: Any) -> str:
    return page_url((request.endpoint or "").removeprefix("pages."), **{**_known_arguments(), **changes})


def _known_arguments() -> dict[str, str]:
    return {key: request.args[key] for key in ("q", "status", "host", "show", "since") if key in request.args}


@cache
def _templates() -> Environment:
    templates = environment(__package__)
    templates.globals |= {
        "url_for": url_for, "page_url": page_url, "same_page": _same_page, "link_to": link_to, "this_page": this_page,
        "request": request, "session": session, "messages": get_flashed_messages,
        "overview": overview, "slow_seconds": SLOW_RESPONSE_SECONDS,
    }  # fmt: skip
    templates.filters |= {
        "spoken": spoken,
        "shown": shown,
        "by_status": by_status,
        "host_errors": host_errors,
        "quoted": shlex.quote,
        "precise": precise,
        "so_far": lambda count: "…" if count is None else f"{count:,}",
        "reason": lambda reason: (reason or "").replace("http_", "HTTP ").replace("_", " "),
    }
    templates.filters["rate"] = lambda rate: f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}"
    return templates


def compile_templates() -> None:
    """So that the first request for each page does not pay for it."""
    for name in _templates().list_templates(["html"]):
        _templates().get_template(name)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)
