"""Web Bot Auth: RFC 9421's signatures of requests, and of the directory that publishes the key."""

from __future__ import annotations

import json
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from ipaddress import ip_address

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crawlproject.policy.urls import authority_of, hostname_of, origin_of, target_of

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
_DIRECTORY_TYPE = "application/http-message-signatures-directory+json"


def may_sign(url: str) -> bool:
    """A signature that travels in the clear could be replayed by anyone on the way."""
    if url.startswith("https://"):
        return True
    name = hostname_of(url)
    try:
        return name == "localhost" or ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return False


class Signer:
    """Each method gives headers. URLs are normalised, and times are whole seconds since the epoch."""

    def __init__(self, key: Ed25519PrivateKey, label: str = "sig1") -> None:
        self._key = key
        self._label = label
        self._public = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_key().public_bytes_raw())}
        self.key_id = _base64url(sha256(_compact(self._public)).digest())  # RFC 7638

    def directory(self) -> bytes:
        """The public key, as the body to serve at `DIRECTORY_PATH`."""
        return _compact({"keys": [self._public | {"kid": self.key_id, "use": "sig"}]}) + b"\n"

    def sign_request(self, url: str, agent: str, created: int, expires: int, nonce: bytes) -> dict[str, str]:
        """An `agent` that is an origin gives the form that is deployed. One with a path gives the IETF's."""
        if target_of(agent) == "/":
            header = value = json.dumps(origin_of(agent))
            component = '"signature-agent"'
        else:
            value = json.dumps(agent)
            header, component = f"{self._label}={value}", f'"signature-agent";key="{self._label}"'
        components = {'"@authority"': authority_of(url), component: value}
        parameters = f'{self._parameters(created, expires)};nonce="{b64encode(nonce).decode()}";tag="web-bot-auth"'
        return {"Signature-Agent": header, **self._sign(components, parameters)}

    def sign_directory(self, url: str, created: int, expires: int) -> dict[str, str]:
        """They bind the key to the host of `url`, so that nobody can publish a copy as their own."""
        digest = f"sha-256=:{b64encode(sha256(self.directory()).digest()).decode()}:"
        components = {'"@authority";req': authority_of(url), '"content-digest"': digest}
        parameters = f'{self._parameters(created, expires)};tag="http-message-signatures-directory"'
        return {"Content-Type": _DIRECTORY_TYPE, "Content-Digest": digest, **self._sign(components, parameters)}

    def _parameters(self, created: int, expires: int) -> str:
        return f'created={created};keyid="{self.key_id}";alg="ed25519";expires={expires}'

    def _sign(self, components: Mapping[str, str], parameters: str) -> dict[str, str]:
        """RFC 9421 §2.5."""
        description = f"({' '.join(components)});{parameters}"
        lines = [f"{name}: {value}" for name, value in components.items()]
        base = "\n".join([*lines, f'"@signature-params": {description}'])
        signature = b64encode(self._key.sign(base.encode())).decode()
        return {"Signature-Input": f"{self._label}={description}", "Signature": f"{self._label}=:{signature}:"}


def _compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()
