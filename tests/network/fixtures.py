import json
from pathlib import Path

import pytest
from network.wires import Wire


@pytest.fixture
def wire():
    wires = []

    def start(*args, **kwargs):
        wires.append(Wire(*args, **kwargs))
        return wires[-1]

    yield start
    for each in wires:
        each.close()


class StubDns:
    """Give `flags` to a crawl, and it knows only the names that were `set`."""

    flags = ("-s", "SPIDER_MODULES=crawlproject.spiders,stub_dns")

    def __init__(self, product, log):
        self._env, self._log = product.env, log
        log.touch()
        product.env |= {"PYTHONPATH": str(Path(__file__).parent), "STUB_DNS": "{}", "STUB_DNS_LOG": str(log)}

    def set(self, names):
        assert all(address.startswith("127.") or address == "::1" for found in names.values() for address in found)
        self._env["STUB_DNS"] = json.dumps(names)

    def asked(self):
        return self._log.read_text().split()


@pytest.fixture
def dns(product, tmp_path):
    return StubDns(product, tmp_path / "lookups")
