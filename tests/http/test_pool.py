"""Which idle connections are kept."""

import asyncio

from network.wires import read_head

from crawlproject.http.connection import Connection
from crawlproject.http.pool import Pool
from crawlproject.http.proxies import Route


def connections_made(port, pool, turns):
    """`turns` are URLs to be requested, and the names of hosts that are released."""

    async def run():
        made = 0
        for turn in turns:
            if "/" not in turn:
                pool.note_released(turn)
                continue
            if (connection := pool.take(route := Route.direct(turn))) is None:
                loop, made = asyncio.get_running_loop(), made + 1
                _, connection = await loop.create_connection(lambda: Connection("127.0.0.1"), "127.0.0.1", port)
            pool.put(route, connection)
        pool.close()
        await asyncio.sleep(0)
        return made

    return asyncio.run(run())


def test_hosts_that_take_turns_keep_their_connections_while_others_come_and_go(wire):
    steady = [f"https://steady{n}.test/" for n in range(4)]
    turns = [turn for n in range(5) for turn in (*steady, f"https://www.brief{n}.test:8443/", f"brief{n}.test")]
    turns += ["https://last.test/", *steady]
    assert connections_made(wire(read_head).port, Pool(5), turns) == 4 + 5 + 1


def test_a_host_that_comes_back_finds_its_connection_if_there_was_room(wire):
    assert connections_made(wire(read_head).port, Pool(5), ["https://a.test/", "a.test", "https://a.test/"]) == 1


def test_the_routes_to_one_host_share_no_connection(wire):
    urls = ["http://a.test/", "https://a.test/", "https://www.a.test/", "https://a.test:8443/"]
    assert connections_made(wire(read_head).port, Pool(5), urls * 2) == 4
