"""A download that waits for memory holds none meanwhile, and loses nothing."""

import asyncio
import random
import ssl
import tempfile

import pytest
import trustme
from network.wires import read_head

from crawlproject.http.bodies import spooled
from crawlproject.http.connection import Connection, Deadline
from crawlproject.http.reader import ResponseReader

BODY = random.Random(0).randbytes(3_000_000)
FRAMINGS = {
    "length": b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY),
    "chunks": b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY),
    "close": b"\r\n" + BODY,
}


async def download(port, context):
    """Gives the body, and how much of it was in memory during each wait."""
    loop, reader, held = asyncio.get_running_loop(), ResponseReader(True, lambda *_: 2 * len(BODY)), []
    marks = [2_000_000, 600_000, 0]

    def grant(turn):
        held.append(len(reader.body))
        turn.set_result(None)

    def reserve(_):
        if not marks or len(reader.body) <= marks[-1]:
            return None
        marks.pop()
        loop.call_later(0.05, grant, turn := loop.create_future())
        return turn

    _, connection = await loop.create_connection(lambda: Connection("127.0.0.1"), "127.0.0.1", port, ssl=context)
    deadline = Deadline(loop.time(), 30, lambda: False)
    await connection.exchange(b"GET / HTTP/1.1\r\n\r\n", reader, deadline, reserve=reserve)
    connection.close()
    return reader.body, held


@pytest.mark.parametrize("is_tls", [False, True])
@pytest.mark.parametrize("framing", FRAMINGS)
def test_what_has_come_is_out_of_memory_during_the_wait_and_back_after_it(wire, framing, is_tls):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)

    def serve(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\n" + FRAMINGS[framing])

    server = wire(serve, authority.issue_cert("127.0.0.1") if is_tls else None)
    body, held = asyncio.run(download(server.port, context if is_tls else None))
    assert held == [0, 0, 0]
    assert body == BODY


def test_it_stays_in_memory_if_no_file_can_be_written(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with spooled(body := bytearray(b"start")):
        assert body == b"start"
    assert body == b"start"
