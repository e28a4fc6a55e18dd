"""Runs the product's commands as processes of their own.

Most of a short command's time goes on importing Scrapy, so they are forked from a server that has done that once.
"""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["scrapy.cmdline", "crawlproject.run.launch", "crawlproject.cli"])


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def said(self):
        return self.out + self.err

    def refused(self, code, *causes):
        """Assert a clean refusal that names one of the causes."""
        assert self.code == code, self.said[-2000:]
        assert "Traceback" not in self.said, self.said[-2000:]
        last_lines = "\n".join(self.err.splitlines()[-15:]).lower()
        assert any(cause.lower() in last_lines for cause in causes), last_lines


class Job:
    """A process group of its own. With `forked`, `argv[0]` is this environment's `scrapy` or `crawlproject`."""

    def __init__(self, argv, env, cwd, forked):
        self._folder = tempfile.TemporaryDirectory()
        self._out, self._err = Path(self._folder.name, "out"), Path(self._folder.name, "err")
        self._forked = forked
        with self._out.open("w") as out, self._err.open("w") as err:
            if forked:
                self._process = _FORKS.Process(target=_become, args=(argv, env, cwd, self._out, self._err))
                self._process.start()
            else:
                self._process = subprocess.Popen(
                    argv, cwd=cwd, env=env, start_new_session=True, stdin=subprocess.DEVNULL, stdout=out, stderr=err
                )
        self.pid = self._process.pid

    @property
    def code(self):
        """None while it runs."""
        return self._process.exitcode if self._forked else self._process.poll()

    @property
    def err(self):
        return self._err.read_text(errors="replace")

    def wait(self, seconds=120):
        self._join(seconds)
        if self.code is None:
            self.kill()
            raise AssertionError(f"still running after {seconds} s:\n{self.err[-2000:]}")
        return Result(self.code, self._out.read_bytes().decode(errors="replace"), self.err)

    def _join(self, seconds):
        if self._forked:
            self._process.join(seconds)
        else:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)

    def signal(self, number, group=False):
        (os.killpg if group else os.kill)(self.pid, number)

    def kill(self):
        if self.code is None:
            with contextlib.suppress(ProcessLookupError):
                self.signal(signal.SIGKILL, group=os.getpgid(self.pid) == self.pid)
            self._join(None)


def _become(argv, env, cwd, out, err):
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.set_start_method(None, force=True)
    sys.argv, sys.orig_argv = list(argv), [sys.executable, *argv]
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    if argv[0].endswith("scrapy"):
        from scrapy.cmdline import execute as main
    else:
        from crawlproject.cli import main
    main()
