"""Says who is asking, in every request, and proves it."""

from __future__ import annotations

import secrets
import time
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.config.signing_key import read_identity
from crawlproject.config.table import Options
from crawlproject.fetch.component import Component
from crawlproject.fetch.state import state_of
from crawlproject.policy.signatures import Signer, may_sign

_SIGNATURE_SECONDS = 120  # a request may still wait for a connection, and clocks differ
_NONCE_BYTES = 64  # as in the draft's examples


class IdentityMiddleware(Component):
    """It replaces any other User-Agent, since robots.txt is read for this name alone."""

    def __init__(self, options: Options) -> None:
        self._user_agent = options.user_agent.encode()

    def process_request(self, request: Request) -> None:
        request.headers[b"User-Agent"] = self._user_agent


class SignatureMiddleware(Component):
    """Signs each request by Web Bot Auth. It comes after the gate, since a signature expires sooner than a pause.

    The headers are on a request only while it is sent, so that no retry or redirect carries them on.
    """

    def __init__(self, options: Options) -> None:
        if not options.signing_key:
            raise NotConfigured
        key, self._agent = read_identity(options)
        self._signer = Signer(key)
        self._added: WeakKeyDictionary[Request, list[str]] = WeakKeyDictionary()

    def process_request(self, request: Request) -> None:
        url = state_of(request).url_of(request)
        if url is None or not may_sign(url):
            return
        now, nonce = int(time.time()), secrets.token_bytes(_NONCE_BYTES)
        headers = self._signer.sign_request(url, self._agent, now, now + _SIGNATURE_SECONDS, nonce)
        request.headers.update(headers)
        self._added[request] = list(headers)

    def process_response(self, request: Request, response: Response) -> Response:
        self._take_back(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_back(request)

    def _take_back(self, request: Request) -> None:
        for name in self._added.pop(request, ()):
            request.headers.pop(name, None)
