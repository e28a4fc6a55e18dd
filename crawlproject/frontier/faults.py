"""The errors that an errback receives, under their public names."""

from __future__ import annotations

from crawlproject.fetch.errors import Blocked, FetchError, Refused

__all__ = ["Blocked", "FetchError", "Refused"]
