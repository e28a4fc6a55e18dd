"""The response reader and the content codings, fed bytes directly."""

import contextlib
import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard
from hypothesis import example, given
from hypothesis import strategies as st

from crawlproject import limits
from crawlproject.config.table import Options
from crawlproject.fetch.errors import FetchError, Refused, TransientError
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.http.bodies import BodyLimit
from crawlproject.http.coding import decode
from crawlproject.http.reader import ResponseReader
from crawlproject.model import UrlRow
from fixtures.witness import prose

PAGE = f"<html><p>{prose('page', 200)}</html>\n".encode()
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
GZIPPED = gzip.compress(PAGE, mtime=0)
PACKERS = {
    b"gzip": gzip.compress,
    b"deflate": zlib.compress,
    b"br": lambda data: brotli.compress(data, quality=1),
    b"zstd": zstandard.compress,
}


def receive(wire, step=None, most=100_000, closes=True):
    """The reader and the body, once these bytes have come `step` at a time."""
    limit = BodyLimit(RequestState(Purpose.PAGE, UrlRow("a k", "http://a/")), Options(max_bytes=most))
    reader, step = ResponseReader(True, limit.allow), step or len(wire) or 1
    if not any(reader.feed(wire[at : at + step]) for at in range(0, len(wire), step)):
        assert closes, "it waits for more"
        reader.end()
    return reader, limit.body(reader.head, reader)


def sized(body, *headers, extra=0):
    return OK + b"".join(h + b"\r\n" for h in headers) + b"Content-Length: %d\r\n\r\n" % (len(body) + extra) + body


def coded(coding, body):
    return sized(body, b"Content-Encoding: " + coding)


def chunks(body, size=500, form=b"%x\r\n%b\r\n"):
    return b"".join(form % (len(piece), piece) for at in range(0, len(body), size) if (piece := body[at : at + size]))


KEPT = {
    "bare line feeds": b"HTTP/1.1 200 OK\nA: b\n\n" + PAGE,
    "no reason": b"HTTP/1.0 200\r\n\r\n" + PAGE,
    "no status": b"HTTP/1.1\r\nA: b\r\n\r\n" + PAGE,
    "lower case": b"http/1.1  200 ok\r\ncontent-length: %d\r\n\r\n" % len(PAGE) + PAGE,
    "blank lines first": b"\r\n\r\n\r\n" + sized(PAGE),
    "byte order mark first": b"\xef\xbb\xbf" + sized(PAGE),
    "early hints": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + sized(PAGE),
    "odd headers": sized(
        PAGE, b"no colon", b": no name", b"A b : \xff\0", b"Folded: a", b"\tb", b"C: " + b"c" * 99_999
    ),
    "length in words": OK + b"Content-Length: lots\r\n\r\n" + PAGE,
    "negative length": OK + b"Content-Length: -1\r\n\r\n" + PAGE,
    "length listed twice": OK + b"Content-Length: %d, %d\r\n\r\n" % (len(PAGE), len(PAGE)) + PAGE,
    "more than its length": sized(PAGE) + b"<!-- served in 3 ms -->",
    "chunks": CHUNKED + chunks(PAGE) + b"0\r\n\r\n",
    "chunks beat a length": OK
    + b"Content-Length: 3\r\nTransfer-Encoding: Chunked\r\n\r\n"
    + chunks(PAGE)
    + b"0\r\n\r\n",
    "chunk extensions and trailers": CHUNKED + chunks(PAGE, form=b'%X ;a="b"\r\n%b\r\n') + b"0;z\r\nT: 1\r\n\r\n",
    "padded chunk sizes": CHUNKED + chunks(PAGE, form=b"%020x  \n%b\n") + b"000\n\n",
    "no last chunk": CHUNKED + chunks(PAGE),
    "gzip as a transfer coding": OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + chunks(GZIPPED) + b"0\r\n\r\n",
    "length before compression": sized(GZIPPED, b"Content-Encoding: gzip", extra=500),
    "wrong gzip checksum": coded(b"x-gzip", GZIPPED[:-8] + bytes(8)),
    "no gzip trailer": coded(b"gzip", GZIPPED[:-8]),
    "gzip with a name": coded(b"gzip", GZIPPED[:3] + b"\x0e" + GZIPPED[4:10] + b"\x02\0abname\0hc" + GZIPPED[10:]),
    "two gzip members": coded(b"gzip", gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:])),
    "two zstd frames": coded(b"zstd", zstandard.compress(PAGE[:99]) + zstandard.compress(PAGE[99:])),
    "raw deflate": coded(b"deflate", GZIPPED[10:-8]),
    "two codings": coded(b"gzip, identity, BR", brotli.compress(GZIPPED)),
    "gzip named twice": coded(b"gzip, gzip", GZIPPED),
    "gzip called br": coded(b"br", GZIPPED),
    "deflate called gzip": coded(b"gzip", zlib.compress(PAGE)),
    **{f"{name}": coded(name, pack(PAGE)) for name, pack in PACKERS.items()},
    **{f"junk after {name}": coded(name, pack(PAGE) + b"\n<!-- cached -->") for name, pack in PACKERS.items()},
    **{f"plain called {name}": coded(name, PAGE) for name in (*PACKERS, b"none", b"utf-8")},
}

REFUSED = {
    "nothing": (b"", TransientError, "connection"),
    "half a head": (OK + b"Content-Type: text/ht", TransientError, "connection"),
    "a head with no end": (OK + b"Content-Type: text/html\r\n", TransientError, "connection"),
    "short of its length": (sized(PAGE, extra=1), TransientError, "connection"),
    "cut in a chunk": (CHUNKED + chunks(PAGE)[:-9], TransientError, "connection"),
    "cut between chunks": (CHUNKED + chunks(PAGE[:500]), TransientError, "connection"),
    "said to be chunked": (CHUNKED + b"Dear reader\n" + PAGE, TransientError, "protocol"),
    "another protocol": (b"SSH-2.0-OpenSSH_9.2p1 Debian\r\n", FetchError, "protocol"),
    "two lengths": (sized(PAGE, b"Content-Length: 5"), FetchError, "protocol"),
    "endless headers": (OK + b"A: b\r\n" * 50_000, FetchError, "too_large"),
    "endless hints": (b"HTTP/1.1 103 Hi\r\n\r\n" * 20_000, FetchError, "too_large"),
    "corrupt gzip": (coded(b"gzip", GZIPPED[:10] + b"\xff" * 99), FetchError, "encoding"),
    "corrupt brotli": (coded(b"br", b"\x11\x00\x01" * 99), FetchError, "encoding"),
    "endless members": (coded(b"gzip", gzip.compress(b"") * (limits.COMPRESSED_PARTS + 1)), FetchError, "encoding"),
    **{
        f"cut {name}": (OK + b"Content-Encoding: %b\r\n\r\n" % name + pack(PAGE)[:300], TransientError, "connection")
        for name, pack in PACKERS.items()
    },
}


@pytest.mark.parametrize("step", [None, 1, 7])
@pytest.mark.parametrize("kind", KEPT)
def test_what_a_browser_would_keep_is_kept(kind, step):
    reader, body = receive(KEPT[kind], step)
    assert (reader.head.status, body) == (200, PAGE)


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_used_is_refused_by_name(kind):
    wire, fault, reason = REFUSED[kind]
    with pytest.raises(FetchError) as caught:
        receive(wire, 1000, most=limits.MIB)
    kind = next(each for each in (TransientError, FetchError) if isinstance(caught.value, each))
    assert (kind, caught.value.reason) == (fault, reason)


@pytest.mark.parametrize(
    "rest", [b"", b"Content-Length: 99\r\n\r\nshort", b"Content-Encoding: gzip\r\n\r\n" + GZIPPED[:10] + b"\xff" * 9]
)
def test_a_redirect_counts_whatever_becomes_of_its_body(rest):
    reader, _ = receive(b"HTTP/1.1 302 Found\r\nLocation: /a\r\n" + rest)
    assert (reader.head.status, reader.head.headers[b"Location"]) == (302, [b"/a"])


@pytest.mark.parametrize(
    ("headers", "fault"),
    [
        (b"Content-Type: video/mp4", Refused),
        (b"Content-Type: text/event-stream", FetchError),
        (b"Content-Type: multipart/x-mixed-replace; boundary=x", FetchError),
        (b"icy-name: Radio", FetchError),
        (b"Content-Length: 100001", FetchError),
    ],
)
def test_what_we_will_not_use_is_dropped_on_its_headers(headers, fault):
    with pytest.raises(fault):
        receive(OK + headers + b"\r\n\r\n", closes=False)


@pytest.mark.parametrize(
    ("wire", "reusable"),
    [
        (sized(PAGE), True),
        (KEPT["chunk extensions and trailers"], True),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 99\r\n\r\n", True),
        (b"HTTP/1.1 204 No Content\r\n\r\nstray", False),
        (KEPT["more than its length"], False),
        (CHUNKED + b"0\r\n", False),
        (CHUNKED + b"0\r\n\r\n" + OK + b"\r\n", False),
        (sized(PAGE, b"Connection: Close"), False),
        (sized(PAGE).replace(b"1.1", b"1.0", 1), False),
    ],
)
def test_a_connection_is_used_again_only_after_a_clean_end(wire, reusable):
    assert receive(wire, closes=False)[0].reusable is reusable


def test_a_header_can_always_be_sent_back():
    reader, _ = receive(sized(b"", b'ETag: "a\rb\0c"', b"Folded: a", b" b"))
    assert (reader.head.headers[b"Etag"], reader.head.headers[b"Folded"]) == ([b'"a b c"'], [b"a b"])


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("name", PACKERS)
def test_a_bomb_is_refused_in_bounded_memory(name, layers):
    bomb = PACKERS[name](bytes(64 * limits.MIB))
    wire = coded(b",".join([name] * layers), PACKERS[name](bomb) if layers == 2 else bomb)
    tracemalloc.start()
    try:
        with pytest.raises(FetchError, match="max_bytes"):
            receive(wire, most=limits.MIB)
        assert tracemalloc.get_traced_memory()[1] < 24 * limits.MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", PACKERS)
def test_a_body_of_exactly_the_limit_is_kept(name):
    assert receive(coded(name, PACKERS[name](PAGE)), most=len(PAGE))[1] == PAGE
    with pytest.raises(FetchError, match="max_bytes"):
        receive(coded(name, PACKERS[name](PAGE)), most=len(PAGE) - 1)


@given(
    st.binary(max_size=3000),
    st.lists(st.sampled_from(list(PACKERS)), max_size=3),
    st.integers(1, 999),
    st.integers(1, 99),
)
def test_any_body_comes_through_any_codings_chunks_and_packets(body, codings, size, step):
    wire = body
    for name in codings:
        wire = PACKERS[name](wire)
    head = OK + b"Content-Encoding: %b\r\nTransfer-Encoding: chunked\r\n\r\n" % b", ".join(codings)
    assert receive(head + chunks(wire, size) + b"0\r\n\r\n", step, closes=False)[1] == body


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=3), st.sampled_from(list(PACKERS)))
@example("j\np", b"gzip")  # after "{", a valid deflate stream
def test_wrongly_labelled_markup_is_read_as_it_is(words, name):
    for start in ("<", "\n<!DOCTYPE html>", "\ufeff<html>", "{", "User-agent: "):
        body = (start + words).encode()
        assert decode(body, [name], 10_000).body == body


@given(st.sampled_from(sorted(KEPT)), st.integers(), st.integers(1, 3000))
def test_a_damaged_response_gives_a_bounded_body_or_a_named_fault(kind, seed, step):
    wire, dice = bytearray(KEPT[kind][:4000]), random.Random(seed)
    for _ in range(dice.randint(1, 6)):
        at = dice.randrange(min(len(wire) + 1, dice.choice([120, 4000])))
        wire[at : at + dice.choice([0, 1, 1, 9, 999])] = dice.choice([dice.randbytes(1), b"\r\n", b"0", b" ", b""])
    with contextlib.suppress(FetchError, Refused):
        reader, body = receive(bytes(wire), step, most=2000)
        assert len(body) <= 2000 or not reader.head.is_success


def test_a_header_may_be_repeated_any_number_of_times_and_its_last_place_counts():
    reader, _ = receive(sized(PAGE, b"Set-Cookie: a=1", *[b"Set-Cookie: a=2"] * 9000, b"Set-Cookie: a=1"))
    assert reader.head.headers[b"Set-Cookie"] == [b"a=2", b"a=1"]


def test_too_many_different_headers_are_refused():
    lines = [b"X-%d: a" % n for n in range(limits.HEADER_LINES)]
    assert receive(sized(PAGE, *lines[1:]))[1] == PAGE
    with pytest.raises(FetchError, match="more than 1,000 different headers"):
        receive(sized(PAGE, *lines))
