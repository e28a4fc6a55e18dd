"""The connection to MongoDB, and its failures in the user's words."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import sys
import time
from datetime import UTC
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import unquote

from pymongo import MongoClient, ReadPreference, WriteConcern
from pymongo.common import MIN_SUPPORTED_SERVER_VERSION
from pymongo.database import Database
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    ConnectionFailure,
    OperationFailure,
    PyMongoError,
    WriteConcernError,
)

from crawlproject.errors import CrawlError

if TYPE_CHECKING:
    from crawlproject.store.managed.mongod import Mongod

Doc = dict[str, Any]
StoreError = PyMongoError

URI_VARIABLE = "CRAWLPROJECT_MONGO_URI"
# The server's codes for an election, a shutdown or a shard out of reach.
_TRANSIENT_CODES = {6, 7, 50, 64, 89, 91, 133, 175, 189, 202, 262, 9001, 10107, 11600, 11602, 13388, 13435, 13436}
_LEAST_ROOM = 128 * 2**20  # one of its journal files takes 100 MB
_FULL_CODES = {14031, 12501}


class Store:
    def __init__(self) -> None:
        self.managed: Mongod | None = None
        self.uri = os.environ.get(URI_VARIABLE, "").strip()
        if not self.uri:
            self.managed = managed_mongod()
            self.managed.start()
            self.uri = self.managed.uri
        self.client = _client(self.uri)
        try:
            hello = self.client.admin.command("hello")
        except PyMongoError as error:
            raise explain_store_error(error) from None
        self.sharded = hello.get("msg") == "isdbgrid"
        clustered = self.sharded or "setName" in hello
        # An acknowledged write must outlive a killed server: the frontier acts on it at once.
        concern = WriteConcern(w="majority") if clustered else WriteConcern(w=1, j=True)
        self.database: Database[Doc] = self.client.get_default_database("crawlproject", write_concern=concern)
        self._skew = 0.0 if self.managed else self._measure_skew()

    def _measure_skew(self) -> float:
        served: float = self.client.admin.command("hello")["localTime"].replace(tzinfo=UTC).timestamp()
        return served - time.time() if abs(served - time.time()) > 0.05 else 0.0

    def now(self) -> float:
        """The time by the store's clock, on which all machines agree."""
        return time.time() + self._skew

    @property
    def place(self) -> str:
        """Where the data is, with no secret."""
        return _place("" if self.managed else self.uri)

    def check_room(self) -> None:
        """mongod crashes when its disk fills, so stop while it can still write what we have."""
        if self.managed:
            free = shutil.disk_usage(self.managed.home).free
        else:
            try:
                stats = self.database.command("dbStats")
            except OperationFailure:  # this user may not ask
                return
            disks = [disk for disk in stats.get("raw", {"": stats}).values() if disk.get("fsTotalSize")]
            free = min((disk["fsTotalSize"] - disk["fsUsedSize"] for disk in disks), default=_LEAST_ROOM)
        if free < _LEAST_ROOM:
            raise _full(self.place)

    def revive(self) -> None:
        if self.managed:
            self.check_room()
            self.managed.start()


def _client(uri: str) -> MongoClient[Doc]:
    # A secondary may lag, and every lock, lease and queue here reads what was just written.
    options: dict[str, Any] = {"appname": "crawlproject", "read_preference": ReadPreference.PRIMARY}
    if "serverselectiontimeoutms" not in uri.lower():
        options["serverSelectionTimeoutMS"] = 5000
    try:
        return MongoClient(uri, **options)
    except (PyMongoError, ValueError) as error:  # its message may quote the password
        raise _dns_failure(uri, error) or CrawlError(
            f"{URI_VARIABLE} is not a usable MongoDB URI. Expected mongodb://[user:password@]host[:port]/[database]"
            ", with special characters percent-encoded."
        ) from None
    except Exception as error:  # those of `open`, `ssl` and pyOpenSSL share no base class
        files = [unquote(file) for file in re.findall(r"[?&;]tls\w*file=([^&;]*)", uri, re.I)]
        if not files:
            raise
        unreadable = [file for file in files if not os.access(file, os.R_OK)]
        cause = f"{unreadable[0]}, which cannot be read" if unreadable else f"{' and '.join(files)}, which is unusable"
        raise CrawlError(f"{URI_VARIABLE} names {cause}. Expected certificates in PEM format.") from error


class _DriversHook:
    """Equals any function of pymongo's. `atexit.unregister` compares by equality."""

    def __eq__(self, other: object) -> bool:
        return str(getattr(other, "__module__", "")).startswith("pymongo.")


def skip_wait_at_exit() -> None:
    """For a process of our own. At exit pymongo waits half a second for daemon threads that have nothing to save."""
    atexit.unregister(cast(Any, _DriversHook()))


def _dns_failure(uri: str, error: Exception) -> CrawlError | None:
    if not uri.startswith("mongodb+srv://"):
        return None
    from dns.exception import DNSException

    if not isinstance(error.__cause__, DNSException):
        return None
    return CrawlError(
        f"The servers of {_place(uri)} cannot be looked up in the DNS: {str(error.__cause__)[:300]}\n"
        f"Check the name in {URI_VARIABLE}. If this network's DNS gives no SRV records, list the servers in a "
        "mongodb:// URI."
    )


def _place(uri: str) -> str:
    return re.sub(r"(?<=://).*@|\?.*", "", uri) if uri else str(managed_mongod().home)


def _full(place: str) -> CrawlError:
    return CrawlError(f"The disk of the MongoDB store at {place} is full. Make room, and run again to carry on.")


def explain_store_error(error: PyMongoError) -> CrawlError:
    uri = os.environ.get(URI_VARIABLE, "").strip()
    cause = re.split(r" \(configured timeouts|, Timeout:|, full error", str(error))[0][:300]
    if is_full(error):
        return _full(_place(uri))
    if failure := _dns_failure(uri, error):
        return failure
    hint = f"Check the server and {URI_VARIABLE}." if uri else "Run the command again."
    if isinstance(error, ConfigurationError) and "wire version" in cause:  # the driver gives this no code
        hint = (
            f"Use MongoDB {MIN_SUPPORTED_SERVER_VERSION} or later."
            if uri
            else "Run `crawlproject db stop`, and try again."
        )
        return CrawlError(f"The MongoDB store at {_place(uri)} is too old: {cause}\n{hint}")
    problem = "cannot be reached" if is_transient(error) else "refused"
    return CrawlError(f"The MongoDB store at {_place(uri)} {problem}: {cause}\n{hint}")


def managed_mongod() -> Mongod:
    if sys.platform == "win32":
        raise CrawlError(f"On Windows, install MongoDB and set {URI_VARIABLE} to it, as in mongodb://localhost/")
    from crawlproject.store.managed.mongod import Mongod

    return Mongod()


def is_transient(error: PyMongoError) -> bool:
    """Might the same work succeed after an election or a restart?"""
    if isinstance(error, ConnectionFailure | WriteConcernError) or error.has_error_label("RetryableWriteError"):
        return True
    if isinstance(error, BulkWriteError):
        return all(error["code"] in _TRANSIENT_CODES | {11000} for error in error.details["writeErrors"])
    return isinstance(error, OperationFailure) and error.code in _TRANSIENT_CODES


def is_full(error: PyMongoError) -> bool:
    return getattr(error, "code", None) in _FULL_CODES or "No space left" in str(error)
