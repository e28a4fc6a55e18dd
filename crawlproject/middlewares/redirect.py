"""Follows a redirect that leads to the same row: a cookie gate, or a session id added to the URL.

Any other redirect gives its target a row of its own.
"""

from __future__ import annotations

from scrapy import Request
from scrapy.http import Response

from crawlproject.frontier.outcomes import redirect_target
from crawlproject.frontier.ticket import ticket_of
from crawlproject.policy.urls import normalize, without_fragment

_MOST = 3


class OwnRedirectMiddleware:
    def process_response(self, request: Request, response: Response) -> Request | Response:
        if (target := redirect_target(response)) is None or request.method != "GET":
            return response
        ticket = ticket_of(request)
        if ticket.row is None or ticket.own_redirects >= _MOST or request.meta.get("dont_redirect"):
            return response
        if normalize(target) != without_fragment(ticket.row.url):
            return response
        if target == request.url and b"Set-Cookie" not in response.headers:
            return response  # asking again would change nothing
        ticket.own_redirects += 1
        return request.replace(url=target)
