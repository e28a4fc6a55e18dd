"""Pages that hang, and browsers that are missing, die or would be left behind."""

import contextlib
import signal
import threading

import psutil
import pytest
from product import eventually

from crawlproject.render import chromium
from fixtures.witness import Reply, page, text


@pytest.fixture
def no_chromium(product, tmp_path):
    product.env["CRAWLPROJECT_CHROMIUM"] = str(tmp_path / "absent")


@pytest.fixture
def stalled(site, hidden, inject):
    """The home page stays in the browser until this event is set."""
    release = threading.Event()
    site["/wait"] = lambda hit: release.wait(100) and text("Over")
    site["/"] = page(body=f"<script>fetch({hidden('/wait')}).then(() => {{ {inject('/dom')} }})</script>")
    yield release
    release.set()


def browser_of(job):
    """The driver's and Chromium's processes, the driver first and Chromium's main one second."""
    driver = next(child for child in psutil.Process(job.pid).children() if "run-driver" in child.cmdline())
    return [driver, *driver.children(), *driver.children(recursive=True)]


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_chromium_is_looked_for_on_the_path_and_then_among_playwrights_downloads(monkeypatch, tmp_path):
    def program(path):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("#!/bin/sh\n")
        (tmp_path / path).chmod(0o755)
        return str(tmp_path / path)

    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.delenv(chromium.VARIABLE, raising=False)
    monkeypatch.setattr(chromium, "_APPLICATIONS", ())
    with pytest.raises(chromium.NoBrowser, match="playwright install"):
        chromium.find_chromium()
    for path in ("chromium-1260/chrome-linux64/chrome", "bin/google-chrome", "bin/chromium"):
        assert program(path) == chromium.find_chromium()


@pytest.mark.parametrize("lacking", ["program", "package", "libraries"])
def test_without_a_browser_auto_says_so_once_and_carries_on(product, site, tmp_path, program_for_anyone, lacking):
    if lacking == "package":
        (tmp_path / "sitecustomize.py").write_text(
            "import sys\nsys.modules['scrapy_playwright'] = sys.modules['playwright'] = None\n"
        )
        product.env["PYTHONPATH"], product.forked = str(tmp_path), False
    else:
        product.env["CRAWLPROJECT_CHROMIUM"] = str(tmp_path / "broken")
    if lacking == "libraries":
        product.env["CRAWLPROJECT_CHROMIUM"] = program_for_anyone("echo libnss3.so is missing >&2; exit 127")
    site["/"] = page("/a", "/b", body="<script>one()</script>")
    site["/a"] = site["/b"] = page(body="<script>two()</script>")
    said = product.crawl(site.url(), render="auto").err
    cure = {"program": "CRAWLPROJECT_CHROMIUM", "package": "crawlproject[render]", "libraries": "libnss3.so"}[lacking]
    assert said.count(cure) == 1
    assert [document["rendered"] for document in product.documents().values()] == [False] * 3


def test_auto_does_not_look_for_a_browser_until_a_page_has_scripts(product, site, no_chromium):
    site.tree(3)
    assert "chromium" not in product.crawl(site.url(), render="auto").err.lower()


def test_without_a_browser_always_is_refused_before_any_request(product, site, no_chromium):
    product.start(site.url(), render="always").wait().refused(2, "chromium")
    assert site.hits == []


@pytest.mark.slow
def test_pages_that_never_settle_cost_only_themselves(product, site, hidden, inject):
    scripts = {
        "/spin": "while (true) {}",
        "/dialog": f"alert('hi'); {inject('/after-dialog')}",
        "/poll": f"setInterval(() => fetch({hidden('/tick?t=')} + Date.now()), 100); {inject('/after-poll')}",
        "/clock": f"setInterval(() => clock.textContent = Date.now(), 20); {inject('/after-clock')}",
    }
    site["/"] = page(*scripts, "/shell")
    site["/shell"] = Reply("<script>for (;;);</script>")
    for target, source in scripts.items():
        site[target] = page(f"{target}/static", body=f'<p id="clock"></p><script>{source}</script>')
    said = product.crawl(site.url(), render="auto", timeout=10).err
    assert f"{site.url('/spin')} was not rendered" in said
    assert site.missed(["/spin/static", "/after-dialog", "/after-poll", "/after-clock"]) == []
    assert sum(target.startswith("/tick") for target in site.pages()) <= 3
    assert not product.documents()[site.url("/spin")]["rendered"]
    assert product.urls()[site.url("/shell")]["status"] == "retry"


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["driver", "browser", "tab"])
def test_a_browser_or_tab_that_dies_is_started_again(product, site, stalled, victim):
    job = product.start(site.url(), render="auto", timeout=100)
    eventually(lambda: site.count("/wait"))
    processes = browser_of(job)
    tabs = {process for process in processes if "--type=renderer" in " ".join(process.cmdline())}
    for process in tabs if victim == "tab" else [processes[victim == "browser"]]:
        process.kill()
    stalled.set()
    result = job.wait()
    assert (result.code, "Traceback" in result.said) == (0, False), result.said
    assert "/dom" in site.seen()
    eventually(lambda: not any(map(is_running, processes)))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "group"), [(signal.SIGKILL, False), (signal.SIGKILL, True), (signal.SIGINT, True)])
def test_no_chromium_outlives_the_crawl_and_its_page_stays_due(product, site, stalled, number, group):
    job = product.start(site.url(), render="auto", timeout=100)
    eventually(lambda: site.count("/wait"))
    processes = browser_of(job)
    assert len(processes) > 2
    job.signal(number, group)
    if number == signal.SIGINT:
        eventually(lambda: "Stopping" in job.err)
    stalled.set()
    assert "Traceback" not in job.wait().said
    eventually(lambda: not any(map(is_running, processes)))
    assert product.urls()[site.url()]["status"] == "unfetched"
