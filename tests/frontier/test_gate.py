"""The gate keeps its promises whatever the order of arrivals."""

import asyncio
import random
from time import monotonic

import pytest

from crawlproject.fetch.errors import Postponed
from crawlproject.frontier.hosts.gate import Gate, Pause


@pytest.mark.parametrize("seed", range(12))
def test_no_request_goes_within_the_delay_or_past_the_width_and_all_get_through(seed):
    chance = random.Random(seed)
    delay, width = chance.choice([0, 0.003]), chance.choice([1, 3])
    events = []

    async def visit(gate):
        await asyncio.sleep(chance.uniform(0, 0.02))
        await gate.wait(gate.admit)
        while gate.opens_at > monotonic() or chance.random() < 0.2:  # as when a response comes, or robots.txt refuses
            gate.leave(sent=False)
            await gate.wait(gate.admit)
        events.append((monotonic(), 1))
        gate.send()
        await asyncio.sleep(chance.uniform(0, 0.006))
        events.append((monotonic(), -1))
        gate.leave(sent=True)

    async def crowd():
        gate = Gate(delay, width, lambda: None)
        await asyncio.wait_for(asyncio.gather(*(visit(gate) for _ in range(25))), 60)
        return gate

    assert asyncio.run(crowd()).is_empty
    in_flight, last = 0, -1.0
    for at, change in events:
        in_flight += change
        assert in_flight <= width
        assert change < 0 or at - last >= delay
        last = at
    assert len(events) == 50


def test_those_who_wait_at_a_paused_gate_can_be_turned_away():
    async def wait():
        gate = Gate(0, 1, lambda: None)
        gate.extend_pause(Pause(monotonic() + 3600, "Retry-After"))
        asyncio.get_running_loop().call_soon(gate.turn_away, "ending")
        await gate.wait(gate.admit)

    with pytest.raises(Postponed):
        asyncio.run(wait())
