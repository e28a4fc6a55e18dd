"""JSON over HTTP to a search or embedding server: credentials, retries, and failures in the user's words."""

from __future__ import annotations

import json
import logging
import os
import ssl
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http.client import responses
from typing import Any, TypeVar
from urllib.parse import urlsplit

import urllib3

from crawlproject.errors import CrawlError, UsageError
from crawlproject.http.tls import client_context
from crawlproject.policy.urls import resolve

T = TypeVar("T")

TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_RETRIES, _BACKOFF_SECONDS = 6, 0.5
_FIRST_CONTACT_RETRIES = 2  # a server that has never answered is more likely a wrong address than a restart
_PATIENT_RETRIES, _LONGEST_WAIT_SECONDS = 7, 120  # enough to outlast a limit by the minute
logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each retry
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

    def __init__(self, product: str, url: str, ca_file: str | None = None, key_variable: str | None = None) -> None:
        """`key_variable` names a bearer token, for a server that takes no other credentials."""
        self._key_variable = key_variable
        self.name = f"{product} at {url}"
        self._address = urlsplit(resolve(url) or url)
        if self._address.query:
            raise UsageError(f"The URL for {product} must be that of a core or index, with no query.")
        self._variables = f"CRAWLPROJECT_{product.upper()}"
        self._headers = {"Accept": "application/json", "User-Agent": "crawlproject", **self._credentials()}
        tls = client_context(ca_file) if self._address.scheme == "https" else None
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=_ANSWER_SECONDS)
        self._pool = urllib3.PoolManager(timeout=timeout, ssl_context=tls)
        self._has_answered = False

    def _credentials(self) -> dict[str, str]:
        schemes = {f"{self._variables}_API_KEY": "ApiKey", f"{self._variables}_TOKEN": "Bearer"}
        if self._key_variable:
            schemes = {self._key_variable: "Bearer"}
        elif user := os.environ.get(f"{self._variables}_USER"):
            pair = f"{user}:{os.environ.get(f'{self._variables}_PASSWORD', '')}"
            return {"Authorization": f"Basic {b64encode(os.fsencode(pair)).decode()}"}
        for variable, scheme in schemes.items():
            if secret := os.environ.get(variable, "").strip():
                if not (secret.isascii() and secret.isprintable()):
                    raise UsageError(f"{variable} must be ASCII text on one line.")
                return {"Authorization": f"{scheme} {secret}"}
        return {}

    def pauses(self) -> Iterator[float]:
        """For sending again the items that an answer has turned away."""
        return (_BACKOFF_SECONDS * 2**number for number in range(_RETRIES))

    def ask(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        media: str = "application/json",
        is_patient: bool = False,
    ) -> Answer:
        """Tries again, ever more slowly, while the server is out of reach or overloaded.

        `is_patient` is for a server with a rate limit, which says how long to wait and may do so from the start.
        """
        tries = _RETRIES if self._has_answered else _FIRST_CONTACT_RETRIES
        retries = urllib3.Retry(
            total=_PATIENT_RETRIES if is_patient else tries, connect=tries, read=tries, other=0, allowed_methods=None,
            status_forcelist=TRANSIENT_STATUSES, backoff_factor=_BACKOFF_SECONDS, raise_on_status=False,
            respect_retry_after_header=is_patient, retry_after_max=_LONGEST_WAIT_SECONDS,
        )  # fmt: skip
        url = self._address.geturl().rstrip("/") + path
        headers = {**self._headers, "Content-Type": media} if body else self._headers
        try:
            response = self._pool.request(method, url, body=body, headers=headers, retries=retries, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise self._unreachable(getattr(error, "reason", None) or error) from None
        try:
            parsed = json.loads(response.data)
        except ValueError:
            parsed = None
        answer = Answer(response.status, parsed if isinstance(parsed, dict) else {})
        self._has_answered |= answer.ok or answer.status == 404
        if answer.status in TRANSIENT_STATUSES:
            raise CrawlError(f"{self.name} keeps answering {answer.complaint}\nCheck the server and the URL.")
        return answer

    def _unreachable(self, error: BaseException) -> CrawlError:
        cause = error.__cause__ or next((each for each in error.args if isinstance(each, Exception)), error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            return CrawlError(
                f"{self.name} has a certificate that is not trusted: {cause.verify_message}\n"
                "To trust another authority, give --ca-file."
            )
        why = getattr(cause, "strerror", None) or cause
        return CrawlError(f"{self.name} cannot be reached: {why}\nCheck the server and the URL.")

    def refusal(self, answer: Answer, hint: str = "") -> CrawlError:
        if answer.status in (401, 403) and self._key_variable:
            hint = f"Check {self._key_variable}."
        elif answer.status in (401, 403):
            hint = f"Check {self._variables}_USER and {self._variables}_PASSWORD, or _API_KEY or _TOKEN."
        elif 300 <= answer.status < 400:
            hint = "Give the URL that it redirects to."
        what = "gave an answer of another kind" if answer.ok else f"answered {answer.complaint}"
        return CrawlError(f"{self.name} {what}\n{hint}".strip())

    def member(self, answer: Answer, name: str, hint: str = "") -> Any:
        """What a good answer has under this name."""
        if not answer.ok or name not in answer.json:
            raise self.refusal(answer, hint)
        return answer.json[name]
