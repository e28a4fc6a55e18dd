"""Content codings, undone in bounded memory."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import brotli
import zstandard

from crawlproject.frontier.faults import FetchError

ACCEPTED = b"gzip, deflate, br, zstd"
_GZIP = b"\x1f\x8b"


def decode(body: bytes, codings: Sequence[bytes], most: int) -> bytes:
    """Gives more than `most` bytes, but not many more, if there is more. A body wrongly labelled is read as it is."""
    for coding in reversed(codings[-4:]):
        try:
            if coding in (b"gzip", b"x-gzip", b"deflate") and body.startswith(_GZIP):
                body = _gunzip(body, most)
            elif coding == b"deflate":
                body = _inflate(body, most)
            elif coding == b"br":
                body = brotli.Decompressor().process(body, output_buffer_limit=most + 1) or body
            elif coding == b"zstd":
                body = _unzstd(body, most)
        except (zlib.error, brotli.error, zstandard.ZstdError):
            if body.startswith(_GZIP):
                raise FetchError("encoding", "its gzip data is corrupt") from None
        if len(body) > most:
            break
    return body


def _gunzip(body: bytes, most: int) -> bytes:
    members = bytearray()
    while body.startswith(_GZIP) and len(members) <= most:  # anything else that follows is junk
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        members += member.decompress(body, most + 1 - len(members))
        body = member.unused_data
    return bytes(members)


def _inflate(body: bytes, most: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(body, most + 1)
    except zlib.error:  # some servers leave out the zlib wrapper
        stream = zlib.decompressobj(-zlib.MAX_WBITS)
        plain = stream.decompress(body, most + 1)
        return plain if stream.eof or len(plain) > most else body


def _unzstd(body: bytes, most: int) -> bytes:
    plain = bytearray()
    with zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True) as frames:
        while len(plain) <= most and (piece := frames.read(1 << 18)):
            plain += piece
    return bytes(plain)
