"""Small pages travel to the parsing processes in batches."""

import asyncio
import time
from functools import partial

from crawlproject.fetch.small_jobs import BATCH_PAGES, SmallJobs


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
    assert 1 < len(sent_back) <= BATCH_PAGES
    assert all(result in (n, None) for n, result in enumerate(results))


def test_hosts_share_batches_until_one_of_theirs_fails():
    async def run():
        jobs = SmallJobs()
        first = await asyncio.gather(*(jobs.run(partial(int, "bad" if n == 9 else "1"), f"{n}") for n in range(10)))
        return first, [await jobs.run(partial(int, "2"), host) for host in ("0", "9", "new")]

    assert asyncio.run(run()) == ([1] + [None] * 9, [2, None, 2])


def test_a_page_does_not_wait_for_a_slow_batch_to_end():
    async def run():
        jobs = SmallJobs()
        slow = asyncio.create_task(jobs.run(partial(time.sleep, 5), "slow.example"))
        await asyncio.sleep(0)
        result = await jobs.run(partial(int, "1"), "quick.example"), slow.done()
        await slow
        return result

    assert asyncio.run(run()) == (1, False)


def test_the_backlog_is_bounded_and_ends_with_its_pages():
    async def run():
        jobs = SmallJobs()
        pages = asyncio.gather(*(jobs.run(partial(int, "1"), "a.example") for _ in range(500)))
        await asyncio.sleep(0)
        during = jobs.backlog
        await pages
        return during, jobs.backlog

    assert asyncio.run(run()) == (3 * BATCH_PAGES, 0)
