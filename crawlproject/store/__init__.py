"""MongoDB. No other package imports pymongo."""

import atexit
import os
import sys
import warnings

_OPTIONAL_TLS = "pymongo.pyopenssl_context"


def _import_pymongo() -> None:
    """The managed mongod needs no TLS, and pymongo starts 60 ms sooner if it makes do with the standard library's."""
    hidden = not os.environ.get("CRAWLPROJECT_MONGO_URI") and _OPTIONAL_TLS not in sys.modules
    if hidden:
        sys.modules[_OPTIONAL_TLS] = None  # type: ignore[assignment]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pymongo")  # it trips a deprecation warning in `cryptography`
            from pymongo.synchronous import monitor
    finally:
        if hidden:
            del sys.modules[_OPTIONAL_TLS]
    # At exit it would wait up to half a second for its monitoring threads to wake. They are daemons, and hold no data.
    atexit.unregister(getattr(monitor, "_shutdown_resources", _import_pymongo))


_import_pymongo()
