"""Small pages travel to the parsing processes in batches."""

import asyncio
from functools import partial

from crawlproject.fetch.small_jobs import SmallJobs


def run_all(works):
    async def together():
        jobs = SmallJobs()
        return await asyncio.gather(*(jobs.run(work, "a.example") for work in works))

    return asyncio.run(together())


def test_each_job_gets_its_own_result():
    assert run_all([partial(int, str(n)) for n in range(60)]) == list(range(60))


def test_a_bad_job_sends_back_only_its_own_batch():
    results = run_all([partial(int, "bad" if n == 20 else str(n)) for n in range(60)])
    sent_back = [n for n, result in enumerate(results) if result is None]
    assert 20 in sent_back
    assert 1 < len(sent_back) <= 16
    assert all(result in (n, None) for n, result in enumerate(results))


def test_hosts_share_batches_until_one_of_theirs_fails():
    async def run():
        jobs = SmallJobs()
        first = await asyncio.gather(*(jobs.run(partial(int, "bad" if n == 9 else "1"), f"{n}") for n in range(10)))
        return first, [await jobs.run(partial(int, "2"), host) for host in ("0", "9", "new")]

    assert asyncio.run(run()) == ([1] * 3 + [None] * 7, [2, None, 2])
