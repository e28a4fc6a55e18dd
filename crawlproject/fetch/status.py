"""Whether this process may send requests, and the error that stopped it."""

from __future__ import annotations

from collections.abc import Callable


class RunStatus:
    def __init__(
        self,
        engine_is_closing: Callable[[], bool],
        has_lease: Callable[[], bool],
        stop_engine: Callable[[], None] = lambda: None,
    ) -> None:
        self.is_paused = False
        self.has_stale_output = False  # an index or an output could not be brought up to date
        self._stop_engine = stop_engine
        self._engine_is_closing = engine_is_closing
        self._has_lease = has_lease
        self._error: Exception | None = None

    @property
    def error(self) -> Exception | None:
        return self._error

    def fail(self, error: Exception) -> None:
        """End the run. The first error is the one reported."""
        self._error = self._error or error

    def stop(self) -> None:
        """End the run as Ctrl-C does. An engine that is still starting takes no notice, so repeat it."""
        if not self.is_closing:
            self._stop_engine()

    @property
    def is_closing(self) -> bool:
        return self._error is not None or self._engine_is_closing()

    @property
    def is_working(self) -> bool:
        return self._has_lease() and not self.is_paused and not self.is_closing
