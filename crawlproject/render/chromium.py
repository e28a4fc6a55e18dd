"""Finds Chromium, without importing Playwright."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from crawlproject.config.table import Options
from crawlproject.errors import UsageError

VARIABLE = "CRAWLPROJECT_CHROMIUM"
# The headless shell comes first, since a page costs it about half as much.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome")
_DOWNLOADS = (
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium-*/*/chrome",
    "chromium-*/*/*.app/Contents/MacOS/*",
)
_APPLICATIONS = ("Chromium", "Google Chrome")


class NoBrowser(Exception):
    """The message gives the cause and the fix."""


def find_chromium() -> str:
    if find_spec("scrapy_playwright") is None:
        raise NoBrowser("scrapy-playwright, which drives Chromium, is not installed. Install crawlproject[render].")
    if named := os.environ.get(VARIABLE):
        if found := shutil.which(os.path.expanduser(named)):
            return found
        raise NoBrowser(f"{VARIABLE} names {named}, which is not a program. Set it to Chromium's path, or unset it.")
    downloads = [path for pattern in _DOWNLOADS for path in sorted(_playwright_folder().glob(pattern), reverse=True)]
    applications = [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _APPLICATIONS]
    programs = list(filter(None, (shutil.which(str(name)) for name in [*_NAMES, *downloads, *applications])))
    if programs:  # the launch of the last one says why it is broken
        return next(filter(_runs, programs[:-1]), programs[-1])
    raise NoBrowser(
        "Chromium was not found. Install it (on Debian: apt install chromium), or run "
        f"`{sys.executable} -m playwright install --only-shell chromium`, or set {VARIABLE} to its path."
    )


@cache
def _runs(program: str) -> bool:
    """Ubuntu's `chromium-browser` may be a script that only says to install a snap."""
    try:
        return subprocess.run([program, "--version"], capture_output=True, timeout=30).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _playwright_folder() -> Path:
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return Path(chosen)
    cache = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(cache), "ms-playwright")


def render_modes(options: Options) -> set[str]:
    return {options.render, *(host.render for host in options.hosts.values() if host.render)}


def require_browser(options: Options) -> None:
    """Raises UsageError if a host is always to be rendered, and cannot be."""
    if "always" in render_modes(options):
        try:
            find_chromium()
        except NoBrowser as why:
            raise UsageError(f"render = always needs a browser. {why}") from None
