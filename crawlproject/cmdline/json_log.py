"""For `--log-format json`: what libraries log, and Python's own warnings and tracebacks, become messages of ours."""

from __future__ import annotations

import logging
import sys
import threading
from typing import TYPE_CHECKING

from crawlproject import terminal

if TYPE_CHECKING:
    from scrapy.settings import Settings


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            terminal.write_json(record.levelname.lower(), self.format(record), logger=record.name)
        except Exception:
            self.handleError(record)


def log_as_json(settings: Settings) -> None:
    """A log file keeps Scrapy's format, and its records do not come to stderr."""
    from crawlproject.config.scrapy_settings import check_setting

    logging.captureWarnings(True)
    crashes = logging.Logger("python")
    crashes.addHandler(_Handler())
    sys.excepthook = lambda _, error, __: crashes.critical("Uncaught exception", exc_info=error)
    threading.excepthook = lambda crash: crashes.error("Uncaught exception in a thread", exc_info=crash.exc_value)
    if settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]:
        check_setting("LOG_LEVEL", settings["LOG_LEVEL"], "")
        settings.set("LOG_INSTALL_ROOT_HANDLER", False, "cmdline")
        logging.root.setLevel(settings["LOG_LEVEL"])
        logging.root.addHandler(_Handler(settings["LOG_LEVEL"]))
