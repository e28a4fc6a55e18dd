import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from product import Product

from crawlproject.crawldb.migrate import create_crawl
from crawlproject.store.connection import Store
from fixtures.witness import Site

pytest_plugins = ["installs", "network.fixtures", "own_spider"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def home():
    """The folder of a managed mongod, which the tests of one process share."""
    with tempfile.TemporaryDirectory(prefix="crawl", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
        Product(Path(folder)).run("db", "stop")


@pytest.fixture
def product(home):
    product = Product(home)
    yield product
    product.close()


@pytest.fixture
def store(home, monkeypatch):
    """The same mongod, for tests that call the store's code directly."""
    monkeypatch.delenv("CRAWLPROJECT_MONGO_URI", raising=False)
    monkeypatch.setenv("CRAWLPROJECT_HOME", str(home))
    store = Store()
    yield store
    store.client.close()


@pytest.fixture
def crawl(store):
    return create_crawl(store, f"t{uuid.uuid4().hex[:10]}")


@pytest.fixture
def new_site():
    """Each call starts a site on a loopback address of its own."""
    sites = []

    def start():
        sites.append(Site(f"127.0.0.{len(sites) + 1}"))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def foreign(site, new_site):
    return new_site()
