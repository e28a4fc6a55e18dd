"""The process in which `crawlproject.crawl` runs a crawl. Its argument is the folder for the job and the result."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from scrapy.utils.project import get_project_settings

from crawlproject import memory
from crawlproject.config.environment import is_child_worker
from crawlproject.config.scrapy_settings import check_setting
from crawlproject.errors import CrawlError
from crawlproject.run.launch import launch
from crawlproject.spiders.site import SiteSpider
from crawlproject.store.connection import StoreError, explain_store_error, skip_wait_at_exit
from crawlproject.terminal import copy_to


def main(folder: Path) -> None:
    memory.collect_rarely()
    skip_wait_at_exit()
    if not is_child_worker():  # which follows its own parent
        threading.Thread(target=_stop_with_program, daemon=True).start()
    try:
        try:
            result: dict[str, Any] = {"crawl": _crawl(**json.loads((folder / "job.json").read_text()))}
        except StoreError as error:
            raise explain_store_error(error) from None
    except CrawlError as error:
        result = {"error": str(error), "status": error.exit_status}
    except KeyboardInterrupt:
        return
    if not is_child_worker():
        (folder / "result.json").write_text(json.dumps(result))
    elif "error" in result:
        sys.exit(result["error"])


def _crawl(options: dict[str, Any], settings: dict[str, Any]) -> str | None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlproject.settings")
    for name, value in settings.items():
        check_setting(name, value, "settings: ")
    project = get_project_settings()
    project.setdict(settings, "cmdline")
    copy_to(project.get("LOG_FILE"))
    return launch(project, SiteSpider, {}, options)


def _stop_with_program() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
