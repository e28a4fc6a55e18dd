"""The pool of parsing processes: its tiers, its turns, and processes that die."""

import gc
import os
import signal
import threading
import time
import weakref
from functools import partial

import psutil
import pytest

from crawlproject.extract.errors import ParseInterruptedError, UnreadableError
from crawlproject.extract.pool.pool import MEMORY_BYTES, QUICK_SECONDS, ParsingPool, Tier
from crawlproject.limits import MIB


@pytest.fixture
def pool():
    pool = ParsingPool(cores=2)
    yield pool
    pool.close()


def code(source):
    """A job that a process can unpickle. It gives its `result`."""
    return partial(eval, f"exec({'import os, time; ' + source!r}, names := {{}}) or names.get('result')", {})


def waiting_for(path, start=""):
    return code(f"{start}\nwhile not os.path.exists({str(path)!r}): time.sleep(0.01)\nresult = os.getpid()")


def test_a_job_that_needs_more_memory_moves_up_until_the_limit(pool):
    assert pool.submit(code(f"result = len(b'x' * {200 * MIB})"), 20, Tier.QUICK).result() == 200 * MIB
    with pytest.raises(UnreadableError, match="352 MiB of memory"):
        pool.submit(code(f"b'x' * {400 * MIB}"), 20, Tier.QUICK).result()


@pytest.mark.slow
def test_a_job_that_needs_more_time_moves_up_until_the_limit(pool):
    busy = "end = time.process_time() + {}\nwhile time.process_time() < end: pass\nresult = 'done'"
    assert pool.submit(code(busy.format(QUICK_SECONDS + 0.2)), 20, Tier.QUICK).result() == "done"
    with pytest.raises(UnreadableError) as refusal:
        pool.submit(code(busy.format(60)), 0.3, Tier.QUICK).result()
    assert refusal.value.reason == "too_slow"


@pytest.mark.parametrize("source", ["os.abort()", "sum(range(10**12))", "1 / 0"])
def test_the_input_of_a_failed_job_is_freed_without_the_cycle_collector(pool, source):
    gc.disable()
    try:
        job, freed = code(source), threading.Event()
        weakref.finalize(job, freed.set)
        assert isinstance(pool.submit(job, 0.2, Tier.LARGE).exception(), UnreadableError)
        del job
        assert freed.wait(5)
    finally:
        gc.enable()


def test_a_job_that_may_not_start_lets_others_pass_and_starts_when_it_may(pool):
    allowed = threading.Event()
    held = pool.submit(partial(int, "1"), 20, Tier.QUICK, "host", may_start=allowed.is_set)
    assert (pool.submit(partial(int, "2"), 20, Tier.QUICK, "host").result(60), held.done()) == (2, False)
    allowed.set()
    pool.wake()
    assert held.result(60) == 1


def test_a_job_that_may_not_move_up_gets_no_more_memory(pool):
    with pytest.raises(UnreadableError, match="104 MiB of memory"):
        pool.submit(code(f"b'x' * {200 * MIB}"), 20, Tier.QUICK, may_move_up=False).result()


def test_one_host_gets_every_core_and_another_still_gets_a_process(pool, tmp_path):
    crowd = [pool.submit(waiting_for(tmp_path / "go"), 20, Tier.QUICK, "crowd") for _ in range(8)]
    other = pool.submit(os.getpid, 20, Tier.QUICK, "other").result(60)
    (tmp_path / "go").touch()
    assert other not in {job.result(60) for job in crowd[:2]}
    assert crowd[0].result() != crowd[1].result()


def test_short_jobs_of_many_hosts_start_one_process_for_each_core(pool):
    jobs = [pool.submit(os.getpid, 20, Tier.QUICK, f"host{n}") for n in range(40)]
    assert len({job.result(60) for job in jobs}) <= 2


def test_large_jobs_take_turns_within_the_budget_and_quick_ones_pass(pool, tmp_path):
    before = set(psutil.Process().children())
    hold = waiting_for(tmp_path / "go", f"ballast = b'x' * {300 * MIB}; open({str(tmp_path / 'full')!r}, 'w')")
    large = [pool.submit(hold, 20, Tier.LARGE, f"host{n}") for n in range(3)]
    assert pool.submit(code("result = 1"), 20, Tier.QUICK).result(60) == 1
    while not (tmp_path / "full").exists():
        assert not large[0].done()
        time.sleep(0.01)
    assert 300 * MIB < sum(each.memory_info().rss for each in set(psutil.Process().children()) - before) < MEMORY_BYTES
    (tmp_path / "go").touch()
    assert all(job.result(60) for job in large)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_whose_process_is_killed_is_tried_again(pool, tmp_path, number):
    mark = str(tmp_path / "tried")
    once = f"\nif not os.path.exists({mark!r}): open({mark!r}, 'w'); os.kill(os.getpid(), {number:d})\nresult = 'done'"
    assert pool.submit(code(once), 20, Tier.QUICK).result() == "done"
    with pytest.raises(ParseInterruptedError, match=f"signal {number:d}"):
        pool.submit(code(f"os.kill(os.getpid(), {number:d}); time.sleep(9)"), 20, Tier.QUICK).result()
