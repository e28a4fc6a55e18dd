"""A process that runs one function at a time, each within a limit on its CPU time and on the process's memory.

It is started with `-c` and the parent's `sys.path`, so it needs no file and works from a zipped egg.
"""

from __future__ import annotations

import os
import pickle
import resource
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crawlproject import memory
from crawlproject.extract.errors import ParseInterruptedError, UnreadableError
from crawlproject.limits import KIB, MIB

IDLE_BYTES = 96 * MIB  # a process that stays larger than this after a job is not kept
_PATIENCE = 20  # times its allowance of CPU, for a process that is stuck without using any
_LONG_SECONDS, _LOADING_SECONDS = 0.5, 1.5  # a new process first loads its libraries
_OWN_FAULTS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
_LENGTH_BYTES = 8

is_serving = False  # this is such a process


class ParsingProcess:
    """The parent's end. Raises OSError if the process cannot be started."""

    def __init__(self) -> None:
        import subprocess  # which the child does not need

        self._loaded_at = time.monotonic() + _LOADING_SECONDS
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()], start_new_session=True,  # Ctrl-C lets the pages under way finish
            )  # fmt: skip

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, function: Callable[[], Any], seconds: float, memory: int, on_long: Callable[[], None]) -> Any:
        """Blocks. Raises UnreadableError if the function is at fault, and ParseInterruptedError if it is not.

        `on_long` is called if it takes much longer than a page does.
        """
        try:
            _send(self._socket, pickle.dumps((function, seconds, memory), pickle.HIGHEST_PROTOCOL))
            waiting = select.poll()
            waiting.register(self._socket, select.POLLIN)
            if not waiting.poll(1000 * max(_LONG_SECONDS, self._loaded_at - time.monotonic())):
                on_long()
                if not waiting.poll(1000 * (seconds * _PATIENCE + 60)):
                    self.end()
                    raise _too_slow(seconds)
            message = _receive(self._socket)
        except (EOFError, OSError):
            raise self._cause_of_death(seconds) from None
        if not message[-1]:
            self.end()
        result, fault = pickle.loads(message)
        if fault:
            raise UnreadableError(*fault)
        return result

    def _cause_of_death(self, seconds: float) -> Exception:
        status = self.end()
        if -status == signal.SIGPROF:
            return _too_slow(seconds)
        if -status in _OWN_FAULTS:
            return UnreadableError("unreadable", "its parser crashed, or ran out of memory")
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return ParseInterruptedError(f"its parsing process {how}")

    def kill(self) -> None:
        """Any thread may call this. The one that is in `run` cleans up."""
        self._process.kill()
        self._process.wait()

    def end(self) -> int:
        with self._process:  # closes its pipe, and waits
            self._process.kill()
        self._socket.close()
        return self._process.returncode


def _too_slow(seconds: float) -> UnreadableError:
    return UnreadableError("too_slow", f"it was not read in {seconds:.0f} s of CPU time")


def _send(connection: socket.socket, *parts: bytes) -> None:
    """Each call that blocks must win the GIL back afterwards, so there are as few as can be."""
    length = sum(map(len, parts))
    pieces = [length.to_bytes(_LENGTH_BYTES), *parts]
    for piece in [b"".join(pieces)] if length < MIB else pieces:
        connection.sendall(piece)


def _receive(connection: socket.socket) -> bytes:
    return _exactly(connection, int.from_bytes(_exactly(connection, _LENGTH_BYTES)))


def _exactly(connection: socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        if not (more := connection.recv(length - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += more
    return data


def serve(descriptor: int) -> None:
    global is_serving
    is_serving = True
    threading.stack_size(256 * KIB)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threading.stack_size(0)
    _limit(resource.RLIMIT_CORE, 0)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # a Python handler could not interrupt C code
    memory.collect_rarely()
    if sys.platform == "linux":
        with suppress(OSError):  # so that a new job does not push the event loop off its core
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with suppress(EOFError, OSError), socket.socket(fileno=descriptor) as connection:
        while True:
            reply, is_sound = _carry_out(connection)
            is_kept = is_sound and _sizes()[0] - len(reply) <= IDLE_BYTES
            _send(connection, reply, bytes([is_kept]))  # pickle ignores what follows its end
            del reply


def _end_with_parent() -> None:
    """Nothing is ever written to our input, and it closes however the parent ends."""
    os.read(0, 1)
    os._exit(0)


def _carry_out(connection: socket.socket) -> tuple[bytes, bool]:
    """The pickled reply, and whether the process is fit for another job."""
    function, seconds, memory = pickle.loads(_receive(connection))
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resident, mapped = _sizes()
    _limit(resource.RLIMIT_DATA, mapped + memory - resident)  # libraries map much that they never touch
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return pickle.dumps((function(), None), pickle.HIGHEST_PROTOCOL), True
    except BaseException as error:  # a library written in Rust panics with one
        resource.setrlimit(resource.RLIMIT_DATA, usual)
        if isinstance(error, UnreadableError):
            fault = error.reason, str(error)
        elif isinstance(error, MemoryError):
            fault = "unreadable", f"it cannot be read in {memory // MIB} MiB of memory"
        else:
            fault = "unreadable", str(error) or repr(error)
        return pickle.dumps((None, fault)), isinstance(error, UnreadableError)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, usual)


@contextmanager
def loading_library() -> Iterator[None]:
    """What it maps is not held against the job. OpenBLAS maps far more than it touches, and exits if it may not."""
    most, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if not is_serving or most == hard:
        yield
        return
    resident, mapped = _sizes()
    _limit(resource.RLIMIT_DATA, hard)
    try:
        yield
    finally:
        now_resident, now_mapped = _sizes()
        _limit(resource.RLIMIT_DATA, most + (now_mapped - mapped) - (now_resident - resident))


def _limit(kind: int, most: int) -> None:
    with suppress(ValueError, OSError):  # it is lower already, or the system has no such limit
        resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def _sizes() -> tuple[int, int]:
    """The bytes that are resident, and those that count towards RLIMIT_DATA. Without /proc, the peak stands in."""
    with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as file:
        _, resident, _, _, _, data, _ = map(int, file.read(200).split())
        return resident * resource.getpagesize(), data * resource.getpagesize()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else KIB)
    return peak, peak
