"""The file that holds the private key for signed requests. No message quotes it."""

from __future__ import annotations

import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crawlproject.config.files import BLANKS, lines_of, read_bytes
from crawlproject.config.table import Options
from crawlproject.errors import CrawlError, UsageError
from crawlproject.policy.signatures import may_sign
from crawlproject.policy.urls import normalize


def create_key(path: Path) -> Ed25519PrivateKey:
    """Write a new key that only this user can read. An existing file is never replaced."""
    key = Ed25519PrivateKey.generate()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(pem)
    except FileExistsError:
        raise UsageError(
            f"{path} exists. Name a new file, or give --publish URL to show this key's directory."
        ) from None
    except OSError as error:
        raise CrawlError(f"{path} cannot be written: {error.strerror}.") from None
    return key


def read_key(path: Path) -> Ed25519PrivateKey:
    pem = "\n".join(line.strip(BLANKS) for line in lines_of(read_bytes(path), path) if line.strip(BLANKS))
    try:
        key = serialization.load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise UsageError(f"{path} is not an Ed25519 private key in PEM, with no password. `keygen FILE` makes one.")
    return key


def read_agent(value: str) -> str:
    """The URL at which the key is published, normalised."""
    url = normalize(value)
    if url is None or not may_sign(url):
        raise UsageError("Verifiers fetch a key only over https. Give an origin such as https://bot.example")
    return url


def read_identity(options: Options) -> tuple[Ed25519PrivateKey, str]:
    """The key and its URL, for options that give at least one of them."""
    if not (options.signing_key and options.signature_agent):
        raise UsageError(
            'Signed requests need both "signing_key", a file from `keygen`, and "signature_agent", the origin that '
            "publishes it."
        )
    return read_key(Path(options.signing_key)), read_agent(options.signature_agent)
