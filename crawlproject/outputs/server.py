"""JSON over HTTP to a search server: credentials, retries, and failures in the user's words."""

from __future__ import annotations

import json
import os
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection, responses
from typing import Any, TypeVar
from urllib.parse import urlsplit

from crawlproject.errors import CrawlError, UsageError
from crawlproject.policy.urls import resolve

T = TypeVar("T")

PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_FIRST_CONTACT_PAUSES = 2  # a server that has never answered is more likely a wrong address than a restart
_CONNECT_SECONDS = 10.0
_ANSWER_SECONDS = 120.0


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    json: dict[str, Any]  # empty if the body was anything else

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def complaint(self) -> str:
        cause = complaint_in(self.json.get("error")) or responses.get(self.status, "")
        return f"HTTP {self.status}: {' '.join(cause.split())[:500]}"


def complaint_in(error: Any) -> str:
    """From the `error` of a Solr or Elasticsearch answer."""
    if not isinstance(error, dict):
        return str(error or "")
    return ": ".join(filter(None, [error.get("msg") or error.get("reason"), complaint_in(error.get("caused_by"))]))


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def in_halves(items: Sequence[T], send: Callable[[Sequence[T]], Answer]) -> Iterator[tuple[Sequence[T], Answer]]:
    """Send them, and each half again of what is refused as a whole, until the items at fault stand alone."""
    answer = send(items)
    if answer.status in (400, 413) and len(items) > 1:
        yield from in_halves(items[: len(items) // 2], send)
        yield from in_halves(items[len(items) // 2 :], send)
    else:
        yield items, answer


class Server:
    """It follows no redirect and uses no proxy, so that credentials reach only the address that was named."""

    def __init__(self, product: str, url: str, ca_file: str | None = None) -> None:
        self.name = f"{product} at {url}"
        self._address = urlsplit(resolve(url) or url)
        if self._address.query:
            raise UsageError(f"The URL for {product} must be that of a core or index, with no query.")
        self._variables = f"CRAWLPROJECT_{product.upper()}"
        self._headers = {"Accept": "application/json", "User-Agent": "crawlproject", **self._credentials()}
        self._tls = ssl.create_default_context() if self._address.scheme == "https" else None
        if self._tls and ca_file:
            try:
                self._tls.load_verify_locations(ca_file)
            except OSError:
                raise UsageError(f"{ca_file} holds no certificate in PEM form.") from None
        self._has_answered = False

    def _credentials(self) -> dict[str, str]:
        if user := os.environ.get(f"{self._variables}_USER"):
            pair = f"{user}:{os.environ.get(f'{self._variables}_PASSWORD', '')}"
            return {"Authorization": f"Basic {b64encode(os.fsencode(pair)).decode()}"}
        for suffix, scheme in (("API_KEY", "ApiKey"), ("TOKEN", "Bearer")):
            if secret := os.environ.get(f"{self._variables}_{suffix}", "").strip():
                if not (secret.isascii() and secret.isprintable()):
                    raise UsageError(f"{self._variables}_{suffix} must be ASCII text on one line.")
                return {"Authorization": f"{scheme} {secret}"}
        return {}

    def pauses(self) -> Iterator[float]:
        for number, pause in enumerate(_PAUSES):
            if number < _FIRST_CONTACT_PAUSES or self._has_answered:
                yield pause

    def ask(self, method: str, path: str, body: bytes | None = None, media: str = "application/json") -> Answer:
        """Tries again, ever more slowly, while the server is out of reach or overloaded."""
        pauses = self.pauses()
        while True:
            try:
                answer = self._exchange(method, path, body, media)
            except ssl.SSLCertVerificationError as error:
                raise CrawlError(
                    f"{self.name} has a certificate that is not trusted: {error.verify_message}\n"
                    "To trust another authority, give --ca-file."
                ) from None
            except (OSError, HTTPException) as error:
                trouble = f"cannot be reached: {getattr(error, 'strerror', None) or error}"
            else:
                self._has_answered |= answer.ok or answer.status == 404
                if answer.status not in PASSING_STATUSES:
                    return answer
                trouble = f"keeps answering {answer.complaint}"
            if (pause := next(pauses, None)) is None:
                raise CrawlError(f"{self.name} {trouble}\nCheck the server and the URL.")
            time.sleep(pause)

    def _exchange(self, method: str, path: str, body: bytes | None, media: str) -> Answer:
        place = self._address.netloc
        if self._tls:
            connection: HTTPConnection = HTTPSConnection(place, timeout=_CONNECT_SECONDS, context=self._tls)
        else:
            connection = HTTPConnection(place, timeout=_CONNECT_SECONDS)
        try:
            connection.connect()
            connection.sock.settimeout(_ANSWER_SECONDS)
            headers = {**self._headers, "Content-Type": media} if body else self._headers
            with suppress(ConnectionError):  # a server that refuses a body may hang up on it, and its answer says why
                connection.request(method, self._address.path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        try:
            parsed = json.loads(content)
        except ValueError:
            parsed = None
        return Answer(response.status, parsed if isinstance(parsed, dict) else {})

    def refusal(self, answer: Answer, cure: str = "") -> CrawlError:
        if answer.status in (401, 403):
            cure = f"Check {self._variables}_USER and {self._variables}_PASSWORD, or _API_KEY or _TOKEN."
        elif 300 <= answer.status < 400:
            cure = "Give the URL that it redirects to."
        what = "gave an answer of another kind" if answer.ok else f"answered {answer.complaint}"
        return CrawlError(f"{self.name} {what}\n{cure}".strip())

    def member(self, answer: Answer, name: str, cure: str = "") -> Any:
        """What a good answer has under this name."""
        if not answer.ok or name not in answer.json:
            raise self.refusal(answer, cure)
        return answer.json[name]
